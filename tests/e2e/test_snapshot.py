"""The snapshot: what it holds, how it is shared and collected, and what a failed one leaves."""

import glob
import json
import os
import re
import signal
import subprocess

import pytest

from tests.harness import FUMEHOOD, SABOTAGE, snapshot, until


def in_state(box, pattern):
    """Unlike Path.glob, this passes over a directory that is deleted meanwhile."""
    state = box.home / ".local/state/fumehood"
    return sorted(state / name for name in glob.glob(pattern, root_dir=state, include_hidden=True))


def snapshots(box):
    return in_state(box, "snapshots/*/*/")


def large_ignored(box):
    box.commit({".gitignore": "deps/\n"})
    box.write({f"deps/d{n // 100}/f{n}": "old\n" for n in range(1100)})


def slow_copies(box):
    """The variables with which a snapshot takes a minute, or until the file `slow` is deleted."""
    box.write({f"many/f{n}": f"{n}\n" for n in range(200)})
    box.write({"slow": ""}, box.top)
    return {"LD_PRELOAD": SABOTAGE, "SLOW": str(box.top / "slow")}


def start_slowly(box, *words):
    """Returns once the files are listed, and the first is being copied."""
    # A test run that was started in the background inherits SIGINT as ignored.
    words = ["env", "--default-signal=INT", FUMEHOOD, "run", *words]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True}
    box.started.append(subprocess.Popen(words, cwd=box.repo, env={**box.env, **slow_copies(box)}, **pipes))
    until(lambda: in_state(box, "snapshots/*/draft/tree"), "the snapshot's start")
    return box.started[-1]


def test_sessions_share_a_snapshot_and_the_last_one_takes_it_along(box):
    for name in "one", "two":
        box.sh("true", "--name", name)
    # A file whose time is too recent to trust is copied again, into a delta over the full snapshot.
    descriptions = [json.loads((top / "snapshot.json").read_text()) for top in snapshots(box)]
    assert len([each for each in descriptions if "full" not in each]) == 1
    box("discard", "-s", "one")
    assert box.sh("cat a.txt", "-s", "two", verb="resume").stdout == "one\n"
    box("discard", "-s", "two")
    until(lambda: not snapshots(box))


def test_a_later_session_sees_what_changed_since_the_cached_snapshot(box):
    box.commit({"gone/file": "x\n", "kind": "file\n"})
    box.sh("true")
    box.git("rm", "-rq", "gone", "kind")
    box.commit({"a.txt": "two\n", "kind/inner": "new\n"})
    assert box.sh("ls; cat a.txt kind/inner; git status -s").stdout == "a.txt\nkind\ntwo\nnew\n"
    assert not box.changes()


def test_a_large_ignored_directory_is_linked_and_the_host_files_never_change(box):
    large_ignored(box)
    linked = box.repo / "deps/d0/f0"
    linked.chmod(0o444)
    assert box.sh("chmod 644 deps/d0/f0; echo jail >>deps/d0/f0; cat deps/d0/f0").stdout == "old\njail\n"
    box("discard", "--yes")
    until(lambda: not snapshots(box))
    assert (linked.read_text(), linked.stat().st_mode & 0o777, linked.stat().st_nlink) == ("old\n", 0o444, 1)


def test_hard_links_can_be_turned_off(box):
    large_ignored(box)
    assert box.sh("cat deps/d0/f0", *box.profile("snapshot: {hard_links: false}\n")).stdout == "old\n"
    assert {path.stat().st_nlink for path in box.repo.rglob("*") if path.is_file()} == {1}


def test_an_ignored_directory_past_the_limit_is_left_out_with_a_notice(box):
    large_ignored(box)
    done = box.sh("ls", *box.profile("snapshot: {max_files: 1050}\n"))
    assert done.stdout == "a.txt\n" and "deps" in done.stderr and "snapshot.max_files" in done.stderr


def test_only_an_explicit_sync_refreshes_a_large_ignored_directory(box):
    large_ignored(box)
    box.sh("true")
    box.write({"deps/new": "new\n"})
    box.sh("test ! -e deps/new", verb="resume")
    box("sync")
    assert box.sh("cat deps/new", verb="resume").stdout == "new\n"


def test_a_large_ignored_directory_stays_once_the_jail_has_changed_a_source(box):
    large_ignored(box)
    box.sh("echo jail >>a.txt")
    box.write({"deps/new": "new\n"})
    box("sync")
    box.sh("test ! -e deps/new", verb="resume")


def test_hidden_files_are_absent_also_inside_ignored_directories(box):
    large_ignored(box)
    box.write({".env": "TOKEN=made-up\n", "deps/d0/.env": "TOKEN=made-up\n"})
    assert box.sh("find . -name .env").stdout == ""
    assert not [path for top in snapshots(box) for path in top.rglob(".env")]


def test_a_secret_made_during_a_run_stays_hidden(box):
    process = box.start("echo ready; until test -e later; do sleep 0.05; done; ls -A")
    process.stdout.readline()
    box.write({".env": "TOKEN=made-up\n", "later": ""})
    assert process.stdout.read().split() == [".git", "a.txt", "later"]


def test_garbage_collection_on_the_host_cannot_break_the_jail(box):
    box.git("switch", "-qc", "side")
    box.commit({"side": "only here\n"})
    commit = box.git("rev-parse", "HEAD").strip()
    box.git("switch", "-q", "main")
    box.sh("true")
    box.git("branch", "-qD", "side")
    box.git("reflog", "expire", "--expire=now", "--all")
    box.git("gc", "-q", "--prune=now")
    assert box.sh(f"git show {commit}:side", verb="resume").stdout == "only here\n"


def test_a_long_snapshot_shows_its_progress_and_then_clears_it(box):
    variables = " ".join(f"{name}={value}" for name, value in slow_copies(box).items())
    terminal = box.terminal(f"{variables} fumehood run --headless -- echo ran", (80, 24))

    def percent():
        return int(re.search(r"the workspace: (\d+)%", terminal.see("taking a snapshot of the workspace: ", "%"))[1])

    first = percent()
    assert first < until(lambda: (now := percent()) != first and now, "more progress") <= 100
    (box.top / "slow").unlink()
    terminal.see("ran", "[status 0]", absent=["taking a snapshot"])


@pytest.mark.parametrize("hard_links", ["true", "false"])
def test_a_snapshot_survives_saves_by_rename_and_garbage_collection(box, hard_links):
    box.commit({"many/f199": "old\n"})
    profile = box.profile(f"snapshot: {{hard_links: {hard_links}}}\n")
    box.write({"many/.f198.tmp": "saved 198\n"})
    script = "git fsck --full --no-dangling 2>&1 && git show HEAD:many/f199 && cat many/f198 many/f199; ls -A many"
    process = start_slowly(box, *profile, "sh", "-c", script)
    # Every loose object and ref that the snapshot has listed goes away, and so does the first of these.
    (box.repo / "many/.f198.tmp").rename(box.repo / "many/f198")
    box.write({"many/.f199.tmp": "saved 199\n"})
    (box.repo / "many/.f199.tmp").rename(box.repo / "many/f199")
    box.git("gc", "-q", "--prune=now")
    (box.top / "slow").unlink()
    lines = process.stdout.read().splitlines()
    assert lines[:3] == ["old", "saved 198", "saved 199"]
    assert sorted(lines[3:]) == sorted(f"f{n}" for n in range(200))
    assert not box.changes()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_snapshot_leaves_nothing(box, number):
    process = start_slowly(box, "echo", "ran")
    os.kill(process.pid, number)
    assert process.stdout.read() == "" and process.wait() != 0
    until(lambda: not snapshots(box) and not in_state(box, "sessions/*"))


def test_a_full_disk_is_named_and_nothing_is_left(box):
    box.write({"large": os.urandom(4 << 20)})
    before = snapshot(box.repo)
    done = box.unshared(
        "mkdir -p ~/.local/state; mount -t tmpfs -o size=2m none ~/.local/state;"
        "setpriv --inh-caps=-all --ambient-caps=-all fumehood run -- echo ran; echo $?;"
        "find ~/.local/state -path '*/snapshots/*/*/*' -o -path '*/sessions/*/*'"
    )
    assert done.stdout == "125\n" and "No space left on device" in done.stderr, done
    assert snapshot(box.repo) == before


def test_a_truncated_file_in_the_snapshot_is_an_error_that_names_it(box):
    box.sh("echo two >>a.txt")
    (snapshots(box)[0] / "tree/a.txt").write_text("o")
    done = box("diff", status=None)
    assert done.returncode != 0 and "a.txt" in done.stderr and not done.stdout


@pytest.mark.parametrize("place", ["repo/old", ".cache/old"])
def test_a_directory_can_be_renamed_in_the_workspace_and_in_a_scratch_overlay(box, place):
    box.write({f"{place}/deep/file": "kept\n"}, box.home)
    script = f"import os; p = '{box.home / place}'; os.rename(p, p + '2'); print(open(p + '2/deep/file').read())"
    assert box.python(script, *box.profile("mounts: {scratch: [~/.cache]}\n")).stdout == "kept\n\n"
    assert (box.home / place / "deep/file").exists()
