"""An export keeps metadata, reaches the disk in a safe order, and applies a move whole."""

import errno
import hashlib
import json
import os
import re
import struct
import subprocess

import pytest

from tests.e2e.test_review import LINES, TOKEN
from tests.e2e.test_review_screen import apply, review
from tests.harness import SABOTAGE, snapshot

ACCESS, DEFAULT = "system.posix_acl_access", "system.posix_acl_default"


def set_xattr(path, name, value):
    try:
        os.setxattr(path, name, value)
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise
        pytest.skip(f"this file system has no {name}")


def set_acl(path, name=ACCESS, owner=6, named=6, group=0, other=0):
    """The named user is ourselves, since no other id may be mapped."""
    nobody = 0xFFFFFFFF
    entries = [
        (1, owner, nobody),
        (2, named, os.getuid()),
        (4, group, nobody),
        (16, named, nobody),
        (32, other, nobody),
    ]
    set_xattr(path, name, struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries))


def metadata(path):
    status = path.stat()
    return status.st_mode, status.st_gid, {name: os.getxattr(path, name) for name in os.listxattr(path)}


def protect(path):
    set_acl(path, owner=7 if path.is_dir() else 6)
    set_xattr(path, "user.note", b"\0\xffbytes")
    set_xattr(path, "user.empty", b"")
    if path.is_dir():
        set_acl(path, DEFAULT, owner=7)
        path.chmod(path.stat().st_mode | 0o2000)
    return metadata(path)


@pytest.mark.parametrize(
    "script, path", [("echo two >>a.txt", "a.txt"), ("sed -i s/one/two/ a.txt", "a.txt"), ("mv a.txt b", "b")]
)
def test_a_replaced_or_moved_file_keeps_its_metadata(box, script, path):
    before = protect(box.repo / "a.txt")
    box.sh(script)
    assert len(box("apply", "--all").stderr.splitlines()) == 1, "it names the session, and has no notice"
    assert metadata(box.repo / path) == before
    assert len(box("undo").stderr.splitlines()) == 1
    assert metadata(box.repo / "a.txt") == before and box.read("a.txt") == "one\n"


def test_undo_gives_a_deleted_file_and_directory_their_metadata_back(box):
    box.commit({"d/f": "f\n", "d/plain": "plain\n"})
    before = {"d/plain": metadata(box.repo / "d/plain"), **{name: protect(box.repo / name) for name in ("d", "d/f")}}
    box.sh("rm -r d")
    box("apply", "--all")
    assert not (box.repo / "d").exists()
    box("undo")
    assert {name: metadata(box.repo / name) for name in before} == before


def test_a_moved_directory_keeps_its_metadata(box):
    box.commit({"d/deep/f": "f\n"})
    before = protect(box.repo / "d")
    box.sh("mv d e")
    box("apply", "--all")
    assert metadata(box.repo / "e") == before


def test_undo_leaves_permissions_that_were_set_after_the_export(box):
    box.sh("echo two >>a.txt")
    box("apply", "--all")
    later = protect(box.repo / "a.txt")
    box("undo")
    assert metadata(box.repo / "a.txt") == later


def test_a_new_file_inherits_from_its_own_directory_and_an_old_one_from_none(box):
    box.commit({"shared/f": "", "plain/f": ""})
    set_acl(box.repo, DEFAULT, owner=7, named=4, other=4)
    set_acl(box.repo / "shared", DEFAULT, owner=7, named=7)
    before = metadata(box.repo / "a.txt")
    box.sh(
        "echo two >>a.txt; mkdir shared/deep; touch shared/new shared/deep/new plain/new shared/private; "
        "chmod 644 shared/new shared/deep/new plain/new; chmod 600 shared/private"
    )
    box("apply", "--all")
    assert metadata(box.repo / "a.txt") == before
    for name, mode in (
        ("shared/new", 0o666),
        ("shared/deep/new", 0o666),
        ("plain/new", 0o666),
        ("shared/private", 0o600),
    ):
        (box.repo / f"{name}.native").touch(mode)
        assert metadata(box.repo / name) == metadata(box.repo / f"{name}.native"), name


def test_chattr_flags_are_kept(box):
    if subprocess.run("chattr +d a.txt", shell=True, cwd=box.repo, capture_output=True).returncode:
        pytest.skip("chattr is missing, or this file system has no flags")
    box.sh("echo two >>a.txt")
    box("apply", "--all")
    assert "d" in subprocess.check_output(["lsattr", "a.txt"], cwd=box.repo, text=True).split()[0]


def test_hard_links_and_set_id_bits_get_a_notice(box):
    os.link(box.repo / "a.txt", box.top / "link")
    (box.repo / "a.txt").chmod(0o4755)
    box.sh("echo two >>a.txt")
    said = box("apply", "--all").stderr
    assert "a.txt: it is a separate file now" in said and "a.txt: its set-id bits" in said
    assert (box.repo / "a.txt").stat().st_mode & 0o7777 == 0o755 and (box.top / "link").read_text() == "one\n"
    assert "a.txt: it is a separate file now" in box("undo").stderr
    assert (box.repo / "a.txt").stat().st_mode & 0o7777 == 0o4755


def test_the_review_screen_shows_notices(box):
    os.link(box.repo / "a.txt", box.top / "link")
    box.sh("echo two >>a.txt")
    terminal = review(box, "+two")
    terminal.press("y")
    apply(terminal)
    terminal.see("a.txt: it is a separate file now")


def test_a_record_without_metadata_is_undone(box):
    box.commit({"d/f": "f\n"})
    (box.repo / "d/f").chmod(0o640)
    before = snapshot(box.repo)
    box.sh("rm -r d; echo two >>a.txt")
    box("apply", "--all")
    path = box.directory() / "export-1.json"
    record = json.loads(path.read_text())
    for step in record["steps"]:
        del step["metadata"]
    path.write_text(json.dumps(record))
    box("undo")
    assert snapshot(box.repo) == before and (box.repo / "d/f").stat().st_mode & 0o777 == 0o640


def test_a_roll_back_gives_a_removed_directory_its_metadata_back(box):
    box.commit({"d/f": "f\n"})
    before = protect(box.repo / "d")
    box.sh("rm -r d")
    for step in range(1, 200):
        box("apply", "--all", env={"LD_PRELOAD": SABOTAGE, "FAULT": f"{step},kill"}, status=-9)
        if not (box.repo / "d").exists():
            break
    assert "rolled back" in box("list").stderr
    assert metadata(box.repo / "d") == before


class Trace:
    """The syncs and renames of one command, as "sync PATH", "syncfs PATH" and "rename FROM TO"."""

    def __init__(self, box, *words, status=0, **env):
        log = box.top / "trace"
        log.write_text("")
        box(*words, env={"LD_PRELOAD": SABOTAGE, "TRACE": str(log), **env}, status=status)
        text = log.read_text().replace(str(box.directory()), "SESSION").replace(str(box.repo), "REPO")
        self.lines = re.sub(r"\.fumehood-staging-\w+", "STAGING", text).splitlines()

    def positions(self, pattern):
        found = [number for number, line in enumerate(self.lines) if re.fullmatch(pattern, line)]
        assert found, (pattern, self.lines)
        return found

    def assert_between(self, earlier, patterns, later):
        """Each pattern has a line after all that match `earlier`, and before all that match `later`."""
        start = max(self.positions(earlier)) if earlier else -1
        end = min(self.positions(later)) if later else len(self.lines)
        for pattern in patterns:
            assert any(start < number < end for number in self.positions(pattern)), (pattern, self.lines)


INTENT = r"rename \S+ SESSION/export-intended.json"
CHANGE = r"rename REPO/.*"
COMMIT = r"rename \S+ SESSION/export-committed.json"
CLEAN_UP = r"unlink REPO/STAGING/old-.*"


@pytest.mark.parametrize("verb", ["apply", "undo"])
def test_things_reach_the_disk_in_order(box, verb):
    box.commit({"d/large": LINES * 100, "e/gone": "gone\n", "e/kept": ""})
    box.sh("echo two >>a.txt; echo more >>d/large; rm e/gone; mkdir -p n/deep; echo new >n/deep/f")
    if verb == "undo":
        box("apply", "--all")
    small, large = (hashlib.sha256(box.read(name).encode()).hexdigest() for name in ("a.txt", "d/large"))
    trace = Trace(box, *(["apply", "--all"] if verb == "apply" else ["undo"]))

    blobs = [f"sync SESSION/blobs{name}" for name in (f"/{small}", f"/{large}.root", "/chunks", "")]
    trace.assert_between(None, [*blobs, "sync SESSION/export-draft.json", "sync .*/exporting"], INTENT)
    slots = [f"sync {line.split()[1]}" for line in trace.lines if line.startswith("rename REPO/STAGING/new-")]
    assert len(slots) == 3
    trace.assert_between(INTENT, ["sync SESSION", *slots, "sync REPO"], "sync REPO/STAGING/complete")
    trace.assert_between(r"sync REPO/STAGING/new-.*", ["sync REPO/STAGING"], "sync REPO/STAGING/complete")
    trace.assert_between("sync REPO/STAGING/complete", ["sync REPO/STAGING"], CHANGE)
    directories = ["", "/d", "/e", *(["/n", "/n/deep"] if verb == "apply" else [])]
    trace.assert_between(CHANGE, [f"sync REPO{name}" for name in directories], COMMIT)
    trace.assert_between(COMMIT, ["sync SESSION"], CLEAN_UP)
    filed = r"(rename|unlink) SESSION/export-committed.json.*"
    trace.assert_between(CLEAN_UP, ["sync REPO", "sync SESSION/bases.jsonl"], filed)
    trace.assert_between(filed, ["sync SESSION"], None)


def test_a_large_export_syncs_the_file_system_at_the_same_points(box):
    box.sh("mkdir $(seq 300); for n in *[0-9]; do echo $n >$n/f; done")
    trace = Trace(box, "apply", "--all")
    trace.assert_between(None, ["syncfs SESSION"], INTENT)
    trace.assert_between(INTENT, ["syncfs REPO"], "sync REPO/STAGING/complete")
    trace.assert_between(CHANGE, ["syncfs REPO"], COMMIT)


def test_a_roll_back_is_on_the_disk_before_its_log_goes(box):
    box.commit({"d/f": "f\n"})
    box.sh("echo g >d/f")
    for step in range(1, 200):
        trace = Trace(box, "apply", "--all", status=1, FAULT=f"{step},full")
        if any(line.startswith("rename REPO/STAGING/old-") for line in trace.lines):
            break
    trace.assert_between(CHANGE, ["sync REPO/d"], "unlink REPO/STAGING/complete")
    trace.assert_between("unlink REPO/STAGING", ["sync REPO"], "unlink SESSION/export-intended.json")


@pytest.fixture
def project(box):
    box.commit({".gitignore": "out/\n*.bak\n", "notes": LINES, "empty": "", "dir/f": "f\n", "dir/deep/empty": ""})
    box.write({"out/old": "old\n", "out/dir/g": "g\n"})
    (box.repo / "link").symlink_to("notes")
    return box


def moved(box, script):
    """Runs a script in the jail, and returns what it makes of a copy of the workspace."""
    box.sh(script)
    subprocess.run(["cp", "-a", box.repo, box.top / "copy"], check=True)
    subprocess.run(["sh", "-c", script], cwd=box.top / "copy", check=True)
    return snapshot(box.top / "copy")


MOVES = [
    ("mv notes out/", "notes", "out/notes"),
    ("mv empty out/other", "empty", "out/other"),
    ("mv empty other", "empty", "other"),
    ("mv notes out/n; echo rewritten >out/n", "notes", "out/n"),
    ("mv notes n; echo rewritten >n", "notes", "n"),
    ("mv dir out/moved; echo more >>out/moved/f", "dir", "out/moved"),
    ("mv notes dir/n; mv dir/n out/n; mv out/n out/m", "notes", "out/m"),
    ("mv link out/", "link", "out/link"),
    ("mv notes out/old", "notes", "out/old"),
    ("mv notes a.txt", "notes", "a.txt"),
    ("cp notes out/; rm notes", "notes", "out/notes"),
    ("mv out/old new; echo more >>new", "out/old", "new"),
    ("mv out/dir new", "out/dir", "new"),
]


@pytest.mark.parametrize("script, source, target", MOVES, ids=[move[0] for move in MOVES])
def test_a_move_is_applied_whole_by_all_and_by_either_path(project, script, source, target):
    before, after = snapshot(project.repo), moved(project, script)
    project("verify")
    for word in "--all", source, target:
        project("apply", word)
        assert snapshot(project.repo) == after and not project.changes(), word
        project("undo")
        assert snapshot(project.repo) == before, word


def test_a_move_between_ignored_paths_is_ignored_and_goes_whole_by_path(project):
    before, after = snapshot(project.repo), moved(project, "mv out/old out/new")
    project("apply", "--all")
    assert snapshot(project.repo) == before
    project("apply", "out/old")
    assert snapshot(project.repo) == after


def test_a_move_into_an_ignored_directory_takes_the_rest_only_if_that_is_named(project):
    after = moved(project, "mv notes out/; echo built >out/built")
    project("apply", "--all")
    assert project.read("out/notes") == LINES and not (project.repo / "out/built").exists()
    project("undo")
    project("apply", "out")
    assert snapshot(project.repo) == after


def test_the_review_screen_applies_a_move_whole(project):
    after = moved(project, "mv notes empty out/; echo more >>out/notes")
    terminal = review(project, "renamed from")
    terminal.press("A")
    apply(terminal)
    assert snapshot(project.repo) == after


def test_the_deletion_of_a_move_over_a_file_is_not_applied_alone(project):
    before = snapshot(project.repo)
    project.sh("mv notes out/old")
    done = project("apply", "--hunk", project.changes()["notes"]["hunks"][0]["id"], status=1)
    assert "notes was moved to out/old" in done.stderr
    terminal = review(project, "-line 1")
    terminal.press("y", "w")
    terminal.see("Apply 1 file")
    terminal.press("y")
    terminal.see("notes was moved to out/old")
    assert snapshot(project.repo) == before


@pytest.mark.parametrize("target", ["out/new", "out/old"])
def test_a_held_move_keeps_its_source(project, target):
    before, after = snapshot(project.repo), moved(project, f"mv notes {target}; echo {TOKEN} >>{target}")
    for word in "--all", "notes":
        project("apply", word, status=3)
        assert snapshot(project.repo) == before
    project("apply", target)
    assert snapshot(project.repo) == after


@pytest.mark.parametrize(
    "script",
    [
        "cp notes out/; mv notes renamed",
        "cp notes out/; mv notes renamed; echo rewritten >renamed",
        "cp notes out/; cp notes renamed; rm notes; echo more >>renamed",
        "sed -i.bak 1d notes; mv notes renamed",
    ],
)
def test_an_ignored_copy_does_not_take_the_place_of_a_rename(project, script):
    project.sh(script)
    assert [(c["from"], c["path"]) for c in project.changes().values() if not c["ignored"]] == [("notes", "renamed")]


def test_an_empty_ignored_file_does_not_turn_a_deletion_into_a_move(project):
    project.sh("rm empty; touch out/empty")
    project("apply", "--all")
    assert not (project.repo / "empty").exists() and not (project.repo / "out/empty").exists()


def test_a_move_into_an_ignored_directory_is_rewound_and_the_session_still_verifies(project):
    project.sh("mv notes out/")
    project("rewind", 0)
    assert not project.changes()
    project.sh("echo built >out/notes", verb="resume")
    project("verify")


def test_a_pack_leaves_out_a_move_to_an_ignored_path_and_adds_a_file_that_came_from_one(project):
    before, pack = snapshot(project.repo), project.top / "p.pack"
    project.sh("mv notes link out/; mv out/old new; mv empty renamed")
    assert "ignored files are left out" in project("pack", pack).stderr
    project("apply", "--all", "-s", pack)
    before["renamed"] = before.pop("empty")
    assert snapshot(project.repo) == {**before, "new": ("file", b"old\n")}
