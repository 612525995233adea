"""A user's MCP servers, commands, skills and imports reach the model, with no profile for them."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.assistants import test_profiles
from tests.e2e.test_carried import FILES, as_toml
from tests.sites import REAL

assistant, requests = test_profiles.assistant, test_profiles.requests
REPLY = """
def reply(request, tool):
    results = {
        "initialize": {
            "protocolVersion": request.get("params", {}).get("protocolVersion"),
            "capabilities": {"tools": {}},
            "serverInfo": {"name": tool, "version": "1"},
        },
        "tools/list": {"tools": [{"name": tool, "description": "A tool.", "inputSchema": {"type": "object"}}]},
    }
    found = results.get(request["method"])
    answer = {"result": found} if found else {"error": {"code": -32601, "message": "unknown"}}
    return {"jsonrpc": "2.0", "id": request["id"], **answer}
"""
SERVER = """
import json, sys
from parts.protocol import reply
for request in map(json.loads, sys.stdin):
    if "id" in request:
        print(json.dumps(reply(request, "count_sheep")), flush=True)
"""
SKILL = "---\nname: knitting\ndescription: Knits a scarf of marmalade.\n---\nKnit.\n"
COMMAND = "Recite the quince ballad."
HOMES = {
    "claude": {".claude/skills/knitting/SKILL.md": SKILL, ".claude/commands/recite.md": COMMAND},
    "codex": {".codex/skills/knitting/SKILL.md": SKILL},
    "gemini": {".gemini/skills/knitting/SKILL.md": SKILL, ".gemini/commands/recite.toml": f"prompt = '{COMMAND}'"},
    "opencode": {".config/opencode/skills/knitting/SKILL.md": SKILL, ".config/opencode/commands/recite.md": COMMAND},
}
WORDS = {
    "claude": ["-p", "/recite"],
    "codex": ["exec", "go"],
    "gemini": ["-p", "/recite"],
    "opencode": ["run", "--command", "recite"],
}


@pytest.fixture
def remote():
    """An MCP server over HTTP, which needs its token."""
    protocol = {}
    exec(REPLY, protocol)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status = 401 if self.headers["Authorization"] != f"Bearer {REAL}" else 200 if "id" in request else 202
            body = json.dumps(protocol["reply"](request, "herd_goats")).encode() if status == 200 else b""
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def do_GET(self):
            self.send_error(405)

        def log_message(self, *words):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/mcp"
        server.shutdown()


def add_servers(box, name, url):
    script, headers = f"{box.home}/src/sheep/serve.py", {"Authorization": f"Bearer {REAL}"}
    sheep = {"command": "python3", "args": [script]}
    sheep, goats = {
        "claude": (sheep, {"type": "http", "url": url, "headers": headers}),
        "codex": ({**sheep, "required": True}, {"url": url, "http_headers": headers, "required": True}),
        "gemini": (sheep, {"httpUrl": url, "headers": headers}),
        "opencode": (
            {"type": "local", "command": ["python3", script]},
            {"type": "remote", "url": url, "headers": headers},
        ),
    }[name]
    file, key = FILES[name]
    entries = {"sheep": sheep, "goats": goats}
    before = (box.home / file).read_text() if (box.home / file).exists() else "{}"
    if name == "codex":
        text = f"{key} = {as_toml(entries)}\n{before}"
    else:
        extension = {"name": "mine", "version": "1.0.0"} if name == "gemini" else {}
        more = {"instructions": ["~/docs/style.md"]} if name == "opencode" else {}
        text = json.dumps({**json.loads(before), key: entries, **extension, **more})
    box.write({file: text}, box.home)


def test_the_users_set_up_reaches_the_model(box, assistant, remote):
    """For Codex, this covers the servers and the skill."""
    name = assistant.name
    (box.top / "script").write_text("")
    box.write({"pyproject.toml": "", "serve.py": SERVER, "parts/protocol.py": REPLY}, box.home / "src/sheep")
    box.write(HOMES[name], box.home)
    imported, spelled = (
        (".gemini/more/style.md", "./more/style.md") if name == "gemini" else ("docs/style.md", "~/docs/style.md")
    )
    box.write({assistant.instructions: f"See @{spelled}\n", imported: "Rhyme with turnip.\n"}, box.home)
    add_servers(box, name, remote)
    done = box("run", "--solo", name, *WORDS[name], input="")
    heard = " ".join(request["body"] for request in requests(box))
    wanted = ["count_sheep", "herd_goats", "knitting"] + ["quince", "turnip"] * (name != "codex")
    assert [word for word in wanted if word not in heard] == [], done.stderr
    assert "left out" not in done.stderr and not box.events("alert") and not box.events("prompt")
    stored = [path for path in (box.home / ".local/state").rglob("*") if path.is_file()]
    assert [path for path in stored if REAL.encode() in path.read_bytes()] == []
