"""What runs away ends inside the jail. In the VM a cgroup holds these limits, and elsewhere the watchdog."""

import os

import pytest

from tests.harness import IN_VM, SABOTAGE

HOG = "import time\nkept = []\nfor _ in range(150): kept.append(b'x' * (10 << 20)); time.sleep(0.01)\ntime.sleep(60)"
# It ends by itself at 4,096, should the limit not hold.
BOMB = "bomb() { [ $1 = 12 ] && exec sleep 60; bomb $(($1 + 1)) & bomb $(($1 + 1)) & wait; }; bomb 0"


@pytest.fixture(params=["cgroup", "fallback"])
def holder(request, box):
    if request.param == "fallback":
        box.env.update(LD_PRELOAD=SABOTAGE, WITHOUT="cgroups")
    elif not IN_VM:
        pytest.skip("cgroups are tested in the VM")
    return request.param


def limited(box, limits, script, **options):
    done = box.sh(f"echo work >b.txt; {script}", *box.profile(f"limits: {{{limits}}}"), **options)
    assert "+work" in box("diff", "b.txt").stdout
    return done


def alerts(box):
    return " ".join(event["message"] for event in box.events("alert", kind="limit"))


def test_the_defaults_are_in_force_and_quiet(box):
    assert "limits" not in box.sh("true").stderr
    limits = box.events("limits")[0]["in_force"]
    assert limits["processes"]["limit"] == 4096 and limits["disk"]["limit"] > 0
    assert 0 < limits["memory"]["limit"] < os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")


def test_a_memory_hog_ends_and_the_session_goes_on(box, holder):
    box.commit({"hog.py": HOG})
    done = limited(box, "memory: 200M", "python3 hog.py; echo $?")
    assert done.stdout == "137\n" and "limits.memory" in alerts(box)
    assert f"memory 200M ({'cgroup' if holder == 'cgroup' else 'watchdog'})" in done.stderr


def test_shared_pages_count_once(box, holder):
    script = "import os, time\nx = b'x' * (80 << 20)\nfor _ in range(3): os.fork()\ntime.sleep(2)"
    box.commit({"share.py": script})
    limited(box, "memory: 300M", "python3 share.py")
    assert not alerts(box)


def test_a_runaway_process_tree_ends_and_the_session_goes_on(box, holder):
    box.commit({"bomb.sh": BOMB})
    script = (
        "exec 2>/dev/null; sleep 600 & bash bomb.sh; until [ $(ls /proc | grep -c '^[0-9]') -lt 90 ]; "
        "do :; done; echo after"
    )
    limited(box, "processes: 100", script, status=None)
    assert "limits.processes" in alerts(box)
    assert box.events("limits")[0]["in_force"]["processes"]["by"] == ("cgroup" if holder == "cgroup" else "rlimit")


def test_a_true_fork_bomb_dies_out(box, holder):
    script = """
import os, time
if not os.fork():
    open("/proc/self/comm", "w").write("bomb")
    for _ in range(100000):
        try: os.fork()
        except OSError: time.sleep(0.05)
time.sleep(1)
while sum(name.isdigit() for name in os.listdir("/proc")) > 3: time.sleep(0.1)
print("alone")
"""
    box.commit({"bomb.py": script})
    assert limited(box, "processes: 40", "exec python3 bomb.py").stdout == "alone\n"
    assert "called bomb were killed" in alerts(box)


@pytest.mark.parametrize(
    "filler",
    [
        "head -c 2G /dev/zero >big",
        "sh -c 'for i in $(seq 400); do head -c 5M /dev/zero >~/$i; sleep 0.01; done'",
        "python3 -c \"import tempfile, time\nfs = [tempfile.TemporaryFile(dir='.') for _ in range(8)]\n"
        'for f in fs: f.write(bytes(20 << 20))\ntime.sleep(60)"',
        "head -c 2G /dev/zero >/tmp/big",
    ],
    ids=["one file", "many files", "nameless files", "tmp"],
)
def test_a_disk_filler_ends(box, filler):
    done = limited(box, "disk: 64M", f"{filler}; echo $?")
    assert done.stdout != "0\n" and "limits.disk" in alerts(box)
    assert box.json("list")[0]["disk_bytes"] < 1 << 30


def test_the_time_limit_stops_the_session(box):
    limited(box, f"time: {10 if IN_VM else 1}s", "sleep 600", status=124)
    assert "limits.time" in alerts(box) and box.events("end")[0]["status"] == 124


def test_cpus_are_limited(box, holder):
    done = limited(box, "cpus: 1", "taskset -p ff $$ >/dev/null 2>&1; nproc")
    assert f"cpus 1 ({'cgroup' if holder == 'cgroup' else 'affinity'})" in done.stderr
    assert holder == "cgroup" or done.stdout == "1\n"


def test_a_share_of_a_cpu_needs_a_cgroup(box, holder):
    done = box("run", *box.profile("limits: {cpus: 0.5}"), "true", status=0 if holder == "cgroup" else 125)
    assert ("cannot be enforced without a cgroup" in done.stderr) == (holder != "cgroup")


def test_a_shell_outlives_the_child_that_filled_the_disk(box):
    done = box.sh("head -c 50M /dev/zero >big; sleep 1.5; echo alive", *box.profile("limits: {disk: 20M}"))
    assert done.stdout == "alive\n" and box.events("alert", kind="limit")


def test_measuring_leaves_alone_what_the_kernel_is_building(box):
    client = box.start("echo ready; read line", *box.profile("limits: {disk: 20M}"))
    client.stdout.readline()
    half_copied = box.directory() / "work/work/#ffff"
    half_copied.mkdir(mode=0)
    before = half_copied.stat().st_ctime_ns
    assert box.json("list")[0]["disk_bytes"]
    client.communicate("\n")
    assert half_copied.stat().st_ctime_ns == before
