"""What the official SDKs, servers and conformance tool do directly over HTTP, they do through the gateway."""

import json
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from tests.harness import ROOT, until
from tests.sites import free_port

MCP = ROOT / "mcp"
NODE = str(MCP / "bin/node")
EVERYTHING = "node_modules/@modelcontextprotocol/server-everything/dist/index.js"
CONFORMANCE = "node_modules/@modelcontextprotocol/conformance/dist/index.js"
ADD_SERVER = """printf '{"mcpServers": {"web": {"type": "http", "url": "%s"}}}' "$1" >.mcp.json"""
pytestmark = pytest.mark.skipif(not MCP.exists(), reason="'make test-mcp' installs the SDKs")


@pytest.fixture
def rig(box):
    """Returns a function that starts a server, and returns its URL and the options of a run that reaches it."""
    (box.repo / "node_modules").symlink_to(MCP / "node_modules")
    for name in "client.mjs", "auth_client.mjs", "new_server.mjs":
        shutil.copy(Path(__file__).with_name(name), box.repo)
    servers = []

    def start(*words, path="/mcp", deny=()):
        port = free_port()
        url = f"http://localhost:{port}{path}"
        box.write({".mcp.json": json.dumps({"mcpServers": {"web": {"type": "http", "url": url}}})})
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        servers.append(subprocess.Popen([NODE, *words], cwd=box.repo, env={"PORT": str(port)}, **quiet))
        until(lambda: is_listening(port), "the server")
        return url, profile(box, deny, network={"forward": [port]})

    yield start
    for server in servers:
        server.kill()
        server.wait()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def profile(box, deny=(), **more):
    rules = {"default": "allow", "deny": list(deny)}
    return box.profile(json.dumps({"mcp": rules, "mounts": {"read": [str(MCP)]}, **more}))


def directly(box, *words):
    return subprocess.run(words, cwd=box.repo, env=box.env, capture_output=True, text=True).stdout


@pytest.mark.parametrize(
    "client, server, version",
    [
        ("1", [EVERYTHING, "streamableHttp"], "2025-11-25"),
        ("2", [EVERYTHING, "streamableHttp"], "2025-11-25"),
        ("sse", [EVERYTHING, "sse"], None),
        ("2", ["new_server.mjs"], "2026-07-28"),
    ],
)
def test_the_sdks_get_the_same_results(box, rig, client, server, version):
    url, options = rig(*server, path="/sse" if client == "sse" else "/mcp", deny=["web/get-env"])
    calls = [("get-env", {}), ("echo", {"message": "héllo"})]
    if EVERYTHING in server:
        calls += [("get-tiny-image", {}), ("trigger-sampling-request", {"prompt": "a"})]
        calls += [("trigger-long-running-operation", {"duration": 0.1, "steps": 2})]
    words = ["env", f"CALLS={json.dumps(calls)}", NODE, "client.mjs", client, url]
    direct, through = json.loads(directly(box, *words)), json.loads(box("run", *options, "--", *words).stdout)
    assert through["results"].pop(0)["isError"] and not direct["results"].pop(0).get("isError")
    assert through == direct and through.get("version") == version
    assert len(box.events("mcp", operation="call")) == len(calls) and not box.events("mcp_error")


def passed(summary):
    return {line for line in summary.splitlines() if line.startswith("✓")}


needs_node_22 = pytest.mark.skipif(
    MCP.exists() and int(subprocess.check_output([NODE, "-p", "parseInt(process.versions.node)"])) < 22,
    reason="the conformance tool needs Node 22",
)


@needs_node_22
def test_the_server_scenarios_that_pass_directly_pass(box, rig):
    url, options = rig(EVERYTHING, "streamableHttp")
    words = [NODE, CONFORMANCE, "server", "--suite", "all", "--url", url]
    direct = passed(directly(box, *words))
    through = passed(box("run", *options, "--", *words, status=None).stdout)
    print(len(direct), "scenarios pass directly, and", len(through), "through the gateway")
    assert len(direct) > 10 and through >= direct
    assert box.events("mcp")


@needs_node_22
@pytest.mark.parametrize("scenario", ["initialize", "tools_call", "elicitation-sep1034-client-defaults", "sse-retry"])
def test_the_client_scenarios_pass(box, rig, scenario):
    """The tool's server listens in the jail, and its URL is known only then."""
    box.write({"client": f'{ADD_SERVER}\nexec {NODE} client.mjs 1 "$1"\n'})
    words = [NODE, CONFORMANCE, "client", "--command", "sh client", "--scenario", scenario]
    box("run", *profile(box), "--", *words)
    assert box.events("http") and (scenario == "initialize" or box.events("mcp", operation="call"))


@needs_node_22
def test_the_auth_scenarios_that_pass_directly_pass(box, rig):
    """The tool starts all clients at once. They take turns, because they share the settings."""
    script = f"case $MCP_CONFORMANCE_SCENARIO in auth/*) ;; *) exit ;; esac\n{ADD_SERVER}\n"
    box.write({"client": script + f'exec {NODE} auth_client.mjs "$1"\n'})
    words = [
        NODE,
        CONFORMANCE,
        "client",
        "--command",
        "flock client sh client",
        "--suite",
        "all",
        "--timeout",
        "300000",
    ]
    direct = directly(box, *words)
    (box.repo / ".mcp.json").unlink()
    through = box.spawn(*profile(box), "--", *words).communicate()[0]
    print(direct[direct.find("SUMMARY") :], through[through.find("SUMMARY") :])
    direct, through = ({line.split()[1] for line in passed(said) if " auth/" in line} for said in (direct, through))
    assert len(direct) > 10 and through >= direct
    assert len(box.events("mcp", operation="call")) > 10 and not box.events("mcp_error")
