"""Every repository layout that git reads works in the jail, and none of its programs runs on the host."""

import shutil

import pytest


def reinitialize(box, option):
    if option.partition("=")[0] not in box.sh("git init -h 2>&1 || true").stdout.replace("[no-]", ""):
        pytest.skip(f"this git has no {option}")
    shutil.rmtree(box.repo / ".git")
    box.git("init", "-q", "-b", "main", option)
    box.git("config", "user.name", "test")
    box.git("config", "user.email", "test@example.test")
    box.commit({})


def many_files(box):
    box.git("config", "feature.manyFiles", "true")
    box.git("update-index", "--index-version", "4")


def symlinked(box):
    (box.repo / ".git").rename(box.home / "elsewhere")
    (box.repo / ".git").symlink_to("../elsewhere")


def sparse(box):
    box.commit({"in/file": "1\n", "out/file": "2\n"})
    box.git("sparse-checkout", "set", "--sparse-index", "in")


def linked_worktree(box):
    box.git("worktree", "add", "-qb", "linked", "../linked")
    box.repo = box.home / "linked"


def alternates(box):
    box.git("clone", "-q", "--shared", "-c", "user.name=test", "-c", "user.email=test@example.test", ".", "../shared")
    box.repo = box.home / "shared"


LAYOUTS = {
    "index-4": many_files,
    "split-index": lambda box: box.git("update-index", "--split-index"),
    "sha256": lambda box: reinitialize(box, "--object-format=sha256"),
    "reftable": lambda box: reinitialize(box, "--ref-format=reftable"),
    "separate": lambda box: box.git("init", "-q", "--separate-git-dir", box.home / "elsewhere"),
    "symlinked": symlinked,
    "sparse": sparse,
    "worktree": linked_worktree,
    "alternates": alternates,
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_commits_of_both_sides_meet(box, layout):
    box.commit({".npmrc": "tracked, so not hidden\n"})
    LAYOUTS[layout](box)
    done = box.sh("git status -s; cat .npmrc; echo two >>a.txt; git commit -qam jail")
    assert done.stdout == "tracked, so not hidden\n"
    box.commit({"c": "mine\n"})
    assert box.sh("git status -s; cat c; git log -2 --format=%s", verb="resume").stdout == "mine\njail\nfiles\n"
    assert list(box.changes()) == ["a.txt"]
    box("apply", "--branch", "work")
    assert box.git("diff", "--name-status", "HEAD", "work") == "M\ta.txt\n"


def test_a_submodule_has_its_own_commits_and_tracked_files(box):
    box.commit({".npmrc": "tracked\n"})
    box.git("clone", "-q", ".", "../library")
    box.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", box.home / "library", "m")
    box.commit({})
    commit = "git -c user.name=t -c user.email=t@example.test commit -qam inner"
    assert box.sh(f"git status -s; cd m; cat .npmrc; echo two >>a.txt; {commit}").stdout == "tracked\n"
    assert list(box.changes()) == ["m/a.txt"]
    box("apply", "--branch", "work", "--from", "m:main")
    assert box.git("-C", "m", "show", "work:a.txt") == "one\ntwo\n"


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="git-lfs is not installed")
def test_lfs_content_crosses_with_a_branch(box):
    box.git("lfs", "install", "--local")
    box.git("lfs", "track", "*.bin")
    box.commit({"x.bin": "large\n"})
    assert box.sh("git status -s; cat x.bin; echo more >>x.bin; git commit -qam more").stdout == "large\n"
    box("apply", "--branch", "work")
    box.git("switch", "-q", "work")
    assert box.read("x.bin") == "large\nmore\n"


def test_a_tracked_file_that_is_also_ignored_is_reviewed_merged_and_rewound(box):
    box.commit({"kept.log": "1\n2\n3\n4\n5\n"})
    box.commit({".gitignore": "*.log\n"})
    box.sh("echo 6 >>kept.log")
    box("rewind", 0)
    assert not box.changes()
    box.sh("echo 7 >>kept.log", verb="resume")
    box.write({"kept.log": "0\n1\n2\n3\n4\n5\n"})
    box("apply", "--all")
    assert box.read("kept.log") == "0\n1\n2\n3\n4\n5\n7\n"


def test_a_repository_that_git_cannot_read_is_an_error(box):
    (box.repo / ".git/index").write_bytes(b"DIRC" + b"damaged" * 20)
    done = box.sh("echo ran", status=125)
    assert not done.stdout and "index" in done.stderr


def test_no_hook_filter_or_fsmonitor_of_the_jail_runs_on_the_host(box):
    witness = box.top / "ran"
    box.sh(
        f"""
        echo two >>a.txt; git commit -qam jail
        printf '#!/bin/sh\\ntouch {witness}\\n' >.git/spy; chmod +x .git/spy
        for hook in post-checkout reference-transaction post-index-change; do cp .git/spy .git/hooks/$hook; done
        for key in core.fsmonitor filter.x.clean filter.x.smudge diff.external; do git config $key $PWD/.git/spy; done
        echo '* filter=x' >.git/info/attributes"""
    )
    box.commit({"c": "mine\n"})
    box("sync")
    box("apply", "--branch", "work")
    assert box.git("diff", "--name-only", "main", "work") == "a.txt\n" and not witness.exists()


@pytest.mark.parametrize("name", [".GiT", ".."])
def test_a_commit_whose_tree_escapes_is_refused(box, name):
    box.sh(
        f"""
        inner=$(git rev-parse HEAD^{{tree}})
        tree=$(printf '040000 tree %s\\t{name}\\n' $inner | git mktree)
        git update-ref HEAD $(git commit-tree -p HEAD -m escape $tree)"""
    )
    assert box("apply", "--branch", "work", status=None).returncode != 0
    assert box.git("branch", "--list", "work") == ""
