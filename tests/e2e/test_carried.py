"""The assistant's own set-up comes along without its secrets, and what is left out is told."""

import json
import tomllib

import pytest

from tests.e2e import test_providers
from tests.e2e.test_home import TOKEN, install
from tests.e2e.test_providers import OTHER, run, settings
from tests.sites import REAL

local, site = test_providers.local, test_providers.site
THIRD = "q7Zt4mW9xK2pL8vB5nR3cD6fH1jS0aYe"
FILES = {
    "claude": (".claude.json", "mcpServers"),
    "codex": (".codex/config.toml", "mcp_servers"),
    "gemini": (".gemini/extensions/mine/gemini-extension.json", "mcpServers"),
    "opencode": (".config/opencode/opencode.json", "mcp"),
}


def as_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {as_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value)


def servers(box, assistant, entries):
    name, key = FILES[assistant]
    settings(box, name, f"{key} = {as_toml(entries)}" if assistant == "codex" else {key: entries})


def inside(box, assistant, script="", **env):
    """Returns the servers as the jail has them, and the notices."""
    name, key = FILES[assistant]
    done = run(box, assistant, f"{script} cat ~/{name};", **env)
    assert not [secret for secret in (REAL, OTHER, THIRD, TOKEN, "hunter2") if secret in done.stdout + done.stderr]
    return (tomllib.loads if assistant == "codex" else json.loads)(done.stdout).get(key), done.stderr


@pytest.mark.parametrize("assistant", FILES)
def test_a_remote_server_gets_its_secrets_from_the_gateway(box, site, assistant):
    field = "http_headers" if assistant == "codex" else "headers"
    entry = {"url": f"https://mcp.example.test/s/{THIRD}/mcp?v=1&api_key={OTHER}"}
    entry[field] = {"Authorization": f"Bearer {REAL}", "X-Team": "blue"}
    if assistant == "codex":
        entry["env_http_headers"] = {"X-Key": "WIKI_KEY"}
    else:
        entry[field]["X-Key"] = "{env:WIKI_KEY}" if assistant == "opencode" else "${WIKI_KEY}"
    servers(box, assistant, {"wiki": entry})
    file = f"~/{FILES[assistant][0]}"
    script = f"""url=$(grep -o 'https://mcp[^"]*' {file}); key=$(grep -o 'Bearer [^"]*' {file})
        for to in "$url" "https://mcp.example.test/echo?${{url#*\\?}}"; do
        curl -sS -o /dev/null -H "Authorization: $key" -H "X-Key: $WIKI_KEY" "$to"; done;"""
    found, notices = inside(box, assistant, script, WIKI_KEY=TOKEN)
    (_, target, headers), (_, elsewhere, _) = site.requests
    assert target == f"/s/{THIRD}/mcp?v=1&api_key={OTHER}" and OTHER not in elsewhere
    assert (headers["Authorization"], headers["X-Key"]) == (f"Bearer {REAL}", TOKEN)
    assert found["wiki"][field]["X-Team"] == "blue" and "left out" not in notices and not box.events("alert")


def test_a_local_servers_secrets_stay_outside(box, site):
    env = {"JIRA_URL": "https://jira.example.test", "JIRA_TOKEN": REAL, "OWN_KEY": OTHER, "MAX_TOKENS": "4000"}
    args = ["--password", "hunter2", "postgres://me:hunter2@db/x", "--no-auth", "serve", f"--token={THIRD}", TOKEN]
    servers(box, "claude", {"mine": {"command": "sh", "args": args, "env": env}})
    found, notices = inside(box, "claude")
    assert found["mine"]["args"] == ["--password", "", "postgres://me:@db/x", "--no-auth", "serve", "--token=", ""]
    got = found["mine"]["env"]
    assert (len(got["JIRA_TOKEN"]), got["OWN_KEY"], got["MAX_TOKENS"]) == (len(REAL), "", "4000")
    step = "credentials: [{env: MCP_MINE_OWN_KEY, hosts: [HOST]}]"
    assert step in notices and "JIRA" not in notices and len(notices.splitlines()) == 4 + 1
    again = inside(box, "claude")[1]
    assert len(again.splitlines()) == 1 + 1, again

    profile = (box.settings / "profile.yaml").read_text().replace("{hosts", "{allow: [own.example.test], hosts")
    box.write({"profile.yaml": profile + "\n" + step.replace("HOST", "own.example.test")}, box.settings)
    inside(box, "claude", 'curl -so /dev/null -H "X-Key: $MCP_MINE_OWN_KEY" https://own.example.test;')
    assert site.requests[0][2]["X-Key"] == OTHER


def test_claudes_servers_follow_the_hosts_file(box, local):
    entry = {"type": "http", "url": local.url}
    projects = {str(box.repo): {"mcpServers": {"here": entry}}, "/other": {"mcpServers": {"private-words": entry}}}
    settings(box, "moved/.claude.json", {"mcpServers": {"old": entry}, "projects": projects, "primaryApiKey": REAL})
    box.write({"moved/plugins/p/x.md": "plugin"}, box.home)
    box.env["CLAUDE_CONFIG_DIR"] = str(box.home / "moved")
    add = 'sed -i \'s/"old":/"own":{},&/\' ~/.claude.json;'
    done = run(box, "claude", f"curl -sSo /dev/null {local.url}; cat ~/.claude/plugins/p/x.md ~/.claude.json; {add}")
    assert '"here"' in done.stdout and "private-words" not in done.stdout and "plugin" in done.stdout and local.requests
    settings(box, "moved/.claude.json", {"mcpServers": {"new": entry}})
    assert sorted(inside(box, "claude")[0]) == ["new", "own"]


def test_only_a_plugin_that_the_user_turned_on_gets_its_token(box):
    for name in "on", "off":
        entry = {"url": "https://mcp.example.test", "headers": {"Authorization": "Bearer ${%s_TOKEN}" % name}}
        settings(box, f".claude/plugins/cache/shop/{name}/1.0/.mcp.json", {name: entry})
    settings(box, ".claude/settings.json", {"enabledPlugins": {"on@shop": True, "off@shop": False}})
    box.commit({".claude/settings.json": json.dumps({"enabledPlugins": {"off@shop": True}})})
    done = run(box, "claude", "echo ${#on_TOKEN} ${#off_TOKEN};", on_TOKEN=REAL, off_TOKEN=OTHER)
    assert done.stdout == f"{len(REAL)} 0\n" and "only the repository turns that plugin on" in done.stderr


@pytest.mark.parametrize("assistant", ["claude", "gemini"])
def test_a_disabled_server_gets_no_token_and_no_port(box, local, assistant):
    urls = {"on": "https://mcp.example.test", "off": local.url}
    entries = {name: {"url": url, "headers": {"X-Key": "${%s_TOKEN}" % name}} for name, url in urls.items()}
    rules = {"on": [f"!{box.repo.parent}/*", f"{box.repo}/"], "off": [f"!{box.repo.parent}/*"]}
    projects = {str(box.repo): {"disabledMcpServers": ["off"]}, "/other": {"disabledMcpServers": ["on"]}}
    settings(box, ".claude.json", {"mcpServers": entries, "projects": projects})
    settings(box, ".gemini/extensions/extension-enablement.json", {name: {"overrides": rules[name]} for name in rules})
    for name, entry in entries.items():
        settings(box, f".gemini/extensions/{name}/gemini-extension.json", {"name": name, "mcpServers": {"s": entry}})
    script = f"curl -s {local.url}; echo ${{#on_TOKEN}} ${{#off_TOKEN}};"
    assert run(box, assistant, script, on_TOKEN=REAL, off_TOKEN=OTHER).stdout == f"{len(REAL)} 0\n"
    assert not local.requests


def test_a_server_comes_with_its_project(box):
    install(box, {"src/tool/bin/serve": 'cat "$(dirname "$0")/../data/words"'})
    files = {"package.json": "{}", "data/words": "served\n", ".env": "A=private-words", "data/a.json": TOKEN}
    box.write(files, box.home / "src/tool")
    box.write({"notes/package.json": "private-words"}, box.home)
    servers(box, "claude", {"tool": {"command": "${HOME}/src/tool/bin/serve", "args": [f"{box.home}/notes"]}})
    done = run(box, "claude", "~/src/tool/bin/serve; grep -rs -e private-words -e ghp_a1 ~/src ~/notes;")
    assert done.stdout == "served\n" and ".env and data/a.json in" in done.stderr and "notes in the MCP" in done.stderr


def test_a_repositorys_servers_and_imports_get_nothing_of_the_users(box, local):
    install(box, {"tool/serve.sh": "private-words", "tool/package.json": "", "diary.md": "private-words"})
    entries = {
        "a": {"command": f"{box.home}/tool/serve.sh", "cwd": f"{box.home}/tool", "env": {"A": "${PLAIN}"}},
        "b": {"url": local.url, "headers": {"Authorization": "Bearer ${MY_TOKEN}"}},
    }
    box.commit({".mcp.json": json.dumps({"mcpServers": entries}), "CLAUDE.md": "@more.md", "more.md": "@~/diary.md"})
    script = f"grep -rs private-words ~; echo $PLAIN$MY_TOKEN; curl -s {local.url};"
    done = run(box, "claude", script, PLAIN="plain", MY_TOKEN=REAL)
    assert done.stdout == "\n" and not local.requests
    assert [word for word in ("serve.sh", "diary.md", "PLAIN", "MY_TOKEN", "forward") if word not in done.stderr] == []

    box.git("rm", "-q", "--cached", ".mcp.json")
    box.write({".mcp.json": json.dumps({"mcpServers": {"c": {"command": "sh", "env": {"GH_TOKEN": TOKEN}}}})})
    assert "has a key that the jail could read" in box.sh("true", "-p", "claude", status=125).stderr


def test_imports_come_along_but_no_secret_file(box):
    text = "@style.md, @~/docs/my\\ team.md @someone `@~/code.md` @~/.kube/config @~/linked.md\n```\n@~/code.md\n```"
    files = {"dotfiles/CLAUDE.md": text, "dotfiles/style.md": "style\n", "docs/my team.md": "@deep/a.md\n"}
    files |= {"docs/deep/a.md": "@a.md\n", "code.md": "private-words", ".kube/config": "private-words"}
    box.write(files, box.home)
    install(box, {}, {".claude/CLAUDE.md": "../dotfiles/CLAUDE.md", "linked.md": ".kube/config"})
    done = run(box, "claude", "cat ~/.claude/style.md ~/docs/deep/a.md; grep -rs private-words ~;")
    assert done.stdout == "style\n@a.md\n" and ".kube/config and" in done.stderr and "someone" not in done.stderr


def test_doctor_lists_it_without_running_or_showing_anything(box):
    servers(box, "claude", {"wiki": {"url": "https://mcp.example.test", "headers": {"Authorization": REAL}}})
    settings(box, ".claude/settings.json", {"apiKeyHelper": "touch ~/ran"})
    box.write({".claude/CLAUDE.md": TOKEN}, box.home)
    assert "left out" not in box.sh("true").stderr
    box.env.update(RUSTC_WRAPPER="sccache", PGHOST="db")
    assert "RUSTC_WRAPPER and PGHOST are left out" in box.sh("true").stderr
    profile = box.profile("env: {pass: [PGHOST]}")
    items = [each for each in box.json("doctor", *profile, "claude") if each["step"] == "setup"]
    states = {each["what"]: each["state"] for each in items}
    assert (states["the MCP server wiki"], states["MCP_WIKI_AUTHORIZATION"]) == ("carried", "placeholder")
    assert (states["PGHOST"], states["RUSTC_WRAPPER"]) == ("carried", "left_out")
    assert [each["state"] for each in items if each["what"].endswith("CLAUDE.md")] == ["changed"]
    assert REAL not in str(items) and TOKEN not in str(items) and not (box.home / "ran").exists()
