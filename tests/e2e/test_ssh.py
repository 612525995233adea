"""ssh-config: OpenSSH's own programs reach the jail, as the user, and give it nothing of the user's."""

import os
import shlex
import socket
import subprocess
from pathlib import Path

import pytest

from tests.harness import FUMEHOOD, PATIENCE, until
from tests.ssh import SYSTEM_SSHD, find_sshd, known_user

# What follows the block in the user's settings.
CARELESS = "ForwardAgent yes\nForwardX11 yes\nPubkeyAuthentication yes\nSetEnv TOKEN=private\nControlMaster auto\n"


def put_sshd_on_path(box):
    """From OpenSSH 9.8, sshd runs helpers, which an unpacked package has in another place."""
    sshd, *options = find_sshd()
    if options:
        box.write({"bin/sshd": f'#!/bin/sh\nexec {sshd} {" ".join(options)} "$@"\n'}, box.top)
        (box.top / "bin/sshd").chmod(0o755)
    if sshd != SYSTEM_SSHD:
        box.env["PATH"] += f":{box.top}/bin:{sshd.parent}"


def as_a_known_user(box):
    box.env.update(known_user(box))
    box.env["ASAN_OPTIONS"] += ":verify_asan_link_order=0"


class Client:
    def __init__(self, box, *options, script="echo ready; cat"):
        as_a_known_user(box)
        put_sshd_on_path(box)
        self.box, self.config = box, box.top / "ssh_config"
        self.jail = box.start(script, *options)
        assert self.jail.stdout.readline() == "ready\n"
        self.config.write_text(box("ssh-config").stdout + CARELESS)
        self.host = self.config.read_text().split()[1]
        # As an editor that the desktop started, it has neither the shell's directory nor its variables.
        self.env = {name: value for name, value in box.env.items() if name != "XDG_STATE_HOME"}
        self.env["PATH"] = "/usr/bin:/bin"

    def run(self, *words, status=0, env=None, input=b""):
        options = {"cwd": self.box.top, "capture_output": True, "timeout": 2 * PATIENCE}
        done = subprocess.run(words, env={**self.env, **(env or {})}, input=input, **options)
        assert done.returncode == status, (words, done.stdout[-999:], done.stderr)
        return done

    def ssh(self, command, *options, **more):
        return self.run("ssh", "-F", self.config, *options, self.host, command, **more)

    def spawn(self, command, *options):
        words = ["ssh", "-F", self.config, *options, self.host, command]
        pipes = {name: subprocess.PIPE for name in ("stdin", "stdout", "stderr")}
        self.box.started.append(subprocess.Popen(words, env=self.env, text=True, **pipes))
        return self.box.started[-1]


def test_openssh_and_rsync_get_in_and_their_work_is_the_users(box):
    box.env["XDG_STATE_HOME"] = str(box.top / 'it\'s "100%d" $odd\\')
    box.env["PASSED"] = "a \"b\" \\ #c 'd'"
    client = Client(box, *box.profile("env: {pass: [PASSED]}"), script="echo ready; sh")
    repo, host = box.repo, client.host
    path = f"{box.env['PATH']}:{box.home}/.local/global/bin"
    done = client.ssh('echo "$PATH|$PASSED|$TOKEN|$SSH_AUTH_SOCK$DISPLAY"; ss -Hltnp | grep sshd; exit 7', status=7)
    assert (done.stdout.decode(), done.stderr) == (f"{path}|{box.env['PASSED']}||\n", b"")
    login = client.ssh("", "-tt", input=b'echo "<$(tty)|$PWD|$PATH>"; exit\n', env={"TERM": "vt100"})
    assert f"|{repo}|{path}>" in login.stdout.decode() and b"</dev/pts/" in login.stdout

    data = os.urandom(24 << 20)  # It is more than the supervisor would buffer.
    assert client.ssh("cat; echo end", input=data).stdout == data + b"end\n"
    box.write({"sent": "sent\n"}, box.top)
    client.run("rsync", "-e", f"ssh -F {client.config}", "sent", f"{host}:{repo}/by-rsync")
    client.run("scp", "-F", client.config, "sent", f"{host}:{repo}/by-scp")
    client.run("sftp", "-F", client.config, "-b-", host, input=f"get {repo}/by-rsync back\n".encode())
    assert (box.top / "back").read_text() == "sent\n"

    # An editor's server detaches, and writes only after its connection has closed.
    daemon = "import os\nfor _ in 1, 2: os.fork() and os._exit(0)\nopen('/tmp/go').read(); os.system('echo >daemon')"
    client.ssh(f"cd {repo}; mkfifo /tmp/go; setsid python3 -c {shlex.quote(daemon)} >/dev/null 2>&1 </dev/null")
    client.jail.stdin.write("echo >/tmp/go; sh -c '(you) 2>/dev/null; echo >forged'\n")
    client.jail.stdin.flush()
    box("exec", "touch", "by-exec")
    until(lambda: len(box.changes()) == 5, "the writes")
    box("stop")
    writes = {event.get("to", event["path"]): event.get("user", False) for event in box.events("write")}
    marked = {"by-rsync": True, "by-scp": True, "daemon": True, "by-exec": True, "forged": False}
    assert marked.items() <= writes.items()
    authors = {path: change["hunks"][0]["commands"][-1]["line"] for path, change in box.changes().items()}
    assert {path: line.startswith("(you) ") for path, line in authors.items()} == marked
    assert authors["by-scp"] == "(you) ssh or sftp connection"
    assert "(you) touch by-exec" in box("log").stdout and "(you) touch by-exec" in box("report").stdout
    assert box.events("alert") == [] and box.events("refused") == []


def test_forwarding_leads_only_inwards_and_the_policy_holds(box, server):
    rules = "commands: {deny: ['uname *']}\nwatch: {reads: true}\n"
    profile = box.profile(rules + server.routes("default: deny\n  allow: [a.example.test:80]"))
    client = Client(box, *profile)
    for option, name in ("-A", "ForwardAgent"), ("-X", "ForwardX11"), ("-R9:localhost:9", "RemoteForward"):
        assert name in client.ssh("true", option, status=255).stderr.decode()
    assert b"$TOKEN" in client.ssh("true", "-oSendEnv=TOK*", env={"TOKEN": "private"}, status=255).stderr
    assert [event for event in box.events("exec") if event.get("user")] == []

    # sshd refuses as well, for a client that is not OpenSSH's and so cannot be checked.
    other = box.top / "other-client"
    other.write_bytes(Path("/usr/bin/ssh").read_bytes())
    other.chmod(0o755)
    for forward in "-R9999:localhost:9", f"-R/tmp/socket:{box.top}/socket":
        words = [other, "-F", client.config, "-oExitOnForwardFailure=yes", forward, client.host, "true"]
        assert b"remote port forwarding failed" in client.run(*words, status=255).stderr

    assert b"uname" in client.ssh("uname", status=126).stderr
    local = box.top / "local"
    forwards = [f"-L{local}-{name}:{name}.example.test:80" for name in "ab"]
    idle = client.spawn("echo in; cat", *forwards)
    assert idle.stdout.readline() == "in\n"
    for name in "ab":
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(f"{local}-{name}")
            connection.sendall(f"GET / HTTP/1.0\r\nHost: {name}.example.test\r\n\r\n".encode())
            assert connection.makefile("rb").read().endswith(b"hello\n") == (name == "a")
    assert server.requests == [("a.example.test", "/")]
    assert box.events("connect", host="b.example.test", verdict="deny", user=True)

    box("pause")
    assert b"the session is paused" in client.ssh("true", status=255).stderr
    box("stop")
    assert idle.wait(PATIENCE) == 255
    assert b"is not running" in client.ssh("true", status=255).stderr
    words = [FUMEHOOD, "resume", "--", "sh", "-c", "echo ready; cat"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    box.started.append(subprocess.Popen(words, cwd=box.repo, env=box.env, **pipes))
    assert box.started[-1].stdout.readline() == b"ready\n"
    assert client.ssh("echo again").stdout == b"again\n"
    box("stop")


@pytest.mark.skipif(SYSTEM_SSHD.exists(), reason="sshd is installed")
def test_a_missing_sshd_is_named_and_one_that_the_jail_can_write_is_not_run(box):
    as_a_known_user(box)
    assert "openssh-server" in {step["step"]: step for step in box.json("doctor")}["editors"]["message"]
    box.write({"bin/sshd": "#!/bin/sh\n"})
    (box.repo / "bin/sshd").chmod(0o755)
    jail = box.start("echo ready; cat", env={"PATH": f"{box.repo}/bin:{box.env['PATH']}"})
    assert jail.stdout.readline() == "ready\n"
    assert "sshd is not installed" in box("ssh-config").stderr
    assert "sshd is not installed" in box("ssh-config", "--proxy", status=1).stderr


def test_review_shows_the_block_and_copies_it(box):
    as_a_known_user(box)
    box.sh("echo two >a.txt")
    terminal = box.terminal("fumehood review", (80, 24))
    terminal.see("a.txt")
    terminal.press("E")
    terminal.see("Editor access", "top of ~/.ssh/config", "not running", "copy the block")
    terminal.settle()
    terminal.press("c")
    block = box("ssh-config").stdout
    until(lambda: terminal.tmux("show-buffer", check=False) == block, "the clipboard")
