"""What is listed, what is exported, and what never is."""

import os

import pytest

from tests.harness import snapshot, until, races_the_clock

LINES = "".join(f"line {n}\n" for n in range(1, 41))
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def hunks(box, path):
    return [hunk["id"] for hunk in box.changes()[path]["hunks"]]


def test_every_kind_of_change_is_listed_and_applied(box):
    box.commit(
        {
            "gone": "1\n",
            "old": LINES,
            "mode": "2\n",
            "type": "3\n",
            "dir/a": "4\n",
            "dir/b": "5\n",
            "file": "6\n",
            "tree/x": "7\n",
        }
    )
    before = snapshot(box.repo)
    box.sh(
        "rm gone; mv old new; chmod +x mode; rm type; ln -s a.txt type; rm -r dir; mkdir dir; echo 8 >dir/c;"
        "rm file; mkdir file; echo 9 >file/y; rm -r tree; echo 10 >tree; : >empty; printf '\\0\\1' >bin"
    )
    changes = box.changes()
    assert {path: change["status"] for path, change in changes.items()} == {
        **dict.fromkeys(["gone", "dir/a", "dir/b", "file", "tree/x"], "deleted"),
        **dict.fromkeys(["dir/c", "file/y", "tree", "empty", "bin"], "added"),
        "new": "renamed",
        "mode": "modified",
        "type": "typechange",
    }
    assert all(len(change["hunks"]) == 1 for change in changes.values())
    box("apply", "--all")
    assert box.changes() == {} and (box.repo / "type").is_symlink() and box.read("file/y") == "9\n"
    box("undo")
    assert snapshot(box.repo) == before and box.changes().keys() == changes.keys()


def test_set_id_bits_special_files_and_git_are_never_applied(box):
    box.sh(
        "echo x >s; chmod 6755 s; mkfifo pipe; git init -q sub; echo y >sub/f;"
        "git config core.pager evil; echo evil >.git/hooks/pre-commit",
        "--ask",
        "allow",
    )
    done = box("apply", "--all")
    assert ".git/config" in done.stderr and ".git/hooks/pre-commit" in done.stderr and "pipe" in done.stderr
    assert (box.repo / "s").stat().st_mode & 0o7000 == 0 and os.listdir(box.repo / "sub") == ["f"]
    assert not (box.repo / "pipe").exists() and not (box.repo / ".git/hooks/pre-commit").exists()
    box("apply", ".git/config", status=1)
    assert "evil" not in box.read(".git/config")


@pytest.mark.parametrize(
    "old, new",
    [
        (b"a\r\nb\r\n", b"a\r\nc\r\n"),
        (b"a\r\nb\r\n", b"a\nb\n"),
        ("a\n".encode("utf-16"), "b\n".encode("utf-16")),
        (b"a\nb", b"a\nb\n"),
        (b"a\n", b"a\nb"),
    ],
)
def test_working_bytes_go_through_no_filter(box, old, new):
    box.git("config", "filter.mark.clean", f"touch {box.top}/ran; tr a-z A-Z")
    box.commit({".gitattributes": "f text=auto eol=lf filter=mark\n", "f": old})
    (box.top / "ran").unlink()
    box.sh("cat >f", input=new, raw=True)
    box("apply", "--all")
    assert (box.repo / "f").read_bytes() == new and not (box.top / "ran").exists()


def test_odd_names_round_trip(box):
    names = ["with space", "-dash", "new\nline", os.fsdecode(b"bad\xff"), "\x1b[31m", '"q"', "é"]
    box("run", "sh", "-c", 'for n; do echo x >"./$n"; done', "sh", *names)
    assert "\x1b" not in box("changes").stdout and box.changes()["bad\ufffd"]["path_b64"]
    box.git("apply", "--check", input=box("diff", raw=True).stdout)
    box("apply", "--", *names)
    assert set(names) < set(os.listdir(box.repo))


def test_review_needs_no_repository(box):
    (box.repo / ".git").rename(box.top / "git")
    box.sh("echo two >>a.txt")
    box("apply", "--all")
    assert box.read("a.txt") == "one\ntwo\n"


def test_ignore_rules_are_the_hosts_from_the_start_and_hide_nothing(box):
    box.commit({".gitignore": "*.log\nout/\n"})
    box.sh("echo x >a.log; mkdir out; echo x >out/o; echo hidden >.gitignore; echo x >hidden")
    assert {p: c["ignored"] for p, c in box.changes().items()} == {
        "a.log": True,
        "out/o": True,
        ".gitignore": False,
        "hidden": False,
    }
    assert "skipped 2 ignored" in box("apply", "--all").stderr
    assert box.changes()["a.log"]["ignored"] and not (box.repo / "a.log").exists()
    box("apply", "a.log", "out")
    assert box.changes() == {}


def test_a_link_in_the_way_is_never_followed(box):
    (box.top / "outside").mkdir()
    box.sh("mkdir d; echo x >d/f")
    (box.repo / "d").symlink_to(box.top / "outside")
    box("apply", "--all", status=1)
    assert os.listdir(box.top / "outside") == []


def test_a_link_made_inside_is_not_read_through(box):
    box.write({"secret": "private\n"}, box.top)
    box.sh(f"ln -s {box.top}/secret link; ln -s {box.top} directory")
    assert "private" not in box("diff").stdout
    box("apply", "directory/secret", status=1)


def test_the_users_edits_merge_and_a_conflict_changes_nothing(box):
    box.commit({"f": LINES, "g": LINES})
    box.sh("sed -i 's/^line 1$/jail/' f g; echo new >h")
    box.write({"f": LINES + "mine\n", "g": LINES.replace("line 1\n", "mine\n")})
    before = snapshot(box.repo)
    assert "conflict: g" in box("apply", "--all", status=1).stderr
    assert snapshot(box.repo) == before and "conflict" in box.changes()["g"]["flags"]
    assert "merged" in box("apply", "f").stdout
    assert box.read("f") == LINES.replace("line 1\n", "jail\n") + "mine\n"


@pytest.mark.parametrize(
    "script, mine", [("rm a.txt", "a.txt"), ("echo jail >b", "b"), ("printf '\\0' >a.txt", "a.txt")]
)
def test_a_file_that_the_user_changed_is_never_overwritten(box, script, mine):
    box.sh(script)
    box.write({mine: "mine\n"})
    box("apply", mine, status=1)
    assert box.read(mine) == "mine\n"


def test_held_changes_go_only_by_exact_path_or_hunk(box):
    client = box.start(
        "until grep -q mine a.txt; do sleep 0.05; done; echo one >a.txt;"
        f"mkdir c; echo {TOKEN} >c/key; ln -s /etc out; echo x >.envrc; echo x >fine"
    )
    box.write({"a.txt": "mine\n"})
    client.communicate("\n")
    assert {path: change["flags"] for path, change in box.changes().items()} == {
        "a.txt": ["host-changed"],
        "c/key": ["secret"],
        "out": ["escaping-link"],
        ".envrc": ["runs-by-itself"],
        "fine": [],
    }
    assert TOKEN not in box("apply", "--all", status=3).stderr
    box("apply", "c", status=3)
    assert sorted(snapshot(box.repo)) == ["a.txt", "fine"] and box.read("a.txt") == "mine\n"
    box("apply", "c/key")
    box("apply", "--hunk", *hunks(box, "out"), *hunks(box, ".envrc"))
    assert list(box.changes()) == ["a.txt"]


def test_flags_draw_the_eye(box):
    box.sh(
        r"echo {} >package.json; echo x >Makefile; echo x >t; chmod +x t; printf '\0' >b; printf 'a\342\200\256b\n' >u"
    )
    assert {path: change["flags"] for path, change in box.changes().items()} == {
        "package.json": ["dependencies"],
        "Makefile": ["build-script"],
        "t": ["executable"],
        "b": ["binary"],
        "u": ["invisible"],
    }
    assert "<U+202E>" in box.terminal("fumehood diff u").see("[status 0]")


def test_a_stale_hunk_or_digest_changes_nothing(box):
    box.commit({"f": LINES})
    box.sh("sed -i 's/^line 1$/x/; s/^line 40$/y/' f")
    first, last = hunks(box, "f")
    digest = box("diff").stderr.split()[-1]
    assert digest == box.changes()["f"]["digest"]
    box.sh("sed -i 's/^y$/z/' f", verb="resume")
    box("apply", "--hunk", first, "--hunk", last, status=1)
    box("apply", "--all", "--expect", digest, status=1)
    assert box.read("f") == LINES
    box("apply", "--hunk", first, "--expect", box.changes()["f"]["digest"])
    assert box.read("f") == LINES.replace("line 1\n", "x\n")


@races_the_clock
def test_what_is_written_is_what_was_shown_while_the_jail_keeps_writing(box):
    # The longer pauses let an apply succeed on a loaded machine too.
    box.start("while :; do echo $((n = n + 1)) >/tmp/n; cp /tmp/n t; mv t f; sleep 0.$((n % 10 ? 0 : 5))3; done")
    applied = 0
    for _ in range(300):
        shown = box("diff", "f", status=None)
        if "digest" in shown.stderr and "+++ b/f" in shown.stdout and "rename" not in shown.stdout:
            before = snapshot(box.repo)
            if box("apply", "f", "--expect", shown.stderr.split()[-1], status=None).returncode:
                assert snapshot(box.repo) == before
                continue
            assert "+" + box.read("f") == shown.stdout.splitlines(True)[-1]
            if (applied := applied + 1) == 5:
                break
    assert applied


def test_apply_advances_the_base_also_across_a_resume(box):
    box.sh("echo two >>a.txt; echo x >b")
    box("apply", "--all")
    box.sh("echo three >>a.txt; rm b", verb="resume")
    assert "+two" not in box("diff").stdout
    assert box.sh("ls", verb="resume").stdout == "a.txt\n"
    box("apply", "--all")
    assert snapshot(box.repo) == {"a.txt": ("file", b"one\ntwo\nthree\n")}
    box("undo")
    box("undo")
    assert snapshot(box.repo) == {"a.txt": ("file", b"one\n")}
    box("undo", status=1)


def test_undo_restores_untracked_and_ignored_files_and_spares_later_edits(box):
    box.commit({".gitignore": "*.log\n"})
    box.write({"untracked": "u\n", "x.log": "l\n"})
    before = snapshot(box.repo)
    box.sh("rm untracked x.log; echo two >a.txt")
    box("apply", "untracked", "x.log", "a.txt")
    box.write({"a.txt": "later\n"})
    assert "a.txt" in box("undo", status=1).stderr and not (box.repo / "untracked").exists()
    box.write({"a.txt": "two\n"})
    box("undo")
    assert snapshot(box.repo) == before
    assert [event["type"] for event in box.events()[-2:]] == ["apply", "undo"]


def test_unreadable_files_and_deep_directories_are_still_reviewed(box):
    box.python(
        "import os\nos.mkdir('d'); open('d/f', 'w').write('x'); os.chmod('d/f', 0); os.chmod('d', 0)\n"
        "for _ in range(30): os.mkdir('n' * 100); os.chdir('n' * 100)\nopen('deep', 'w').write('y')"
    )
    assert len(box("apply", "--all").stdout.splitlines()) == 2
    assert box.read("d/f") == "x"


def test_an_export_from_a_running_session_is_journalled(box):
    box.start("echo two >a.txt; read line")
    until(box.changes)
    box("apply", "a.txt")
    assert box.events("apply")[0]["paths"] == ["a.txt"]


def test_commits_come_over_as_a_branch_and_run_no_hook(box):
    hook = f"#!/bin/sh\ntouch {box.top}/ran\n"
    box.write({".git/hooks/reference-transaction": hook})
    (box.repo / ".git/hooks/reference-transaction").chmod(0o755)
    box.sh(
        f"echo two >a.txt; git commit -qam first; git gc -q; echo x >b; git add b; git commit -qm second;"
        f"git config core.fsmonitor 'touch {box.top}/ran'"
    )
    assert "2 new commits" in box("apply", "--branch", "work").stdout
    assert not (box.top / "ran").exists() and box.read("a.txt") == "one\n"
    assert box.git("log", "--format=%s", "work").split() == ["second", "first", "files"]
    box.git("fsck", "--strict")
    box("apply", "--branch", "work", status=1)
    assert box("undo").stdout == "took back the branch work\n"
    assert box.git("branch", "--list", "work") == "" and not (box.top / "ran").exists()


def test_a_branch_with_a_held_change_in_any_commit_is_refused(box):
    box.start(
        f"echo {TOKEN} >key; git add key; git commit -qm in; git rm -q key; git commit -qm out; echo done; read line"
    ).stdout.readline()
    assert "key (secret" in box("apply", "--branch", "work", status=1).stderr
    assert box.git("branch", "--list", "work") == ""
    box("apply", "--branch", "work", "key")


def test_a_forged_object_is_refused(box):
    box.sh(
        "echo good >b; git add b; git commit -qm x; at() { echo .git/objects/$(echo $1 | sed 's|..|&/|'); };"
        "cp -f $(at $(echo evil | git hash-object -w --stdin)) $(at $(git rev-parse HEAD:b))"
    )
    box("apply", "--branch", "work", status=1)
    assert box.git("branch", "--list", "work") == ""
