"""A user's ssh set-up, with OpenSSH's own programs: keys, an agent, and servers with a git repository."""

import os
import socket
import subprocess
from pathlib import Path

import pytest

from tests.harness import ROOT, until
from tests.sites import free_port

SYSTEM_SSHD = Path("/usr/sbin/sshd")


def known_user(box):
    """OpenSSH wants the test's uid to have a name. The jail's /etc/passwd gives it one already."""
    box.write({"passwd": f"user:x:{os.getuid()}:1::{box.home}:/bin/sh\n", "group": "user:x:1:\n"}, box.top)
    return {
        "LD_PRELOAD": "libnss_wrapper.so",
        "NSS_WRAPPER_PASSWD": f"{box.top}/passwd",
        "NSS_WRAPPER_GROUP": f"{box.top}/group",
        "NSS_WRAPPER_DISABLE_DEEPBIND": "1",
    }


def find_sshd():
    """Returns its path, and the options that an unpacked one needs to find its helpers."""
    if SYSTEM_SSHD.exists():
        return [SYSTEM_SSHD]
    for usr in ROOT / "sshd/usr", ROOT / "servers/usr":
        if (usr / "sbin/sshd").exists():
            helpers = {"SshdSessionPath": "sshd-session", "SshdAuthPath": "sshd-auth"}
            paths = {option: usr / "lib/openssh" / name for option, name in helpers.items()}
            return [usr / "sbin/sshd", *(f"-o{option}={path}" for option, path in paths.items() if path.exists())]
    pytest.skip("there is no sshd; 'tests/network/fetch build/sshd openssh-server' unpacks one")


def accepts(family, address):
    with socket.socket(family) as probe:
        return probe.connect_ex(address) == 0


class SshUser:
    """Has the key ~/.ssh/id_ed25519, which every server accepts for the account `user`."""

    def __init__(self, box):
        self.box, self.directory, self.routes = box, box.home / ".ssh", {}
        self.secrets = []  # Lines of private keys, which no jail or record may have.
        self.directory.mkdir(mode=0o700, exist_ok=True)
        self.key = self.make_key(self.directory / "id_ed25519")

    def run(self, *words):
        env = {**self.box.env, **known_user(self.box)}
        done = subprocess.run(list(map(str, words)), env=env, cwd=self.box.repo, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def spawn(self, *words):
        env = {**self.box.env, **known_user(self.box)}
        quiet = {"stdout": subprocess.DEVNULL, "stdin": subprocess.DEVNULL}
        self.box.started.append(subprocess.Popen(list(map(str, words)), env=env, **quiet))

    def make_key(self, path, kind="ed25519"):
        self.run("ssh-keygen", "-q", "-t", kind, *["-b", 2048] * (kind == "rsa"), "-N", "", "-C", "", "-f", path)
        lines, public = path.read_text().splitlines()[3:-1], self.public(path)
        self.secrets += [line for line in lines if len(line) > 60 and line not in public]
        return path

    def public(self, key):
        return Path(f"{key}.pub").read_text().strip()

    def fingerprint(self, key):
        return self.run("ssh-keygen", "-lf", f"{key}.pub").split()[1]

    def append(self, name, text):
        with open(self.directory / name, "a") as file:
            file.write(text + "\n")

    def start_agent(self, *keys):
        path = self.box.env["SSH_AUTH_SOCK"] = str(self.box.top / "agent")
        self.spawn("ssh-agent", "-D", "-a", path)
        until(lambda: accepts(socket.AF_UNIX, path), "the agent")
        for key in keys:
            self.run("ssh-add", key)

    def start_server(self, host, port=22, kind="ed25519", known=True, authority=None):
        """Returns its host key. `routes` leads the name to it, as network.hosts in a profile."""
        key, real_port = self.make_key(self.box.top / f"{host}-key", kind), free_port()
        options = [f"HostKey={key}", f"AuthorizedKeysFile={self.key}.pub {self.directory}/authorized_keys"]
        options += ["StrictModes=no", "PidFile=none", "ListenAddress=127.0.0.1", "LogLevel=ERROR"]
        if authority:
            self.run("ssh-keygen", "-q", "-s", authority, "-h", "-I", host, "-n", host, f"{key}.pub")
            options.append(f"HostCertificate={key}-cert.pub")
        elif known:
            self.append("known_hosts", f"{host if port == 22 else f'[{host}]:{port}'} {self.public(key)}")
        self.spawn(*find_sshd(), "-De", "-f", "/dev/null", "-p", real_port, *(f"-o{each}" for each in options))
        until(lambda: accepts(socket.AF_INET, ("127.0.0.1", real_port)), "sshd")
        self.routes[f"{host}:{port}"] = f"127.0.0.1:{real_port}"
        return key

    def add_remote(self, server):
        """Makes `origin` a bare copy of the repository on that server, and returns its directory."""
        remote = self.box.top / "remote.git"
        self.box.git("clone", "-q", "--bare", ".", remote)
        self.box.git("remote", "add", "origin", f"{server}:{remote}")
        return remote

    def sign_commits(self, scope="--global"):
        self.append("allowed_signers", f"test@example.test {self.public(self.key)}")
        settings = {"commit.gpgsign": "true", "gpg.format": "ssh", "user.signingkey": "~/.ssh/id_ed25519"}
        for name, value in {**settings, "gpg.ssh.allowedSignersFile": "~/.ssh/allowed_signers"}.items():
            self.box.git("config", scope, name, value)
