"""Which session a command takes, how it follows its workspace, and when it is deleted."""

import contextlib
import fcntl
import json
import os
import shutil
import signal
import struct
import subprocess
from pathlib import Path

import pytest

from tests.harness import FUMEHOOD, PREFIX, SABOTAGE, children, is_alive, until

MOUNTS_LOCK = 3  # SESSION_MOUNTS
SMALL = (80, 24)
QUESTION = "Discard it? [y/N]"
ONE_FILE = "1 changed file that is not applied (b)"


def sessions_directory(box):
    return box.home / ".local/state/fumehood/sessions"


def names(box):
    return [session["name"] for session in box.json("list")]


def id_of(box, name):
    return next(session["id"] for session in box.json("list") if session["name"] == name)


def await_supervisor(pid):
    until(lambda: not is_alive(pid), "the supervisor's end")


def waits_for_lock(pid):
    return any("->" in line and f" WRITE {pid} " in line for line in Path("/proc/locks").read_text().splitlines())


def leave_review(box, script):
    terminal = box.terminal(f"fumehood run --rm sh -c '{script}'", SMALL)
    terminal.see("Review", "--rm asks before it drops work.")
    terminal.settle()
    terminal.press("q")
    return terminal


@pytest.mark.parametrize("reply, left", [("", 1), ("n", 1), ("y", 0)])
def test_rm_asks_before_it_drops_work(box, reply, left):
    terminal = leave_review(box, "echo x >b; exit 3")
    terminal.see(ONE_FILE, QUESTION)
    terminal.enter(reply)
    terminal.see("is kept" if left else "--rm discarded", "[status 3]")
    assert [session["changes"] for session in box.json("list")] == [1] * left


def test_rm_asks_about_commits_after_their_review(box):
    terminal = box.terminal("fumehood run --rm git commit -q --allow-empty -m x", SMALL)
    terminal.see("Review", "other work: 1 commit on main")
    terminal.settle()
    terminal.press("q")
    terminal.see("1 commit on main", QUESTION)
    client = terminal.client()
    terminal.press("C-c")
    until(lambda: not is_alive(client), "the client's end")
    assert len(box.json("list")) == 1


@pytest.mark.parametrize("how", ["closed in review", "closed while running", "detached"])
@pytest.mark.parametrize("script, left", [("echo x >b", 1), ("true", 0)])
def test_rm_keeps_work_when_nobody_can_be_asked(box, how, script, left):
    terminal = box.terminal(f"fumehood run --rm sh -c '{script}; echo ready; read line'", SMALL)
    terminal.see("│ready")
    client, supervisor = terminal.client(), box.supervisor()
    if how == "closed in review":
        terminal.press(PREFIX, "r")
        terminal.see("Review")
        box("stop")
        terminal.see("The session has ended")
    if how == "detached":
        terminal.press(PREFIX, "d")
    else:
        terminal.close()
    until(lambda: not is_alive(client), "the client's end")
    if how != "closed in review":
        box("stop")
    await_supervisor(supervisor)
    assert [session["changes"] for session in box.json("list")] == [1] * left


def test_rm_discards_an_empty_session_however_late_a_hang_up_comes(box):
    terminal = box.terminal("fumehood run --rm sh -c 'echo ready; read line'", SMALL)
    terminal.see("│ready")
    terminal.press(PREFIX, "r")
    terminal.see("Review")
    box("stop")
    terminal.see("The session has ended")
    client = terminal.client()
    with contextlib.ExitStack() as held:  # The lock of the session's directory holds up the discarding.
        held.callback(os.close, lock := os.open(box.directory(), os.O_RDONLY))
        fcntl.flock(lock, fcntl.LOCK_EX)
        os.kill(client, signal.SIGHUP)
        until(lambda: waits_for_lock(client), "the discarding")
        os.kill(client, signal.SIGHUP)
    until(lambda: not is_alive(client), "the client's end")
    assert box.json("list") == []


def test_headless_rm_names_what_it_drops(box):
    box.commit({".gitignore": "*.o\n"})
    done = box.sh("touch a b c d e x.o; git commit -q --allow-empty -m x", "--rm")
    for loss in ["5 changed files that are not applied (a, b, c and 2 more)", "1 ignored file", "1 commit on main"]:
        assert loss in done.stderr
    assert os.listdir(sessions_directory(box)) == []


def test_stop_does_not_keep_rm_from_discarding(box):
    for _ in range(10):
        client = box.start("read line", "--rm")
        box("stop")
        assert client.wait() == 143 and box.json("list") == []


def test_a_mistyped_resume_with_rm_keeps_the_earlier_work(box):
    box.sh("echo x >b")
    box("resume", "--rm", "claud", status=127)
    assert list(box.changes()) == ["b"]


def test_the_dashboard_and_discard_name_the_same_losses_escaped(box):
    box.sh(r"""touch "$(printf 'b\033[7m')"; git commit -q --allow-empty -m x""")
    losses = ["1 changed file that is not applied", r"(b\x1b[7m)", "1 commit on main"]
    box.terminal("fumehood discard", SMALL).see(*losses, QUESTION)
    dashboard = box.terminal("fumehood", SMALL)
    dashboard.see("finished")
    dashboard.press("G", "D")
    dashboard.see("Discard this session?", *losses)
    dashboard.press("y")
    dashboard.see("There are none.")


@pytest.fixture
def two(box):
    box.sh("echo 1 >old", "--name", "old")
    box.sh("echo 2 >new", "--name", "new")
    return box


@pytest.mark.parametrize(
    "words, default",
    [(["resume", "true"], "old"), (["rewind", "1"], "old"), (["diff"], "new"), (["note", "--event", 1, "x"], "new")],
)
def test_the_default_session_is_the_last_used(two, words, default):
    two(words[0], "-s", "old", *words[1:])
    assert f"using session {id_of(two, default)} ({default})" in two("apply", "--all").stderr
    assert [name for name in ("old", "new") if (two.repo / name).exists()] == [default]


def test_an_exec_that_finds_its_session_ended_does_not_use_it(two):
    assert "is not running" in two("exec", "-s", "old", "true", status=125).stderr
    assert list(two.changes()) == ["new"]


@pytest.mark.parametrize("words", [["run", "--name", "used"], ["resume", "-s", "old", "--name", "used"]])
def test_a_command_waits_for_the_session_that_is_starting(two, words):
    def launch(*words):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        two.started.append(subprocess.Popen([FUMEHOOD, *words], cwd=two.repo, env=two.env, text=True, **pipes))
        return two.started[-1]

    # The start is held at a lock that it needs: that of the sessions, or that of the old one's mounts.
    with contextlib.ExitStack() as held:
        held.callback(os.close, sessions := os.open(sessions_directory(two), os.O_RDONLY))
        locks = held.enter_context(open(sessions_directory(two) / id_of(two, "old") / "locks", "w"))
        fcntl.lockf(locks, fcntl.LOCK_EX, 1, MOUNTS_LOCK)
        fcntl.flock(sessions, fcntl.LOCK_EX)
        client = launch(*words, "cat")
        until(lambda: "fumehood-superv" in children(client.pid), "the supervisor")
        guest = launch("exec", "touch", "guest")
        until(lambda: guest.poll() is not None or waits_for_lock(guest.pid), "exec")
    assert "(used)" in guest.communicate()[1] and guest.returncode == 0
    client.communicate()
    assert "guest" in two.changes()


def test_leaving_a_workbench_uses_its_session(box):
    terminal = box.terminal("fumehood run sh -c 'touch mine; echo ready; read line'", SMALL)
    terminal.see("│ready")
    box.sh("touch other")
    terminal.press(PREFIX, "d")
    terminal.see("[status 0]")
    assert list(box.changes()) == ["mine"]


@pytest.mark.parametrize("command, status", [("claud", 127), ("./a.txt", 126), ("./no-interpreter", 127)])
def test_a_command_that_cannot_start_leaves_no_session(two, command, status):
    two.write({"no-interpreter": "#!/no/such/program\n"})
    (two.repo / "no-interpreter").chmod(0o755)
    two("run", "--name", "typo", command, status=status)
    assert names(two) == ["new", "old"] and len(os.listdir(sessions_directory(two))) == 2


def test_a_denied_command_keeps_its_journal_and_is_not_the_default(two):
    two.sh("true", "--name", "denied", *two.profile("commands: {deny: ['sh *']}"), status=126)
    assert "deny" in two("log", "-s", "denied").stdout and list(two.changes()) == ["new"]


def test_a_command_that_ran_and_exits_127_keeps_its_session(two):
    two.sh("touch last; claud", status=127)
    assert list(two.changes()) == ["last"]


def test_undo_goes_back_through_the_exports_of_every_session_and_pack(two):
    two.sh("echo 3 >packed")
    two("pack", two.top / "work.pack")
    two("apply", "--all", "-s", "new")
    two("apply", "--all", "-s", two.top / "work.pack")
    two("apply", "--all", "-s", "old")
    two("resume", "-s", "new", "true")
    assert [two("undo").stdout for _ in range(3)] == [f"took back {name}\n" for name in ("old", "packed", "new")]
    assert "no export" in two("undo", status=1).stderr


def test_undo_does_not_skip_the_export_of_a_discarded_session(two):
    two("apply", "--all", "-s", "old")
    two("apply", "--all", "-s", "new")
    two("discard", "-s", "new")
    assert "has been discarded" in two("undo", status=1).stderr and two.read("old") == "1\n"
    assert two("undo", "-s", "old").stdout == "took back old\n"


def save_rule(box, command):
    client = box.start(command, "--rm")
    box("answer", box.prompts()[0]["id"], "deny", "--scope", "always")
    client.communicate()


def rules(box):
    return sorted(rule["match"] for rule in box.json("rules"))


@pytest.fixture
def used(box):
    """A workspace with a saved rule, a kept file, a receipt and two sessions, one with a profile inside it."""
    box.commit({"keep.yaml": "mounts:\n  keep: [~/.note.txt]\n"})
    if not subprocess.check_output(["stat", "-c", "%W", box.repo]).strip(b"0\n"):
        pytest.skip("this file system has no birth times")
    save_rule(box, "git push")
    box.sh("echo 1 >applied", "--name", "first")
    box("apply", "--all")
    box.sh("echo x >b; echo kept >~/.note.txt", "--name", "second", "-p", "./keep.yaml")
    return box


def move(box, name="moved", copy=False):
    old, box.repo = box.repo, box.home / name
    if copy:
        shutil.copytree(old, box.repo, symlinks=True)
        shutil.rmtree(old)
    else:
        old.rename(box.repo)
    return old


def forget_identities(box):
    """As the state was before identities were recorded."""
    for path in sessions_directory(box).glob("*/session.json"):
        path.write_text(json.dumps({k: v for k, v in json.loads(path.read_text()).items() if k != "identity"}))
    for path in sessions_directory(box).parent.glob("workspaces/*/workspace.json"):
        path.unlink()


def assert_everything_followed(box):
    assert {session["workspace"] for session in box.json("list")} == {str(box.repo)}
    assert "git push" in rules(box) and [receipt["paths"] for receipt in box.json("receipts")] == [["applied"]]
    assert box.sh("cat ~/.note.txt", "--rm", "-p", "./keep.yaml").stdout == "kept\n"
    assert box("undo").stdout == "took back applied\n"
    assert box.sh("pwd; cat b", "-s", "second", verb="resume").stdout == f"{box.repo}\nx\n"
    box("apply", "--all")
    assert box.read("b") == "x\n"
    box("verify")


@pytest.mark.parametrize("words", [["changes"], ["changes", "-s", "first"], ["list"], ["run", "--rm", "true"]])
def test_everything_follows_a_rename(used, words):
    move(used)
    assert "with 2 sessions" in used(words[0], "-C", used.repo, *words[1:], cwd=used.top).stderr
    assert_everything_followed(used)


def test_review_opens_after_a_rename_that_left_a_symlink(used):
    move(used).symlink_to(used.repo)
    used.terminal("fumehood review", SMALL).see("Review", "moved", "A b")
    assert_everything_followed(used)


def test_saved_rules_follow_without_any_session(used):
    for name in names(used):
        used("discard", "--yes", "-s", name)
    move(used)
    assert "deny" in used("profile", "check", "--command", "git push").stdout


def test_the_exports_of_a_pack_follow(used):
    used("pack", used.top / "work.pack")
    used("apply", "--all", "-s", used.top / "work.pack")
    move(used)
    assert used("undo").stdout == "took back b\n"


def test_a_move_that_is_killed_at_any_step_is_finished_later(used):
    for step in range(1, 200):
        move(used, f"moved-{step}")
        done = used("list", env={"LD_PRELOAD": SABOTAGE, "FAULT": f"{step},kill"}, status=None)
        assert {session["workspace"] for session in used.json("list")} == {str(used.repo)}, step
        assert rules(used) == ["git push"], step
        if done.returncode == 0:
            break
    assert 5 < step < 199
    assert_everything_followed(used)


@pytest.mark.parametrize("case", ["another file system", "no identity"])
def test_a_move_that_cannot_be_recognised_is_named_once(used, case):
    if case == "no identity":
        forget_identities(used)
    move(used, copy=case == "another file system")
    second = id_of(used, "second")
    assert f"-s {second} -C {used.repo}" in used("apply", "--all", status=1).stderr
    assert "-C DIR" in used("apply", "--all", "-s", second, status=1).stderr
    save_rule(used, "git push origin")
    used.sh("true", "--rm", "-p", "./keep.yaml")
    used("changes", "-s", second, "-C", used.repo)
    assert rules(used) == ["git push", "git push origin"]
    assert_everything_followed(used)


def test_sessions_without_an_identity_follow_once_their_workspace_has_been_seen(used):
    forget_identities(used)
    used("list")
    move(used)
    assert_everything_followed(used)


def test_a_kept_file_at_both_paths_is_not_lost(used):
    move(used, copy=True)
    used.sh("echo newer >~/.note.txt", "--rm", "-p", "./keep.yaml")
    said = used("changes", "-s", "second", "-C", used.repo).stderr
    (older,) = sessions_directory(used).parent.glob("workspaces/*/kept/*.before-move-*")
    assert str(older) in said and older.read_text() == "kept\n"
    assert used.sh("cat ~/.note.txt", "-p", "./keep.yaml").stdout == "newer\n"


def test_a_copy_is_not_a_move(used):
    copy = shutil.copytree(used.repo, used.home / "copy")
    assert "has no session" in used("apply", "--all", "-C", copy, status=1).stderr
    assert "still exists" in used("apply", "--all", "-s", "second", "-C", copy, status=1).stderr
    assert not (copy / "b").exists() and not (used.repo / "b").exists()


def test_a_reused_inode_number_is_not_a_move(used):
    inode = used.repo.stat().st_ino
    shutil.rmtree(used.repo)
    other = used.home / "other"
    other.mkdir()
    for path in sessions_directory(used).parent.glob("*/*/*.json"):
        path.write_text(path.read_text().replace(f'"{inode:x}-', f'"{other.stat().st_ino:x}-'))
    assert "has no session" in used("changes", cwd=other, status=1).stderr


def test_another_clone_at_the_old_path_gets_no_session(used):
    old = move(used)
    used.git("clone", "-q", ".", old)
    assert "has no session" in used("apply", "--all", cwd=old, status=1).stderr
    for words in (["apply", "--all", "-s", "second"], ["undo"]):
        assert "another directory" in used(*words, cwd=old, status=1).stderr
    assert_everything_followed(used)


def test_a_new_clone_in_place_takes_a_session_when_told_to(used):
    move(used, "copy", copy=True)
    move(used, "repo")
    used("changes", "-s", "second", "-C", used.repo)
    assert_everything_followed(used)


def test_two_workspaces_that_swap_paths_keep_their_own(used):
    other = used.home / "other"
    other.mkdir()
    used.sh("touch theirs", cwd=other)
    other.rename(used.home / "spare")
    (used.home / "spare").rename(move(used, "other"))
    assert list(used.changes()) == ["b"] and rules(used) == ["git push"]
    used.repo = used.home / "repo"
    assert list(used.changes()) == ["theirs"] and rules(used) == []


def test_a_running_session_follows_once_it_has_ended(used):
    client = used.start("echo ready; read line; git push; cat a.txt; echo late >c")
    client.stdout.readline()
    move(used)
    assert "fumehood stop" in used("apply", "--all", status=1).stderr
    assert used("exec", "cat", "a.txt").stdout == "one\n"
    out, errors = client.communicate("\n")
    assert out == "one\n" and "not allowed" in errors
    assert list(used.changes()) == ["c"]
    assert_everything_followed(used)


def test_the_dashboard_does_not_move_another_workspaces_session(used):
    other = used.home / "other"
    other.mkdir()
    dashboard = used.terminal(f"fumehood -C {other}", SMALL)
    dashboard.see("finished")
    dashboard.press("G", "k", "Enter")
    dashboard.see("Review", "A b")


@pytest.mark.parametrize("content", ["", '{"format":1,"work', "[]", '{"workspace":"relative"}', None])
def test_a_damaged_session_is_discarded_by_its_id(box, content):
    box.sh("echo x >b")
    path = box.directory()
    if content is None:
        (path / "session.json").unlink()
    else:
        (path / "session.json").write_text(content)
    how = f"fumehood discard -s {path.name}"
    assert how in box("list").stderr and how in box("diff", "-s", path.name, status=1).stderr
    assert "--yes" in box("discard", "-s", path.name, status=1).stderr
    terminal = box.terminal(how, SMALL)
    terminal.see("could not be compared", QUESTION)
    terminal.enter("y")
    terminal.see("[status 0]")
    assert os.listdir(path.parent) == []


def test_a_damaged_session_that_runs_can_be_stopped(box):
    box.start("echo ready; read line").stdout.readline()
    path = box.directory()
    (path / "session.json").write_text("")
    assert "is running" in box("discard", "--yes", "-s", path.name, status=1).stderr
    box("stop", "-s", path.name)
    assert [session["state"] for session in box.json("list")] == ["ended"]


def test_a_session_of_a_newer_format_is_not_damaged(box):
    box.sh("true")
    path = box.directory()
    (path / "session.json").write_text('{"format":99}')
    assert "upgrade" in box("discard", "--yes", "-s", path.name, status=1).stderr and path.exists()


def test_a_discard_that_is_killed_at_any_step_is_finished_or_not_begun(box):
    box.sh("mkdir d; echo x >d/b")
    path = box.directory()
    await_supervisor(box.supervisor(path))
    saved = shutil.copytree(path, box.top / "saved", symlinks=True, ignore=shutil.ignore_patterns("work", "middle"))
    interrupted = 0
    for step in range(1, 200):
        done = box("discard", "--yes", env={"LD_PRELOAD": SABOTAGE, "FAULT": f"{step},kill"}, status=None)
        if done.returncode == 0:
            break
        if path.exists():
            assert list(box.changes()) == ["d/b"], step
            continue
        interrupted += len(os.listdir(path.parent))
        assert box.json("list") == [] and os.listdir(path.parent) == [], step
        shutil.copytree(saved, path, symlinks=True)
    assert interrupted > 5 and os.listdir(path.parent) == []


def test_a_session_is_collected_if_its_creation_was_killed_and_not_before(box):
    box.sh("true", "--name", "earlier")
    earlier = box.directory()
    # The start waits for the lock of the workspace's snapshots, after it has made its directory.
    (cache,) = earlier.parent.parent.glob("snapshots/*")
    lock = os.open(cache, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    client = subprocess.Popen([FUMEHOOD, "run", "true"], cwd=box.repo, env=box.env, stdin=subprocess.DEVNULL)
    box.started.append(client)
    (made,) = until(lambda: set(earlier.parent.iterdir()) - {earlier}, "the new directory")
    supervisor = until(lambda: box.supervisor(made), "its supervisor")
    try:
        assert box("list").stderr == "" and made.exists()
    finally:
        os.kill(supervisor, signal.SIGKILL)
        os.close(lock)
    await_supervisor(supervisor)
    assert names(box) == ["earlier"] and not made.exists()


def test_collection_waits_for_a_creation_that_has_not_taken_its_lock(box):
    made = sessions_directory(box) / "0123abcd"
    made.mkdir(parents=True)
    (made.parent / "notes").mkdir()
    parent = os.open(made.parent, os.O_RDONLY)
    fcntl.flock(parent, fcntl.LOCK_SH)
    lister = subprocess.Popen([FUMEHOOD, "list"], cwd=box.repo, env=box.env)
    box.started.append(lister)
    until(lambda: f"-> FLOCK  ADVISORY  WRITE {lister.pid} " in open("/proc/locks").read(), "the wait")
    with open(made / "locks", "w") as locks:
        fcntl.fcntl(locks, fcntl.F_OFD_SETLK, struct.pack("hhqqi4x", fcntl.F_WRLCK, os.SEEK_SET, 0, 1, 0))
        os.close(parent)
        assert lister.wait() == 0 and made.exists()
    box("list")
    assert os.listdir(made.parent) == ["notes"]
