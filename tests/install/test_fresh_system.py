"""A new user on a minimal system of this machine's release, which debootstrap makes.

RELEASE names another release, such as trixie for Debian 13, and MIRROR a package mirror other than
this machine's. With WHOLE_SUITE=1, 'make test' runs there in full, and not just a few tests.
"""

import os
import platform
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.harness import ROOT
from tests.install.conftest import require, require_checkout

SOME_TESTS = "tests/unit tests/e2e/test_doctor.py"
SHIPPED = "/usr/share/fumehood/profiles/apparmor/fumehood"
ACTIVE = "/etc/apparmor.d/fumehood"
APT = "DEBIAN_FRONTEND=noninteractive apt-get -qq --no-install-recommends"


def output(*words):
    done = subprocess.run(words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == 0, done.stdout[-20000:]
    return done.stdout


class System:
    def __init__(self, top):
        self.top = top

    def __truediv__(self, path):
        return self.top / path.lstrip("/")

    def root(self, script):
        return output(ROOT / "tests/install/enter", self.top, "root", script)

    def user(self, script):
        return output(ROOT / "tests/install/enter", self.top, "newcomer", script)

    def install(self, deb):
        shutil.copy(deb, self / "/srv/fumehood.deb")
        self.root(f"{APT} install /srv/fumehood.deb")

    def has(self, program):
        return self.user(f"command -v {program} || true") != ""


def mirror(release):
    query = ["apt-get", "indextargets", "--format", "$(REPO_URI)", f"Release: {release}", "Component: main"]
    found = os.environ.get("MIRROR") or output(*query)
    return found.split()[0] if found else pytest.skip(f"apt knows no mirror of {release}; set MIRROR")


@pytest.fixture(scope="module")
def minimal():
    if os.geteuid():
        pytest.skip("debootstrap needs root")
    require("debootstrap")
    about = platform.freedesktop_os_release()
    release = about["VERSION_CODENAME"]
    components = "main,universe" if about["ID"] == "ubuntu" else "main"
    with tempfile.TemporaryDirectory(prefix="fumehood-install.", dir="/var/tmp") as directory:
        system = System(Path(directory) / "minimal")
        # Its own mounts stay in that namespace, even if it is killed.
        bootstrap = ["unshare", "--mount", "debootstrap", "--variant=minbase", f"--components={components}"]
        output(*bootstrap, os.environ.get("RELEASE", release), system.top, mirror(release))
        (system / "/etc/apt/apt.conf.d/mirror").write_text(output("apt-config", "dump", "--no-empty", "Acquire::http"))
        (system / "/etc/dpkg/dpkg.cfg.d/quick").write_text("force-unsafe-io\n")
        (system / "/etc/hosts").write_text("127.0.0.1 localhost\n::1 localhost\n")
        system.root(f"useradd --create-home --shell /bin/bash newcomer; {APT} update")
        yield system


@pytest.fixture
def system(minimal):
    copy = System(minimal.top.with_name("copy"))
    output("cp", "-a", minimal.top, copy.top)
    yield copy
    shutil.rmtree(copy.top)


def check_the_main_job(system):
    assert system.user("id -u").strip() != "0"
    system.user("fumehood doctor")
    assert "went as scripted" in system.user("fumehood demo")
    system.user("mkdir work; cd work; echo one >a.txt; fumehood run -- sh -c 'echo two >>a.txt; echo new >b.txt'")
    work = system / "/home/newcomer/work"
    assert {path.name: path.read_text() for path in work.iterdir()} == {"a.txt": "one\n"}
    assert {"a.txt", "b.txt"} <= set(system.user("cd work; fumehood changes").split())
    assert {"+two", "+new"} <= set(system.user("cd work; fumehood diff").splitlines())
    system.user("cd work; fumehood apply --all")
    assert {path.name: path.read_text() for path in work.iterdir()} == {"a.txt": "one\ntwo\n", "b.txt": "new\n"}


def test_the_deb_brings_all_that_it_needs_and_leaves_nothing(system, deb):
    system.install(deb)
    assert not system.has("cc")
    check_the_main_job(system)
    system.root(f"{APT} purge fumehood")
    assert system.root("find /usr /etc -name '*fumehood*'") == ""


def test_apparmor_gets_the_profile_only_if_it_can_read_it(system, deb):
    system.install(deb)
    assert not (system / "/etc/apparmor.d").exists()
    system.root(f"{APT} install apparmor")
    version = int(system.root("apparmor_parser --version").split()[3].split(".")[0])
    assert (system / ACTIVE).exists() == (version >= 4)
    system.root("apparmor_parser --skip-kernel-load --skip-cache /etc/apparmor.d")


def stand_in(system, name, script):
    """When dpkg is run by hand, this comes before the real one."""
    (system / f"/usr/local/sbin/{name}").write_text(f"#!/bin/sh\n{script}\n")
    (system / f"/usr/local/sbin/{name}").chmod(0o755)


def test_the_profile_is_loaded_kept_if_edited_and_unloaded(system, deb):
    """A stand-in plays the parser of version 4, and notes what it is asked."""
    system.install(deb)
    stand_in(system, "aa-enabled", "exit 0")
    stand_in(system, "apparmor_parser", 'echo "$@" >/srv/asked')
    asked, active = system / "/srv/asked", system / ACTIVE
    active.parent.mkdir()
    system.root("dpkg-trigger --no-await /etc/apparmor.d/abi; dpkg --triggers-only --pending")
    assert active.read_text() == (system / SHIPPED).read_text()
    assert asked.read_text() == f"--replace --skip-cache {ACTIVE}\n"
    system.root("dpkg --remove fumehood")
    assert not active.exists() and asked.read_text() == f"--remove --skip-cache {ACTIVE}\n"
    system.root("dpkg --install /srv/fumehood.deb")
    active.write_text("edited\n")
    assert "Keeping your" in system.root("dpkg --install /srv/fumehood.deb; dpkg --remove fumehood")
    assert active.read_text() == "edited\n"
    system.root("dpkg --purge fumehood")
    assert not active.exists()


def test_the_readme_from_a_clone(system):
    require_checkout()
    output("git", "clone", "--quiet", "--bare", f"file://{ROOT}", system / "/srv/fumehood.git")
    system.root(
        f"""{APT} install git make sudo
        echo 'newcomer ALL=NOPASSWD: ALL' >/etc/sudoers.d/newcomer
        chown -R newcomer /srv/fumehood.git"""
    )
    system.user("git clone file:///srv/fumehood.git")
    assert not system.has("cc")
    assert "went as scripted" in system.user("cd fumehood; make demo")

    # 'make demo' has installed these, but 'make test' has to do so by itself.
    system.root(f"{APT} purge tmux libcmocka-dev")
    some = "" if os.environ.get("WHOLE_SUITE") else f"TESTS='{SOME_TESTS}'"
    tested = system.user(f"cd fumehood; make test {some}")
    print(tested)
    assert "[  PASSED  ]" in tested and " passed" in tested and system.has("tmux")

    system.user("cd fumehood; sudo make install; cd; rm -rf fumehood; sudo rm -r /srv/fumehood.git")
    assert system.user("command -v fumehood") == "/usr/local/bin/fumehood\n"
    check_the_main_job(system)
