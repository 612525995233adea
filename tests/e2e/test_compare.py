"""Two sessions of one repository: their overlap, their difference, and taking hunks from either."""

import os
import re
import shutil
import subprocess

import pytest

from tests.e2e.test_concurrent_applies import workspace_locked
from tests.e2e.test_review import LINES
from tests.harness import FUMEHOOD, snapshot, until


def attempt(box, name, script, *options):
    box.sh(script, "--name", name, *options)


def running(box, name, script):
    process = box.start(f"{script}; echo ready; read x", "--name", name)
    assert process.stdout.readline() == "ready\n"


def edit(number, text, path="f"):
    return f"sed -i 's/^line {number}$/{text}/' {path}"


def changes(box, name):
    return {change["path"]: change for change in box.json("changes", "-s", name)}


def overlaps(box, name):
    found = changes(box, name).items()
    return {path: [(o["name"], o["kind"]) for o in change["overlaps"]] for path, change in found if change["overlaps"]}


def changed_lines(patch):
    return [line for line in patch.splitlines() if line[:1] in ("+", "-") and line[:3] not in ("+++", "---")]


def test_overlap_says_what_would_merge_and_never_holds_a_file(box):
    texts = ["same", "merges", "clash", "deleted", "moved", "forked", "mode", "behind"]
    box.commit({name: LINES + f"{name}\n" * 100 for name in texts} | {"bin": b"\0", ".gitignore": "*.log\n"})
    both = "echo x >>same; echo $$ >x.log; "
    attempt(
        box,
        "one",
        both + edit(2, "one", "merges clash behind") + r"; rm deleted; mv moved new; mv forked left; chmod +x mode; "
        r"printf '\0a' >bin; echo file >place; echo own >own",
    )
    digest = changes(box, "one")["own"]["digest"]
    box.write({"behind": box.read("behind").replace("line 10\n", "user\n")})
    running(
        box,
        "two",
        both + edit(30, "two", "merges deleted moved mode") + f"; {edit(2, 'two', 'clash')}; mv forked right; "
        r"sed -i s/user/two/ behind; printf '\0b' >bin; mkdir place; echo below >place/f",
    )
    kinds = {"same": "same"} | dict.fromkeys(["merges", "mode", "behind"], "merges")
    kinds |= dict.fromkeys(["clash", "deleted", "bin"], "conflicts")
    first = kinds | {"new": "merges", "left": "conflicts", "place": "conflicts"}
    second = kinds | {"moved": "merges", "right": "conflicts", "place/f": "conflicts"}
    assert overlaps(box, "one") == {path: [("two", kind)] for path, kind in first.items()}
    assert overlaps(box, "two") == {path: [("one", kind)] for path, kind in second.items()}
    assert "also changed by two (would conflict)" in box("changes", "-s", "one").stdout
    terminal = box.terminal("fumehood review -s one", size=(80, 24))
    terminal.see("also changed by two (would merge)", "overlap!")

    done = box("apply", "-s", "one", "--all", "--expect", digest)
    assert "clash is also changed by two (would conflict)" in done.stderr
    until(lambda: "same" not in changes(box, "two"), "the sync")
    after = changes(box, "two")
    assert {"clash", "deleted", "bin"} <= {path for path in after if "conflict" in after[path]["flags"]}
    assert changed_lines(box("diff", "-s", "two", "merges", "new").stdout) == ["-line 30", "+two"] * 2
    assert overlaps(box, "two") == {}


def test_the_patch_turns_one_attempt_into_the_other_and_taking_copies_it(box):
    os.symlink("f", box.repo / "link")
    box.commit({"f": LINES, "gone": "gone\n", "mode": "m\n", "bin": b"\0", "crlf": "a\r\nb", "was-file": "file\n"})
    attempt(box, "one", f"{edit(2, 'one')}; {edit(20, 'both')}; echo a >only-one; printf '\\0a' >bin")
    # Only the second session has these two edits.
    box.write({"f": LINES.replace("line 10\n", "user\n"), "notes": "user\n"})
    running(
        box,
        "two",
        f"{edit(20, 'both')}; {edit(30, 'two')}; rm gone was-file; chmod +x mode; ln -sf mode link; "
        r"printf '\0b' >bin; printf 'a\r\nc' >crlf; mkdir was-file; echo b >'was-file/-x y'; : >empty",
    )
    assert changed_lines(box("compare", "one", "two", "f").stdout) == ["-one", "+line 2", "-line 30", "+two"]
    patch = box("compare", "one", "two", raw=True).stdout
    listed = {change["path"]: change for change in box.json("compare", "one", "two")}
    first, second = (hunk["id"] for hunk in listed["f"]["hunks"])
    assert "notes" not in listed and second in box("compare", "one", "two", "--stat").stdout

    clone = box.top / "clone"
    shutil.copytree(box.repo, clone, symlinks=True)
    for text in box("diff", "-s", "one", raw=True).stdout, patch:
        subprocess.run(["git", "apply"], input=text, cwd=clone, env=box.env, check=True)

    before = snapshot(box.repo)
    assert "no hunk" in box("compare", "one", "two", "--take", "A", "--hunk", first, "0" * 16, status=1).stderr
    done = box("compare", "one", "two", "--take", "A", "--hunk", first)
    assert changed_lines(box("diff", "-s", "two", "f").stdout)[:2] == ["-line 2", "+one"]
    box("rewind", *re.search(r"'fumehood rewind (.*)'", done.stdout)[1].split())
    box("compare", "one", "two", "--take", "two", ".")
    assert box("compare", "one", "two").stdout == "" and snapshot(box.repo) == before
    assert "user" not in "".join(changed_lines(box("diff", "-s", "one").stdout))
    [event] = [event for event in box.json("log", "-s", "one") if event["type"] == "take"]
    assert event["from"] == next(session["id"] for session in box.json("list") if session["name"] == "two")
    box("apply", "-s", "one", "--all")
    assert not subprocess.call(["diff", "-r", "-x", ".git", clone, box.repo])
    assert os.access(box.repo / "mode", os.X_OK)

    box.sh("true", "--name", "elsewhere", cwd=clone)
    assert "only sessions of one workspace" in box("compare", "one", "elsewhere", status=1).stderr
    assert "two different sessions" in box("compare", "one", "one", status=1).stderr


def test_taking_keeps_rejections_and_holds(box):
    box.commit({"f": LINES, "g": LINES})
    running(box, "one", f"{edit(2, 'bad idea')}; {edit(30, 'good idea')}; echo make >.envrc")
    box.write({"g": LINES.replace("line 5\n", "the user wrote this\n")})
    until(lambda: "wrote" in box("exec", "-s", "one", "--", "cat", "g").stdout, "the sync")
    box("exec", "-s", "one", "--", "git", "checkout", "g")
    attempt(box, "two", "true")
    box("mark", "-s", "one", "reject", "--hunk", changes(box, "one")["f"]["hunks"][0]["id"])
    for words in ["one", "two", "--take", "A", "."], ["two", "one", "--take", "B", "f"]:
        assert "you rejected" in box("compare", *words, status=1).stderr
    assert changes(box, "two") == {}
    box("compare", "one", "two", "--take", "A", "--hunk", box.json("compare", "one", "two", "f")[0]["hunks"][1]["id"])
    box("compare", "one", "two", "--take", "A", "g", ".envrc")
    flags = {path: change["flags"] for path, change in changes(box, "two").items()}
    assert flags == {"f": [], "g": ["host-changed"], ".envrc": ["runs-by-itself"]}


def test_the_screen_takes_hunks_both_ways_unless_a_side_has_changed(box):
    box.commit({"f": LINES})
    attempt(box, "one", edit(2, "first idea"))
    running(box, "two", edit(30, "second idea"))
    terminal = box.terminal("fumehood review -s one", size=(80, 24))
    terminal.see("first idea")
    terminal.press("=")
    terminal.see("Compare with", "two")
    terminal.press("Enter")
    terminal.see("A (-) one", "B (+) two", "-first idea", "+second idea")
    terminal.press("b", "[", "u")
    terminal.see("0 from A, 0 from B", "hunk 1 of 2")
    terminal.press("a", "b", "w")
    terminal.see("From one (A) into the jail of two (B)", "From two (B) into the jail of one (A)")
    box("exec", "-s", "two", "--", "sh", "-c", edit(15, "late idea"))
    terminal.settle()
    terminal.press("y")
    terminal.see("nothing was taken", "has changed since")
    assert changed_lines(box("diff", "-s", "one").stdout) == ["-line 2", "+first idea"]

    terminal = box.terminal("fumehood review -s one --compare two", size=(80, 24))
    terminal.see("late idea", "hunk 1 of 3")
    terminal.press("|", "a", "]", "b", "w")
    terminal.see("Take these hunks?")
    terminal.settle()
    with workspace_locked(box):
        terminal.press("y")
        terminal.see(" working", absent=["Take these"])
        terminal.press("q")
        terminal.see("nothing was taken")
    terminal.settle()
    terminal.press("Escape")
    terminal.see("1 from A, 1 from B", absent=["nothing was taken"])
    terminal.press("w")
    terminal.see("Take these hunks?")
    terminal.settle()
    terminal.press("y")
    screen = terminal.see("Took 1 hunk into one", "1 hunk into two", "hunk 1 of 1")
    assert len(re.findall(r"checkpoint\s+\d", screen)) == 2
    assert changed_lines(box("compare", "one", "two").stdout) == ["-line 15", "+late idea"]
    terminal.press("Escape")
    terminal.see("Review", "+first idea", "+second idea")


@pytest.mark.parametrize("is_running", [False, True])
def test_a_fork_follows_its_origins_export_and_gets_the_shared_changes_back_after_an_undo(box, is_running):
    box.commit({"f": LINES, "old": "moved\n" * 9, "clash": LINES})
    attempt(box, "one", f"{edit(2, 'shared')}; cp f new; echo same >same; mv old moved; {edit(2, 'shared', 'clash')}")
    box("fork", "-s", "one", "--name", "two")
    box.sh(f"{edit(10, 'one', 'f new')}; sed -i s/shared/one/ clash", "-s", "one", verb="resume")
    script = "sed -i s/shared/further/ f new clash"
    if is_running:
        words = [FUMEHOOD, "resume", "-s", "two", "--", "sh", "-c", f"{script}; echo ready; read x"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        box.started.append(subprocess.Popen(words, cwd=box.repo, env=box.env, **pipes))
        assert box.started[-1].stdout.readline() == b"ready\n"
    else:
        box.sh(script, "-s", "two", verb="resume")
    kinds = {"f": "merges", "new": "merges", "same": "same", "moved": "same", "clash": "conflicts"}
    assert overlaps(box, "two") == {path: [("one", kind)] for path, kind in kinds.items()}
    patch = box("diff", "-s", "two").stdout

    box("apply", "-s", "one", "--all")
    until(lambda: set(changes(box, "two")) == {"f", "new", "clash"}, "the sync")
    flags = {path: change["flags"] for path, change in changes(box, "two").items()}
    assert flags == {"f": [], "new": [], "clash": ["conflict"]}
    assert changed_lines(box("diff", "-s", "two", "f", "new").stdout) == ["-shared", "+further"] * 2

    box("undo", "-s", "one")
    until(lambda: box("diff", "-s", "two").stdout == patch, lambda: box("diff", "-s", "two").stdout)
    assert not any(change["flags"] for change in changes(box, "two").values())


def test_further_directories_overlap_and_are_compared(box):
    library = box.repo.parent / "lib"
    box.write({"f": LINES}, library)
    profile = box.profile(f"mounts:\n  write: [{library}]\n")
    attempt(box, "one", f"{edit(2, 'one', '../lib/f')}; echo one >own", *profile)
    attempt(box, "two", edit(30, "two", "../lib/f"), *profile)
    assert overlaps(box, "two") == {"../lib/f": [("one", "merges")]}
    first, _ = box.json("compare", "one", "two", "../lib")[0]["hunks"]
    box(
        "compare",
        "one",
        "two",
        "--take",
        "A",
        "--hunk",
        first["id"],
        box.json("compare", "one", "two", "own")[0]["hunks"][0]["id"],
    )
    assert changed_lines(box("compare", "one", "two").stdout) == ["-line 30", "+two"]
    box("apply", "-s", "one", "--all")
    assert changed_lines(box("diff", "-s", "two").stdout) == ["-line 30", "+two"]


@pytest.mark.parametrize("shared", ["echo new >added", "echo mine >b"], ids=["another file", "the same change"])
def test_an_open_review_says_that_another_sessions_apply_has_left_it_behind(box, shared):
    attempt(box, "one", shared)
    attempt(box, "two", "echo mine >b; echo more >c")
    terminal = box.terminal("fumehood review -s two", (80, 24))
    terminal.see("+mine", absent=["behind"])
    box("apply", "-s", "one", "--all")
    key = re.search(r"behind \((\S+) syncs\)", terminal.see("behind (", "another session has changed"))[1]
    terminal.press(key)
    terminal.see("Review", absent=["behind"])


def test_a_secret_is_not_taken_into_a_session_that_does_not_know_it(box):
    only, shared = "m4dEup-V4lue-0f-one", "m4dEup-V4lue-0f-both"
    script = f"echo {only} >text; printf '\\0{only}' >binary; echo {shared} >shared"
    box.sh(script, "--name", "one", env={"ONLY_TOKEN": only, "SHARED_TOKEN": shared})
    box.sh("true", "--name", "two", env={"SHARED_TOKEN": shared})
    for path, env in ("text", {}), ("binary", {}), ("text", {"ONLY_TOKEN": only}):
        refusal = box("compare", "one", "two", "--take", "A", path, env=env, status=1).stderr
        assert "session two does not know" in refusal and only not in refusal
    box("compare", "one", "two", "--take", "A", "shared")
    assert {path: change["flags"] for path, change in changes(box, "two").items()} == {"shared": ["secret"]}


def test_a_session_picked_for_a_comparison_is_recovered_first(box):
    attempt(box, "cut", "seq 20000 >first; seq 500000 520000 >second")
    directory = box.directory()
    attempt(box, "other", "true")
    terminal = box.terminal("fumehood review -s other")
    terminal.see("Review")
    terminal.press("=")
    terminal.see("Compare with", "cut")
    chunks = directory / "blobs/chunks"
    chunks.write_bytes(chunks.read_bytes()[:-1000] + bytes(1000))
    (directory / "boot").unlink(missing_ok=True)
    (directory / "boot").symlink_to("an earlier boot")
    terminal.press("Enter")
    terminal.see("the machine went down")
