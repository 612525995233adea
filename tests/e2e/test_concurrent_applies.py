"""Applies and undos of several sessions on one workspace."""

import contextlib
import fcntl
import os
import signal
import subprocess

from tests.harness import FUMEHOOD, SABOTAGE, snapshot, until

LINES = "".join(f"{n}\n" for n in range(1, 41))


def begin(box, *words, **options):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    box.started.append(
        subprocess.Popen([FUMEHOOD, *map(str, words)], env=box.env, **{"cwd": box.repo, **pipes, **options})
    )
    return box.started[-1]


def says_it_waits(process):
    return any("waiting for another export" in line for line in process.stderr)


def finish(process):
    errors = process.communicate()[1]
    return process.returncode, errors


@contextlib.contextmanager
def workspace_locked(box, flags=0):
    (state,) = box.home.glob(".local/state/fumehood/workspaces/*")
    lock = os.open(state, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | flags)
        yield
    finally:
        os.close(lock)


def is_locked(box):
    with contextlib.suppress(BlockingIOError), workspace_locked(box, fcntl.LOCK_NB):
        return False
    return True


def test_five_sessions_start_and_apply_at_once(box):
    box.commit({"f": LINES})
    link = box.home / "link"
    link.symlink_to(box.repo)
    edits = {"a": "1s/$/a/", "b": "10s/$/b/", "c": "20s/$/c/", "d": "30s/$/d/", "e": "30s/$/e/"}
    runs = [begin(box, "run", "--name", name, "sed", "-i", edit, "f") for name, edit in edits.items()]
    assert [finish(run)[0] for run in runs] == [0] * 5
    with workspace_locked(box):
        applies = {
            name: begin(box, "apply", "--all", "-s", name, cwd=link if name < "c" else box.repo) for name in edits
        }
        assert all(map(says_it_waits, applies.values()))
    results = {name: finish(apply) for name, apply in applies.items()}
    (loser,) = (name for name, (status, _) in results.items() if status)
    assert loser in "de" and "conflict: f" in results[loser][1]
    assert "".join(filter(str.isalpha, box.read("f"))) == "abcde".replace(loser, "")

    # Only the latest apply to a file can be undone, so they come off in reverse.
    left = set(edits) - {loser}
    while left:
        with workspace_locked(box):
            undos = {name: begin(box, "undo", "-s", name) for name in left}
        undone = {name for name, undo in undos.items() if not finish(undo)[0]}
        left -= undone
        assert undone and set(filter(str.isalpha, box.read("f"))) == left
    assert box.read("f") == LINES


def test_an_undo_keeps_the_same_change_of_a_later_apply(box):
    for name in "ab":
        box.sh("echo two >a.txt", "--name", name)
    # An apply of whole files would sync first, and find nothing left.
    hunk = box.changes()["a.txt"]["hunks"][0]["id"]
    box("apply", "a.txt", "-s", "a")
    box("apply", "--hunk", hunk, "-s", "b")
    assert "applied a.txt later" in box("undo", "-s", "a", status=1).stderr and box.read("a.txt") == "two\n"
    for name in "ba":
        box("undo", "-s", name)
    assert box.read("a.txt") == "one\n"


def test_nobody_builds_on_half_of_a_killed_apply(box):
    files = {f"f{n}": LINES for n in range(8)}
    box.commit(files)
    before = snapshot(box.repo)
    box.sh("sed -i '1s/$/a/' f?", "--name", "a")
    box.sh("sed -i '40s/$/b/' f?", "--name", "b")
    follower = box.start("while read x; do grep -l a f? | wc -l; done", "--name", "c")
    directory = box.directory()

    def kill_part_way():
        for step in range(1, 300, 4):
            box("list")
            box("apply", "--all", "-s", "a", env={"LD_PRELOAD": SABOTAGE, "FAULT": f"{step},kill"}, status=-9)
            if 0 < sum(b"a" in snapshot(box.repo).get(name, (0, b""))[1] for name in files) < len(files):
                return

    kill_part_way()
    until(lambda: "was interrupted" in (directory / "journal.jsonl").read_text(), "the follower to notice")
    print(file=follower.stdin, flush=True)
    assert follower.stdout.readline() == "0\n"
    with workspace_locked(box):
        second = begin(box, "apply", "--all", "-s", "b")
        assert says_it_waits(second)
    assert finish(second)[0] == 0
    assert snapshot(box.repo) == {**before, **dict.fromkeys(files, ("file", LINES.replace("40", "40b").encode()))}


def test_a_stopped_supervisor_does_not_keep_the_workspace_locked(box):
    box.sh("echo new >b.txt", "--name", "b")
    box.start("read x", "--name", "hung")
    directory = box.directory()
    box.write({"a.txt": "two\n"})
    until(lambda: box.events("sync"))
    os.kill(box.supervisor(directory), signal.SIGSTOP)
    box.write({"a.txt": "three\n"})
    until(lambda: is_locked(box), "the follower to take the lock")
    box("apply", "--all", "-s", "b")
    assert box.read("b.txt") == "new\n"


def test_commits_a_branch_and_a_pack_take_turns(box):
    box.commit({"f": LINES})
    for name, script in (("a", "sed -i '1s/$/a/' f"), ("b", "sed -i '20s/$/b/' f"), ("p", "touch p.new")):
        box.sh(script, "--name", name)
    box.sh("touch g; git add g; git commit -qm g", "--name", "g")
    box("pack", "-s", "p", box.top / "p.pack")
    with workspace_locked(box):
        applies = [begin(box, "apply", "--all", "--commit", "-m", name, "-s", name) for name in "ab"]
        applies += [
            begin(box, "apply", "--branch", "g", "-s", "g"),
            begin(box, "apply", "--all", "-s", box.top / "p.pack"),
        ]
        assert all(map(says_it_waits, applies))
    assert [finish(apply) for apply in applies if apply.wait()] == []
    assert sorted(box.git("log", "--format=%s", "-2").split()) == ["a", "b"]
    assert "".join(filter(str.isalpha, box.git("show", "HEAD:f"))) == "ab"
    assert box.git("status", "--porcelain") == "?? p.new\n" and box.git("show", "g:g") == ""


def test_a_start_and_a_nested_apply_wait_for_an_apply(box):
    box.commit({"sub/f": LINES})
    sub, entered, gate = box.repo / "sub", box.top / "entered", box.top / "gate"
    box.sh("sed -i '1s/$/a/' sub/f", "--name", "a")
    box("run", "-C", sub, "--name", "b", "sed", "-i", "40s/$/b/", "f")
    os.mkfifo(gate)
    box.write({".git/hooks/pre-commit": f"#!/bin/sh\ntouch {entered}; cat {gate}\n"})
    (box.repo / ".git/hooks/pre-commit").chmod(0o755)
    first = begin(box, "apply", "--all", "--commit", "-m", "a", "--hooks", "run", "-s", "a")
    until(entered.exists, "the hook")
    nested = begin(box, "apply", "-C", sub, "--all", "-s", "b")
    assert box.sh("head -1 sub/f").stdout == "1a\n"  # The files are written, so a start need not wait for the hook.
    assert says_it_waits(nested)
    gate.write_text("")
    assert finish(first)[0] == finish(nested)[0] == 0
    assert "".join(filter(str.isalpha, box.read("sub/f"))) == "ab"

    with open(box.home / ".local/state/fumehood/directories.lock", "w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        start = begin(box, "run", "cat", "late")
        assert says_it_waits(start)
        box.write({"late": "whole\n"})
    assert start.communicate()[0] == "whole\n"
