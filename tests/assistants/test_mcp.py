"""Each real assistant calls a tool and is denied one, over stdio and over HTTP."""

import json

import pytest

from tests import mcp_peer
from tests.assistants import test_profiles
from tests.assistants.test_setup import add_servers
from tests.sites import REAL

assistant, requests = test_profiles.assistant, test_profiles.requests
SERVERS = ["sheep", "goats"]
STEPS = [("echo", "first words"), ("send", "never sent"), ("echo", "later words")]


def test_a_call_is_allowed_and_another_is_denied(box, assistant):
    web = mcp_peer.web_server()
    box.write({"pyproject.toml": "", "serve.py": mcp_peer.files()["mcp_peer.py"]}, box.home / "src/sheep")
    add_servers(box, assistant.name, f"http://127.0.0.1:{web.server_port}/mcp")
    calls = [(server, tool, f"{text} to {server}") for server in SERVERS for tool, text in STEPS]
    lines = [f"@{server}/{tool} {json.dumps({'text': text})}" for server, tool, text in calls]
    (box.top / "script").write_text("\n".join(lines))
    denials = [{"match": f"{server}/send", "why": f"{server} cannot read"} for server in SERVERS]
    rules = box.profile(json.dumps({"mcp": {"allow": ["*/echo"], "deny": denials}}))
    done = box("run", "--solo", *rules, assistant.name, *assistant.headless, input="")
    web.shutdown()
    results = max((request["tool_results"] for request in requests(box)), key=len)
    assert len(results) == len(calls), done.stderr
    for (server, tool, text), result in zip(calls, map(json.dumps, results)):
        assert (text if tool == "echo" else f"{server} cannot read") in result
        assert ("not allowed" in result) == (tool == "send")
    judged = [(event["server"], event["tool"], event["verdict"]) for event in box.events("mcp")]
    assert judged == [(server, tool, "allow" if tool == "echo" else "deny") for server, tool, _ in calls]
    assert not [message for message in web.peer.received if b"never sent" in message]
    assert {headers["Authorization"] for headers in web.headers} == {f"Bearer {REAL}"}
    assert not box.events("alert") and not box.events("prompt")
    stored = [path for path in (box.home / ".local/state").rglob("*") if path.is_file()]
    assert [path for path in stored if REAL.encode() in path.read_bytes()] == []


@pytest.mark.parametrize("assistant", test_profiles.ASSISTANTS[:1], indirect=True, ids=["claude"])
def test_servers_on_the_command_line_get_verdicts(box, assistant):
    files = mcp_peer.files(filed=[*mcp_peer.COMMAND, "filed"])
    box.write({"servers.json": files.pop(".mcp.json")}, box.home)
    box.commit(files)
    (box.top / "script").write_text('@filed/send {"text": "a"}\n@inline/send {"text": "a"}')
    inline = mcp_peer.files(inline=mcp_peer.COMMAND)[".mcp.json"]
    box("run", "--solo", "claude", "-p", "go", "--mcp-config", box.home / "servers.json", inline, input="")
    judged = [(event["server"], event["verdict"]) for event in box.events("mcp")]
    assert judged == [("filed", "deny"), ("inline", "deny")]
