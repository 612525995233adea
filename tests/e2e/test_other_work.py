"""Work that is not a changed file is listed, exported, and protected from discard."""

import pytest

HERE = "echo new >new; git add new"
KINDS = {
    "stash": (f"{HERE}; git stash -q; git gc -q", "stash@{0}"),
    "branch": (f"git switch -qc side; {HERE}; git commit -qm side; git switch -q main", "side"),
    "worktree": ("git worktree add -q ../x -b feat; echo new >../x/new", "../x"),
    "inner-worktree": (
        "git worktree add -q .claude/worktrees/n; echo new >.claude/worktrees/n/new",
        ".claude/worktrees/n",
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_git_work_is_listed_protected_and_exported(box, kind):
    script, name = KINDS[kind]
    box.sh(script)
    assert not box.changes() and name in box("changes").stdout
    assert name in box("discard", status=None).stderr and box.json("list")
    assert "+new" in box("diff", "--from", name).stdout
    box("apply", "--branch", "work", "--from", name)
    assert box.git("show", "work:new") == "new\n"
    box("undo")
    assert box.git("branch", "--list", "work") == ""


def test_a_commit_that_no_ref_names_stops_discard(box):
    box.sh(f"{HERE}; git commit -qm lost; git reset -q --hard HEAD^")
    assert box("discard", status=None).returncode != 0 and box.json("changes", "--work")


def test_a_directory_beside_the_workspace_is_listed_protected_and_exported(box):
    box.sh("mkdir ../lib; echo x >../lib/f")
    assert box.json("changes", "--work") == [{"kind": "beside", "count": 1, "name": "../lib"}]
    assert "../lib" in box("discard", status=None).stderr and not (box.home / "lib").exists()
    box("apply", "../lib")
    assert box.read("../lib/f") == "x\n"
    box("undo")
    assert not (box.home / "lib/f").exists()


def test_reading_the_repository_is_not_work(box):
    box.sh("git status; git log; git gc -q")
    assert not box.json("changes", "--work")
    box("discard")


def test_a_branch_shows_what_its_commits_change_though_the_files_do_not(box):
    box.commit({"c": "mine\n"})
    box.sh("git rm -q --cached c; git commit -qm quiet")
    assert not box.changes() and "D c" in box("apply", "--branch", "work").stdout


def test_the_jail_keeps_its_branch_when_the_user_switches(box):
    box.sh("git commit -q --allow-empty -m x")
    box.git("switch", "-qc", "other")
    box.commit({"c": "other\n"})
    box.git("switch", "-q", "main")
    box.git("switch", "-q", "other")
    assert "x\n" in box.sh("git log --format=%s", verb="resume").stdout
    box("apply", "--branch", "work")
    assert box.git("log", "-1", "--format=%s", "work") == "x\n"


def test_rewind_restores_a_deleted_repository_with_its_commits(box):
    box.sh(f"{HERE}; git commit -qm jail")
    number = len(box.json("checkpoints"))
    box.sh("rm -rf .git", verb="resume")
    box("rewind", number)
    assert box.sh("git fsck; git status -s; git log --format=%s", verb="resume").stdout == "jail\nfiles\n"


def test_rewind_restores_a_file_that_grew_large(box):
    box.sh("head -c 20M /dev/urandom >>a.txt")
    box("rewind", 0)
    assert box.sh("cat a.txt", verb="resume").stdout == "one\n"
