"""Taking changes out of the jail."""

import hashlib
import os
import re
import subprocess

from tests.e2e.test_review import LINES
from tests.e2e.test_review_screen import edited, review
from tests.harness import SABOTAGE, snapshot


def revert(box, *words):
    """Returns the checkpoint that undoes the revert, and the notices."""
    done = box("revert", *words)
    return re.search(r"'fumehood rewind (\d+)'", done.stdout)[1], done.stderr


def marks(box):
    return {path: [hunk["mark"] for hunk in change["hunks"]] for path, change in box.changes().items()}


def test_every_kind_of_change_goes_and_a_rewind_brings_it_back_rejected(box):
    os.symlink("a.txt", box.repo / "link")
    box.commit(
        {".gitignore": "*.log\n", "gone": "gone\n", "old": LINES, "mode": "m\n", "bin": b"\0a", "crlf": "a\r\nb"}
        | {"was-file": "file\n", "was-dir/f": "inner\n"}
    )
    before = snapshot(box.repo)
    box.sh(
        r"rm gone; mv old new; chmod +x mode; printf '\0b' >bin; printf 'a\r\nc\n' >crlf; ln -sf mode link; "
        r"mkdir -p d/e; echo added >'d/e/-x y'; : >empty; echo ignored >x.log; echo kept >a.txt; "
        r"rm -r was-file was-dir; mkdir was-file; echo below >was-file/f; echo above >was-dir"
    )
    box("mark", "reject", ".", "x.log")
    box("mark", "accept", "a.txt")
    marked, patch = marks(box), box("diff", ".", "x.log").stdout
    checkpoint, _ = revert(box, "--rejected")
    assert marks(box) == {"a.txt": ["accepted"]}
    assert "no rejected change" in box("revert", "--rejected").stderr
    [event] = box.events("revert")
    assert event["checkpoint"] == int(checkpoint) and "x.log" in event["paths"]
    assert "the user took" in box("report").stdout
    for options in [], ["--redact"]:
        pack = box.top / f"pack{len(options)}"
        box("pack", *options, pack)
        box("verify", "-s", pack)
        members = subprocess.check_output(["tar", "tf", pack], text=True)
        assert [hashlib.sha256(text).hexdigest() in members for text in (b"added\n", b"ignored\n")] == [True, False]
    box.sh("test ! -e d && test ! -x mode", verb="resume")
    box("rewind", checkpoint)
    assert (marks(box), box("diff", ".", "x.log").stdout) == (marked, patch)
    assert snapshot(box.repo) == before


def test_named_hunks_in_a_running_jail_with_staged_and_committed_work(box):
    box.commit({"f": LINES, "g": "g\n"})
    box.start(
        "git mv f moved; sed -i 's/^line 2$/first/; s/^line 30$/second/' moved; git add moved; "
        "echo more >>g; git commit -qm more g; exec 3>>held; echo ready; read x"
    ).stdout.readline()
    rename, first, second = (hunk["id"] for hunk in box.changes()["moved"]["hunks"])
    box("mark", "accept", "--hunk", second)
    box("revert", status=2)
    assert "no hunk" in box("revert", "--hunk", first, "0" * 16, status=1).stderr
    assert "open for writing" in box("revert", "g", "held", status=1).stderr
    assert set(box.changes()) == {"moved", "g", "held"}
    box("pause")
    checkpoint, notices = revert(box, "--hunk", rename, first)
    box("unpause")
    assert "unstaged" in notices and marks(box)["f"] == ["accepted"]
    assert "commits still change g" in revert(box, "g")[1]
    assert box.sh("git status -s; cat f", verb="exec").stdout == " M f\n M g\n?? held\n" + edited((30, "second"))
    box("rewind", checkpoint)
    assert box.sh("git status -s", verb="exec").stdout == "R  f -> moved\n?? held\n"


def test_single_lines_by_key_and_never_a_write_that_was_not_shown(box):
    box.commit({"f": LINES})
    jail = box.start(r"sed -i 's/^line 10$/ten/; s/^line 13$/&\nkeep\ndrop/' f; echo ready; read x")
    jail.stdout.readline()
    terminal = review(box, "+drop", size=(80, 24))
    terminal.press("R")
    terminal.see("Reject a change first")
    terminal.settle()
    terminal.press("y", "/")
    terminal.enter("drop")
    terminal.press("Space", "R")
    terminal.see("out of the jail?", "1 of 1 hunk, some lines only")
    box.sh("sed -i s/^ten/later/ f", verb="exec")
    terminal.press("y")
    terminal.see("changed after you read it")
    assert "later" in box("diff").stdout and not box.events("revert")
    box.sh("sed -i s/^later/ten/ f", verb="exec")
    terminal = review(box, "+ten")
    terminal.press("R")
    terminal.see("out of the jail?")
    terminal.press("y")
    terminal.see("Took 1 hunk", "+keep", absent=["+drop"])
    assert box.json("checkpoints")[-1]["command"] == "(your revert)"
    assert marks(box) == {"f": ["accepted"]}
    assert box.sh("cat f", verb="exec").stdout == edited((10, "ten"), (13, "line 13\nkeep"))


def test_a_killed_revert_is_finished_or_rolled_back(box):
    box.commit({"d/a": "a\n", "d/b": "b\n"})
    box.sh("echo more >>d/a; echo more >>d/b; echo new >d/c")
    before, outcomes = box("diff").stdout, set()
    for step in range(1, 400, 2):
        killed = box("revert", "d", env={"LD_PRELOAD": SABOTAGE, "FAULT": f"{step},kill"}, status=None)
        if killed.returncode == 0:
            break
        after = box("diff")
        outcomes |= {word for word in ("finished", "rolled back") if word in after.stderr}
        assert after.stdout in (before, ""), step
        box("verify")
        if not after.stdout:
            assert "Removed: d/c" in box("feedback").stdout
            box("rewind", box.events("revert")[-1]["checkpoint"])
            assert box("diff").stdout == before
    assert killed.returncode == 0 and outcomes == {"finished", "rolled back"}
    assert box.sh("git status --short", verb="resume").stdout == ""
