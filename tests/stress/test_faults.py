"""Kills at random moments, and a full disk."""

import contextlib
import os
import random
import signal
import subprocess
import time

import pytest

from tests.harness import FUMEHOOD, children, gateway_of, is_alive, processes, snapshot, until

KILLS, PARTS = 200, 8
VICTIMS = ["supervisor", "gateway", "init", "client"]
# It prints each number once that file is written. Its processes ignore what can be ignored.
WORK = """
trap '' HUP TERM PIPE; setsid sleep 1000 &
for n in $(seq 1000); do
    echo $n >>a.txt; mkdir d$n; echo $n >d$n/new; mv d$n/new d$n/file; echo $n
    curl -sm 1 -o /dev/null http://a.example.test/
done
"""


def descendants(pid):
    family, found = [(each, parent) for each, parent, _, _ in processes()], [pid]
    for member in found:
        found.extend(each for each, parent in family if parent == member)
    return found[1:]


def has_jailed_process(directory):
    """By their variables, since a survivor may have any parent."""
    for pid, _, _, state in processes():
        try:
            with open(f"/proc/{pid}/environ", "rb") as file:
                variables = file.read()
        except OSError:
            continue
        if state != "Z" and b"FUMEHOOD_SESSION=" in variables and os.fsencode(f"HOME={directory}\0") in variables:
            return True
    return False


def kill_one(box, victim, client):
    """Returns the supervisor and what it had started. A victim that does not exist yet is waited for."""
    supervisor = until(lambda: next(iter(children(client.pid).values()), None))
    finders = {
        "gateway": lambda: gateway_of(supervisor),
        "init": lambda: children(supervisor).get("fumehood-init"),
        "supervisor": lambda: supervisor,
    }

    def kill():
        """The process that clones init has its name, and may exit between being found and being killed."""
        pid = finders[victim]() if victim in finders else client.pid
        family = [supervisor, *descendants(supervisor)]
        with contextlib.suppress(ProcessLookupError):
            return pid and not os.kill(pid, signal.SIGKILL) and family

    family = until(kill)
    if victim == "gateway":
        until(lambda: client.poll() is not None or "has restarted" in box("log", status=None).stdout)
        box("stop", status=None)
    return family


@pytest.mark.parametrize("part", range(PARTS))
def test_a_kill_at_a_random_moment_loses_nothing(box, server, part):
    rng, before = random.Random(part), snapshot(box.repo)
    profile = box.profile(server.routes("allow: [a.example.test]"))
    for turn in range(KILLS // PARTS):
        victim = VICTIMS[(part + turn) % len(VICTIMS)]
        script = WORK.replace("TERM ", "") if victim == "gateway" else WORK
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        client = subprocess.Popen([FUMEHOOD, "run", *profile, "sh", "-c", script], cwd=box.repo, env=box.env, **pipes)
        box.started.append(client)
        time.sleep(rng.choice([0.03, 0.1, 0.4]) * rng.random())
        family = kill_one(box, victim, client)
        written = client.communicate()[0].split()
        box.started.remove(client)
        until(
            lambda: not any(map(is_alive, family)) and not has_jailed_process(box.home),
            f"the jail's end, after its {victim}",
        )
        assert snapshot(box.repo) == before
        if not box.json("list"):  # It was killed before it had begun.
            assert not written
            continue
        box("verify")
        assert {f"d{int(n)}/file" for n in written} <= box.changes().keys(), victim
        seen = box.sh("cat a.txt", verb="resume").stdout.split()
        assert seen[: len(written) + 1] == ["one", *map(bytes.decode, written)]
        box("discard", "--yes")


@pytest.mark.parametrize("filler", ["the jail", "another program"])
def test_a_full_disk(box, filler):
    before = snapshot(box.repo)
    box.write(
        {
            "jail": "echo kept >b.txt; echo ready; read x; "
            + ("head -c 50M /dev/zero >big; " if filler == "the jail" else "")
            + "for n in $(seq 300); do /bin/echo ran $n || break; done"
        },
        box.top,
    )
    (box.top / "small").mkdir()
    done = box.unshared(
        f"""
mount -t tmpfs -o size=8M tmpfs {box.top}/small; export XDG_STATE_HOME={box.top}/small; cd {box.repo}
fumehood run --rm true || exit 77
mkfifo {box.top}/go
fumehood run -p {box.profile("limits: {disk: 1G}")[1]} sh -c "$(cat {box.top}/jail)" <>{box.top}/go >{box.top}/out &
until grep -q ready {box.top}/out; do sleep 0.05; done
{"" if filler == "the jail" else f"head -c 50M /dev/zero >{box.top}/small/filler;"} echo >{box.top}/go; wait $!
echo "status $?"; mount -o remount,size=64M {box.top}/small
fumehood verify >&2 && fumehood resume cat b.txt && fumehood log | grep -c 'exec .*allow echo ran'
"""
    )
    if done.returncode == 77:
        pytest.skip("tmpfs has no user attributes before Linux 6.6")
    status, kept, recorded = done.stdout.splitlines()
    assert (status, kept) == ("status 125", "kept"), done.stderr
    assert "No space left on device" in done.stderr and "the jail was stopped" in done.stderr
    assert (box.top / "out").read_text().count("ran") <= int(recorded) < 300
    assert snapshot(box.repo) == before
