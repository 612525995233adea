"""Machines on which a session cannot start: run and doctor both name the cause and the fix."""

import json
import os

import pytest

from tests.harness import FUMEHOOD, SABOTAGE

DROP = "setpriv --inh-caps=-all --ambient-caps=-all"
LISTENER = """
import ctypes, os, struct, sys
libc = ctypes.CDLL(None)
allow = ctypes.create_string_buffer(struct.pack("HBBI", 6, 0, 0, 0x7fff0000))
libc.prctl(38, 1, 0, 0, 0)
number = ctypes.CDLL("libseccomp.so.2").seccomp_syscall_resolve_name(b"seccomp")
assert libc.syscall(number, 1, 8, struct.pack("HP", 1, ctypes.addressof(allow))) >= 0
if not os.fork(): os.execvp(sys.argv[1], sys.argv[1:])
sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
"""


def test_a_healthy_machine_passes_and_nothing_is_left(box):
    steps = {step["step"]: step for step in box.json("doctor")}
    assert [name for name, step in steps.items() if step["result"] not in ("ok", "note")] == []
    assert steps["session"]["result"] == "ok" and "memory" in steps["limits"]["message"]
    assert box.json("list") == []
    assert "ok    namespaces" in box("doctor").stdout


def test_the_plan_lists_mounts(box):
    (box.home / ".cache/uv").mkdir(parents=True)
    plan = [line.split()[:2] for line in box("doctor", "--plan", "claude").stdout.splitlines()]
    for kind, path in (
        ("workspace", box.repo),
        ("scratch", box.home / ".cache/uv"),
        ("keep", box.home / ".claude/projects"),
    ):
        assert [kind, str(path)] in plan


def test_a_broken_profile_fails(box):
    box.write({"profile.yaml": "limit: 1"}, box.settings)
    assert "profile.yaml:1: unknown key" in box("doctor", status=1).stdout


@pytest.mark.parametrize(
    "set_up, prefix, words",
    [
        ("true", "python3 ../listener.py", ["another supervisor", "networkingMode"]),
        ("mount --bind /dev/null /proc/meminfo", "", ["/proc are masked", "systempaths=unconfined"]),
        (
            "mkdir -p ~/l ~/u ~/w ~/o; mount -t overlay -o "
            "lowerdir=$HOME/l,upperdir=$HOME/u,workdir=$HOME/w,userxattr o ~/o",
            "env XDG_STATE_HOME=$HOME/o",
            ["on overlayfs", "XDG_STATE_HOME"],
        ),
        ("echo 0 >/proc/sys/user/max_user_namespaces", "", ["/proc/sys/user", "sysctl"]),
        (
            "true",
            f"env LD_PRELOAD={SABOTAGE} WITHOUT=apparmor-profile",
            ["AppArmor", "fumehood doctor --install-apparmor"],
        ),
    ],
    ids=["another listener", "masked proc", "state on overlayfs", "no namespaces", "apparmor"],
)
def test_an_unfit_machine(box, set_up, prefix, words):
    """Each is set up in a user namespace of the test's own, and so changes nothing outside."""
    box.write({"listener.py": LISTENER}, box.home)
    done = box.unshared(
        f"{set_up}; {DROP} {prefix} fumehood run touch ran; echo $? >&2; {DROP} {prefix} fumehood doctor --json"
    )
    failures = " ".join(
        step["message"] for step in map(json.loads, done.stdout.splitlines()) if step["result"] == "failed"
    )
    assert done.stderr.endswith("125\n") and done.returncode == 1
    assert all(word in done.stderr and word in failures for word in words), (done.stderr, failures)


def test_the_system_may_be_made_of_links(box):
    """resolv.conf leads to a place that the jail lacks, as with systemd-resolved."""
    script = f"""
mkdir ~/etc; cp -a /etc/ld.so.cache /etc/alternatives ~/etc 2>/dev/null; ln -s /run/resolve/stub ~/etc/resolv.conf
mount --bind ~/etc /etc; {DROP} fumehood run getent hosts a.example.test
"""
    assert box.unshared(script).stdout.split() == ["198.18.0.2", "a.example.test"]


def test_the_apparmor_profile_is_installed_for_this_program(box):
    box.write({"bin/apparmor_parser": '#!/bin/sh\necho "$@"\n'}, box.home)
    (box.home / "bin/apparmor_parser").chmod(0o755)
    done = box.unshared(
        "mkdir -p ~/etc/apparmor.d; cp /etc/ld.so.cache ~/etc; mount --bind ~/etc /etc; "
        "PATH=~/bin:$PATH fumehood doctor --install-apparmor"
    )
    assert done.stdout == "--replace /etc/apparmor.d/fumehood\n"
    text = (box.home / "etc/apparmor.d/fumehood").read_text()
    for name in "fumehood", "fumehood-init":
        assert f'profile {name} "{os.path.realpath(FUMEHOOD + "/../" + name)}" flags=(unconfined) {{\n  userns,' in text


def test_a_healthy_machine_passes_outside_a_project(box):
    steps = {step["step"]: step["result"] for step in box.json("doctor", "-C", box.home)}
    assert steps["workspace"] == "note" and "setup" not in steps
