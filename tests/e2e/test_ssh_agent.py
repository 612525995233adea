"""The user's ssh-agent from inside the jail: logins and signed commits, with the keys outside."""

import json
import socket
import struct
import threading

import pytest

from tests.harness import PATIENCE, until
from tests.ssh import SshUser

COMMIT = "git commit -q --allow-empty -m work"


@pytest.fixture
def user(box):
    return SshUser(box)


def profile(user, **ssh):
    return user.box.profile(json.dumps({"network": {"default": "allow", "hosts": user.routes}, "ssh": ssh}))


def signatures(box):
    return [(each["verdict"], each.get("hosts") or each.get("namespace")) for each in box.events("sign")]


def test_git_fetches_signs_and_pushes_with_the_keys_outside(box, user):
    host_key = user.start_server("git.example.test", 2222)
    user.run("ssh-keygen", "-H")
    # The real key has the decoy's name, no .pub beside it, and comes second in the agent.
    deploy = user.make_key(user.directory / "id_deploy", "ecdsa")
    user.append("authorized_keys", user.public(deploy))
    key = user.fingerprint(deploy)
    (user.directory / "id_deploy.pub").unlink()
    user.append("config", "Host forge\n  Include parts/*\n  Port 2222\nHost far\n  ProxyCommand corp-proxy %h")
    part = 'HostName=git.example.test\nUser user\nIdentityFile "~/.ssh/id_deploy"\nIdentitiesOnly yes\nHost other\n'
    box.write({"parts/forge": part}, user.directory)
    user.start_agent(user.key, deploy)
    remote = user.add_remote("forge")
    user.sign_commits()
    script = f"git fetch -q && {COMMIT} && git verify-commit HEAD && git push -q origin main && git fetch -q"
    jail = box.start(script, *profile(user))

    def answer(*options, **expected):
        (prompt,) = until(lambda: [each for each in box.json("pending") if expected.items() <= each.items()])
        box("answer", prompt["id"], "allow", *options)
        return prompt

    login = answer("--scope", "session", purpose="login", account="user", hosts=["git.example.test:2222"])
    assert login["host_key"] == user.fingerprint(host_key)
    assert login["patterns"] == [f"login user@git.example.test:2222 with {key}"]
    answer(purpose="data", namespace="git", key_name="id_ed25519")
    answer(type="exec")
    _, errors = jail.communicate(timeout=PATIENCE)
    assert jail.returncode == 0, errors
    assert 'Good "git" signature for test@example.test' in errors
    assert "ProxyCommand in" in errors and "ssh.carry" in errors
    user.run("git", "-C", remote, "verify-commit", "main")
    assert [each["by"] for each in box.events("sign")] == ["user", "user", "rule", "rule"]
    assert not box.events("alert") and not box.events("read")
    assert "ssh key id_ed25519" in box("capabilities").stdout
    assert "login user@git.example.test:2222" in box("report").stdout
    assert (
        f'ssh:\n  allow:\n    - "login user@git.example.test:2222 with {key}"\n    - "sign git with'
        in box("learn").stdout
    )

    everything = box.sh("find ~ /run -type f -exec cat {} +; env", *profile(user), verb="resume", status=None).stdout
    assert user.public(user.key) in everything and "PRIVATE KEY" in everything  # That is the decoy.
    stored = [path.read_bytes() for path in (box.home / ".local/state").rglob("*") if path.is_file()]
    for secret in user.secrets:
        assert secret not in everything and not any(secret.encode() in content for content in stored)


def test_a_server_is_named_by_the_hosts_own_known_hosts(box, user):
    authority = user.make_key(box.top / "authority", "ecdsa")
    user.append("known_hosts", f"@cert-authority *.corp.test {user.public(authority)}")
    user.start_server("a.corp.test", kind="ecdsa", authority=authority)
    user.start_server("prod.example.test", kind="rsa")
    stranger = user.start_server("new.example.test", known=False)
    user.start_agent(user.key)
    # The jail claims that the stranger is a server that a rule allows.
    script = f"""
        for host in a.corp.test prod.example.test; do ssh -n user@$host echo in $host; done
        echo "b.corp.test {user.public(stranger)}" >>~/.ssh/known_hosts
        ssh -n -oHostKeyAlias=b.corp.test user@new.example.test echo in the stranger
        ssh -n -A user@a.corp.test ssh-add -l"""
    options = profile(user, default="allow", allow=["login user@*.corp.test"], deny=["login *@prod.example.test"])
    done = box.sh(script, *options, status=1)
    assert done.stdout == "in a.corp.test\n"
    assert "not allowed to log in to prod.example.test as user with your key id_ed25519" in done.stderr
    assert f"an unknown server (host key {user.fingerprint(stranger)})" in done.stderr
    assert "agent forwarding" in done.stderr
    allowed = ("allow", ["a.corp.test"])
    assert signatures(box) == [allowed, ("deny", ["prod.example.test"]), ("deny", None), allowed, ("deny", None)]


def test_only_listing_and_signing_for_git_reach_the_agent(box, user):
    user.start_agent(user.key)
    listed = user.run("ssh-add", "-L")
    sign = "ssh-keygen -q -Y sign -f ~/.ssh/id_ed25519.pub"
    script = f"""
        ssh-keygen -q -t ed25519 -N '' -f /tmp/new
        for words in /tmp/new -D '-T {user.key}.pub'; do ssh-add $words && echo passed $words; done
        for space in file git; do {sign} -n $space <a.txt >/tmp/signature && echo signed $space; done"""
    done = box.sh(script, "--ask", "allow")
    assert done.stdout == "signed git\n" and "only the namespace 'git'" in done.stderr
    assert user.run("ssh-add", "-L") == listed
    assert signatures(box)[-2:] == [("deny", "file"), ("allow", "git")]
    assert {verdict for verdict, _ in signatures(box)[:-1]} == {"deny"} and len(signatures(box)) >= 5

    box.write({".fumehood.yaml": "ssh: {default: allow, allow: [sign git]}\n"})
    assert "nobody is there to ask" in box.sh(f"{sign} -n git <a.txt", status=255).stderr
    assert box.sh("echo $SSH_AUTH_SOCK", *profile(user, agent=False)).stdout == "\n"
    bad = box.profile("ssh:\n  allow:\n    - git@example.test\n")
    assert "profile.yaml:3: 'git@example.test' is not a rule about ssh" in box.sh("true", *bad, status=None).stderr


def test_a_key_that_is_limited_to_one_server_works_there(box, user):
    for host in "a.example.test", "b.example.test":
        user.start_server(host)
    user.start_agent()
    options = profile(user, default="allow")
    script = "for host in a b; do ssh -n user@$host.example.test echo in $host; done"
    assert "run 'ssh-add' on the host" in box.sh(script, *options, status=255).stderr
    user.run("ssh-add", "-H", user.directory / "known_hosts", "-h", "a.example.test", user.key)
    assert box.sh(script, *options, status=255).stdout == "in a\n"


class PlainAgent:
    """Stands in front of the real agent. It hangs up on an extension, and its first signature needs a touch."""

    def __init__(self, path, real):
        self.real, self.waits, self.touch = real, threading.Event(), threading.Event()
        self.listener = socket.create_server(str(path), family=socket.AF_UNIX)
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        while True:
            threading.Thread(target=self.serve, args=self.listener.accept()[:1], daemon=True).start()

    def serve(self, client):
        def receive(peer):
            head = peer.recv(4, socket.MSG_WAITALL)
            return head and head + peer.recv(struct.unpack(">I", head)[0], socket.MSG_WAITALL)

        with client, socket.socket(socket.AF_UNIX) as real:
            real.connect(self.real)
            while (message := receive(client)) and message[4] != 27:
                if message[4] == 13 and not self.waits.is_set():
                    self.waits.set()
                    self.touch.wait()
                real.sendall(message)
                client.sendall(receive(real))


def test_a_slow_agent_without_session_binding_blocks_nothing_else(box, user):
    user.start_server("git.example.test")
    user.start_agent(user.key)
    agent = PlainAgent(box.home / "manager.sock", box.env.pop("SSH_AUTH_SOCK"))
    user.append("config", "Host *\n  IdentityAgent ~/manager.sock")
    user.add_remote("user@git.example.test")
    # As a password manager sets a repository up. Its program is not in the jail.
    user.sign_commits("--local")
    box.git("config", "user.signingkey", user.public(user.key))
    box.git("config", "gpg.ssh.program", "/opt/manager/sign")
    work = user.make_key(user.directory / "work")
    user.append("authorized_keys", user.public(work))
    user.run("env", f"SSH_AUTH_SOCK={agent.real}", "ssh-add", work)
    box.git("config", "core.sshCommand", "ssh -i ~/.ssh/work -o IdentitiesOnly=yes")
    script = f"{COMMIT} & read go; git fetch -q && echo fetched; wait; git verify-commit HEAD"
    jail = box.start(script, *profile(user, default="allow"))
    assert agent.waits.wait(PATIENCE)
    jail.stdin.write("go\n")
    jail.stdin.flush()
    assert jail.stdout.readline() == "fetched\n"
    agent.touch.set()
    assert jail.wait(PATIENCE) == 0, jail.stderr.read()
    assert [each["key_name"] for each in box.events("sign")] == ["id_ed25519", "work"]
    assert not box.events("alert")


def test_the_user_is_told_what_cannot_sign(box, user):
    user.start_server("git.example.test")
    assert "ssh-add" not in box.sh("true").stderr
    told = box.sh("ssh -n user@git.example.test true", *profile(user), status=255).stderr
    assert "no ssh-agent is running; run 'eval $(ssh-agent); ssh-add'" in told

    script = f"{COMMIT} && git log -1 --format=%G?"
    user.sign_commits("--local")
    done = box.sh(script)
    assert done.stdout == "N\n" and "commits in the jail are unsigned" in done.stderr and "ssh-add" in done.stderr
    box.git("config", "gpg.format", "openpgp")
    done = box.sh(script)
    assert done.stdout == "N\n" and "OpenPGP" in done.stderr and "'fumehood apply --commit' signs" in done.stderr


def test_a_prompt_ends_with_its_process_and_a_sync_tells_of_lost_signatures(box, user):
    user.start_agent(user.key)
    user.sign_commits()
    sign = "ssh-keygen -Y sign -n git -f ~/.ssh/id_ed25519.pub <a.txt"
    jail = box.start(f"{sign} & read go; kill $!; read go; {COMMIT}")
    for count in 1, 0:
        until(lambda: len(box.json("pending")) == count)
        jail.stdin.write("go\n")
        jail.stdin.flush()
    box("answer", box.prompts()[0]["id"], "allow")
    assert jail.wait(PATIENCE) == 0
    assert signatures(box) == [("deny", "git"), ("allow", "git")]
    box.git("config", "commit.gpgsign", "false")
    box.commit({"b.txt": "two\n"})
    done = box("sync")
    assert "rebased 1 commit, 1 now unsigned" in done.stdout + done.stderr
    assert "1 now unsigned" in box("log").stdout


def test_a_key_file_that_a_profile_grants_is_used_without_an_agent(box, user):
    user.start_server("git.example.test")
    user.append("config", "IdentityFile ~/.ssh/id_ed25519\nUser user")
    options = box.profile("mounts: {read: [~/.ssh/id_ed25519]}", "key")
    assert box.sh("ssh -n git.example.test echo in", *profile(user), *options).stdout == "in\n"
