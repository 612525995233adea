"""Snapshots and sync, in a repository of 100,000 files."""

import os
import statistics
import subprocess
import time
from pathlib import Path

from tests.bench.review import populate
from tests.bench.speed import NUMBERS, Rivals, supervisors
from tests.bench.tools import cpu_seconds, interleaved, ratio, timed
from tests.harness import FUMEHOOD, Box, processes, until

IDLE_SECONDS = 10
ECHO_SAVES = """
import time
last = None
while True:
    if (text := open("a.txt").read()) != last and text:
        print(last := text, end="", flush=True)
    time.sleep(0.005)
"""


def disk_used(path):
    return int(subprocess.check_output(["du", "-sk", path]).split()[0])


def fill(box):
    box.git("config", "gc.auto", "0")
    populate(box, 100_000)
    box.git("repack", "-adq")
    box.write({".env": "TOKEN=untracked-and-so-hidden\n"})
    return Rivals(box)


def first_start(box, rivals):
    """Each copy is set aside and not deleted: ext4 is slow to make files just after it has freed many."""

    def start():
        os.sync()
        rivals.env["XDG_STATE_HOME"] = str(box.top / f"state{next(NUMBERS)}")
        spent = rivals.fumehood("true")
        del rivals.env["XDG_STATE_HOME"]
        return spent

    def copy():
        os.sync()
        return rivals.bare("cp", "-a", box.repo, box.top / f"copy{next(NUMBERS)}")

    yield ratio("first start, 100,000 files / cp -a", *interleaved(3, start, copy), 1.5)


def later_starts(box, rivals):
    state = box.home / ".local/state/fumehood"
    rivals.fumehood("true")
    first = disk_used(state)
    rivals.fumehood("true")
    yield "disk that a second session adds, % of the first", 100 * (disk_used(state) - first) / first, 5, f"{first} kB"
    os.sync()
    ours, status = interleaved(9, lambda: rivals.fumehood("true"), lambda: rivals.bare("git", "status"))
    yield ratio("later start / (2 x git status + 0.3 s)", ours, 2 * status + 0.3, 1)


def tries(box, rivals):
    """The session has an accepted hunk, an undecided one, a touched index and 2,000 installed files."""
    box.commit({".gitignore": "deps/\n"})
    box.sh("echo 1 > accepted; echo 2 > undecided; git status; mkdir deps; cd deps; seq 2000 | xargs touch")
    box("mark", "accept", "accepted")
    words = FUMEHOOD, "try", "-s", box.json("list")[0]["id"], "--", "true"
    rivals.bare(*words)
    os.sync()
    yield ratio("try / later start", *interleaved(9, lambda: rivals.bare(*words), lambda: rivals.fumehood("true")), 2)


def fork_sizes(box, script):
    """What a fork adds to the state directory, in kB, while its origin runs and once that has stopped."""
    state = box.home / ".local/state/fumehood"
    name = f"origin{next(NUMBERS)}"

    def added():
        before = disk_used(state)
        box("fork", "-s", name)
        return disk_used(state) - before

    process = box.start(f"({script}) >/dev/null; echo ready; read x", "--name", name)
    process.stdout.readline()
    until(lambda: box.json("checkpoints", "-s", name))
    running = added()
    process.communicate("\n")
    (path,) = (session["path"] for session in box.json("list") if session["name"] == name)
    until(lambda: not box.supervisor(Path(path)))
    return running, added()


def forks(box):
    """The session has edited 100 files and run `git status`. Another has committed them, and has its own index."""
    fill(box)
    small = Box(box.top / "small")
    small.git("config", "gc.auto", "0")
    populate(small, 10_000)
    small.git("repack", "-adq")
    edit = "sed -i '$a edited' d?/f*0.c; git status >/dev/null"

    def worktree():
        os.sync()
        return timed(lambda: box.git("worktree", "add", "-q", "--detach", box.top / f"worktree{next(NUMBERS)}"))

    for what, script in ("100 changed", edit), ("100 committed", f"{edit}; git commit -qam edited"):
        box.sh(script)
        session = box.json("list")[0]
        until(lambda session=session: not box.supervisor(Path(session["path"])))

        def fork(session=session):
            os.sync()
            return timed(lambda: box("fork", "-s", session["id"]))

        yield ratio(f"fork, {what} / git worktree add", *interleaved(3, fork, worktree), 0.1)
        sizes = zip(("running", "stopped"), fork_sizes(box, script), fork_sizes(small, script), strict=True)
        for state, large, little in sizes:
            label = f"disk of a fork, {what}, {state}: 100,000 files / 10,000"
            yield label, large / little, 1.1, f"{large} kB, {little} kB"


def following(box):
    process = box.spawn("--", "python3", "-c", ECHO_SAVES)
    process.stdout.readline()

    def save(number):
        time.sleep(1)
        return timed(lambda: (box.write({"a.txt": f"{number}\n"}), process.stdout.readline()))

    waits = [save(number) for number in range(7)]
    yield "seconds until a save arrives, the slowest of 7", max(waits), 2, f"median {statistics.median(waits):.2f}"
    time.sleep(2)
    ours = [process.pid, *(pid for pid, _, name, state in processes() if name.startswith("fumehood-") and state != "Z")]
    before = sum(map(cpu_seconds, ours))
    time.sleep(IDLE_SECONDS)
    yield "an idle session, % of a core", 100 * (sum(map(cpu_seconds, ours)) - before) / IDLE_SECONDS, 1, ""
    box("stop")
    until(lambda: not supervisors())


def large_workspace(box):
    rivals = fill(box)
    yield from later_starts(box, rivals)
    yield from following(box)
    yield from tries(box, rivals)
    yield from first_start(box, rivals)


MEASURES = [large_workspace, forks]
