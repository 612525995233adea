"""Choosing what to export, on the review screen."""

import re

from tests.e2e.test_review import LINES, TOKEN
from tests.harness import snapshot, until


def review(box, *texts, **more):
    terminal = box.terminal("fumehood review", **more)
    terminal.see(*texts)
    return terminal


def apply(terminal):
    terminal.press("w")
    terminal.see("Apply ")
    terminal.press("y")
    terminal.see("Applied")
    terminal.settle()


def edited(*pairs):
    text = LINES
    for number, new in pairs:
        text = text.replace(f"line {number}\n", f"{new}\n")
    return text


def test_by_hunk_and_nothing_is_written_before_the_summary(box):
    box.commit({"f": LINES})
    box.sh("sed -i 's/^line 2$/first/; s/^line 30$/second/' f")
    terminal = review(box, "+first", "+second", "by sed -i")
    terminal.press("n", "y", "w")
    terminal.see("Apply 1 file", "1 of 2 hunks")
    terminal.press("Enter", "Space", "n")
    terminal.see(absent=["Apply 1 file"])
    assert box.read("f") == LINES
    apply(terminal)
    assert box.read("f") == edited((30, "second"))
    terminal.press("U", "y")
    terminal.see("Restored 1 file")
    assert box.read("f") == LINES


def test_split_and_single_lines(box):
    box.commit({"f": LINES})
    box.sh(r"sed -i 's/^line 10$/ten/; s/^line 13$/&\nkeep\ndrop/' f")
    terminal = review(box, "hunk 1 of 1")
    terminal.press("s")
    terminal.see("part 2 of 2")
    terminal.press("y", "/")
    terminal.enter("keep")
    terminal.press("Space")
    apply(terminal)
    assert box.read("f") == edited((10, "ten"), (13, "line 13\nkeep"))
    terminal.see("+drop", absent=["+keep"])


def test_words_are_highlighted_and_sides_can_be_compared(box):
    box.commit({"f": "the quick brown fox\r\n"})
    box.sh("echo the quick red fox >f")
    terminal = review(box, r"-the quick brown fox\r")
    assert re.search(r"\[42mred\x1b", terminal.screen("-e"))
    terminal.press("|")
    until(lambda: re.search(r"-the quick brown.*│.*\+the quick red", terminal.screen()))


def test_modes_links_binaries_renames_and_long_lines_are_shown(box):
    box.commit({"e-old": LINES})
    box.sh(r"chmod +x a.txt; ln -s /etc b; printf '\0' >c; (printf 'x%0300d' 0; printf tail) >d; mv e-old e-new")
    terminal = review(box, "mode: becomes executable", "R e-new")
    for texts in [
        ["link to /etc", "held, escaping-link"],
        ["a binary file"],
        ["tail", "no newline"],
        ["renamed from e-old"],
    ]:
        terminal.press("J")
        terminal.see(*texts)


def test_marks_survive_quitting_and_lapse_with_their_content(box):
    client = box.start("echo 1 >b; echo 1 >c; read x; echo 2 >c; read x")
    until(lambda: len(box.changes()) == 2)
    terminal = review(box, "2 undecided")
    terminal.press("A", "q")
    terminal.see("[status 0]")
    terminal = review(box, "2 accepted")
    terminal.press("w")
    terminal.see("Apply 2 files")
    client.stdin.write("\n")
    client.stdin.flush()
    terminal.see("1 accepted, 1 undecided")
    terminal.press("y")
    terminal.see("c changed after you read it")
    assert list(snapshot(box.repo)) == ["a.txt"]


def test_bulk_marks_pass_over_held_and_ignored_files(box):
    box.commit({".gitignore": "*.log\n"})
    box.sh(f"mkdir d; echo {TOKEN} >d/key; echo x >d/plain; echo x >e.log; git config a.b c")
    terminal = review(box, "held, secret", "ignored (1)", "warning: .git/config")
    terminal.press("A")
    terminal.see("1 held file was skipped")
    apply(terminal)
    assert sorted(snapshot(box.repo)) == [".gitignore", "a.txt", "d/plain"]
    terminal.press("a", "Tab", "G", "y")
    apply(terminal)
    assert box.changes() == {}


def test_search_goes_through_files(box):
    box.sh("echo alpha >b; echo beta >c; echo needle >d")
    terminal = review(box, "+alpha")
    terminal.press("/")
    terminal.enter("NEEDLE")
    terminal.see("[d]", "+needle")


def test_an_edit_goes_to_the_jail_first(box):
    box.sh("echo theirs >a.txt")
    terminal = review(box, "+theirs", EDITOR="sed -i s/theirs/ours/")
    terminal.press("e")
    terminal.see("+ours", "your edit")
    assert box.read("a.txt") == "one\n"
    terminal.settle()
    terminal.press("y")
    apply(terminal)
    assert box.read("a.txt") == "ours\n"


def test_conflicts_are_resolved_three_ways(box):
    box.commit(dict.fromkeys("fgh", LINES))
    box.sh("sed -i 's/^line 1$/jail/; s/^line 40$/end/' f g h")
    box.write(dict.fromkeys("fgh", edited((1, "mine"), (20, "middle"))))
    terminal = review(box, "conflict", EDITOR="sleep 0.3; sed -i '/^[<=>|]/d'")
    terminal.press("A", "w", "y")
    terminal.see("Nothing was applied")
    terminal.press("Escape")
    for name, key in zip("fgh", "jme"):
        terminal.press("m", key)
        # Not the absence of "conflict": the screen is blank while the editor has it.
        until(lambda: re.search(rf"M {name} +\+\d", terminal.screen()), terminal.screen)
        terminal.press("J")
    terminal.settle()
    terminal.press("A")
    apply(terminal)
    for name, first in [("f", "jail"), ("g", "mine"), ("h", "mine\njail")]:
        assert box.read(name) == edited((1, first), (20, "middle"), (40, "end"))


def test_rewind_from_the_screen(box):
    box.sh("touch b; touch c")
    terminal = review(box, "A b", "A c")
    terminal.press("c")
    terminal.see("touch c", "the start of the session")
    terminal.press("j", "Enter")
    terminal.see("to checkpoint 1?", "c  (touch c)")
    terminal.press("y")
    terminal.see("Checkpoint 2 undoes that", "A b", absent=["A c"])


def test_a_rewind_past_a_resolution_brings_the_conflict_back(box):
    box.commit({"f": LINES})
    box.sh("sed -i 's/^line 1$/jail/' f")
    box.write({"f": edited((1, "mine"), (20, "middle"))})
    terminal = review(box, "conflict")
    terminal.press("m", "j")
    terminal.see("Resolved", "-mine")
    box("rewind", 1)
    assert "conflict" in box("apply", "f", status=1).stderr
    box("rewind", 2)
    box("apply", "f")
    assert box.read("f") == edited((1, "jail"), (20, "middle"))
