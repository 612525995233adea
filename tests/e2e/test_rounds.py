"""Showing only what has changed since the user last looked."""

import hashlib
import random
import re

from tests.e2e.test_review import LINES
from tests.e2e.test_review_screen import edited


def news(box, *words):
    """The added and removed lines of `diff --new`."""
    lines = box("diff", "--new", *words).stdout.splitlines()
    return [line for line in lines if line[0] in "+-" and line[:4] not in ("+++ ", "--- ")]


def test_lines_stay_seen_when_ids_change_and_everything_else_is_new(box):
    box.commit({"f": LINES, "calls": "a\nuse\nz\n", "old": LINES + "old\n", "g": "base\n"})
    box.sh(
        "sed -i 's/^line 2$/first/; s/^line 15$/middle/; s/^line 30$/second/' f; seq 300 >big;"
        r"sed -i 's/^use$/check\n&/' calls; echo more >>old; echo extra >>g; echo tmp >tmp; printf '\0a' >bin"
    )
    everything = box("diff").stdout
    assert box("diff", "--new").stdout == everything, "a pipe is no look"
    assert box("diff", "--new", "--seen").stdout == everything
    assert box("diff", "--new").stdout == "" and box.json("changes", "--new") == []

    box("apply", "--hunk", box.changes()["f"]["hunks"][0]["id"])
    box.write({"f": "mine\n" + box.read("f")})
    box("sync")
    assert news(box) == [] and "since your last look: 0 of 8 hunks" in box("changes", "--new").stderr

    box("mark", "reject", "g")
    box.sh(
        r"sed -i 's/^150$/edited/' big; sed -i 's/^middle$/line 15/' f; printf 'a\nuse\ncheck\nz\n' >calls;"
        r"mv old moved; echo base >g; rm tmp; printf '\0b' >bin",
        verb="resume",
    )
    assert news(box, "big") == ["-150", "+edited"] and news(box, "f") == ["-middle", "+line 15"]
    assert sorted(news(box, "calls")) == ["+check", "-check"]
    assert news(box, "g") == ["-extra"] and news(box, "tmp") == ["-tmp"]
    assert news(box, "moved") == [] and "rename to moved" in box("diff", "--new").stdout
    listed = {change["path"]: change for change in box.json("changes", "--new")}
    assert sorted(listed) == ["big", "bin", "calls", "f", "g", "moved", "tmp"]
    assert listed["f"]["hunks"] == [] and [each["was"] for each in listed["f"]["taken_back"]] == ["added", "removed"]
    assert "taken back: g, 1 line [rejected]" in box("changes", "--new").stdout

    box("mark", "accept", "big")
    assert news(box, "big") == []
    box.terminal("fumehood diff --new").see("-middle", "[status 0]")
    assert box("diff", "--new").stdout == ""

    box("apply", "calls")
    box.write({"calls": "a\nuse\nmy check\nz\n"})
    box("sync")
    assert news(box) == [], "the user's own edit of what was applied"

    seen = "".join(f"{n}\n" for n in range(1, 301)).replace("150", "edited")
    box.sh("echo 301 >>big; chmod +x big", verb="resume")
    assert news(box) == ["+301"] and "big: it is now executable" in box("diff", "--new").stderr
    (box.directory() / "blobs" / hashlib.sha256(seen.encode()).hexdigest()).unlink()
    assert len(news(box, "big")) == 301, "what cannot be compared is new"
    for look in (box.directory() / "looks").iterdir():
        look.write_text('{"pa')
    assert len(news(box, "big")) == 301


def test_the_screen_counts_only_what_was_shown_and_accepts_nothing_hidden(box):
    box.commit({"f": LINES})
    box.sh("seq 300 >big; sed -i 's/^line 2$/first/; s/^line 30$/second/' f; echo tmp >tmp")
    terminal = box.terminal("fumehood review --new", (80, 24))
    terminal.see("since your last look: 4 of 4 hunks", "1*+1")
    terminal.press("q")
    terminal.see("[status 0]")
    unseen = news(box, "big")
    assert "+1" not in unseen and unseen[-270:] == [f"+{n}" for n in range(31, 301)]
    assert "+first" in news(box, "f")

    box("diff", "--seen")
    box("note", "--hunk", box.changes()["tmp"]["hunks"][0]["id"], "not needed")
    box.sh("sed -i 's/^150$/edited/' big; sed -i 's/^second$/better/' f; rm tmp", verb="resume")
    terminal = box.terminal("fumehood review", (100, 40))
    terminal.see("Review", "hunk 1 of 1")
    terminal.press("L")
    terminal.see(
        "since your last look: 2 of 3 hunks",
        "taken back: tmp, 1 line [noted]",
        "noted hunk is gone: tmp: not needed",
        "146 lines that you have seen",
        "gone from line 150: 150",
        "150*+edited",
    )
    terminal.press("J")
    terminal.see("+better", "2 of 3 hunks", absent=["+first"])
    terminal.press("A")
    terminal.see("1 hidden hunk is still undecided", "2 accepted, 1 undecided", "+better")
    terminal.press("a", "w")
    terminal.see("Apply 2 files", "1 of 2 hunks")
    terminal.press("y")
    terminal.see("Applied", "Nothing is new since your last look")
    assert box.read("f") == edited((30, "better")) and box("diff", "--new").stdout == ""
    terminal.press("L")
    terminal.see("+first", absent=["since your last look"])


def test_no_edit_since_a_look_is_missed_among_repeated_lines(box):
    dice = random.Random(1)
    words = ["}\n", "\n", "a\n", "b\n"] + [f"line {n}\n" for n in range(10)]
    base = dice.choices(words, k=30)
    files = {f"f{n}": list(base) for n in range(60)}
    box.commit({name: "".join(base) for name in files})
    box.sh("true")
    for _ in range(6):
        before = {name: list(lines) for name, lines in files.items()}
        for lines in files.values():
            at = dice.randrange(len(lines) - 2)
            lines[at : at + 2] = dice.choices(lines[at : at + 2] * 5 + words, k=dice.randrange(4))
        box.write({name: "".join(lines) for name, lines in files.items()}, box.directory() / "upper")
        printed = re.findall(r"^diff --git a/(\w+)", box("diff", "--new", "--seen").stdout, re.M)
        assert set(printed) == {name for name in files if files[name] != before[name]}


def test_a_pack_has_its_readers_own_looks(box):
    box.sh("echo one >new")
    box("diff", "--seen")
    box("pack", box.top / "work.pack")
    pack = ["-s", box.top / "work.pack"]
    assert news(box, "--seen", *pack) == ["+one"] and news(box, *pack) == []


def test_what_a_killed_reader_of_commits_left_is_removed(box):
    box.sh("echo new >n; git add n; git commit -qm new")
    box.write({"quarantine/1-0/pack/left": "objects"}, box.directory())
    box("apply", "--branch", "taken")
    assert list((box.directory() / "quarantine").iterdir()) == []
