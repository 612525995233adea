"""The directories of mounts.write in the jail: mounts, rules, syncs, checkpoints and resumes."""

import re
import shutil

import pytest

from tests.harness import until

SECRET = "kq83hz0vb27xw1mf"


def git(box, *words):
    return box.git("-C", "../lib", "-c", "user.name=test", "-c", "user.email=test@example.test", *words)


def commit(box, files):
    box.write(files, box.home / "lib")
    git(box, "add", "-A")
    git(box, "commit", "-q", "-m", "files")


def mount(box, entries, more=""):
    box.write({"profile.yaml": f"mounts:\n  write: [{entries}]\n{more}"}, box.settings)


def jail(box, script, **options):
    return box.sh(script, verb="resume", **options).stdout


@pytest.fixture
def lib(box):
    """A repository beside the workspace, and a plain directory outside HOME."""
    box.write({"notes/n.txt": "note\n"}, box.top)
    box.git("init", "-q", "-b", "main", "../lib")
    commit(box, {"src/a.c": "a\n", "b.c": "b\n", ".gitignore": ".env\n"})
    mount(box, f"../lib, {box.top}/notes")
    return box.home / "lib"


def test_rules_secrets_and_checkpoints_cover_every_directory(box, lib):
    box.write({".env": f"API_TOKEN={SECRET}\n"}, lib)
    mount(box, f"~/lib, {box.top}/notes", "files: {deny: [/locked, ../lib/only]}")
    box.write({"edit": "echo two >a.txt; echo B >../lib/b.c; echo N >../../notes/n.txt\n"})
    done = box.sh(
        f"""env sh edit; cd ../lib; mv src source; git status --short; cat .env; true; /bin/echo {SECRET}
        for name in .env locked only .git/hooks/pre-commit ../repo/only; do touch $name && echo made $name; done
        mv ../../notes ../../moved || echo stays"""
    )
    assert done.stdout.splitlines() == [" M b.c", " D src/a.c", "?? source/", SECRET, "made ../repo/only", "stays"]
    assert (lib / "b.c").read_text() == "b\n" and (lib / "src").exists()
    assert SECRET not in (box.directory() / "journal.jsonl").read_text()
    assert [event["path"] for event in box.events("write", verdict="deny", part="../lib")] == [
        f"../lib/{name}" for name in (".env", "locked", "only", ".git/hooks/pre-commit")
    ]
    assert "../lib/.git/hooks/pre-commit" in box("alerts").stdout
    assert {"kind": "write", "what": str(lib)} in box.events("start")[0]["grants"]
    assert [each["paths"] for each in box.json("checkpoints") if each["paths"]] == [
        ["../../notes/n.txt", "../lib/b.c", "a.txt"],
        ["../lib/source/a.c", "../lib/src/a.c"],
        ["only"],
    ]

    show = "cat a.txt ../lib/b.c ../../notes/n.txt; echo ../lib/*/a.c"
    last = re.match(r"rewound 6 files .*'fumehood rewind (\d+)'", box("rewind", 0).stdout)[1]
    assert jail(box, show) == "one\nb\nnote\n../lib/src/a.c\n"
    box("rewind", last)
    assert jail(box, show) == "two\nB\nN\n../lib/source/a.c\n"
    box("grant", "--reveal", "../lib/.env")
    assert SECRET in jail(box, "cat ../lib/.env")
    assert [event["id"] for event in box.events("checkpoint")] == [each["id"] for each in box.json("checkpoints")]
    box("verify")
    log = box.directory() / "parts/1/checkpoints.jsonl"
    log.write_text(log.read_text().replace('"ignored":0', '"ignored":1'))
    assert "parts/1/checkpoints.jsonl has changed" in box("verify", status=1).stdout


def test_saves_and_commits_are_followed_and_a_conflict_stops_the_whole_sync(box, lib):
    running = box.start('while read line; do eval "$line"; done')

    def ask(script):
        running.stdin.write(f"echo $({script})\n")
        running.stdin.flush()
        return running.stdout.readline().strip()

    box.write({"notes/n.txt": "saved\n"}, box.top)
    commit(box, {"b.c": "committed\n"})
    wanted = f"saved committed {git(box, 'rev-parse', 'HEAD').strip()}"
    until(lambda: ask("cat ../../notes/n.txt ../lib/b.c; git -C ../lib rev-parse HEAD") == wanted, "the sync")
    ask("echo jail >../lib/b.c")
    commit(box, {"b.c": "user\n"})
    until(lambda: "../lib's new commits conflict" in box.events("sync")[-1].get("behind", ""), "the conflict")
    box.write({"a.txt": "saved\n"})
    event = until(lambda: box.events("sync", paths=["a.txt"]), "the save")[-1]
    assert event["behind"] and event["conflicts"][0].startswith("../lib/b.c: ")
    running.communicate()

    box.write({"a.txt": "later\n"})
    assert "../lib has new commits" in box("changes").stderr
    assert "conflict: ../lib/b.c" in box("sync", status=1).stderr
    assert (box.directory() / "upper/a.txt").read_text() == "saved\n"
    box("sync", "--keep-conflicts")
    assert jail(box, "cat a.txt; grep -c '^<<<<' ../lib/b.c") == "later\n1\n"


def test_a_directory_outlives_its_entry_a_move_and_a_power_cut(box, lib):
    mount(box, "../lib")
    box.sh("echo work >../lib/b.c; mkdir ../new; echo mine >../new/f")
    box.write({"new/f": "yours\n"}, box.home)
    mount(box, "../new")
    assert "would cover the files" in box.sh("true", verb="resume", status=125).stderr
    (box.home / "link").symlink_to("../notes")
    mount(box, "../link")
    assert jail(box, "cat ../lib/b.c ../link/n.txt; echo more >../link/n.txt") == "work\nnote\n"
    assert "../link" not in box("changes").stdout.partition("Other work:")[2]

    lib.rename(box.home / "moved")
    assert f"{lib} from mounts.write, which is gone" in box.sh("true", verb="resume", status=125).stderr
    mount(box, "../moved")
    assert jail(box, "cat ../moved/b.c") == "work\n"
    (box.home / "moved").rename(lib)
    shutil.copytree(lib, box.home / "moved")
    assert "is now another directory" in box("sync", status=1).stderr
    box("sync", "-s", box.directory().name, "-C", ".")

    directory = box.directory()
    (directory / "parts/2/upper/n.txt").write_bytes(bytes(5))
    with open(directory / "journal.jsonl", "ab") as journal:
        journal.write(bytes(9) + b"\n")
    (directory / "boot").unlink(missing_ok=True)
    (directory / "boot").symlink_to("an earlier boot")
    assert "its last checkpoint" in box("checkpoints").stderr
    assert jail(box, "cat ../../notes/n.txt ../moved/b.c") == "more\nwork\n"

    snapshots = directory.parent.parent / "snapshots"
    assert len(list(snapshots.iterdir())) == 3
    box("discard", "--yes")
    assert not list(snapshots.iterdir())


def test_an_answer_is_for_one_directory_and_a_set_up_runs_in_every_session(box, lib):
    mount(box, "../lib", "setup: ['echo built >../lib/out']\nfiles: {ask: ['*.c']}")
    running = box.start("echo 1 >../lib/b.c; echo 2 >../lib/b.c; echo 3 >b.c")
    box("answer", box.prompts()[0]["id"], "allow", "--scope", "always")
    box("answer", box.prompts()[0]["id"], "deny")
    running.communicate()
    assert [event["path"] for event in box.events("prompt")] == ["../lib/b.c", "b.c"]
    assert box.sh("cat ../lib/out; echo 4 >../lib/b.c").stdout.endswith("built\n")


def test_a_directory_moves_with_the_workspace(box):
    box.write({"old/app/f": "", "old/lib/g": ""}, box.home)
    mount(box, "../lib")
    box.sh("echo work >../lib/g", cwd=box.home / "old/app")
    (box.home / "old").rename(box.home / "new")
    assert jail(box, "cat ../lib/g", cwd=box.home / "new/app") == "work\n"


def test_bad_entries_are_refused_with_their_line(box, lib):
    box.write({f"many/{number}/f": "" for number in range(9)} | {"sub/f": ""}, box.home)
    box.write({"sub/f": ""})
    (box.repo / "out").symlink_to("../lib")
    for entries, problem in {
        "../none": "No such file",
        "../lib/b.c": "is not a directory",
        "../lib, ~/lib": "is listed twice",
        "sub": "is part of",
        "../lib/.git": "is in a git directory",
        "out": "through a symlink in the workspace",
        "../lib, ../lib/src": "is part of",
        "../lib/src, ../lib": "contains",
        "..": "your whole home directory",
        "/": "your whole home directory",
        "/etc": "the jail has its own /etc",
        "~/.config": "own state or settings",
        "~/.local/state/fumehood": "own state or settings",
        ", ".join(f"../many/{number}" for number in range(9)): "at most 8",
    }.items():
        mount(box, entries)
        message = box.sh("true", status=125).stderr
        assert "profile.yaml:2: mounts.write: " in message and problem in message, entries
        assert problem in box("profile", "check", status=1).stderr
    mount(box, "../lib", "  hide: [~/lib/src]")
    assert "src, which mounts.hide lists" in box.sh("true", status=125).stderr
    assert not box.json("list")

    box.write({".cargo/credentials.toml": f'[registry]\ntoken = "{SECRET}"\n', ".cargo/f": "shown\n"}, box.home)
    mount(box, "~/.cargo")
    shown = box.sh("cat ~/.cargo/* 2>/dev/null; true").stdout
    assert "shown" in shown and SECRET not in shown

    (box.settings / "profile.yaml").unlink()
    box.write({".fumehood.yaml": "mounts: {write: [../lib]}\n"})
    assert not box.sh("cat ../lib/b.c", status=1).stdout
    box("profile", "trust")
    assert box.sh("cat ../lib/b.c").stdout == "b\n"
    assert "../lib" in box("profile", "show").stdout
    assert "lib is copied and reviewed like the workspace" in box("doctor", status=None).stdout
