"""What each of fumehood's processes must not do fails, and succeeds once its confinement is removed.

The preloaded library makes a running process try one call. Every call is aimed at a file or a listener of the test's
own, or at nothing.
"""

import contextlib
import errno
import fcntl
import json
import os
import re
import select
import signal
import socket
import struct
from pathlib import Path

import pytest

from tests.harness import ROOT, SABOTAGE, children, gateway_of, until

# The process, the call that it must not make, the error that it gets, and the layers that stop it.
FORBIDDEN = [
    *(
        ("supervisor", call, errno.ENOSYS, "confinement")
        for call in "exec fork user-namespace unshare setns mount".split()
    ),
    *(("gateway", call, errno.EPERM, "confinement") for call in ("read", "write", "connect", "exec", "fork")),
    *(("zygote", call, errno.EPERM, "confinement") for call in ("read", "write", "connect", "exec")),
    ("workspace", "connect", errno.EPERM, "confinement"),
    ("workspace", "write", errno.EACCES, "landlock"),
    ("init", "read", errno.ENOENT, "root"),
    ("init", "user-namespace", errno.EPERM, "filter"),
    ("init", "mount", errno.EPERM, "filter"),
]
IDS = [f"{process}-{call}" for process, call, _, _ in FORBIDDEN]


def find_process(box, name):
    """The kernel cuts a process's name to 15 characters."""
    if name == "gateway":
        return gateway_of(box.supervisor())
    return box.supervisor() if name == "supervisor" else children(box.supervisor())[f"fumehood-{name}"[:15]]


def probe_environment(box, without):
    return {"LD_PRELOAD": SABOTAGE, "PROBE": str(box.top / "probe"), "WITHOUT": without}


def probe(box, process, call, without=""):
    """Makes a process of a running session try a call. Returns the errno, or 0."""
    client = box.start("echo ready; read line", env=probe_environment(box, without))
    assert client.stdout.readline() == "ready\n"
    return try_call(box, find_process(box, process), call)


def try_call(box, pid, call):
    page = box.top / "probe"
    box.write({"private": "private\n"}, box.home)
    (box.home / "private").chmod(0o700)
    with socket.create_server(("127.0.0.1", 0)) as listener, open(page, "r+b", buffering=0) as file:
        argument = listener.getsockname()[1] if call == "connect" else box.home / "private"
        file.write(struct.pack("16s16s4096s", b"", call.encode(), str(argument).encode()))
        os.kill(pid, signal.SIGUSR2)
        until(lambda: b"\n" in os.pread(file.fileno(), 16, 0), f"the result of {call}")
        return int(os.pread(file.fileno(), 16, 0).split()[0])


@pytest.mark.parametrize("process, call, code, layers", FORBIDDEN, ids=IDS)
def test_a_forbidden_call_fails(box, process, call, code, layers):
    assert probe(box, process, call) == code


@pytest.mark.parametrize("process, call, code, layers", FORBIDDEN, ids=IDS)
def test_it_succeeds_without_the_confinement(box, process, call, code, layers):
    assert probe(box, process, call, without=layers) == 0


BROKER_FETCH, BROKER_REDACT, BROKER_UNLISTED = 0, 2, 4


@contextlib.contextmanager
def run_broker(box, without=""):
    """Starts a broker as the supervisor does. Yields its pid and its channel."""
    config = {"home": str(box.home), "credentials": [{"command": "touch ran"}], "logins": [{"name": "one"}]}
    (box.top / "config").write_text(json.dumps(config))
    (box.top / "vault").mkdir()
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    actions = [
        (os.POSIX_SPAWN_DUP2, high := fcntl.fcntl(theirs, fcntl.F_DUPFD_CLOEXEC, 10), 3),
        (os.POSIX_SPAWN_OPEN, 4, box.top / "config", os.O_RDONLY, 0),
        (os.POSIX_SPAWN_OPEN, 5, box.top / "vault", os.O_RDONLY, 0),
    ]
    environment = {**box.env, **probe_environment(box, without)}
    pid = os.posix_spawn(ROOT / "build/fumehood-broker", ["fumehood-broker"], environment, file_actions=actions)
    os.close(high)
    theirs.close()
    with ours:
        yield pid, ours
    assert os.waitpid(pid, 0)[1] == 0


def ask_broker(channel, size, kind, index=0, fds=()):
    """Sends a struct broker_request, and returns the socket for the reply."""
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with theirs:
        socket.send_fds(channel, [struct.pack("iN", kind, index).ljust(size, b"\0")], [theirs.fileno(), *fds])
    return ours


def broker_reply(*request, **more):
    with ask_broker(*request, **more) as reply:
        return reply.recv(1 << 16)


def request_size(channel):
    """The broker drops a message of any other size without a reply."""
    (size,) = (size for size in range(16, 2048, 8) if broker_reply(channel, size, BROKER_UNLISTED))
    return size


def test_the_broker_refuses_what_its_table_does_not_list(box):
    with run_broker(box) as (_, channel):
        size = request_size(channel)
        for kind, fds in (BROKER_UNLISTED, []), (-1, []), (BROKER_REDACT, []), (BROKER_FETCH, [channel.fileno()]):
            assert b"refused a request that it does not know" in broker_reply(channel, size, kind, fds=fds)
        assert b"no such credential" in broker_reply(channel, size, BROKER_FETCH, index=1)
        assert not broker_reply(channel, size + 8, BROKER_FETCH) and not (box.home / "ran").exists()
        assert broker_reply(channel, size, BROKER_FETCH)[0] == 0 and (box.home / "ran").exists()


@pytest.mark.parametrize("is_confined", [True, False])
@pytest.mark.parametrize(
    "call, code, layer",
    [("exec", errno.EPERM, "confinement"), ("fork", errno.EPERM, "confinement"), ("write", errno.EACCES, "landlock")],
)
def test_the_brokers_parser_is_confined(box, call, code, layer, is_confined):
    """The child is probed while it waits for the rest of a login file."""
    content, writer = os.pipe()
    with run_broker(box, "" if is_confined else layer) as (pid, channel), open(content), open(writer, "w"):
        with ask_broker(channel, request_size(channel), BROKER_REDACT, fds=[content] * 3):
            os.write(writer, b"{")
            until(lambda: not select.select([content], [], [], 0)[0], "the child to read")
            assert try_call(box, children(pid)["fumehood-broker"], call) == (code if is_confined else 0)


def test_no_broker_is_started_without_a_login_or_a_credential_command(box):
    assert box.start("echo ready; read line").stdout.readline() == "ready\n"
    assert {"fumehood-zygote", "fumehood-broker"} & set(children(box.supervisor())) == {"fumehood-zygote"}


def test_every_thread_of_the_supervisor_is_confined_before_a_command_runs(box):
    def filters(task):
        return int(re.search(r"Seccomp_filters:\t(\d+)", (task / "status").read_text())[1])

    box.start("/bin/echo ran", *box.profile("commands: {default: ask}"))
    box.prompts()
    tasks = list(Path(f"/proc/{box.supervisor()}/task").iterdir())
    assert {filters(task) for task in tasks} == {filters(Path("/proc/self")) + 1}
    assert all("NoNewPrivs:\t1" in (task / "status").read_text() for task in tasks)


NAME_SERVER = """
import socket, subprocess, sys, threading

def serve():
    while True:
        query, client = server.recvfrom(512)
        wants_ipv4 = query[-4:-2] == bytes([0, 1])
        answer = bytes.fromhex("c00c 0001 0001 0000003c 0004 7f000009") if wants_ipv4 else b""
        server.sendto(query[:2] + bytes([129, 128, 0, 1, 0, wants_ipv4, 0, 0, 0, 0]) + query[12:] + answer, client)

server = socket.socket(type=socket.SOCK_DGRAM)
server.bind(("127.0.0.1", 53))
threading.Thread(target=serve, daemon=True).start()
subprocess.run(sys.argv[1:])
"""


def test_the_confined_supervisor_can_look_up_a_name(box):
    """The name server is the test's own, in a network namespace of its own. Its answer is a loopback address."""
    box.write({"dns.py": NAME_SERVER, "resolv.conf": "nameserver 127.0.0.1\n"}, box.home)
    options = " ".join(box.profile("network: {allow: [a.example.test]}"))
    done = box.unshared(
        "mount --bind ~/resolv.conf /etc/resolv.conf; unshare --net sh -c 'ip link set lo up; python3 ~/dns.py "
        f"setpriv --inh-caps=-all --ambient-caps=-all fumehood run {options} -- curl -sS http://a.example.test/'"
    )
    assert "127.0.0.9" in done.stdout + done.stderr
