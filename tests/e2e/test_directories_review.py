"""One review, one apply and one undo for the workspace and the directories of mounts.write."""

import contextlib
import fcntl
import json
import os
import re
import shutil
import subprocess

import pytest

from tests.e2e.test_review import LINES
from tests.e2e.test_review_screen import apply, review
from tests.harness import FUMEHOOD, SABOTAGE, snapshot

BOTH = "echo two >>a.txt; cd ../lib; echo more >>a.txt; sed -i 's/^line 2$/second/' src/long"


@pytest.fixture
def lib(box):
    """A sibling repository. Its a.txt is the same as the workspace's."""
    lib = box.home / "lib"
    box.write({"a.txt": "one\n", "src/long": LINES, "old": "old name\n"}, lib)
    shutil.copytree(box.repo / ".git", lib / ".git")
    box.git("-C", lib, "add", "-A")
    box.git("-C", lib, "commit", "-qm", "library")
    return lib


def run(box, script, directory="lib", **more):
    profile = box.profile(f"mounts: {{write: [../{directory}]}}\n", directory)
    return box.sh(script, *profile, "--ask", "allow", **more)


def both(box, lib):
    return snapshot(box.repo), snapshot(lib)


def read_or_none(path):
    return path.read_text() if path.exists() else None


def test_changes_are_listed_held_applied_and_undone_together(box, lib):
    before = both(box, lib)
    workflow = "../lib/.github/workflows/x"
    run(box, f"{BOTH}; mv old new; mkdir -p .github/workflows; echo on >{workflow}; ln -s ../repo out")
    changes = box.changes()
    assert changes["../lib/new"]["from"] == "../lib/old"
    assert changes[workflow]["flags"] == ["runs-by-itself"] and changes["../lib/out"]["flags"] == ["escaping-link"]
    assert "sed -i" in str(changes["../lib/src/long"]["hunks"])

    box.git("apply", "--check", input=box("diff", ".", raw=True).stdout)
    box.git("-C", lib, "apply", "--check", "-p3", input=box("diff", "../lib", raw=True).stdout)

    box.write({"src/long": LINES.replace("line 2\n", "mine\n")}, lib)
    assert "conflict: ../lib/src/long" in box("apply", "--all", status=1).stderr
    box.write({"src/long": LINES, ".git/MERGE_HEAD": ""}, lib)
    assert "is under way in ../lib" in box("apply", "--all", status=1).stderr
    (lib / ".git/MERGE_HEAD").unlink()
    assert both(box, lib) == before

    assert f"held: {workflow}" in box("apply", "--all", status=None).stderr
    assert box.read("a.txt") == "one\ntwo\n" and box.read("../lib/a.txt") == "one\nmore\n" and (lib / "new").exists()
    assert list(box.changes()) == [workflow, "../lib/out"]
    assert "+second" in box("report").stdout
    box.write({"a.txt": "edited\n"}, lib)
    assert "../lib/a.txt was changed after the export" in box("undo", status=1).stderr
    assert box.read("a.txt") == "one\ntwo\n"
    box.write({"a.txt": "one\nmore\n"}, lib)
    box("undo")
    assert both(box, lib) == before and box.changes().keys() == changes.keys()
    box("apply", "../lib/src")
    box("undo")
    assert both(box, lib) == before


@pytest.mark.parametrize("verb, fault", [("apply", "kill"), ("apply", "full"), ("undo", "kill")])
def test_a_fault_leaves_all_or_none(box, lib, verb, fault):
    run(box, "echo two >>a.txt; echo more >>../lib/a.txt")
    states = {"undo": both(box, lib)}
    box("apply", "--all")
    states["apply"] = both(box, lib)
    words = {"apply": ["apply", "--all"], "undo": ["undo"]}
    other = "undo" if verb == "apply" else "apply"
    was_split = False
    for step in range(1, 300, 3):
        if both(box, lib) == states[verb]:
            box(*words[other])
        done = box(*words[verb], env={"LD_PRELOAD": SABOTAGE, "FAULT": f"{step},{fault}"}, status=None)
        was_split |= len({read_or_none(top / "a.txt") == "one\n" for top in (box.repo, lib)}) == 2
        box("list", cwd=lib)
        assert both(box, lib) in states.values(), step
        if (total := re.search(r"\[steps (\d+)\]", done.stderr)) and int(total[1]) < step:
            break
    assert both(box, lib) == states[verb] and (was_split or fault == "full")


@pytest.mark.parametrize("words", [("rewind", "0"), ("revert", "a.txt", "../lib/a.txt")], ids=lambda words: words[0])
def test_a_killed_edit_of_the_jail_leaves_all_or_none(box, lib, words):
    run(box, "echo two >>a.txt; echo more >>../lib/a.txt")
    before, checkpoint, outcomes = box("diff").stdout, len(box.json("checkpoints")), set()
    for step in range(1, 400, 3):
        killed = box(*words, env={"LD_PRELOAD": SABOTAGE, "FAULT": f"{step},kill"}, status=None)
        after = box("diff")
        outcomes |= {word for word in ("finished", "rolled back") if word in after.stderr}
        assert after.stdout in (before, ""), step
        if killed.returncode == 0:
            break
        if not after.stdout:
            box("rewind", checkpoint)
    assert killed.returncode == 0 and not after.stdout and outcomes == {"finished", "rolled back"}
    box("verify")


def test_an_undo_keeps_the_same_change_of_a_later_apply_in_a_part(box, lib):
    run(box, "echo two >>a.txt; echo more >>../lib/a.txt")
    box.sh("echo more >>a.txt", cwd=lib)
    hunk = json.loads(box("changes", "--json", cwd=lib).stdout)["hunks"][0]["id"]
    box("apply", "--all")
    box("apply", "--hunk", hunk, cwd=lib)
    assert "applied ../lib/a.txt later" in box("undo", status=1).stderr
    box("undo", cwd=lib)
    box("undo")
    assert box.read("a.txt") == box.read("../lib/a.txt") == "one\n"


def test_a_full_file_system_under_a_part_leaves_the_workspace_unchanged(box):
    (box.home / "lib").mkdir()
    profile = " ".join(box.profile("mounts: {write: [../lib]}\n"))
    done = box.unshared(
        f"""set -e; mount -t tmpfs -o size=64k none ../lib
        fumehood run {profile} -- sh -c 'echo two >>a.txt; seq 50000 >../lib/large'
        fumehood apply --all || cat a.txt; ls -A ../lib
        mount -o remount,size=4m ../lib; fumehood apply --all; fumehood undo >/dev/null; cat a.txt; ls -A ../lib"""
    )
    assert done.stdout == "one\napplied ../lib/large\napplied a.txt\none\n", done.stderr
    assert "No space left" in done.stderr and done.returncode == 0


def test_a_waiting_apply_first_recovers_a_session_that_has_the_directories_the_other_way_round(box, lib):
    run(box, "echo two >>a.txt; echo more >>../lib/a.txt")
    run(box, "echo b >b; echo b >../repo/b", directory="repo", cwd=lib)
    for step in range(1, 300, 2):
        box("apply", "--all", env={"LD_PRELOAD": SABOTAGE, "FAULT": f"{step},kill"}, status=-9)
        if read_or_none(lib / "a.txt") != "one\n":
            break
        box("list")
    # A busy directory keeps a command from recovering as it starts.
    states = sorted(box.home.glob(".local/state/fumehood/workspaces/*"))
    with contextlib.ExitStack() as stack:
        for state in states:
            lock = os.open(state, os.O_RDONLY)
            stack.callback(os.close, lock)
            fcntl.flock(lock, fcntl.LOCK_EX)
        waiting = subprocess.Popen([FUMEHOOD, "apply", "--all"], cwd=lib, env=box.env, stderr=subprocess.PIPE)
        box.started.append(waiting)
        assert any(b"waiting for another" in line for line in waiting.stderr)
    assert waiting.wait() == 0
    for top in (box.repo, lib):
        assert (top / "a.txt").read_text() == "one\n" and (top / "b").exists() and not list(top.glob(".fumehood*"))


def test_rejections_notes_and_reverts_reach_a_part(box, lib):
    line = "call_the_dangerous_function(with_these, arguments)"
    run(box, f"{BOTH}; echo '{line}' >../repo/bad.c")
    box("mark", "reject", "bad.c")
    box.sh("cat bad.c >>../lib/src/long; rm bad.c", verb="resume")
    assert [hunk["mark"] for hunk in box.changes()["../lib/src/long"]["hunks"]] == ["undecided", "rejected"]
    box("note", "../lib/a.txt:2", "why more")
    assert "../lib/a.txt" in box("feedback").stdout
    box("diff", "--seen")
    before = box("diff").stdout
    checkpoint = re.search(r"rewind (\d+)", box("revert", "a.txt", "../lib/src").stdout)[1]
    assert list(box.changes()) == ["../lib/a.txt"]
    assert "-second" in box("diff", "--new").stdout
    box("rewind", checkpoint)
    assert box("diff").stdout == before
    box("mark", "accept", "../lib/a.txt")
    assert box("apply", "--accepted").stdout == "applied ../lib/a.txt\n"


def test_a_commit_is_made_in_one_directory_at_a_time(box, lib):
    before = both(box, lib)
    box.git("-C", lib, "config", "core.hooksPath", "hooks")
    run(box, f"{BOTH}; mkdir hooks; echo 'exit 1' >hooks/pre-commit; chmod +x hooks/pre-commit")
    assert "apply --commit ../lib" in box("apply", "--all", "--commit", "-m", "x", status=1).stderr
    box("apply", "../lib/hooks/pre-commit")
    assert "an earlier export changed it" in box("apply", "--commit", "-m", "fix", "../lib", status=1).stderr
    box("apply", "--commit", "-m", "fix", "--hooks", "run", "../lib", status=1)
    box("apply", "--retry", "--hooks", "skip")
    box("apply", "--commit", "-m", "workspace", ".")
    assert box.git("-C", lib, "status", "--porcelain") == "?? hooks/\n" and box.git("status", "--porcelain") == ""
    assert box.git("-C", lib, "show", "--format=%s", "--name-only").split() == ["fix", "a.txt", "src/long"]
    for _ in range(3):
        box("undo")
    assert both(box, lib) == before and box.git("-C", lib, "log", "-1", "--format=%s") == "library\n"


def test_commits_in_a_part_are_other_work(box, lib):
    run(box, "cd ../lib; git checkout -qb side; echo more >>a.txt; git commit -qam fix; git checkout -q main")
    assert "1 commit on ../lib:side" in box("discard", status=1).stderr
    assert "+++ b/../lib/a.txt" in box("diff", "--from", "../lib:side").stdout
    box("apply", "--branch", "fix", "--from", "../lib:side")
    assert box.git("-C", lib, "show", "fix:a.txt") == "one\nmore\n" and "fix" not in box.git("branch")
    box("undo")
    assert "fix" not in box.git("-C", lib, "branch")


def test_a_pack_shows_a_part_and_never_writes_outside_its_clone(box, lib):
    run(box, BOTH)
    pack, before, patch = box.top / "s.pack", snapshot(lib), box("diff").stdout
    box("pack", pack)
    box("discard", "--yes")
    box("verify", "-s", pack)
    assert box("diff", "-s", pack).stdout == patch and "sed -i" in box("changes", "-s", pack, "--json").stdout
    for words in (["--all"], ["../lib/a.txt"]):
        assert "../lib is outside the clone" in box("apply", "-s", pack, *words, status=1).stderr
    assert box.read("a.txt") == "one\n"
    box("apply", "-s", pack, ".")
    assert box.read("a.txt") == "one\ntwo\n" and snapshot(lib) == before


def test_the_review_screen_resolves_and_applies_in_a_part(box, lib):
    run(box, BOTH)
    box.write({"a.txt": "one\nmine\n"}, lib)
    terminal = review(box, "../lib/", "+more", "conflict")
    terminal.press("m")
    terminal.see("Resolve the conflict")
    terminal.press("j")
    terminal.see("-mine", "+more")
    terminal.press("A")
    apply(terminal)
    assert box.read("../lib/a.txt") == "one\nmore\n" and box.read("a.txt") == "one\ntwo\n"


def test_a_pack_does_not_have_the_directories_that_it_names_read(box, lib):
    value = "m4dEup-V4lue-0f-mine"
    run(box, f"echo {value} >guess")
    box("pack", box.top / "s.pack")
    for top in lib, box.repo:
        box.write({".env": f"API_TOKEN={value}\n"}, top)
    (box.top / "elsewhere").mkdir()
    shown = box("changes", "-s", box.top / "s.pack", "--json", cwd=box.top / "elsewhere").stdout
    assert "guess" in shown and '"secret"' not in shown


def test_a_half_written_part_is_noticed_after_its_sessions_workspace_has_moved(box, lib):
    run(box, "echo two >>a.txt; echo more >>../lib/a.txt")
    box.sh("echo b >b", cwd=lib)
    for step in range(1, 300, 2):
        box("apply", "--all", env={"LD_PRELOAD": SABOTAGE, "FAULT": f"{step},kill"}, status=-9)
        if read_or_none(lib / "a.txt") != "one\n":
            break
        box("list")
    box.repo.rename(box.home / "moved")
    assert "recover the interrupted export" in box("apply", "--all", cwd=lib, status=1).stderr
    assert not (lib / "b").exists()
