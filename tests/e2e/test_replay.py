"""Replay, in the real interface."""

import re

import pytest

from tests.harness import until

LINES = "".join(f"line {n}\n" for n in range(30))
STORY = (
    "echo first words; sed -i 's/^line 2$/early/' long; echo second words; sleep 0.2; git push; sleep 0.2; "
    "sed -i 's/^line 27$/late/' long; echo third words"
)


def story(box):
    box.commit({"long": LINES})
    box.sh(STORY)


def position(terminal):
    """The event that it has come to."""
    row = next(row for row in terminal.screen().splitlines() if row.startswith("╰ ") and "/" in row.split()[1])
    return int(row.split()[1].split("/")[0])


@pytest.mark.parametrize("size", [(80, 24), (160, 45)], ids=["80x24", "160x45"])
def test_playing_stepping_and_seeking(box, size):
    story(box)
    denial, last = box.events("exec", verdict="deny")[0]["seq"], len(box.events())
    terminal = box.terminal("fumehood replay", size)
    terminal.see("paused", "third words", f"{last}/{last} end", "1 file +2 -2", "1 denied", "ended, exit 0")
    terminal.press("0")
    terminal.see(f" 1/{last} start", "0 files", absent=["│first words", "denied"])
    terminal.press("a")
    terminal.see(f"{denial}/{last} exec deny", "│second words", "1 file +1 -1", "1 denied", absent=["│third words"])
    terminal.press(",")
    terminal.see(f"{denial - 1}/{last}", absent=["1 denied"])
    terminal.press(".", "a")
    terminal.see("no later alert or denial")
    terminal.press("$", "A")
    terminal.see(f"{denial}/{last} exec deny")
    terminal.press("t")
    terminal.enter("3")
    terminal.see(f" 3/{last}")
    terminal.press("+", "+", "Space")
    terminal.see(f"{last}/{last} end", "│third words", "4x")
    terminal.press("q")
    terminal.see("[status 0]")


def test_from_a_hunk_to_its_moment_and_notes_that_travel(box):
    story(box)
    box("pack", "./first.pack")
    early, late = (event["seq"] for event in box.events("write", to="long"))
    terminal = box.terminal("cd / && fumehood replay -s ~/repo/first.pack --event 9999")
    terminal.see("paused", "1 file +2 -2")
    terminal.press("r")
    terminal.see("Diff so far", "+early", "+late")
    terminal.press("y")
    terminal.see("A replay changes nothing")
    terminal.press("]", "N")
    terminal.enter("why <b>so</b> late?")
    terminal.see("Note by", "so</b> late?")
    terminal.press("t")
    terminal.see(f" {late}/", "Replay")
    terminal.press("r")
    terminal.see("+late", f"up to event {late}")
    terminal.press("t")
    terminal.see(f" {early}/", "1 file +1 -1")
    terminal.press("N")
    terminal.enter("this one is fine")
    terminal.see("noted")
    terminal.press("0", "n")
    terminal.see("long: why", f"event {early}: this one is fine")
    terminal.press("G", "Enter")
    until(lambda: position(terminal) == early)
    terminal.press("q")
    terminal.see("[status 0]")

    assert not box.events("note")
    box("pack", "-s", "./first.pack", "./second.pack")
    assert "this one is fine" in box("report", "-s", "./second.pack").stdout
    assert "so</b>" not in box("report", "--format", "html", "-s", "./second.pack").stdout
    box("verify", "-s", "./second.pack")
    terminal = box.terminal("fumehood review -s ./second.pack")
    terminal.see("+late", "so</b> late?")
    terminal.settle()
    terminal.press("y", "w", "y")
    terminal.see("Applied 1 file")
    assert box.read("long") == LINES.replace("line 2\n", "early\n")


def test_prompts_and_resumed_runs_are_on_one_timeline(box):
    process = box.start("echo before; sleep 0.1; git push")
    prompt = box.prompts()[0]["id"]
    assert "still running" in box.terminal("fumehood replay").see("[status 1]")
    box("answer", prompt, "deny", "--note", "not today")
    process.wait()
    box.sh("sleep 0.1; echo afterwards", verb="resume")
    box("note", "--event", prompt, "asked in time")
    assert "no event 999" in box("note", "--event", 999, "x", status=1).stderr
    terminal = box.terminal(f"fumehood replay --event {prompt}")
    terminal.see("WAITING", "│before", "noted", absent=["│afterwards"])
    terminal.press("Enter")
    terminal.see("Note by test", "asked in time")
    terminal.press("Escape", ".")
    terminal.see("not today", absent=["WAITING"])
    terminal.press("t")
    terminal.enter(str(box.events("start")[1]["seq"]))
    terminal.see(" start sh", absent=["│afterwards"])
    terminal.press(">", ">", "$")
    terminal.see("│afterwards")


def test_nothing_is_printed_at_the_start_however_soon_output_follows(box):
    box.sh("echo at once")
    cast, began = box.directory() / "terminal.cast", box.events("start")[0]["recorded_ms"]
    cast.write_text(re.sub(r"(?m)^\[[\d.]+,", f"[{began / 1000:.3f},", cast.read_text()))
    terminal = box.terminal("fumehood replay")
    terminal.see("│at once")
    terminal.press("0")
    terminal.see(" 1/", absent=["│at once"])
    terminal.press("$")
    terminal.see("│at once")


def test_idle_time_is_skipped(box):
    """The session is made to have waited long before its last words."""
    box.sh("echo soon; sleep 0.3; echo eventually")
    cast, journal = box.directory() / "terminal.cast", box.directory() / "journal.jsonl"
    cast.write_text(cast.read_text() + '[3000.0,"o","an hour on"]\n')
    *lines, end = journal.read_text().splitlines()
    journal.write_text("\n".join([*lines, re.sub(r'"time":"\d+', '"time":"2099', end)]) + "\n")
    terminal = box.terminal("fumehood replay --event 1")
    terminal.see("skips idle")
    terminal.press("i", "Space")
    terminal.see("real time", "│eventually", ":03 ", absent=["an hour on"])
    terminal.press("i")
    terminal.see("an hour on", "ended, exit 0")


def test_leaving_a_replay_returns_to_the_dashboard_that_opened_it(box):
    box.sh("echo older words")
    box.sh("echo newer words")
    terminal = box.terminal("fumehood", (80, 24))
    terminal.see("Sessions", "finished")
    terminal.press("G")
    for _ in range(2):
        terminal.press("p")
        terminal.see("Replay", "│older words")
        terminal.press("q")
        terminal.see("Sessions", "p replay", "after 30 days")
    terminal.press("q")
    terminal.see("[status 0]")


def test_a_long_note_is_broken_between_words(box):
    words = [f"remarkable{n}" for n in range(20)]
    box.sh("echo two >>a.txt")
    box("note", "--hunk", box.changes()["a.txt"]["hunks"][0]["id"], " ".join(words))
    box("note", "--event", box.events("exec")[0]["seq"], " ".join(words))
    terminal = box.terminal("fumehood replay --event 9999", (80, 30))
    terminal.see("1 file +1")
    terminal.press("2", "Enter")
    assert re.findall(r"remarkable\d+", terminal.see("Command", "Note by", "+two")) == words
    terminal.press("Escape", "r")
    assert re.findall(r"remarkable\d+", terminal.see("Diff so far", "Note by", "+two")) == words


def test_changes_checkpoints_and_exports_are_told_in_words(box):
    box.sh("touch b c d e; sleep 0.3")
    box("apply", "b", "c")
    box("undo")
    box.sh("git add b && git commit -qm b", verb="resume")
    box("apply", "--branch", "work")
    log = box("log").stdout
    for sentence in (
        r"change +b\b.* changed on disk",
        r"checkpoint 1 has 4 files, changed by touch b c d e",
        r"apply +export 1 applied 2 hunks to b and c, approved by test <",
        r"undo +export 1 was taken back from b and c, approved by test <",
        r"apply +made the branch work at [0-9a-f]{10}, with 1 new commit, approved by test <",
    ):
        assert re.search(sentence, log), log
    box.terminal(f"fumehood replay --event {box.events('apply')[0]['seq']}").see("apply export 1 applied 2 hunks")
