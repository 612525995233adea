"""How the gateway gets between an MCP server and the program that starts it, and how it carries their lines."""

import json
import os
import signal

import pytest

from tests import mcp_peer
from tests.harness import gateway_of, until

RULES = "mcp: {default: allow, deny: ['*/send']}\ncommands: {default: allow}\n"
PRELUDE = """
import fcntl, json, os, socket, subprocess, sys, threading
from mcp_peer import *

def check(client):
    assert text(client.call("echo", text="hello")) == "hello"
    assert client.call("send", to="x")["result"]["isError"]
    return client
"""


@pytest.fixture
def rules(box):
    box.commit(mcp_peer.files())
    return box.profile(RULES)


def run(box, rules, script):
    return box.python(PRELUDE + script, *rules)


def test_each_way_of_starting_a_server_is_interposed_once(box, rules):
    """`wrapped` runs the command of `peer`, and `script` starts itself again behind pipes of its own."""
    box.write(mcp_peer.files(peer=mcp_peer.COMMAND, wrapped=["sh", "-c", "python3 mcp_peer.py; :"], script=["serve"]))
    box.write({"bin/serve": '#!/usr/bin/env sh\n[ "$AGAIN" ] && exec python3 -m mcp_peer\ncat | AGAIN=1 serve | cat\n'})
    box.write({"broken/serve": "#!/no/such/interpreter\n"})
    for name in "bin/serve", "broken/serve":
        (box.repo / name).chmod(0o755)
    (box.repo / "link").symlink_to("bin/serve")
    script = """
os.environ["PATH"] = f"{os.getcwd()}/bin:" + os.environ["PATH"]
for argv in (
    COMMAND,
    ["/usr/bin/python3", "mcp_peer.py"],
    [*COMMAND, "--extra"],
    ["env", "A=1", *COMMAND],
    ["sh", "-c", "python3 mcp_peer.py; true"],
    ["sh", "-c", "python3 mcp_peer.py; :"],
    ["bin/serve"],
    ["./link"],
):
    assert check(Client.stdio(argv, NEW)).close() == 0
assert check(Client.stdio(["serve"], env={"PATH": "/none:broken:" + os.environ["PATH"]})).close() == 0

# One socket for both streams, through posix_spawn. The client keeps a copy of the server's end.
ours, theirs = socket.socketpair()
copies = [(os.POSIX_SPAWN_DUP2, theirs.fileno(), stream) for stream in (0, 1)]
pid = os.posix_spawnp("python3", COMMAND, os.environ, file_actions=copies)
client = check(Client.streams(ours.makefile("wb"), ours.makefile("rb")))
key = client.start("tools/call", name="big", arguments={"size": 3_000_000})
ours.shutdown(socket.SHUT_WR)
assert len(text(client.wait(key))) == 3_000_000 and os.waitpid(pid, 0)[1] == 0
assert os.get_blocking(theirs.fileno())

(their_in, our_out), (our_in, their_out) = os.pipe(), os.pipe()
server = subprocess.Popen(COMMAND, stdin=their_in, stdout=their_out, stderr=subprocess.PIPE)
client = check(Client.streams(open(our_out, "wb"), open(our_in, "rb")))
client.call("run", command="echo logged >&2")
assert server.stderr.readline() == b"logged\\n" and os.get_blocking(their_in) and os.get_blocking(their_out)
"""
    run(box, rules, script)
    events = box.events()
    client, *commands = [event for event in events if event["type"] == "exec"]
    names = ["peer"] * 5 + ["wrapped"] + ["script"] * 3 + ["peer"] * 2
    assert [event["server"] for event in commands if "server" in event] == names
    calls = [event for event in events if event["type"] == "mcp"]
    assert [call["server"] for call in calls if call["tool"] == "echo"] == names
    assert {(call["pid"], call["command"]) for call in calls} == {(client["pid"], client["seq"])}
    assert commands[-1]["command"] == commands[-2]["seq"] and commands[-2]["server"] == "peer"


def test_servers_with_one_command_are_told_apart_by_their_variables(box, rules):
    entries = {name: {"command": "python3", "args": ["mcp_peer.py"], "env": {"DB": name}} for name in ("live", "test")}
    box.write({".mcp.json": json.dumps({"mcpServers": entries})})
    run(box, rules, "for name in 'test', 'live': check(Client.stdio(env={**os.environ, 'DB': name}))")
    assert [call["server"] for call in box.events("mcp", tool="echo")] == ["test", "live"]


def test_an_ordinary_command_that_resembles_a_server_keeps_its_output(box, rules):
    servers = {"tool": ["python3", "tool.py"], "any": ["python3", "-m", "${UNSET}"], "far": ["/opt/far/run.sh"]}
    tool = "import sys; print(sys.stdin.read().upper() if sys.argv[1:] else 'plain\\n\\n{\"a\": 1}')"
    box.write({**mcp_peer.files(**servers), "tool.py": tool, "run.sh": "#!/bin/sh\ncat\n"})
    (box.repo / "run.sh").chmod(0o755)
    script = """printf a | python3 tool.py up | cat; echo 2 | python3 -m json.tool | cat; echo b | ./run.sh | cat
        true | python3 tool.py | cat"""
    assert box.sh(script, *rules).stdout == 'A\n2\nb\nplain\n\n{"a": 1}\n'
    assert [event["server"] for event in box.events("exec") if "server" in event] == ["tool"]


def test_streams_that_are_not_pipes(box, rules):
    call = mcp_peer.encode({"id": 1, "method": "tools/call", "params": {"name": "send", "arguments": {"to": "x"}}})
    box.commit({"calls": call + b"\n"})
    script = """
    python3 mcp_peer.py </dev/null >out; echo $?
    python3 mcp_peer.py <calls; echo $?
    cat calls | python3 mcp_peer.py >out; echo $?
    mkfifo /tmp/fifo; cat calls >/tmp/fifo & { wait; python3 mcp_peer.py; } </tmp/fifo | grep -c isError
    """
    done = box.sh(script, *rules)
    assert done.stdout.split() == ["0", "126", "126", "1"]
    assert "MCP server peer cannot be checked: its stdin is not a pipe; use 'cat | COMMAND'" in done.stderr
    assert "its stdout is not a pipe; use 'COMMAND | cat'" in done.stderr

    # The jail can type on a terminal of its own, and only the user on the session's.
    script = "import os, subprocess; subprocess.run(['python3', 'mcp_peer.py'], stdin=os.openpty()[1])"
    assert "its stdin is not a pipe" in box.python(script, *rules, status=1).stderr
    script = "cat calls | python3 mcp_peer.py; echo ready; python3 mcp_peer.py"
    terminal = box.terminal(f"fumehood run {' '.join(rules)} -- sh -c '{script}'")
    terminal.see("isError", "ready")
    terminal.enter('{"id": 7, "method": "ping"}')
    terminal.see('"id": 7, "result"')


def test_a_client_outside_the_jail_gets_the_last_result(box, rules):
    call = {"id": 1, "method": "tools/call", "params": {"name": "big", "arguments": {"size": 3_000_000}}}
    done = box("run", *rules, "--", *mcp_peer.COMMAND, input=mcp_peer.encode(call).decode())
    assert len(mcp_peer.text(json.loads(done.stdout))) == 3_000_000
    assert len(box.events("mcp_result")) == 1


def test_framing_backpressure_and_ends(box, rules):
    script = """
def echo(key, words="x"):
    return encode({"id": key, "method": "tools/call", "params": {"name": "echo", "arguments": {"text": words}}})

client = check(Client.stdio())
for byte in b"\\n \\r\\n" + echo("split") + b"\\r\\n":
    os.write(client.process.stdin.fileno(), bytes([byte]))
assert text(client.wait("split")) == "x"
client.send(echo("long", "x" * (17 << 20)))
assert "longer than 16 MiB" in text(client.wait("long"))
client.send(echo("return").replace(b'"params": ', b'"params":\\r'))
assert "carriage return" in text(client.wait("return"))

# This client does not read for now, which holds up neither its own requests nor other servers.
keys = [client.start("tools/call", name="big", arguments={"size": 1 << 20}) for _ in range(20)]
others = [check(Client.stdio()) for _ in range(4)]
assert all(len(text(client.wait(key))) == 1 << 20 for key in keys)

client.process.stdin.write(echo("last"))
client.process.stdin.close()
assert text(client.wait("last")) == "x" and client.receive() is None and client.process.wait() == 0

killed, unread = others[:2]
killed.process.kill()
assert killed.receive() is None
try:
    while True:
        killed.notify("notifications/roots/list_changed")
except BrokenPipeError:
    pass
unread.process.stdout.close()
try:
    while True:
        unread.start("ping")
except BrokenPipeError:
    assert unread.process.wait() != 0
"""
    run(box, rules, script)
    assert len(box.events("mcp_error")) == 2


def test_a_pause_loses_nothing_and_the_death_of_the_gateway_cuts_a_server_off(box, rules):
    script = """
client = check(Client.stdio())
print(text(client.call("ask", method="roots/list"))[:1], flush=True)
assert client.receive() is None and client.process.wait() == 0
input()
check(Client.stdio())
"""
    rules = box.profile(RULES.replace("deny:", "ask: [peer/ask], deny:"))
    process = box.spawn(*rules, "--", "python3", "-c", PRELUDE + script)
    (prompt,) = box.prompts()
    box("pause")
    box("answer", prompt["id"], "allow")
    box("unpause")
    assert process.stdout.readline() == "{\n"
    os.kill(gateway_of(box.supervisor()), signal.SIGKILL)
    until(lambda: any("open again" in alert["message"] for alert in box.events("alert")), "the new gateway")
    _, errors = process.communicate("\n")
    assert process.returncode == 0, errors
    assert len(box.events("mcp", tool="send", verdict="deny")) == 2
