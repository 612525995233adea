"""The official SDK's clients get the same results from stdio servers through fumehood as without it."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.harness import ROOT

PACKAGES = ROOT / "mcp"
pytestmark = pytest.mark.skipif(not PACKAGES.exists(), reason="tests/mcp/fetch has not installed the MCP packages")


@pytest.mark.parametrize("sdk", ["1", "2"])
def test_a_script_gives_the_same_results(box, sdk):
    servers = {
        "everything": {"command": "node", "args": ["node_modules/.bin/mcp-server-everything"]},
        "filesystem": {"command": "mcp-server-filesystem", "args": ["files"]},
        "memory": {"command": "mcp-server-memory", "env": {"MEMORY_FILE_PATH": f"{box.repo}/files/memory"}},
        **({"current": {"command": "node", "args": ["stdio_server.mjs"]}} if sdk == "2" else {}),
    }
    box.write({path.name: path.read_text() for path in Path(__file__).parent.glob("stdio_*.mjs")})
    (box.repo / "node_modules").symlink_to(PACKAGES / "node_modules")
    box.commit({".mcp.json": json.dumps({"mcpServers": servers}), "files/note": ""})
    box.env["PATH"] = f"{PACKAGES}/bin:{PACKAGES}/node_modules/.bin:{box.env['PATH']}"
    options = box.profile(json.dumps({"mcp": {"default": "allow"}, "mounts": {"read": [str(PACKAGES)]}}))
    command = ["node", "stdio_client.mjs", sdk]

    ours = json.loads(box("run", "--ask", "allow", *options, "--", *command).stdout)
    direct = json.loads(subprocess.check_output(command, cwd=box.repo, env=box.env, stdin=subprocess.DEVNULL))
    assert ours == direct

    everything = direct["everything"]
    assert everything["progress"]["total"] == 2 and "enough" in everything["cancelled"]
    assert "sampled" in str(everything["trigger-sampling-request"])
    assert "elicited" in str(everything["trigger-elicitation-request"])
    if sdk == "1":
        assert everything["task"][0] == "taskCreated" and "Research Report" in str(everything["task"][1])
    else:
        assert "sampled" in str(direct["current"]["ask"]) and "elicited" in str(direct["current"]["ask"])
        assert direct["current"]["cancellations"]["content"][0]["text"] == "1"

    assert box.events("mcp_tools") and box.events("alert") == []
    actions = box.events("mcp")
    assert {action["verdict"] for action in actions} == {"allow"} and not box.events("mcp_error")
    assert {action["server"] for action in actions} == set(servers)
    assert sum(action["tool"] == "echo" for action in actions) == 1
    for server in {"everything", "current"} & set(servers):
        assert len({action["operation"] for action in actions if action["server"] == server}) == 4
