"""The shortest cases of ways in which a sync, a rewind or an undo could lose or revert a line."""

import re

import pytest

from tests.harness import races_the_clock, until

LINES = "".join(f"line {number}\n" for number in range(1, 21))


@pytest.fixture
def session(box):
    box.commit({"f": LINES})
    box.sh("true")
    return box


def jail(box, script):
    return box.sh(script, verb="resume").stdout


def save(box, old, new, name="f"):
    assert old in box.read(name)
    box.write({name: box.read(name).replace(old, new, 1)})


def changed_lines(box):
    return re.findall(r"^[-+](?![-+]).*", box("diff").stdout, re.M)


def last_checkpoint(box):
    return len(box.json("checkpoints"))


def test_renaming_a_file_that_the_user_edited_is_not_held(session):
    save(session, "line 2\n", "user\n")
    jail(session, "mv f g")
    assert [(each["status"], each["held"]) for each in session.json("changes")] == [("renamed", False)]


def test_a_rename_that_puts_back_the_users_lines_is_held(session):
    save(session, "line 2\n", "user\n")
    jail(session, "git checkout -q f; mv f g")
    assert [each["flags"] for each in session.json("changes")] == [["host-changed"]]


def test_writing_back_an_edited_copy_of_a_file_that_the_user_deleted_is_held(session):
    (session.repo / "f").unlink()
    jail(session, "git show HEAD:f | sed s/'line 9'/jail/ >f")
    assert session.changes()["f"]["held"]
    jail(session, "echo unrelated >f")
    assert not session.changes()["f"]["held"]


def test_undo_after_a_sync_does_not_pass_the_users_lines_off_as_the_jails(session):
    jail(session, "echo jail >>f")
    save(session, "line 2\n", "user\n")
    session("apply", "--all")
    session("sync")
    session("undo")
    assert changed_lines(session) == ["+jail"]


def test_undo_does_not_bring_back_a_line_that_was_synced_and_then_removed(session):
    jail(session, "echo jail >>f")
    session("apply", "--all")
    save(session, "line 2\n", "user\n")
    session("sync")
    save(session, "user\n", "line 2\n")
    session("undo")
    assert changed_lines(session) == ["+jail"]
    assert jail(session, "cat f") == LINES + "jail\n"


def test_the_users_line_returns_after_a_rewind_past_an_export_next_to_it(session):
    save(session, "line 2\n", "user\n")
    jail(session, "sed -i 's/^line 3$/jail/' f")
    session("apply", "--all")
    session("rewind", 0)
    assert "user\n" in jail(session, "cat f")


def test_a_rewind_past_an_undo_keeps_the_jails_line(session):
    jail(session, "echo jail >>f")
    checkpoint = last_checkpoint(session)
    save(session, "line 2\n", "first\n")
    session("apply", "--all")
    session("sync")
    session("undo")
    save(session, "line 8\n", "second\n")
    session("sync")
    session("rewind", checkpoint)
    assert jail(session, "cat f") == session.read("f") + "jail\n"


def test_a_reverted_line_stays_held_after_many_saves(session):
    jail(session, "echo jail >>f")
    session("apply", "--all")
    save(session, "line 2\n", "user\n")
    jail(session, "sed -i 's/^user$/line 2/' f")
    for number in range(35):
        save(session, "line 12\n", f"save {number}\nline 12\n")
        session("sync")
    assert session.changes()["f"]["held"]


def test_a_stash_of_the_users_edit_of_an_applied_line_is_held(session):
    jail(session, "echo jail >>f")
    session("apply", "--all")
    save(session, "jail\n", "user\n")
    jail(session, "git stash -q")
    assert session.changes()["f"]["held"]


def test_the_jail_may_take_its_own_applied_line_out_of_a_file_that_the_user_edited(session):
    save(session, "line 2\n", "user\n")
    jail(session, "echo jail >>f")
    session("apply", "--all")
    jail(session, "sed -i /jail/d f")
    assert changed_lines(session) == ["-jail"] and not session.changes()["f"]["held"]


@pytest.mark.parametrize("new_name", ["blocked/f", "f/f"])
def test_the_jails_edit_stays_if_it_cannot_follow_a_rename(session, new_name):
    jail(session, "echo jail >>f; echo file >blocked")
    (session.repo / "f").unlink()
    session.write({new_name: LINES})
    assert "conflict: f: you deleted it" in session("sync", status=1).stderr
    assert jail(session, "cat f") == LINES + "jail\n"


def test_a_hunk_keeps_its_author_when_the_user_renames_its_directory(box):
    box.commit({"one/f": LINES})
    box.sh("sed -i 's/line 5$/jail/' one/f; true")

    def authors(path, *options):
        (change,) = box.json("changes", *options)
        assert change["path"] == path
        return [[each["line"] for each in hunk["commands"]] for hunk in change["hunks"]]

    before = authors("one/f")
    assert "sed" in before[0][0]
    for old, new in ("one", "two"), ("two", "three"):
        box.git("mv", old, new)
        box.git("commit", "-qm", "rename")
        box("sync")
        assert authors(f"{new}/f") == before
    pack = box.repo.parent / "renamed.pack"
    box("pack", pack)
    assert authors("three/f", "-s", pack) == before


@pytest.fixture
def moved(box):
    """The user has renamed d to e, after the jail edited a file in it."""
    box.commit({"d/deep/a": LINES})
    box.sh("echo jail >>d/deep/a")
    box.git("mv", "d", "e")
    box.git("commit", "-qm", "rename")
    box("sync")
    return box


def test_a_directory_that_the_user_renamed_is_gone_from_the_jail(moved):
    assert jail(moved, "test ! -e d && cat e/deep/a") == LINES + "jail\n"


def test_an_undone_rename_is_the_same_rename_again(moved):
    jail(moved, "mv e f")
    before = moved.json("changes")
    assert [(each["status"], each["held"]) for each in before] == [("renamed", False)]
    moved("apply", "--all")
    moved("undo")
    assert moved.json("changes") == before
    moved("apply", "--all")
    assert moved.read("f/deep/a") == LINES + "jail\n"


def test_a_revert_in_a_renamed_file_stays_held_after_an_undo(session):
    save(session, "line 2\n", "user\n")
    jail(session, "mv f g")
    session("apply", "--all")
    jail(session, "git show HEAD:f >g")
    session("undo")
    assert session.changes()["g"]["held"]


def test_a_revert_stays_held_when_the_user_renames_the_file(session):
    save(session, "line 2\n", "user\n")
    jail(session, "git stash -q")
    (session.repo / "f").rename(session.repo / "g")
    session("sync")
    assert changed_lines(session) == ["-user", "+line 2"] and session.changes()["g"]["held"]


def test_a_rewind_can_swap_the_only_file_of_a_new_directory(session):
    jail(session, "mkdir new; echo one >new/one")
    checkpoint = last_checkpoint(session)
    jail(session, "mv new/one new/two")
    session("rewind", checkpoint)
    assert jail(session, "ls new") == "one\n"


APPEND = """
import sys, time
for burst in sys.stdin:
    print("started", flush=True)
    for number in range(300):
        with open("f", "a") as file:
            file.write(f"jail {burst.strip()} {number}\\n")
        time.sleep(0.0005)
"""


@races_the_clock
def test_no_append_is_lost_while_syncs_replace_the_file(box):
    box.commit({"f": LINES})
    process = box.spawn("--", "python3", "-c", APPEND)
    for burst in range(12):
        print(burst, file=process.stdin, flush=True)
        assert process.stdout.readline() == "started\n"
        save(box, "line 2\n", f"user {burst}\nline 2\n")
        box("sync")
    process.communicate("")
    appended = [f"jail {burst} {number}" for burst in range(12) for number in range(300)]
    assert jail(box, "cat f").splitlines() == box.read("f").splitlines() + appended


def test_a_stash_to_a_version_from_before_a_rewind_is_held(session):
    session.commit({"g": LINES})
    session("sync")
    session("rewind", 0)
    save(session, "line 2\n", "line 2\nuser\n", "g")
    jail(session, "git stash -q")
    assert changed_lines(session) == ["-user"] and session.changes()["g"]["held"]


def test_a_rebased_commit_keeps_the_users_line_in_a_file_that_the_user_has_since_renamed(session):
    jail(session, "sed -i 's/^line 2$/jail/' f; git commit -qam jail")
    session("apply", "--all")
    save(session, "jail\n", "user\n")
    session.git("commit", "-qam", "user")
    (session.repo / "f").rename(session.repo / "g")
    assert jail(session, "git show HEAD:f") == session.read("g")


def test_a_rewind_past_an_applied_rename_holds_the_deletion_of_the_users_file(session):
    save(session, "line 2\n", "user\n")
    jail(session, "mv f g")
    session("apply", "--all")
    session("rewind", 0)
    assert session.changes()["g"]["held"]


def merge_the_jails_commit(box, script):
    box.commit({"m": "".join(f"{n}\n" for n in range(40))})
    box.sh(script)
    box("apply", "--branch", "work")
    box.git("merge", "-q", "work")


def test_a_merged_file_that_the_user_then_deleted_stays_deleted(box):
    merge_the_jails_commit(box, "echo n >n; git add n; git commit -qm n")
    box.git("rm", "-q", "n")
    box.commit({})
    box("sync")
    assert not box.changes() and box.sh("ls; git status -s", verb="resume").stdout == "a.txt\nm\n"


def test_a_merged_commit_that_the_user_reverted_stays_reverted_beside_later_work(box):
    merge_the_jails_commit(box, "sed -i s/^5$/first/ m; git commit -qam first; sed -i s/^30$/later/ m")
    box.git("revert", "--no-edit", "HEAD")
    box("sync")
    box("apply", "--all")
    assert "first" not in box.read("m") and "later" in box.read("m")


def test_an_edit_of_a_merged_line_is_no_conflict(box):
    merge_the_jails_commit(box, "echo two >>a.txt; git commit -qam two")
    box.commit({"a.txt": "one\nbetter\n"})
    box("sync")
    assert not box.changes() and box.sh("cat a.txt", verb="resume").stdout == "one\nbetter\n"


def test_apply_is_refused_during_a_rebase_whose_abort_would_lose_it(box):
    box.commit({"b": "b\n"})
    box.sh("echo precious >>b")
    box.git("switch", "-qc", "other")
    box.commit({"a.txt": "other\n"})
    box.git("switch", "-q", "main")
    box.commit({"a.txt": "main\n"})
    assert box.unshared("git rebase other").returncode == 1
    assert "a rebase is under way" in box("apply", "--all", status=1).stderr
    box.git("rebase", "--abort")
    box("apply", "--all")
    assert box.read("b") == "b\nprecious\n"


def test_what_the_jail_staged_is_merged_with_the_users_commit(box):
    box.commit({"m": "".join(f"{n}\n" for n in range(40))})
    box.sh("sed -i s/^7$/staged/ m; git add m; git show HEAD:m >m")
    box.commit({"m": box.read("m").replace("33", "user")})
    done = box.sh("git diff --cached -U0 | grep '^[-+][0-9a-z]'", verb="resume")
    assert done.stdout == "-7\n+staged\n"


def test_a_kept_conflict_is_held_and_its_commit_is_still_listed(box):
    box.sh("echo jail >a.txt; git commit -qam valuable")
    box.commit({"a.txt": "user\n"})
    assert "dropped" not in box("sync", "--keep-conflicts").stdout
    assert "markers" in box.changes()["a.txt"]["flags"] and "valuable" in box("changes").stdout
    box("apply", "--all", status=3)
    assert box.read("a.txt") == "user\n"


def test_a_stash_stays_held_when_the_jail_writes_in_the_place_of_the_users_line(session):
    save(session, "line 2\n", "line 2\nuser\n")
    jail(session, "git stash -q")
    jail(session, "sed -i '2a jail' f")
    assert changed_lines(session) == ["-user", "+jail"] and session.changes()["f"]["held"]


def test_the_jail_may_rewrite_the_users_line_after_it_has_popped_its_stash(session):
    save(session, "line 2\n", "line 2\nuser\n")
    jail(session, "git stash -q")
    jail(session, "git stash pop -q")
    jail(session, "sed -i s/user/jail/ f")
    assert changed_lines(session) == ["-user", "+jail"] and not session.changes()["f"]["held"]


@pytest.fixture
def dirty(box):
    box.commit({"f": LINES, "gone": LINES.upper(), "clean": "clean\n"})
    save(box, "line 2\n", "user\n")
    box.write({"untracked": "mine\n"})
    (box.repo / "gone").unlink()
    return box


@pytest.mark.parametrize("script", ["git stash -qu", "git checkout -q .; git clean -qf"])
def test_taking_out_work_that_was_uncommitted_at_the_start_is_held(dirty, script):
    dirty.sh(f"{script}; rm clean; echo jail >>f")
    assert [path for path, change in dirty.changes().items() if change["held"]] == ["f", "gone", "untracked"]
    dirty.commit({})
    dirty("apply", "--all", status=3)
    assert dirty.git("status", "-s") == " D clean\n"


def test_building_on_work_that_was_uncommitted_at_the_start_is_not_held(dirty):
    dirty.sh("sed -i s/user/better/ f; mv untracked named; git add -A; git commit -qm all")
    assert [change["held"] for change in dirty.changes().values()] == [False, False]
    dirty("apply", "--branch", "work")


@pytest.mark.parametrize("syncs", [False, True], ids=["behind", "synced"])
@pytest.mark.parametrize("take", ["merge -q work", "cherry-pick -x work"])
def test_a_commit_that_the_user_took_and_reverted_does_not_return(session, take, syncs):
    jail(session, "sed -i s/^line.5$/first/ f; echo new >n; rm a.txt; git add -A; git commit -qm first")
    session("apply", "--branch", "work")
    session.git(*take.split())
    session.git("revert", "--no-edit", "HEAD")
    session.git("branch", "-qD", "work")
    if syncs:
        session("sync")
    session("apply", "--all", status=None)
    assert session.git("status", "-s") == ""
    assert session("apply", "--branch", "again", status=None).returncode == 1


def test_a_merged_line_that_the_user_removed_without_a_commit_does_not_return(box):
    merge_the_jails_commit(box, "sed -i -e '5a first' -e '30a second' m; git commit -qam both")
    save(box, "first\n", "", "m")
    box("apply", "--all", status=3)
    assert "first" not in box.read("m")


def test_the_jail_may_take_out_its_own_line_that_the_user_applied_and_committed(session):
    for line in "first", "second":
        jail(session, f"echo {line} >>f")
        session("apply", "--all")
        session.commit({})
    jail(session, "sed -i /second/d f")
    session("apply", "--all")
    assert session.read("f") == LINES + "first\n"


@pytest.mark.parametrize("commits", [False, True], ids=["saved", "committed"])
def test_the_users_edit_follows_the_jails_rename(session, commits):
    jail(session, "mkdir d; git mv f d/g; echo jail >>d/g" + "; git commit -qam moved" * commits)
    save(session, "line 2\n", "user\n")
    if commits:
        session.commit({})
    session("sync")
    assert jail(session, "test ! -e f && cat d/g") == session.read("f") + "jail\n"
    assert changed_lines(session) == ["+jail"] and not session.changes()["d/g"]["held"]
    assert not commits or jail(session, "git status -s") == ""


@pytest.mark.parametrize("staged", ["staged", "bin\\0ary"])
def test_staged_content_that_overlaps_the_users_commit_is_kept_as_a_commit(box, staged):
    box.sh(f"printf '{staged}' >a.txt; git add a.txt; git show HEAD:a.txt >a.txt")
    box.commit({"a.txt": "user\n"})
    assert "what the jail had staged overlaps your commit" in box("sync").stderr
    (item,) = box.json("changes", "--work")
    box("discard", status=1)
    box("apply", "--branch", "saved", "--from", item["name"], "a.txt")
    assert box.git("show", "saved:a.txt") == staged.replace("\\0", "\0")


def test_a_rewind_keeps_the_objects_of_a_refused_sync_that_a_commit_has_used(box):
    box.sh("echo jail >a.txt")
    box.commit({"a.txt": "user\n", "same": "on both sides\n"})
    box("sync", status=1)
    jail(box, "echo on both sides >copy; git add copy; git commit -qm copy")
    checkpoint = last_checkpoint(box)
    jail(box, "rm -rf .git")
    box("rewind", checkpoint)
    assert jail(box, "git show HEAD:copy") == "on both sides\n"


def test_a_rewind_says_that_a_worktree_beside_the_workspace_keeps_its_files(session):
    jail(session, "git worktree add -q ../wt; echo work >../wt/w")
    assert "wt was not yet a worktree" in session("rewind", 0).stderr
    assert [item["name"] for item in session.json("changes", "--work")] == ["../wt"]
    assert jail(session, "cat ../wt/w") == "work\n"


def test_review_never_shows_a_save_that_is_being_synced_as_the_jails(box):
    names = [f"d/{number}" for number in range(150)]
    box.commit({name: "0\n" for name in names})
    process = box.start("echo ready; cat")
    assert process.stdout.readline() == "ready\n"
    for version in range(1, 3):
        box.write({name: f"{version}\n" for name in names})

        def has_arrived():
            assert box("diff").stdout == ""
            return box("exec", "--", "cat", max(names)).stdout == f"{version}\n"

        until(has_arrived)


@pytest.mark.parametrize("running", [False, True], ids=["stopped", "running"])
def test_undo_brings_back_an_export_that_the_user_had_discarded_with_git(box, running):
    box.commit({"f": LINES})
    process = box.start("echo jail >>f; echo new >n; rm a.txt; echo ready; cat")
    assert process.stdout.readline() == "ready\n"
    if not running:
        process.communicate("")
    before = box("diff").stdout
    box("apply", "--all")
    box.git("stash", "-qu")
    box("sync")
    assert not box.changes()
    box("undo")
    box("sync")
    assert box("diff").stdout == before and box.git("status", "-s") == ""


def test_a_rebased_merge_keeps_its_own_changes_and_what_it_merged(box):
    box.git("switch", "-qc", "side")
    box.commit({"a.txt": "side\n"})
    box.git("switch", "-q", "main")
    box.commit({"a.txt": "main\n"})
    box.sh("git merge side; echo both >a.txt; git commit -qam merge")
    box.commit({"b": "user\n"})
    box("sync")
    box("apply", "--branch", "work")
    assert box.git("rev-parse", "work^1", "work^2") == box.git("rev-parse", "main", "side")
    assert box.git("show", "work:a.txt", "work:b") == "both\nuser\n"


@pytest.mark.parametrize("script", ["git checkout -q old", "git reset -q --hard old"])
def test_going_back_before_the_users_commits_is_held(box, script):
    box.git("branch", "old")
    box.commit({"a.txt": "one\nuser\n", "added": "user\n"})
    box.sh(f"{script}; echo jail >b")
    box("apply", "--all", status=3)
    assert box.git("status", "-s") == "?? b\n"


def test_a_commit_that_renames_a_file_that_the_user_edited_is_not_held(session):
    jail(session, "git mv f g; echo jail >>g; git commit -qam moved")
    save(session, "line 2\n", "user\n")
    session.commit({})
    session("sync")
    session("apply", "--branch", "work")
    assert session.git("show", "work:g") == session.read("f") + "jail\n"


def test_a_commit_is_not_held_once_the_user_has_stashed_and_popped_its_change(session):
    jail(session, "echo jail >>f; git commit -qam jail")
    session("apply", "--all")
    for words in ["-q"], ["pop", "-q"]:
        session.git("stash", *words)
        session("sync")
    session("apply", "--branch", "work")


def test_the_jails_commit_of_uncommitted_work_is_no_conflict_when_the_user_edits_that(dirty):
    dirty.sh("echo jail >>f; git commit -qam jail")
    save(dirty, "user\n", "better\n")
    dirty.commit({})
    dirty("sync")
    assert jail(dirty, "git show HEAD:f; git status -s") == dirty.read("f") + "jail\n"


@pytest.mark.parametrize("has_work", [False, True])
def test_a_submodule_that_the_user_removes_goes_unless_the_jail_has_commits_in_it(box, has_work):
    box.git("clone", "-q", ".", "../library")
    box.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", box.home / "library", "sub")
    box.commit({})
    commit = "git -C sub -c user.name=j -c user.email=j@example.test commit -q --allow-empty -m own"
    box.sh(commit if has_work else "git status")
    box.git("rm", "-q", "sub")
    box.commit({})
    box("sync")
    assert jail(box, "git status -s") == "?? sub/\n" * has_work
    box("discard", status=int(has_work))


def test_a_commit_made_while_the_user_had_stashed_a_file_is_held_once_they_commit_it(session):
    session.write({"mine": "mine\n"})
    jail(session, "git add -A; git commit -qm with")
    session.git("stash", "-qu")
    jail(session, "git commit -qam without")
    session.git("stash", "pop", "-q")
    session.commit({})
    session("sync")
    assert "held: mine (host-changed)" in session("apply", "--branch", "work", status=1).stderr


@races_the_clock
def test_a_sync_that_has_to_retry_still_reports_the_markers_that_it_left(box):
    box.commit({"f": "old\n", "busy": "old\n"})
    jailed = box.start("echo jail >f; exec 3>>busy; echo; until grep -q '<<<' f; do sleep 0.05; done; exec 3>&-; cat")
    assert jailed.stdout.readline() == "\n"
    box.write({"f": "host\n", "busy": "new\n"})
    assert "left 1 conflict" in box("sync", "--keep-conflicts", status=None).stdout
    assert box("exec", "cat", "busy").stdout == "new\n"
    jailed.communicate()


@races_the_clock
def test_a_sync_that_gives_up_still_reports_the_markers_that_it_left(box):
    box.commit({"f": "old\n", "busy": "old\n"})
    jailed = box.start("echo jail >f; exec 3>>busy; echo; cat")
    assert jailed.stdout.readline() == "\n"
    box.write({"f": "host\n", "busy": "new\n"})
    error = box("sync", "--keep-conflicts", status=1).stderr
    assert "open for writing" in error and "left a conflict in f: you changed the same lines" in error
    assert "<<<" in box("exec", "cat", "f").stdout
    jailed.communicate()
