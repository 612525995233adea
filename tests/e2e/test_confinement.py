"""What each of fumehood's processes must not do fails, and succeeds once its confinement is removed.

The preloaded library makes a running process try one call. Every call is aimed at a file or a listener of the test's
own, or at nothing.
"""

import errno
import os
import signal
import socket
import struct

import pytest

from tests.harness import SABOTAGE, children, gateway_of, until

# The process, the call that it must not make, the error that it gets, and the layers that stop it.
FORBIDDEN = [
    *(("gateway", call, errno.EPERM, "confinement") for call in ("read", "write", "connect", "exec", "fork")),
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


def probe(box, process, call, without=""):
    """Makes a process of a running session try a call. Returns the errno, or 0."""
    page = box.top / "probe"
    box.write({"private": "private\n"}, box.home)
    (box.home / "private").chmod(0o700)
    client = box.start("echo ready; read line", env={"LD_PRELOAD": SABOTAGE, "PROBE": str(page), "WITHOUT": without})
    assert client.stdout.readline() == "ready\n"
    with socket.create_server(("127.0.0.1", 0)) as listener, open(page, "r+b", buffering=0) as file:
        argument = listener.getsockname()[1] if call == "connect" else box.home / "private"
        file.write(struct.pack("16s16s4096s", b"", call.encode(), str(argument).encode()))
        os.kill(find_process(box, process), signal.SIGUSR2)
        until(lambda: b"\n" in os.pread(file.fileno(), 16, 0), f"the result of {call} in {process}")
        return int(os.pread(file.fileno(), 16, 0).split()[0])


@pytest.mark.parametrize("process, call, code, layers", FORBIDDEN, ids=IDS)
def test_a_forbidden_call_fails(box, process, call, code, layers):
    assert probe(box, process, call) == code


@pytest.mark.parametrize("process, call, code, layers", FORBIDDEN, ids=IDS)
def test_it_succeeds_without_the_confinement(box, process, call, code, layers):
    assert probe(box, process, call, without=layers) == 0
