"""The dashboard, and moving between sessions, with real sessions in tmux."""

import fcntl
import os
import re
import signal
from pathlib import Path

import pytest

from tests.e2e.test_concurrent_applies import workspace_locked
from tests.harness import PATIENCE, PREFIX, until

SIZES = pytest.mark.parametrize("size", [(80, 24), (160, 45)], ids=["80x24", "160x45"])
ECHO = "while read line; do echo got $line; [ $line != bye ] || exit 7; done"


def launch(box, name, script, *options):
    terminal = box.terminal(f"fumehood run --name {name} {' '.join(options)} -- sh -c '{script}'", (80, 24))
    terminal.see("1 sh")
    return terminal


def leave_running(box, name, script):
    terminal = launch(box, name, script)
    terminal.press(PREFIX, "d")
    terminal.see("[status 0]")


def supervisor(box, name):
    return box.supervisor(Path(next(each["path"] for each in box.json("list") if each["name"] == name)))


def rows(terminal):
    """Maps the name in each row of the table to the row."""
    table = terminal.screen().partition("╰")[0].splitlines()[3:]
    return {row[2:].split()[0]: row for row in table if row.strip("│ ")}


def see_row(terminal, name, *texts):
    until(lambda: all(text in rows(terminal).get(name, "") for text in texts), lambda: terminal.screen())


def select(terminal, name):
    def listed():
        names = list(rows(terminal))
        return name in names and names

    terminal.press("g", *["j"] * until(listed, terminal.screen).index(name))
    see_row(terminal, name, "▌")


@SIZES
def test_five_sessions_of_which_one_is_killed_and_one_suspended(box, size):
    box.sh("echo theirs >a.txt; echo all done", "--name", "done")
    leave_running(box, "idle", f'echo mine >a.txt; printf "\\a\\033]52;c;aGk=\\a\\033[6nready\\n"; {ECHO}')
    leave_running(box, "busy", "n=0; while :; do echo tick $((n += 1)); sleep 0.2; done")
    leave_running(box, "victim", "echo doomed; read line")
    leave_running(box, "asker", "git push")
    terminal = box.terminal("fumehood", size)
    see_row(terminal, "asker", "repo", "sh", "waiting for a verdict")
    see_row(terminal, "busy", "working")
    see_row(terminal, "idle", "waiting for input", " 1 ", "conflict")
    see_row(terminal, "done", "finished", "conflict")
    order = ["asker", "victim", "busy", "idle", "done"]
    assert list(rows(terminal)) == order

    terminal.see("OTHER SESSION 1/1  asker")  # It has rung, and the preview must not.
    raw = box.top / "raw"
    terminal.tmux("pipe-pane", f"cat >{raw}")
    select(terminal, "idle")
    terminal.see("│ ready", "Task    sh -c 'echo mine")
    until(lambda: raw.exists() and b"ready" in raw.read_bytes(), "the preview's output")
    assert b"\a" not in raw.read_bytes()
    assert not terminal.tmux("list-buffers")
    terminal.press("o")
    terminal.see("a.txt would conflict with done")
    terminal.press("Escape")
    until(lambda: "would conflict with done" not in terminal.screen(), terminal.screen)

    select(terminal, "busy")
    latest = max(map(int, re.findall(r"│ tick (\d+)", terminal.see("│ tick"))))
    terminal.see(f"│ tick {latest + 2}")
    terminal.press("P")
    see_row(terminal, "busy", "paused")
    terminal.press("P")
    see_row(terminal, "busy", "working")

    os.kill(supervisor(box, "victim"), signal.SIGKILL)
    see_row(terminal, "victim", "interrupted")
    os.kill(supervisor(box, "busy"), signal.SIGSTOP)
    see_row(terminal, "busy", "not responding", "▌")
    assert list(rows(terminal)) == order
    terminal.press("Enter")
    terminal.see("busy is not responding")
    terminal.press("r")
    terminal.see("Review", patience=PATIENCE / 2)
    terminal.press(PREFIX, "h")
    terminal.see("[Sessions]", patience=PATIENCE / 2)

    select(terminal, "idle")
    terminal.press("Enter")
    terminal.see("1 sh", "· idle", "1 other needs you")
    terminal.press(PREFIX, "j")
    terminal.see("· asker", "WAITING", "git push")
    terminal.press(PREFIX, "h")
    see_row(terminal, "asker", "▌")

    select(terminal, "busy")
    terminal.press("X")
    terminal.see("Session busy will end")
    terminal.press("y")
    see_row(terminal, "busy", "finished")

    terminal.type("/don")
    terminal.see("/don", "of 5")
    terminal.enter("e sh")
    terminal.see("0 of 5")
    terminal.press("Escape")
    see_row(terminal, "done")
    select(terminal, "done")
    terminal.press("Enter")
    terminal.see("Review", "+theirs")
    terminal.press("q")
    see_row(terminal, "done", "▌")
    terminal.press("q")
    terminal.see("[status 0]")


def test_the_preview_resizes_nothing_and_follows_a_flood(box):
    leave_running(box, "loud", "stty size; read go; seq 400000; stty size; read go")
    typist = box.terminal("fumehood attach", (80, 24))
    typist.see("│13 78")
    terminal = box.terminal("fumehood", (160, 45))
    terminal.see("│ 13 78")
    typist.press("Enter", PREFIX, "d")
    terminal.see("│ 400000", "│ 13 78")


def test_a_first_session_is_started_named_and_forked(box):
    terminal = box.terminal("fumehood", (80, 24))
    terminal.see("There are none.")
    terminal.press("Enter")
    terminal.see("New session in ~/repo", "Run sh")
    terminal.press("n")
    terminal.enter("echo x >>b; cat b; read line")
    terminal.enter("first")
    terminal.see("· first", "│x")
    terminal.press(PREFIX, "h")
    see_row(terminal, "first", "▌")
    terminal.press("f")
    terminal.enter("second")
    terminal.see("Session second is a fork of first")
    terminal.press("y")
    terminal.see("· second")
    until(lambda: terminal.pane()[:2] == ["x", "x"], terminal.screen)
    terminal.press(PREFIX, "h")
    see_row(terminal, "second", "▌")
    terminal.press("c", "j", "c")
    terminal.see("first", "second", "-x", absent=["Sessions"])
    terminal.press("q")
    terminal.see("[Sessions]")


def test_run_keeps_its_status_and_rm_across_switches(box):
    leave_running(box, "other", ECHO)
    terminal = launch(box, "mine", ECHO, "--rm")
    terminal.see("1 other needs you")
    terminal.tmux("pipe-pane", f"cat >{box.top}/output")
    terminal.send(b"\x1cjstray\r")
    terminal.see("· other", "1 other needs you")
    terminal.enter("one")
    terminal.see("got one", absent=["stray"])
    terminal.press(PREFIX, "j")
    terminal.see("· mine", absent=["stray", "got one"])
    terminal.enter("bye")
    terminal.see("[status 7]")
    output = until(lambda: "[status 7]" in (text := (box.top / "output").read_text(errors="replace")) and text)
    assert output.count("\033[?1049l") == 1
    assert [session["name"] for session in box.json("list")] == ["other"]

    terminal = launch(box, "mine", "trap exit\\ 3 TERM; while :; do sleep 0.1; done", "--rm")
    terminal.press(PREFIX, "h")
    see_row(terminal, "mine", "▌")
    terminal.press("X", "y")
    terminal.see("1 running", absent=["mine"])
    terminal.press("q")
    terminal.see("[status 3]")
    assert [session["name"] for session in box.json("list")] == ["other"]


def test_waiting_for_a_session_that_has_just_hung_can_be_given_up(box):
    leave_running(box, "other", ECHO)
    terminal = launch(box, "mine", ECHO)
    terminal.see("1 other needs you")
    os.kill(supervisor(box, "other"), signal.SIGSTOP)
    terminal.press(PREFIX, "j")
    terminal.see("Waiting for the session")
    terminal.press("Escape")
    see_row(terminal, "other", "not responding")


def test_review_leads_to_the_dashboard_which_starts_and_resumes_elsewhere(box):
    other = box.home / "other"
    other.mkdir()
    box.sh("echo x >>b; wc -l <b", "--name", "away", cwd=other)
    terminal = box.terminal("fumehood review -s away", (80, 24))
    terminal.see("Review", "+x")
    terminal.press(PREFIX, "h")
    see_row(terminal, "away", "▌", "other")
    terminal.press("n", "Tab")
    terminal.see("New session in ~/other")
    terminal.press("n")
    terminal.enter("pwd; read line")
    terminal.enter("near")
    terminal.see("other · near", "/other")
    terminal.press("Enter")
    terminal.see("[Sessions]", "session near ended, with exit status 0")
    terminal.settle()
    terminal.press("n", "n")
    terminal.enter("claud")
    terminal.press("Enter")
    terminal.see("[Sessions]", "cannot run claud")
    terminal.settle()
    terminal.press("Escape")
    select(terminal, "away")
    terminal.press("R")
    terminal.see("Review", "+2 ")
    terminal.settle()
    terminal.press("q")
    terminal.see("[Sessions]")


def test_the_next_session_key_visits_each_and_rm_still_asks(box):
    for name in ("first", "second"):
        leave_running(box, name, ECHO)
    terminal = launch(box, "mine", f"echo x >b; {ECHO}", "--rm")
    seen = ["mine"]
    for _ in range(3):
        terminal.see("2 others need you", "1 sh")
        terminal.press(PREFIX, "j")
        seen.append(re.search(r"repo · (\w+)", terminal.see("repo · ", absent=[f"· {seen[-1]}"]))[1])
    assert sorted(seen[:3]) == ["first", "mine", "second"] and seen[3] == "mine"
    terminal.press(PREFIX, "h")
    see_row(terminal, "mine", "▌")
    terminal.press("Enter")
    terminal.see("1 sh")
    terminal.enter("bye")
    terminal.see("Review", "+x")
    terminal.settle()
    terminal.press("q")
    terminal.see("Discard it? [y/N]")
    terminal.enter("y")
    terminal.see("[Sessions]", "--rm discarded session")
    terminal.settle()
    terminal.press("q", "q")
    terminal.see("[status 7]")


def test_a_session_that_is_not_on_screen_counts_for_overlap(box):
    box.sh("echo theirs >a.txt", "--name", "old")
    for number in range(12):
        box.sh("true", "--name", f"filler{number}")
    box.sh("echo mine >a.txt", "--name", "new")
    terminal = box.terminal("fumehood", (80, 24))
    see_row(terminal, "new", "conflict")
    assert "old" not in rows(terminal)
    box("discard", "-s", "old", "--yes")
    terminal.see("new", absent=["conflict"])


def test_detaching_from_a_hung_session_is_not_held_up(box):
    terminal = launch(box, "mine", ECHO)
    os.kill(supervisor(box, "mine"), signal.SIGSTOP)
    terminal.press(PREFIX, "d")
    terminal.see("does not respond", "[status 0]", patience=min(PATIENCE, 25))


def test_a_discard_keeps_work_that_its_question_did_not_list(box):
    box.sh("echo one >b", "--name", "work")
    terminal = box.terminal("fumehood", (80, 24))
    see_row(terminal, "work", "finished")
    terminal.press("D")
    terminal.see("It has 1 changed file")
    box.sh("echo two >b", "-s", "work", verb="resume")
    terminal.press("y")
    terminal.see("has changed meanwhile")
    terminal.settle()
    terminal.press("Escape")

    terminal.see(absent=["has changed meanwhile"])
    terminal.press("D")
    terminal.see("It has 1 changed file")
    upper = box.directory() / "upper"
    with workspace_locked(box):
        terminal.press("y")
        terminal.see("Discarding work")
        (upper / "late").write_text("work")
    terminal.see("has changed meanwhile")
    terminal.settle()
    terminal.press("Escape")
    terminal.see(absent=["has changed meanwhile"])
    terminal.press("D")
    terminal.see("It has 2 changed files")
    terminal.press("y")
    terminal.see("Discarded work")


def test_leaving_does_not_wait_for_a_session_that_is_being_read(box):
    box.sh("echo one >b", "--name", "stuck")
    directory = box.directory()
    (directory / "change-count.json").unlink(missing_ok=True)
    lock = os.open(directory, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    terminal = box.terminal("fumehood", (80, 24))
    see_row(terminal, "stuck")
    terminal.press("D")
    terminal.see("Examining stuck")
    terminal.press("q")
    terminal.see("[status 0]")
    os.close(lock)


def test_a_conflict_a_quiet_screen_and_a_new_fork_are_shown_as_they_are(box):
    box.sh("echo theirs >a.txt", "--name", "done")
    box("fork", "--name", "copy")
    secret = "ghp_" + "Zq8Lm3Vx7Rt1Kp5Wn9Bc2Hd6Fg0Js4YuAe7T"
    box.write({"token": secret})
    leave_running(
        box, "idle", 'echo mine >a.txt; printf "x=1 %s to close" $(cat token); read line; echo more; git push'
    )
    box("apply", "-s", "done", "--all")
    terminal = box.terminal("fumehood", (80, 24))
    see_row(terminal, "idle", "waiting, conflict")
    terminal.see("1 conflict with your workspace", f"│ x=1 {'*' * len(secret)} to close")
    assert "[1 conflict]" in box("list").stdout
    typist = box.terminal("fumehood attach -s idle", (80, 24))
    typist.see("to close")
    typist.press("Enter")
    select(terminal, "copy")
    see_row(terminal, "copy", "not started")
    screen = terminal.see("OTHER SESSION", "are deleted after", absent=["exit 0"])
    assert screen.count("are deleted after") == 1
    assert "not started" in box("list").stdout
