"""The two halves of the power cut: `before` is cut off once it says so, and `after` runs at the next boot."""

import os
import sys
import time
from pathlib import Path

from tests.harness import Box, snapshot, until

TOP = Path("/var/tmp/power")
EARLY = "sed -i s/one/two/ a.txt; seq 1000 >b.txt; rm gone.txt"
LATE = "n=0; while n=$((n + 1)); do seq 2000 >c$n; seq $n >>b.txt; [ $n != 5 ] || echo writing; done"


def before():
    box = Box(TOP)
    box.commit({"gone.txt": "bye\n"})
    box.sh("echo old >old.txt", "--name", "old")
    os.sync()
    box.sh("seq 500 >ended.txt", "--name", "ended")
    client = box.start(f"{EARLY}; true; read x; {LATE}", "--name", "running")
    until(
        lambda: {"a.txt", "b.txt", "gone.txt"} <= {path for each in box.json("checkpoints") for path in each["paths"]}
    )
    time.sleep(8)  # For the sync that follows a checkpoint, and well short of the kernel's own 30 seconds.
    print(file=client.stdin, flush=True)
    client.stdout.readline()
    with open(TOP / "commit", "w") as file:  # Puts the names of new files on the disk, without their content.
        os.fsync(file.fileno())
    print("CUT THE POWER", flush=True)
    time.sleep(600)


def after():
    box = Box(TOP, exists=True)
    original = {"a.txt": ("file", b"one\n"), "gone.txt": ("file", b"bye\n")}
    assert snapshot(box.repo) == original
    assert "went down" not in box("diff", "-s", "old").stderr
    assert "+500" in box("diff", "-s", "ended").stdout
    told = box("changes", "-s", "running").stderr
    print(told)
    assert "the machine went down" in told and "last checkpoint" in told
    for name in "old", "ended", "running":
        box("verify", "-s", name)
    box("resume", "-s", "running", "true")
    box("apply", "--all", "-s", "running")
    assert box.read("a.txt") == "two\n" and not (box.repo / "gone.txt").exists()
    assert box.read("b.txt").split()[:1000] == [str(n + 1) for n in range(1000)]
    assert all(len(path.read_text().split()) == 2000 for path in box.repo.glob("c*"))


{"before": before, "after": after}[sys.argv[1]]()
