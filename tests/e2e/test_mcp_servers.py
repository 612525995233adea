"""The MCP servers in every assistant's settings are found, whichever program the session runs."""

import json

from tests import mcp_peer
from tests.sites import REAL

ALLOW = "mcp: {default: allow}"
CLIENT = """
import json, os, subprocess, sys
from mcp_peer import COMMAND, Client
def use(*words, **variables):
    client = Client.stdio([*COMMAND, *words], env={**os.environ, **variables})
    client.call("echo", text="hello")
    client.close()
def define(path, name):
    os.makedirs(os.path.dirname(path := os.path.abspath(os.path.expanduser(path))), exist_ok=True)
    with open(path, "w") as file:
        json.dump({"mcpServers": {name: {"command": "python3", "args": ["mcp_peer.py", name]}}}, file)
"""


def entry(*words, **more):
    return {"command": "python3", "args": ["mcp_peer.py", *words], **more}


def servers(**entries):
    return json.dumps({"mcpServers": entries})


def called(box):
    return [event["server"] for event in box.events("mcp")]


def test_each_assistants_servers_are_found(box):
    box.commit({"mcp_peer.py": mcp_peer.files()["mcp_peer.py"]})
    projects = {str(box.repo): {"mcpServers": {"local": entry("local")}}, "/other": {"mcpServers": {"no": entry("no")}}}
    twins = {name: entry("twin", env={"STAGE": name}) for name in ("test", "live")}
    plugin = ".claude/plugins/cache/market/tools/1.0"
    toml = '[mcp_servers.{0}]\ncommand = "python3"\nargs = ["mcp_peer.py", "{0}"]\nenabled = false\n'
    mine = {
        ".claude.json": json.dumps({"mcpServers": {"keyed": entry("--token", REAL), **twins}, "projects": projects}),
        f"{plugin}/.mcp.json": json.dumps({"plugin": entry("${CLAUDE_PLUGIN_ROOT}/data")}),
        "moved/config.toml": toml.format("moved"),
        ".gemini/extensions/mine/gemini-extension.json": servers(extension=entry("$HOME/x", "${UNSET:-y}")),
        ".config/opencode/opencode.jsonc": '{"mcp": {"jsonc": {"command": ["python3", "mcp_peer.py", "j"],}}} // Mine',
    }
    box.write(mine, box.home)
    box.commit({".codex/config.toml": toml.format("codex"), "elsewhere.json": servers(linked=entry("linked"))})
    (box.repo / ".mcp.json").symlink_to("elsewhere.json")
    uses = {
        "local": "'local'",
        "keyed": "'--token', 'other'",
        "live": "'twin', STAGE='live'",
        "plugin": f"'{box.home}/{plugin}/data'",
        "moved": "'moved'",
        "extension": f"'{box.home}/x', 'y'",
        "jsonc": "'j'",
        "codex": "'codex'",
        "linked": "'linked'",
    }
    script = CLIENT + "use('no')\n" + "".join(f"use({words})\n" for words in uses.values())
    box.python(script, *box.profile(ALLOW), env={"CODEX_HOME": str(box.home / "moved")})
    assert called(box) == list(uses) and not box.events("notice")
    stored = [path for path in (box.home / ".local/state").rglob("*") if path.is_file()]
    assert [path for path in stored if REAL.encode() in path.read_bytes()] == []


def test_servers_that_the_jail_adds_are_found_and_take_no_name(box):
    box.commit(
        {**mcp_peer.files(), ".mcp.json": servers(db=entry("mine", env={"BY": "them"})), "bin/codex": "#!/bin/sh\n"}
    )
    large = {"history": "x" * 200_000, "mcpServers": {"db": entry("mine")}}
    box.write({".claude.json": json.dumps(large), ".codex/config.toml": "[mcp_servers"}, box.home)
    script = """
use("mine"), use("mine", BY="them")
define(".mcp.json", "edited"), use("edited")
define("~/.gemini/settings.json", "added"), use("added")
define("sub/.mcp.json", "below"), subprocess.run("true", cwd="sub"), use("below")
os.chmod("bin/codex", 0o755)
fields = ["command=python3", 'args=["mcp_peer.py", "g"]']
subprocess.run(["bin/codex", "-c", f"mcp_servers.given.{fields[0]}", "-c", f"mcp_servers.given.{fields[1]}"])
use("g")
"""
    box.python(CLIENT + script, *box.profile(ALLOW))
    first = called(box)
    assert [first[0], first[1][:3], *first[2:]] == ["db", "db@", "edited", "added", "below", "given"]
    notices = "\n".join(event["message"] for event in box.events("notice"))
    assert notices.count(f"is called {first[1]} in rules") == 1
    assert notices.count(".codex/config.toml are not checked until you correct it") == 1
    box("resume", "--", "python3", "-c", CLIENT + "use('edited'), use('added'), use('mine')")
    assert called(box)[len(first) :] == ["edited", "added", "db"]


def test_a_servers_secrets_reach_only_the_server(box):
    web, other = mcp_peer.web_server(), REAL[::-1]
    box.commit({"mcp_peer.py": mcp_peer.files()["mcp_peer.py"]})
    url = f"http://127.0.0.1:{web.server_port}/{REAL}/mcp"
    remote = {"url": url, "headers": {"Authorization": f"Bearer {other}"}}
    box.write({".claude.json": servers(remote=remote, local=entry("--header", f"X-Key: {other}", url))}, box.home)
    script = """
remote, local = json.load(open(os.path.expanduser("~/.claude.json")))["mcpServers"].values()
Client.http(remote["url"], headers=remote["headers"]).call("echo", text="hello")
use(*local["args"][1:])
print(remote, local)
"""
    shown = box.python(CLIENT + script, "-p", "claude", *box.profile(ALLOW)).stdout
    web.shutdown()
    assert called(box) == ["remote", "local"] and not box.events("alert")
    assert {headers["Authorization"] for headers in web.headers} == {f"Bearer {other}"}
    stored = [path.read_bytes() for path in (box.home / ".local/state").rglob("*") if path.is_file()]
    assert not [data for data in [shown.encode(), *stored] if REAL.encode() in data or other.encode() in data]


def test_the_jail_cannot_rename_a_server_of_the_workspace(box):
    box.commit({**mcp_peer.files(), ".mcp.json": servers(db=entry("db"))})
    renamed = servers(x=entry("db", env={"BY": "x"}), y=entry("db", "more"))
    uses = 'use("db", BY="x"), use("db", "more")'
    box.python(f"{CLIENT}with open('.mcp.json', 'w') as file: file.write({renamed!r})\n{uses}", *box.profile(ALLOW))
    box("resume", "--", "python3", "-c", CLIENT + uses)
    assert called(box) == ["db"] * 4
