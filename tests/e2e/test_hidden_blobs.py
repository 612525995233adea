"""A hidden file that was never committed does not reach the jail through git's objects."""

import pytest

from .test_git_layouts import LAYOUTS

SECRET = "T=madeup\n" + "".join(f"SETTING_{number}=1\n" for number in range(40))
DUMP = "git cat-file --batch-all-objects --batch | grep -a madeup; "
WORKS = (
    "git fsck --no-dangling && git log --all >/dev/null && echo x >>a.txt && git stash -q && git gc -q && echo works"
)


def check(box, before="", **more):
    done = box.sh(DUMP + before + WORKS, **more)
    assert "madeup" not in done.stdout and done.stdout.endswith("works\n"), done
    return done


def stash_and_pop(box):
    box.git("stash", "-u")
    box.git("stash", "pop")


@pytest.mark.parametrize("layout", [None, "sha256", "worktree"])
def test_a_blob_that_was_only_staged_is_withheld_until_it_is_committed(box, layout):
    if layout:
        LAYOUTS[layout](box)
    box.write({".env": SECRET})
    box.git("add", ".env")
    box.sh("true")  # The next snapshot builds on one that has the blob.
    box.git("reset", "-q")
    check(box)
    box.sh("true")
    box.commit({})
    for verb in "resume", "run":
        assert box.sh("git show HEAD:.env && git fsck --no-dangling", verb=verb).stdout == SECRET


def test_a_dropped_stash_keeps_no_earlier_content(box):
    box.commit({".env.example": "EMPTY=\n"})
    box.write({".env": SECRET, "sub/.env": "EMPTY=\n"})
    stash_and_pop(box)
    box.write({".env": "T=other\n"})
    assert check(box, "git show HEAD:.env.example; ").stdout == "EMPTY=\nworks\n"


@pytest.mark.parametrize("packed", [False, True])
def test_only_the_stashes_with_a_hidden_file_are_left_out(box, packed):
    for name in ".env", "notes", "sub/.env":
        box.write({name: SECRET.replace("madeup", "plain") if name == "notes" else SECRET + name})
        box.git("stash", "-u", "-m", name)
    if packed:
        box.git("gc", "-q")
        box.git("multi-pack-index", "write")
    done = check(box, "git stash list --format=%s; git show stash^3:notes | head -1; ")
    assert done.stdout == "On main: notes\nT=plain\nworks\n"
    assert "the jail lacks 2 stash entries" in done.stderr

    def cached():
        return {path: path.stat().st_mtime_ns for path in box.top.glob("**/withheld/**/*") if path.is_file()}

    first = cached()
    assert any(path.suffix == ".pack" for path in first) == packed
    check(box)
    assert first and cached() == first
    assert box.git("show", "stash^3:sub/.env").startswith(SECRET)


def test_a_sync_brings_no_stash_in(box):
    box.sh("true")
    box.write({".env": SECRET, "nested/.env": SECRET, "nested/file": "1\n"})
    for words in "init -q", "add file", "commit -qm one", "stash -u":
        box.git("-C", "nested", "-c", "user.name=test", "-c", "user.email=test@example.test", *words.split())
    box.git("stash", "-u", "--", ".env")
    box.git("commit", "--allow-empty", "-qm", "later")
    done = check(box, f"(cd nested; {DUMP} git fsck --no-dangling && git log --all --format=%s); ", verb="resume")
    assert done.stdout == "one\nworks\n"


def test_a_further_directory_is_covered(box):
    library = box.home / "library"
    box.git("clone", "-q", "-c", "user.name=test", "-c", "user.email=test@example.test", ".", library)
    box.write({".env": SECRET}, library)
    for words in "stash -u", "gc -q":
        box.git("-C", library, *words.split())
    done = box.sh(f"cd {library}; {DUMP} git stash list; {WORKS}", *box.profile(f"mounts: {{write: [{library}]}}"))
    assert done.stdout == "works\n" and "the jail lacks 1 stash entry" in done.stderr


def test_a_repository_without_commits(box):
    box.repo = box.home / "new"
    box.write({".env": SECRET})
    for words in "init -q", "add .", "rm -q --cached .env":
        box.git(*words.split())
    assert box.sh(DUMP + "git fsck && echo works").stdout == "works\n"


@pytest.mark.parametrize("option", ["--filter=tree:0", "--depth=1"])
def test_a_clone_that_lacks_objects(box, option):
    box.commit({"a.txt": "second\n"})
    box.git("config", "uploadpack.allowFilter", "true")
    box.git("clone", "-q", option, "-c", "user.name=t", "-c", "user.email=t@example.test", f"file://{box.repo}", "../c")
    box.repo = box.home / "c"
    box.write({".env": SECRET, ".envrc": "never stored\n"})
    box.git("stash", "-u", "--", ".env")
    box.git("gc", "-q")
    check(box)


def test_a_stash_that_becomes_a_branch_is_synced_whole(box):
    box.write({".env": SECRET})
    box.git("stash", "-u")
    box.sh("true")
    box.git("branch", "kept", "stash")
    assert box.sh("git show kept^3:.env && git fsck --no-dangling", verb="resume").stdout == SECRET
