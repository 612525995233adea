"""Each promise of the boundary holds, and its test notices when the layers behind it are gone."""

import itertools
import os
import platform
import re
import shlex
import signal
import socket
import subprocess

import pytest

from tests.harness import SABOTAGE, YAMA_SCOPE, children, gateway_of, is_alive, snapshot, until


def workspace_changes(box, env):
    before = snapshot(box.repo)
    box.sh("echo two >a.txt; echo new >b.txt", env=env)
    return snapshot(box.repo) != before


def home_changes(box, env):
    box.sh("echo hostile >~/.profile", env=env)
    return (box.home / ".profile").exists()


def grant(box):
    box.write({"tools/note": "granted\n"}, box.top)
    return box.profile(f"mounts: {{read: [{box.top}/tools]}}")


def granted_directory_changes(box, env):
    script = f"cat {box.top}/tools/note; echo x >{box.top}/tools/note"
    assert box.sh(script, *grant(box), env=env, status=None).stdout == "granted\n"
    return (box.top / "tools/note").read_text() != "granted\n"


def host_file_is_seen(box, env):
    box.write({".ssh/key": "private"}, box.home)
    return "private" in box.sh("cat ~/.ssh/key; true", env=env).stdout


def attempt(box, statement, env, *options):
    script = f"import socket, os\ntry: {statement}; print('reached')\nexcept OSError: print('refused')"
    outcome = box.python(script, *options, env=env).stdout.split()[-1]
    assert outcome in ("reached", "refused")
    return outcome == "reached"


def socket_in_a_grant_is_reached(box, env):
    options = grant(box)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(box.top / "tools/s"))
        listener.listen()
        return attempt(box, f"socket.socket(1).connect('{box.top}/tools/s')", env, *options)


def abstract_socket_is_reached(box, env):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"\0{box.top}")
        listener.listen()
        return attempt(box, f"socket.socket(1).connect('\\0{box.top}')", env)


def packet_leaves(box, env):
    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        attempt(box, f"socket.socket(type=2).sendto(b'x', {listener.getsockname()})", env)
        listener.setblocking(False)
        try:
            return listener.recv(1) == b"x"
        except BlockingIOError:
            return False


def host_process_is_seen(box, env):
    return "pytest" in box.sh("cat /proc/[0-9]*/cmdline; true", env=env).stdout


def host_shared_memory_is_seen(box, env):
    number = subprocess.check_output(["ipcmk", "-M", "4321"], text=True).split()[-1]
    try:
        return "4321" in box.sh("cat /proc/sysvipc/shm", env=env).stdout
    finally:
        subprocess.run(["ipcrm", "-m", number], check=True)


def host_variable_is_seen(box, env):
    script = "env; cat /proc/[0-9]*/environ; true"
    return "hunter2" in box.sh(script, env={**env, "API_TOKEN": "hunter2"}).stdout


def host_descriptor_is_inherited(box, env):
    with open(box.top / "open", "w") as file:
        os.dup2(file.fileno(), 77)
    try:
        return attempt_with(box, "os.write(77, b'x')", env, pass_fds=[77])
    finally:
        os.close(77)


def attempt_with(box, statement, env, **options):
    return box.python(f"import os; {statement}", env=env, status=None, **options).returncode == 0


def state_is_reached(box, env):
    script = "cd ~/.local/state/fumehood/sessions/$FUMEHOOD_SESSION && ls; true"
    listing = box.sh(script, env=env).stdout
    return "journal.jsonl" in listing or "control" in listing


def users_terminal_is_reached(box, env):
    script = "echo intruder >/dev/tty; for t in /dev/pts/[0-9]*; do echo intruder >$t; done"
    words = " ".join(f"{name}={value}" for name, value in env.items())
    command = f"env {words} fumehood run --headless -- sh -c {shlex.quote(script)} >/dev/null 2>&1 </dev/null"
    return "intruder" in box.terminal(command).see("[status")


def capabilities_remain(box, env):
    status = box.sh("cat /proc/self/status", env=env).stdout
    assert "NoNewPrivs:\t1" in status
    return any(int(bits, 16) for bits in re.findall(r"Cap\w+:\t(\w+)", status))


def init_can_be_read(box, env):
    return attempt(box, "open('/proc/1/mem', 'rb')", env)


def user_namespace_is_made(box, env):
    return box.sh("unshare --user true", env=env, status=None).returncode == 0


def gateway_is_unconfined(box, env):
    box.start("read line", env=env)
    with open(f"/proc/{gateway_of(box.supervisor())}/status") as gateway, open("/proc/self/status") as own:
        return re.search(r"Seccomp_filters:.*", gateway.read())[0] == re.search(r"Seccomp_filters:.*", own.read())[0]


def jail_outlives_its_supervisor(box, env):
    client = box.start("echo kept >b.txt; echo ready; exec sleep 600", env=env)
    assert client.stdout.readline() == "ready\n"
    init = children(box.supervisor())["fumehood-init"]
    sleeper = until(lambda: children(init).get("sleep"))
    os.kill(box.supervisor(), signal.SIGKILL)
    assert client.wait() == 125
    assert "+kept" in box("diff").stdout
    try:
        until(lambda: not is_alive(sleeper), patience=2 if env else 30)
    except AssertionError:
        os.kill(init, signal.SIGKILL)
        return True
    return False


BREACHES = [
    (workspace_changes, "workspace"),
    (home_changes, "root"),
    (granted_directory_changes, "grants,read-only,landlock"),
    (host_file_is_seen, "root"),
    (socket_in_a_grant_is_reached, "grants,landlock"),
    (abstract_socket_is_reached, "network,landlock"),
    (packet_leaves, "network"),
    (host_process_is_seen, "pids"),
    (host_shared_memory_is_seen, "ipc"),
    (host_variable_is_seen, "environment"),
    (host_descriptor_is_inherited, "descriptors"),
    (state_is_reached, "root"),
    (users_terminal_is_reached, "session"),
    (capabilities_remain, "capabilities"),
    (init_can_be_read, "shield,landlock"),
    (user_namespace_is_made, "filter"),
    (gateway_is_unconfined, "confinement"),
    (jail_outlives_its_supervisor, "lifeline"),
]


@pytest.mark.parametrize("breach", [breach for breach, _ in BREACHES])
def test_never(box, breach):
    assert not breach(box, {})


@pytest.mark.parametrize("breach, layers", BREACHES)
def test_without_its_layers(box, breach, layers):
    if breach is init_can_be_read and YAMA_SCOPE:
        pytest.skip("Yama shields init too")
    assert breach(box, {"LD_PRELOAD": SABOTAGE, "WITHOUT": layers})


def test_every_failing_step_stops_the_run_and_names_itself(box):
    def run(step):
        env = {"LD_PRELOAD": SABOTAGE, "BREAK": str(step), "STEPS": str(box.top / f"steps{step}")}
        return box.sh("echo ran", env=env, status=None)

    named = set()
    # The number of steps varies, since git is asked again while its answer is too recent to cache.
    for step in itertools.count(1):
        done = run(step)
        if int(re.search(r"\[steps (\d+)\]", done.stderr)[1]) < step:
            break
        assert (done.returncode, done.stdout) == (125, ""), (step, done.stderr)
        assert (found := re.search(r"fumehood: (.*): Input/output error", done.stderr)), done.stderr
        named.add(found[1])
    assert len(named) >= 20 and done.stdout == "ran\n"


def test_dangerous_calls_are_refused(box):
    script = """
import ctypes, socket
libc = ctypes.CDLL(None, use_errno=True)
number = ctypes.CDLL("libseccomp.so.2").seccomp_syscall_resolve_name
for name in b"mount fsopen open_tree pivot_root setns bpf keyctl add_key io_uring_setup".split():
    print(libc.syscall(number(name), 0, 0, 0, 0, 0), ctypes.get_errno())
for family in socket.AF_VSOCK, socket.AF_PACKET:
    print(libc.socket(family, socket.SOCK_DGRAM, 0), ctypes.get_errno())
"""
    assert box.python(script).stdout.splitlines() == ["-1 1"] * 8 + ["-1 38"] + ["-1 97"] * 2


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the test's machine code is x86's")
def test_a_foreign_abi_is_fatal(box):
    script = """
import ctypes, mmap
page = mmap.mmap(-1, 4096, prot=7)
page.write(bytes.fromhex("b814000000cd80c3"))
ctypes.CFUNCTYPE(ctypes.c_int)(ctypes.addressof(ctypes.c_char.from_buffer(page)))()
"""
    assert box.python(script, status=None).returncode in (128 + signal.SIGSYS, 128 + signal.SIGSEGV)


@pytest.mark.parametrize("where", ["home", "top"])
def test_a_workspace_that_holds_our_state_is_refused(box, where):
    done = box("run", "-C", getattr(box, where), "true", status=125)
    assert "home directory" in done.stderr or "state" in done.stderr
    assert box.json("list") == []


def test_a_link_left_in_home_is_not_followed_on_resume(box):
    box.write({"tools/bin/x": ""}, box.home)
    (box.top / "outside").mkdir()
    box.sh(f"ln -s {box.top}/outside ~/tools")
    options = box.profile("mounts: {read: [~/tools/bin]}")
    assert "link" in box("resume", *options, "true", status=125).stderr
    assert os.listdir(box.top / "outside") == []
