"""Cgroups, which only the VM's tests may touch."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from tests.harness import IN_VM, children, is_alive, until

pytestmark = pytest.mark.skipif(not IN_VM, reason="cgroups are tested in the VM")
LIMITS = "limits: {memory: 300M, processes: 50, cpus: 0.5}"


def cgroup_of_the_jail(box):
    init = children(box.supervisor())["fumehood-init"]
    directory = Path("/sys/fs/cgroup" + Path(f"/proc/{init}/cgroup").read_text().strip().removeprefix("0::"))
    assert [(directory / name).read_text() for name in ("memory.max", "pids.max", "cpu.max")] == [
        f"{300 << 20}\n",
        "51\n",
        "50000 100000\n",
    ]
    return directory


def test_the_kernel_is_debians():
    assert os.uname().release.startswith("6.1.")


def test_a_delegated_subtree_is_used_and_cleaned_up(box):
    client = box.start("read x", *box.profile(LIMITS))
    directory = cgroup_of_the_jail(box)
    client.communicate()
    assert not directory.exists()

    client = box.start("read x", *box.profile(LIMITS))
    directory, supervisor = cgroup_of_the_jail(box), box.supervisor()
    os.kill(supervisor, signal.SIGKILL)
    until(lambda: not is_alive(supervisor) and not Path(f"/proc/{supervisor}").exists())
    until(lambda: box("run", "true") and not directory.exists())


def test_systemd_is_asked_for_a_scope(box):
    runtime, own = box.top / "run", Path("/sys/fs/cgroup/delegated/manager")
    runtime.mkdir(mode=0o700)
    own.mkdir()
    for controller in "memory", "pids", "cpu":
        (own.parent / "cgroup.subtree_control").write_text(f"+{controller}")
    box.env["XDG_RUNTIME_DIR"] = str(runtime)
    box.write({"passwd": f"user:x:{os.getuid()}:{os.getgid()}::{box.home}:/bin/sh\n"}, box.top)
    accounts = f"LD_PRELOAD=libnss_wrapper.so NSS_WRAPPER_PASSWD={box.top}/passwd NSS_WRAPPER_GROUP=/etc/group"
    start = f"echo $$ >{own}/cgroup.procs; exec env {accounts} /lib/systemd/systemd --user --log-target=console"
    box.started.append(subprocess.Popen(["sh", "-c", start], env=box.env, stdout=subprocess.DEVNULL))
    ask = ["busctl", "--user", "status", "org.freedesktop.systemd1"]
    until(
        lambda: subprocess.run(["systemctl", "--user", "start", "dbus"], env=box.env, capture_output=True).returncode
        == 0
    )
    until(lambda: subprocess.run(ask, env=box.env, capture_output=True).returncode == 0)

    client = box.start("read x", *box.profile(LIMITS))
    scope = cgroup_of_the_jail(box).parent
    assert scope.name == f"fumehood-{box.supervisor()}.scope" and own in scope.parents
    assert "memory 300M (cgroup)" in client.communicate()[1]
    until(lambda: not scope.exists())
    subprocess.run(["systemctl", "--user", "exit"], env=box.env, check=True)
