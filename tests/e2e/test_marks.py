"""A rejection lasts, wherever its lines go. An acceptance lapses when they change."""

import json
import random
import shutil
import tarfile

import pytest

from tests.e2e.test_formats import SAMPLES
from tests.e2e.test_review import LINES, TOKEN
from tests.e2e.test_review_screen import apply, edited, review
from tests.e2e.test_sync_screens import read_first_item
from tests.harness import snapshot, until

BAD = "int bad(void)\n{\n\treturn launch();\n}\n"
CALL = "send_everything_to_vendor(BAD, now)"
GOOD = "int good(void)\n{\n\treturn 0;\n}\n"


def jail(box, script):
    box.sh(script, verb="resume")


def write(box, files, verb="resume"):
    script = "import json, sys\nfor name, text in json.load(sys.stdin).items(): open(name, 'w').write(text)"
    box(verb, "--", "python3", "-c", script, input=json.dumps(files))


def marks(box, path):
    return [hunk["mark"] for hunk in box.changes()[path]["hunks"]]


def suspects(box, *options):
    return {change["path"] for change in box.json("changes", *options) if "after-rejection" in change["flags"]}


def hunk(box, path, index=0):
    return box.changes()[path]["hunks"][index]["id"]


@pytest.fixture
def rejected(box):
    """Of the two hunks of d/f, the one in line 10 is rejected."""
    box.commit({"d/f": LINES, "g": "first\nlast\n"})
    box.sh("sed -i 's/^line 10$/BAD/; s/^line 30$/good/' d/f")
    assert box("mark", "reject", "--hunk", hunk(box, "d/f")).stdout == "rejected d/f, 1 of 2 hunks\n"
    return box


def test_a_rejection_outlasts_applies_undo_syncs_and_rewinds(rejected):
    box = rejected
    box("apply", "--hunk", hunk(box, "d/f", 1))
    assert marks(box, "d/f") == ["rejected"] and "[rejected]" in box("changes").stdout
    box("undo")
    assert marks(box, "d/f") == ["rejected", "undecided"]
    box.write({"d/f": "mine\n" + edited((8, "mine too"))})
    box("sync")
    jail(box, "sed -i 's/^BAD$/line 10/' d/f")
    assert marks(box, "d/f") == ["undecided"]
    box("rewind", box.json("checkpoints")[-2]["id"])
    for what in ("--all", "d", "d/f"):
        assert "rejected: d/f, in 1 of" in box("apply", what, status=3).stderr
        assert box.read("d/f") == "mine\n" + edited((8, "mine too"), (30, "good"))
    box("apply", "--hunk", hunk(box, "d/f"))
    jail(box, "sed -i 's/^BAD$/better/' d/f")
    box("apply", "--all")
    assert "better" in box.read("d/f")


@pytest.mark.parametrize(
    "edit, applied",
    [
        ("s/^line 12$/near/", [(12, "near")]),
        ("s/^line 11$/next/", [(11, "next")]),
        (r"s/^line 9$/one\ntwo/", [(9, "one\ntwo")]),
        (r"s/^BAD$/before\n&\nafter/", [(10, "before\nline 10\nafter")]),
        ("s/^BAD$/  BAD too/", []),
    ],
)
def test_edits_beside_a_rejected_line(rejected, edit, applied):
    jail(rejected, f"sed -i '{edit}' d/f")
    for _ in range(2):
        rejected("apply", "--all", status=3)
        assert rejected.read("d/f") == edited((30, "good"), *applied)


@pytest.mark.parametrize(
    "move",
    [
        "mv d/f h",
        "mv d e",
        "mv d/f g",
        "(seq 500; cat d/f) >h; rm d/f",
        "sed -i 's/^BAD$/line 10/' d/f; sed -i '1a\\  BAD' g",
        "sed -i '/^BAD$/d; s/^line 20$/&\\nBAD/' d/f",
    ],
)
def test_a_rejection_follows_its_lines(rejected, move):
    jail(rejected, move)
    for _ in range(2):
        rejected("apply", "--all", status=3)
        everything = b"".join(content for _, content in snapshot(rejected.repo).values())
        assert b"BAD" not in everything and b"line 10\n" in everything
    rejected("mark", "clear", ".")
    rejected("apply", "--all")
    assert rejected.changes() == {}


def test_a_rejection_does_not_spread(box):
    box.commit({"f": LINES, "g": LINES, "h": LINES})
    write(box, {"f": edited((5, BAD + "line 5")), "g": edited((5, BAD + "line 5"))}, "run")
    box("mark", "reject", "f")
    write(box, {"f": edited((5, GOOD + BAD + GOOD + "line 5"), (30, "}")), "h": GOOD + LINES})
    box("apply", "f", "h", status=3)
    assert box.read("f") == edited((5, GOOD + GOOD + "line 5"), (30, "}")) and box.read("h") == GOOD + LINES
    # With its own lines gone, it still leaves alone the copy that was there when it was made.
    write(box, {"f": box.read("f") + GOOD, "new": GOOD})
    box("apply", "--all")
    assert BAD in box.read("g") and box.read("f").endswith(GOOD) and box.read("new") == GOOD


def test_new_work_is_not_held_after_the_jail_removes_rejected_lines(rejected):
    box = rejected
    jail(box, "sed -i 's/^BAD$/line 10/' d/f; echo fine >fine")
    box("apply", "--all")
    assert box.read("fine") == "fine\n"
    jail(box, "echo BAD >>fine")
    assert marks(box, "fine") == ["rejected"]


def test_a_little_of_what_left_is_held_and_not_rejected(box):
    header = "# Copyright the example authors\n"
    write(box, {"f": header + LINES}, "run")
    box("mark", "reject", "f")
    jail(box, "rm f")
    box("apply", "--all")
    write(box, {"g": header + "other\n", "h": "other\n"})
    assert marks(box, "g") == ["undecided"] and suspects(box) == {"g"}


def test_lines_that_were_moved_apart_are_released_apart(box):
    box.commit({"f": LINES, "g": LINES})
    write(box, {"f": LINES + "alpha\nbeta\n"}, "run")
    box("mark", "reject", "f")
    write(box, {"f": LINES + "alpha\n", "g": LINES + "fine\nbeta\n"})
    box("apply", "--hunk", hunk(box, "f"))
    box("apply", "--all", status=3)
    assert (box.read("f"), box.read("g")) == (LINES + "alpha\n", LINES + "fine\n")


def test_changes_without_lines(box):
    box.commit({"mode": LINES, "gone": "bye\n", "old": "moved\n", "binary": b"\0one", "cut": LINES})
    before = snapshot(box.repo)
    box.sh(r"chmod +x mode; rm gone; mv old new; printf '\0two' >binary; ln -s a.txt link; echo 1 >made; sed -i 3d cut")
    box("mark", "reject", ".")
    jail(box, r"echo more >>mode; mv new newer; printf '\0three' >binary; mv link link2; mv made made2; mv cut cut2")
    box("apply", "--all", status=3)
    before.update(mode=("file", LINES.encode() + b"more\n"), cut2=before.pop("cut"))
    assert snapshot(box.repo) == before
    box("apply", "--all", status=3)
    assert snapshot(box.repo) == before


def test_a_branch_with_a_rejected_line_in_any_commit_is_refused(rejected):
    box = rejected
    jail(box, "echo more >>g; git commit -qm harmless g")
    box("apply", "--branch", "harmless")
    jail(box, "git commit -qam both; git revert --no-edit HEAD")
    for released in ([], ["d/f"]):
        assert "to d/f that you rejected" in box("apply", "--branch", "b", *released, status=1).stderr
    assert box.git("branch", "--list", "b") == ""
    box("mark", "clear", "d/f")
    box("apply", "--branch", "b")


def test_a_commit_from_before_the_lines_were_moved_is_refused(box):
    box.sh("echo launch >b; git add b; git commit -qm b; git rm -q b; git commit -qm undo; echo launch >>a.txt")
    box("mark", "reject", "a.txt")
    assert "mark clear a.txt" in box("apply", "--branch", "b", status=1).stderr


def test_accepting_and_misuse(box):
    box.sh(f"mkdir d; echo 1 >d/b; echo 2 >d/c; echo no >d/e; echo {TOKEN} >d/key")
    box("mark", "reject", "d/e")
    told = box("mark", "accept", "d", status=3).stderr
    assert "held: d/key" in told and "rejected: d/e" in told
    jail(box, "echo 3 >>d/c")
    assert [marks(box, f"d/{name}")[0] for name in ("b", "c", "e", "key")] == [
        "accepted",
        "undecided",
        "rejected",
        "undecided",
    ]
    assert "no hunk 00" in box("mark", "accept", "--hunk", hunk(box, "d/e"), "00", status=1).stderr
    assert marks(box, "d/e") == ["rejected"]
    box("mark", "accept", "d/e")
    assert marks(box, "d/e") == ["accepted"]
    assert "no change at x" in box("mark", "clear", "x", status=1).stderr
    for words in ([], ["reject"], ["d/b"], ["deny", "d/b"]):
        box("mark", *words, status=2)
    (box.directory() / "marks.json").write_text("{")
    assert "to forget all marks" in box("apply", "--all", status=1).stderr


def test_the_screen_and_the_command_share_their_marks(box):
    box.commit({"f": LINES})
    box.sh("sed -i 's/^line 2$/first/; s/^line 30$/second/' f; echo other >g; echo third >h")
    terminal = review(box, "+first")
    box("mark", "reject", "g")
    terminal.press("n", "y")
    terminal.see("1 accepted, 2 rejected, 1 undecided")
    apply(terminal)
    terminal.see("0 accepted, 2 rejected, 1 undecided")
    terminal.press("A")
    apply(terminal)
    assert {path: marks(box, path) for path in box.changes()} == {"f": ["rejected"], "g": ["rejected"]}
    assert box.read("f") == edited((30, "second"))


def test_the_reviewer_of_a_pack_marks(rejected):
    box = rejected
    box("pack", box.top / "p")
    pack = ["-s", box.top / "p"]
    box("mark", "reject", "--hunk", hunk(box, "d/f", 1), *pack)
    for _ in range(2):
        box("apply", "--all", *pack, status=3)
    assert box.read("d/f") == LINES


@pytest.mark.parametrize("redacts", [False, True], ids=["plain", "redacted"])
def test_a_pack_carries_its_rejections(rejected, redacts):
    box = rejected
    jail(box, "cp d/f copy" + (f"; echo {TOKEN} >key" if redacts else ""))
    if redacts:
        box("mark", "reject", "key")
    box("pack", box.top / "p", *(["--redact"] if redacts else []))
    pack = ["-s", box.top / "p"]
    with tarfile.open(box.top / "p") as archive:
        members = {member.name: archive.extractfile(member).read() for member in archive}
    assert "rejections.jsonl" in json.loads(members["manifest.json"])["members"]
    assert not any(TOKEN.encode() in content for content in members.values())
    report = box("report", *pack).stdout
    assert "with rejections" in report and "in 1 of 2 hunks" in report and "rejected: @@ -7,7 +7,7 @@" in report
    assert suspects(box, *pack) == {"copy"}
    box("apply", "--all", *pack, status=3)
    assert box.read("d/f") == edited((30, "good")) and not (box.repo / "copy").exists()
    if redacts:
        assert "rejected: key" in box("apply", "key", *pack, status=3).stderr
    (named,) = [change for change in box.json("changes", *pack) if change["path"] == "d/f"][0]["hunks"]
    box("apply", "--hunk", named["id"], *pack)
    assert "BAD" in box.read("d/f")
    box("mark", "clear", ".", *pack)
    box("pack", box.top / "q", *pack)
    assert "with rejections" not in box("report", "-s", box.top / "q").stdout


def test_undo_brings_back_the_rejection_of_a_named_hunk(rejected):
    box = rejected
    box("mark", "reject", "d/f")
    box("apply", "--hunk", hunk(box, "d/f"))
    box("mark", "clear", "--hunk", hunk(box, "d/f"))
    box("undo")
    assert marks(box, "d/f") == ["rejected", "undecided"]
    box("apply", "--all", status=3)
    assert box.read("d/f") == edited((30, "good"))


@pytest.mark.parametrize("line", [CALL, "import os", "x"])
def test_a_copy_of_a_rejected_line_is_held_and_released_by_itself(box, line):
    box.sh(f"echo '{line}' >>a.txt; printf '\\0' >binary")
    box("mark", "reject", ".")
    jail(box, "sed -i.orig s/zzz/y/ a.txt; (seq 50; tail -1 a.txt; seq 9) >alone; cp binary twin; echo } >fine")
    box("apply", "--all", status=3)
    assert sorted(snapshot(box.repo)) == ["a.txt", "fine"] and line not in box.read("a.txt")
    box("apply", "a.txt.orig")
    assert marks(box, "a.txt") == ["rejected"] and suspects(box) == {"alone", "twin"}
    box("undo")
    assert "a.txt.orig" in suspects(box)


@pytest.mark.parametrize("size", [(80, 24), (160, 45)], ids=["80x24", "160x45"])
def test_the_screen_counts_rejections_and_applies_a_held_copy(rejected, size):
    box = rejected
    jail(box, "echo BAD >b; echo no >c")
    box("mark", "reject", "c")
    terminal = review(box, "0 accepted, 2 rejected, 2 undecided", "held, after-rejection", "+BAD", size=size)
    terminal.press("y", "A")
    terminal.see("2 accepted, 2 rejected, 0 undecided")
    apply(terminal)
    terminal.see("0 accepted, 2 rejected, 0 undecided")
    assert box.read("b") == "BAD\n" and "BAD" not in box.read("d/f")


@pytest.fixture
def worktree(box):
    """The rejected line has gone to a worktree, in which b.txt has an equal one from the workspace."""
    box.commit({"b.txt": CALL + "\n"})
    box.sh(f"echo '{CALL}' >>a.txt")
    box("mark", "reject", "a.txt")
    jail(box, "git stash; git worktree add ../f -b f; cd ../f; git stash pop; git commit -am w")
    return box.repo.parent / "f"


def test_a_rejected_line_stays_out_beside_the_workspace(box, worktree):
    jail(box, "tail -1 ../f/a.txt >../f/c.txt")
    assert "held: f/c.txt (after-rejection)" in box("apply", "../f", status=3).stderr
    for path in ("../f", "../f/a.txt"):
        assert "../f/a.txt, which has what you rejected in a.txt" in box("apply", path, status=3).stderr
    assert (worktree / "b.txt").exists() and not (worktree / "a.txt").exists()
    box("mark", "clear", "a.txt")
    box("apply", "../f")
    assert CALL in (worktree / "a.txt").read_text()


@pytest.mark.parametrize("size", [(80, 24), (160, 45)], ids=["80x24", "160x45"])
def test_the_screen_leaves_a_rejected_line_out_beside_the_workspace(box, size):
    box.sh(f"echo '{CALL}' >>a.txt")
    box("mark", "reject", "a.txt")
    jail(box, "mkdir ../lib; echo code >../lib/f; cp a.txt ../lib/a.txt")
    terminal = review(box, "2 files beside the workspace", size=size)
    read_first_item(terminal, "+code", "Left out: lib/a.txt, which has what you rejected in a.txt")
    terminal.press("w")
    terminal.see("Write ../lib beside repo?", absent=["lib/a.txt"])
    terminal.press("y")
    terminal.see("Applied 1 file to ../lib")
    assert snapshot(box.home / "lib") == {"f": ("file", b"code\n")}


def test_a_rejection_of_format_1_lasts(box):
    directory = box.home / ".local/state/fumehood/sessions/0ae9de4a"
    shutil.copytree(SAMPLES / "session", directory)
    description = json.loads((directory / "session.json").read_text())
    (directory / "session.json").write_text(json.dumps({**description, "workspace": str(box.repo)}))
    (directory / "marks.json").write_text((directory / "marks.json").read_text().replace('"y"', '"n"'))
    box.write({"a.txt": "one\ntwo\n"})
    jail(box, "echo 4 >>b.txt")
    box("apply", "--all", status=3)
    assert sorted(snapshot(box.repo)) == ["a.txt", "c.txt"]


@pytest.mark.parametrize("seed", range(2))
def test_no_rejected_line_gets_through_random_work(box, seed):
    """Each step adds, moves or removes lines among many braces, and then something is rejected or applied."""
    rng, count, refused = random.Random(seed), iter(range(10**6)), set()
    files = {name: [rng.choice([f"{name}{n}\n", f"{name}{n}\n", "}\n"]) for n in range(60)] for name in "fgh"}
    box.commit({name: "".join(lines) for name, lines in files.items()})
    for step in range(8):
        for _ in range(3):
            lines, other = (files[rng.choice("fgh")] for _ in range(2))
            at = rng.randrange(len(lines))
            lines[at : at + rng.randrange(2)] = [f"new{next(count)}\n", "}\n"][: rng.randrange(1, 3)]
            if moving := [line for line in lines if line in refused and rng.random() < 0.3]:
                lines.remove(moving[0])
                other.insert(rng.randrange(len(other)), moving[0])
        write(box, {name: "".join(lines) for name, lines in files.items()}, "resume" if step else "run")
        path, change = rng.choice(sorted(box.changes().items()))
        index = rng.randrange(len(change["hunks"]))
        patch = box("diff", path).stdout.split("\n@@")[1 + index]
        refused |= {line[1:] for line in patch.splitlines(True) if line.startswith("+new")}
        box("mark", "reject", "--hunk", change["hunks"][index]["id"])
        if rng.random() < 0.6:
            box("apply", rng.choice(["--all", path]), status=3)
        elif box.events("apply") and rng.random() < 0.5:
            box("undo", status=None)
        assert not refused & {line for name in files for line in box.read(name).splitlines(True)}
    box("mark", "clear", ".")
    box("apply", "--all")
    assert {name: box.read(name).splitlines(True) for name in files} == files


def test_fixing_one_rejected_line_does_not_reject_the_rest_of_a_new_file(box):
    box.commit({"g": "g\n"})
    box.sh("printf 'first line\\nprint(debug)\\nlast line\\n' >new")
    terminal = review(box)
    terminal.see("+print(debug)")
    terminal.settle()
    terminal.press("j", "j", "v", "n")
    until(lambda: marks(box, "new") == ["partial"])
    jail(box, "sed -i 's/print(debug)/log(debug)/' new")
    box("revert", "--rejected")
    assert box.sh("cat new", verb="resume").stdout == "first line\nlast line\n"
