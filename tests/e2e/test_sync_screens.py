"""Syncing, being behind, and the jail's other work, on the screens."""

import contextlib
import fcntl
import itertools
import os
import re

import pytest

from tests.e2e.test_review import TOKEN
from tests.e2e.test_screens import SIZES
from tests.harness import PREFIX, snapshot, until

DIVERGED = "the workspace has new commits, and the jail has its own"
LINE_NUMBERS = itertools.count()
COMMIT = "echo jail >j.txt; git add j.txt; git commit -qm 'Add j'"
ON_TOPIC = f"git switch -qc topic; {COMMIT}; echo more >>j.txt; git commit -qam 'Extend j'; git switch -q main"


def run_in(terminal, line):
    """The number tells this line's end from an earlier one's, which may still be on screen."""
    number = next(LINE_NUMBERS)
    terminal.enter(f"clear; {line}; echo end-{number}-$?")
    return terminal.see(f"end-{number}-0")


def shell(box, line, size=(160, 45)):
    terminal = box.terminal("fumehood run -- sh", size)
    terminal.see("running", "$")
    run_in(terminal, line)
    return terminal


def review(box, *texts, size=(160, 45)):
    terminal = box.terminal("fumehood review", size)
    terminal.see("Review", *texts)
    return terminal


def read_first_item(terminal, *texts):
    terminal.press("o")
    terminal.see("Other work", "read, then export")
    terminal.press("Enter")
    return terminal.see("esc back", *texts, absent=["read, then export"])


def name_branch(terminal, name):
    terminal.press("w")
    terminal.see("Name of the new branch:")
    terminal.enter(name)


def header(terminal):
    return terminal.screen().splitlines()[0]


@contextlib.contextmanager
def workspace_locked(box):
    [directory] = box.home.glob(".local/state/fumehood/workspaces/*")
    lock = os.open(directory, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
    finally:
        os.close(lock)


def branches(box):
    return box.git("branch", "--format=%(refname:short)").split()


@SIZES
def test_the_header_says_behind_and_the_key_syncs(box, size):
    terminal = shell(box, COMMIT, size)
    box.commit({"host.txt": "host\n"})
    terminal.see(f": {DIVERGED}")
    assert "behind (ctrl-\\ S syncs)" in header(terminal)
    assert (DIVERGED in header(terminal)) == (size[0] == 160)
    terminal.press(PREFIX, "S")
    terminal.see("Brought in 1 file and git's state; rebased 1 commit", absent=["S syncs"])
    assert "host,jail," in run_in(terminal, "cat host.txt j.txt | tr '\\n' ,")
    log = box("log").stdout
    assert f"behind, since {DIVERGED}" in log and "has only git's state" in log
    assert re.search(r"brought in host.txt; followed git to \w{10}; rebased 1 commit", log)


def test_typing_goes_on_while_a_sync_waits(box):
    terminal = shell(box, COMMIT)
    box.commit({"host.txt": "host\n"})
    terminal.see(DIVERGED)
    with workspace_locked(box):
        terminal.press(PREFIX, "S")
        terminal.see("Syncing... waiting for another export or sync")
        terminal.enter("echo typed-$((6 * 7))")
        terminal.see("typed-42", "Syncing...")
        terminal.press(PREFIX, "S")
        terminal.see("Syncing is still in progress")
    terminal.see("rebased 1 commit")


@SIZES
def test_a_save_that_conflicts_is_shown_and_markers_are_a_choice(box, size):
    terminal = shell(box, "echo jail >a.txt", size)
    box.write({"a.txt": "host\n"})
    terminal.see("1 conflict (ctrl-\\ S")
    assert "behind" not in header(terminal)
    terminal.press(PREFIX, "S")
    terminal.see("1 conflict with the workspace", "a.txt: ", "M leave markers for the assistant")
    terminal.press("M")
    terminal.see("left 1 conflict to the assistant", absent=["1 conflict (ctrl"])
    assert "<<<<<<<" in run_in(terminal, "cat a.txt")
    assert box.read("a.txt") == "host\n"


def test_conflicts_do_not_take_the_keyboard_from_the_assistant(box):
    box.git("switch", "-qc", "other")
    box.commit({"a.txt": "host\n"})
    box.git("switch", "-q", "main")
    terminal = shell(box, "echo jail >a.txt")
    box.git("switch", "-q", "other")
    terminal.see("behind (")
    terminal.press(PREFIX, "S")
    terminal.see("1 conflict, so nothing was synced. To choose: ctrl-\\ S")
    assert "M-jail" in run_in(terminal, "echo M-$(cat a.txt)")
    terminal.press(PREFIX, "S")
    terminal.see("1 conflict with the workspace", "a.txt")


def test_followed_saves_are_folded_and_refresh_the_count(box):
    terminal = shell(box, "echo same >a.txt", (100, 30))
    until(lambda: "1 file +1 -1" in header(terminal), terminal.screen)
    box.write({"a.txt": "same\n", "saved.txt": "x\n"})
    until(lambda: "0 files" in header(terminal), terminal.screen)
    until(lambda: "brought in saved.txt" in box("log").stdout)
    terminal.press(PREFIX, "5")
    terminal.see("fold", absent=["brought in"])
    terminal.press("Space")
    terminal.see("sync  brought in saved.txt")


@SIZES
def test_a_stopped_session_is_behind_in_the_dashboard_review_and_summary(box, size):
    box.sh("echo jail >j.txt")
    box.commit({"host.txt": "host\n"})
    terminal = box.terminal("fumehood", size)
    terminal.see("finished, behind", "Behind  the workspace has new commits")
    terminal.press("r")
    terminal.see("Review", "behind (S syncs): the workspace has new commits", "+jail")
    terminal.press("A", "w")
    terminal.see("Apply 1 file", "The session is behind, since the workspace has new commits")
    terminal.press("n", "S")
    terminal.see("Brought in 1 file and git's state", absent=["behind"])
    assert not box.json("list")[0]["behind"]


def test_review_shows_the_conflicts_of_its_sync_at_once(box):
    box.sh("echo jail >a.txt")
    box.write({"a.txt": "host\n"})
    terminal = review(box, "+jail")
    terminal.press("S")
    terminal.see("1 conflict with the workspace")
    box.write({"a.txt": "one\n"})
    terminal.press("S")
    terminal.see("The jail is up to date", absent=["conflict"])


@SIZES
def test_a_rewind_says_that_it_takes_back_a_sync_and_commits(box, size):
    terminal = shell(box, COMMIT, size)
    box.write({"saved.txt": "x\n"})
    until(lambda: box.events("sync", files=1))
    terminal.press(PREFIX, "c")
    terminal.see("(sync)", "[git]")
    terminal.press("G", "Enter")
    terminal.see("This undoes a sync", "commits, branches and index go back too")
    terminal.press("y")
    terminal.see("The rewind undid a sync", "Rewound 2 files and git's state", "behind (")


def test_replay_is_behind_only_while_the_session_was(box):
    terminal = shell(box, COMMIT)
    box.commit({"host.txt": "host\n"})
    terminal.see(DIVERGED)
    box("sync")
    box("stop")
    replay = box.terminal("fumehood replay")
    replay.see("Replay")
    replay.press("$", "t")
    replay.enter(str(box.events("sync", behind=DIVERGED)[0]["seq"]))
    replay.see(f"behind: {DIVERGED}")
    replay.press("0")
    replay.see(absent=["behind"])
    report = box("report").stdout
    assert "behind, since the workspace has new commits" in report and "rebased 1 commit" in report


def test_a_headless_run_says_once_that_it_fell_behind(box):
    client = box.start(f"{COMMIT}; echo ready; read line")
    assert client.stdout.readline() == "ready\n"
    box.commit({"host.txt": "host\n"})
    while "behind" not in (line := client.stderr.readline()):
        assert line
    assert f"the session is behind, since {DIVERGED}" in line
    box("sync")
    errors = client.communicate("\n")[1]
    assert "has caught up" in errors and "behind" not in errors


def test_a_resume_that_stays_behind_says_so_once(box):
    box.sh("echo jail >a.txt; git commit -qam jail")
    box.commit({"a.txt": "host\n"})
    errors = box.sh("true", verb="resume").stderr
    assert errors.count("is behind") == 1 and errors.count("conflict: a.txt") == 1


@SIZES
def test_commits_alone_open_review_and_become_a_branch(box, size):
    before = snapshot(box.repo)
    terminal = shell(box, ON_TOPIC, size)
    terminal.enter("exit")
    terminal.see("Review", "0 files", "other work: 2 commits on topic: Extend j", "o opens")
    terminal.settle()
    read_first_item(terminal, "commit 1 of 2", "Add j", "Extend j")
    terminal.press("Enter")
    terminal.see("A j.txt", "+jail")
    terminal.press(">")
    terminal.see("commit 2 of 2", "+more")
    name_branch(terminal, "from-jail")
    terminal.see("Make the branch from-jail in repo?", "Add j", "Extend j")
    terminal.press("Enter", "Space")
    assert branches(box) == ["main"]
    terminal.press("y")
    terminal.see("Made the branch from-jail, with 2 new commits", absent=["other work"])
    assert box.git("show", "from-jail:j.txt") == "jail\nmore\n" and snapshot(box.repo) == before
    terminal.press("U")
    terminal.see("This deletes the branch from-jail")
    terminal.press("y")
    terminal.see("Deleted the branch from-jail", "other work: 2 commits")
    assert branches(box) == ["main"]
    assert "deleted the exported branch from-jail" in box("log").stdout


@SIZES
def test_a_held_change_in_an_earlier_commit_is_confirmed_apart(box, size):
    box.sh(f"echo {TOKEN} >key; git add key; git commit -qm 'Add key'; git rm -q key; git commit -qm 'Drop key'")
    terminal = review(box, "2 commits on main", size=size)
    read_first_item(terminal, "held: secret")
    name_branch(terminal, "risky")
    terminal.see("Held changes need separate approval", "key (secret) in")
    terminal.press("y", "Enter", "a")
    terminal.see("Make the branch risky", "held: key (secret)")
    assert branches(box) == ["main"]
    terminal.press("y")
    terminal.see("Made the branch risky")
    assert branches(box) == ["main", "risky"]


@pytest.mark.parametrize(
    "script, phrase",
    [
        ("echo kept >a.txt; git stash -q", "the stash stash@{0}"),
        ("echo kept >a.txt; git add a.txt; echo one >a.txt", "1 file whose staged content"),
        ("echo kept >a.txt; git commit -qam lost; git reset -q --hard HEAD~", "which no branch has"),
        ("git worktree add -q ../tree; echo kept >../tree/a.txt", "1 uncommitted file in the worktree"),
    ],
    ids=["stash", "staged", "unreferenced", "worktree"],
)
def test_each_kind_of_work_can_be_read_and_exported(box, script, phrase):
    box.sh(script)
    terminal = review(box, phrase)
    read_first_item(terminal, "+kept")
    name_branch(terminal, "saved")
    terminal.see("Make the branch saved")
    terminal.press("y")
    terminal.see("Made the branch saved")
    assert box.git("show", "saved:a.txt") == "kept\n"


@pytest.mark.parametrize(
    "first, second",
    [(COMMIT, "git commit -q --amend -m other"), ("mkdir ../lib; echo jail >../lib/f", "echo unread >../lib/f")],
    ids=["commits", "beside"],
)
def test_work_that_changed_after_it_was_read_is_not_written(box, first, second):
    box.sh(first)
    terminal = review(box, "other work")
    read_first_item(terminal, "+jail")
    if first == COMMIT:
        name_branch(terminal, "late")
    else:
        terminal.press("w")
    terminal.see("y yes")
    box.sh(second, verb="resume")
    terminal.press("y")
    terminal.see("changed after you read it, so nothing was written")
    assert branches(box) == ["main"] and not (box.home / "lib").exists()


@SIZES
def test_a_directory_beside_the_workspace_is_read_applied_and_taken_back(box, size):
    box.sh(f"mkdir ../lib; echo code >../lib/f; echo {TOKEN} >../lib/key")
    terminal = review(box, "2 files beside the workspace, in ../lib", size=size)
    read_first_item(terminal, "A lib/f", "+code", "held, secret")
    terminal.press("w")
    terminal.see("Held changes need separate approval", "lib/key")
    terminal.press("d")
    terminal.see("Write ../lib beside repo?", "lib/f", absent=["lib/key"])
    assert not (box.home / "lib").exists()
    terminal.press("y")
    terminal.see("Applied 1 file to ../lib", "1 file beside the workspace")
    assert snapshot(box.home / "lib") == {"f": ("file", b"code\n")}
    terminal.press("U")
    terminal.see("../lib/f")
    terminal.press("y")
    terminal.see("Restored 1 file beside the workspace")
    assert not (box.home / "lib/f").exists()
    assert box("log").stdout.count("lib/f, beside the workspace") == 2


def test_a_bad_name_and_work_that_cannot_be_exported_are_explained(box):
    box.sh(f"{ON_TOPIC}; git init -q inner")
    terminal = review(box, "the history of a new repository")
    read_first_item(terminal, "Extend j")
    name_branch(terminal, "main")
    terminal.see("Make the branch main")
    terminal.press("y")
    terminal.see("the branch 'main' exists")
    terminal.press("Escape", "Escape")
    terminal.see("Review", absent=["w export as a branch"])
    terminal.press("o", "G", "Enter")
    terminal.see("This cannot be exported", "inner")


def test_text_from_the_jail_is_escaped(box):
    box.sh("echo x >\"$(printf 'f\\033[2J')\"; git add -A; git commit -qm \"$(printf 'a\\033]2;owned\\007 \u202eb')\"")
    terminal = review(box, "1 commit on main", "owned")
    screens = terminal.screen() + read_first_item(terminal, "commit 1 of 1", "owned", "[2J")
    assert "\u202e" not in screens and terminal.variable("pane_title") != "owned"


def test_a_headless_run_and_the_report_mention_other_work(box):
    terminal = box.terminal(f'fumehood run -- sh -c "{ON_TOPIC}" </dev/null >/dev/null')
    terminal.see("the session has 2 commits on topic; to see that: fumehood review", "[status 0]")
    report = box("report").stdout
    assert "2 commits on topic: Extend j" in report and "apply --branch NAME --from topic" in report
    assert "commits on topic" not in box.sh("true", verb="resume").stderr


def test_the_files_pane_shows_that_a_copy_of_a_rejected_line_is_held(box):
    box.commit({"app.js": "one\n"})
    terminal = shell(box, "echo 'send(everything)' >>app.js")
    box("mark", "reject", "app.js")
    terminal.see("app.js", absent=[" held"])
    run_in(terminal, "cp app.js copy.js")
    assert re.search(r"A .*copy\.js.* held", terminal.see(" held"))
