"""Starting, ending and finding sessions."""

import hashlib
import json
import os
import re
import signal
import subprocess

import pytest

from tests.harness import FUMEHOOD, ROOT, SABOTAGE, children, processes, until


def test_streams_and_status_are_relayed(box):
    data = os.urandom(3 << 20)
    done = box.sh("cat; echo oops >&2; exit 7", input=data, raw=True, status=7)
    assert done.stdout == data
    assert done.stderr.startswith(b"oops\n")


@pytest.mark.parametrize(
    "words, status",
    [
        (["no-such-program"], 127),
        (["./a.txt"], 126),
        (["sh", "-c", "kill -9 $$"], 137),
        (["--ask", "maybe"], 125),
        (["--bogus"], 125),
        (["-p", "missing"], 125),
    ],
)
def test_exit_statuses(box, words, status):
    assert "fumehood: " in box("run", *words, status=status).stderr


@pytest.mark.parametrize("env", [{}, {"LD_PRELOAD": SABOTAGE, "WITHOUT": "new-kernel"}], ids=["now", "before 6.15"])
def test_each_commands_status_is_recorded(box, env):
    box.sh("for n in 0 1 2 3 4 5; do sh -c 'exit $0' $n; done; no-such-program; exit 6", env=env, status=6)
    assert [event["status"] for event in box.events("exit")] == list(range(7))


def test_a_burst_of_ends_is_recorded_under_the_jails_pids_though_nothing_follows(box):
    client = box.start("for n in $(seq 50); do sh -c 'echo $$; exit $0' $n; done; read more")
    expected = [(int(client.stdout.readline()), n) for n in range(1, 51)]
    until(lambda: box.events("exit", status=50))
    assert [(event["pid"], event["status"]) for event in box.events("exit")][1:] == expected


def test_the_last_ends_of_a_session_are_recorded_in_order(box):
    client = box.start(
        "for n in $(seq 60); do sh -c 'echo $$; exec sleep 600' & done;"
        "read pids; for p in $pids; do kill $p; wait $p; done"
    )
    pids = [int(client.stdout.readline()) for _ in range(60)]
    until(lambda: len(box.events("exec", argv=["sleep", "600"])) == 60)
    client.communicate(" ".join(map(str, pids)) + "\n")
    assert [event["pid"] for event in box.events("exit")][1:-1] == pids


def test_a_closed_pipe_reaches_the_command(box):
    done = subprocess.run(
        "fumehood run yes | head -1", shell=True, cwd=box.repo, env=box.env, capture_output=True, timeout=60
    )
    assert done.stdout == b"y\n"
    assert box.events("end")[0]["status"] == 128 + signal.SIGPIPE


def test_a_signal_is_passed_on(box):
    client = box.start("trap 'exit 9' TERM; echo ready; sleep 600 & wait")
    client.stdout.readline()
    client.terminate()
    assert client.wait() == 9


def test_a_headless_session_ends_with_its_client(box):
    box.start("exec sleep 600").kill()
    until(lambda: box.json("list")[0]["state"] == "ended")


def test_the_command_starts_in_the_current_directory(box):
    box.commit({"sub/x": ""})
    assert box("run", "pwd", cwd=box.repo / "sub").stdout == f"{box.repo}/sub\n"
    assert box("-C", box.repo, "run", "pwd", cwd="/").stdout == f"{box.repo}\n"


def test_odd_paths_work(box):
    box.repo = box.repo.rename(box.home / ("a,b:c \\ \n" + "x" * 200))
    box.env["XDG_STATE_HOME"] = str(box.top / ("s,t:" + "y" * 200))
    box.start("echo two >a.txt; read line")
    until(box.changes)
    box("stop")
    box("apply", "--all")
    assert box.read("a.txt") == "two\n"


def test_resume_keeps_files_home_profiles_and_command(box):
    box.sh("echo x >>a.txt; echo x >>~/h; cat a.txt ~/h; echo $V", *box.profile("env: {set: {V: v}}"))
    assert box("resume").stdout == "one\nx\nx\nx\nx\nv\n"
    assert box.sh("cat a.txt").stdout == "one\n"


def test_stop_ends_even_what_ignores_it(box):
    client = box.start("trap '' TERM HUP; echo ready; exec sleep 600")
    client.stdout.readline()
    assert "is running" in box("resume", status=125).stderr
    assert "is running" in box("discard", "--yes", status=1).stderr
    box("stop")
    assert client.wait() == 137
    assert "not running" in box("stop", status=1).stderr


def test_pause_freezes_and_unpause_thaws(box):
    client = box.start("sleep 600 & echo ready; read line; echo $line")
    client.stdout.readline()
    shell = children(children(box.supervisor())["fumehood-init"])["sh"]
    sleeper = until(lambda: children(shell).get("sleep"))
    box("pause")
    assert [state for pid, _, _, state in processes() if pid in (shell, sleeper)] == ["t", "t"]
    assert box.json("list")[0]["state"] == "paused"
    assert "paused" in box("exec", "true", status=125).stderr
    box("unpause")
    assert client.communicate("on\n")[0] == "on\n"


def test_exec_shares_the_jail_and_its_rules(box):
    client = box.start("echo here >/tmp/mark; echo ready; read line", "--ask", "deny")
    client.stdout.readline()
    assert box("exec", "sh", "-c", "cat /tmp/mark -; exit 4", input="in", status=4).stdout == "here\nin"
    assert "not allowed" in box("exec", "git", "push", status=126).stderr
    box("stop")
    assert "not running" in box("exec", "true", status=125).stderr


def test_an_exec_beyond_the_limit_says_why_it_fails(box):
    box.start("echo ready; read line").stdout.readline()
    for _ in range(64):
        words = [FUMEHOOD, "exec", "sh", "-c", "echo ready; read line"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        box.started.append(subprocess.Popen(words, cwd=box.repo, env=box.env, text=True, **pipes))
        assert box.started[-1].stdout.readline() == "ready\n"
    assert "64 from 'fumehood exec' or ssh are running" in box("exec", "true", status=125).stderr
    box.started[-1].communicate("\n")
    box.started.pop()
    box("exec", "true")


def test_sessions_are_chosen_by_name_and_never_guessed(box):
    box.start("read line", "--name", "first")
    box.start("read line")
    assert "-s" in box("stop", status=1).stderr
    assert "exists" in box("run", "--name", "first", "true", status=125).stderr
    box("stop", "-s", "first")
    assert [(s["name"], s["state"]) for s in box.json("list")] == [(None, "running"), ("first", "ended")]


def test_discard_asks_before_losing_work_and_follows_no_link(box):
    box.write({"outside/keep": "x"}, box.top)
    box.sh(f"ln -s {box.top}/outside link; mkdir -p d/e; chmod 0 d; ln -s {box.top}/outside ~/link")
    directory = box.directory()
    assert "--yes" in box("discard", status=1).stderr
    box("discard", "--yes")
    assert not directory.exists() and (box.top / "outside/keep").exists()


def test_the_state_directory_can_be_removed_by_hand(box):
    box.sh("echo x >b")
    subprocess.run(["rm", "-r", box.home / ".local"], check=True, stdin=subprocess.DEVNULL)


def test_rm_leaves_nothing(box):
    box.sh("echo x >b; echo y >~/c", "--rm")
    assert os.listdir(box.home / ".local/state/fumehood/sessions") == []


def test_old_sessions_are_pruned_unless_they_hold_work(box):
    for name, script in [("idle", "true"), ("edited", "echo x >b"), ("committed", "git commit -q --allow-empty -m x")]:
        box.sh(script, "--name", name)
        os.utime(box.directory() / "journal.jsonl", (0, 0))
    os.utime(box.home / ".local/state/fumehood/pruned", (0, 0))
    box("run", "--name", "new", "true")
    assert [s["name"] for s in box.json("list")] == ["new", "committed", "edited"]


def test_the_journal_is_a_hash_chain_that_ends_in_the_printed_hash(box):
    box.sh("echo x >b")
    box("apply", "--all")
    done = box("resume")
    previous = "0" * 64
    for seq, line in enumerate((box.directory() / "journal.jsonl").read_bytes().splitlines(), 1):
        event = json.loads(line)
        assert (event["seq"], event["prev"]) == (seq, previous)
        assert re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:.]+Z", event["time"])
        previous = hashlib.sha256(line).hexdigest()
    assert previous in done.stderr and previous in (box.directory() / "journal.head").read_text()
    assert (box.directory().parent.parent.stat().st_mode & 0o777) == 0o700


def test_nothing_runs_once_the_journal_cannot_be_written(box):
    client = box.start("echo ready; read line; touch late; echo survived")
    client.stdout.readline()
    size = (box.directory() / "journal.jsonl").stat().st_size
    subprocess.run(["prlimit", f"--pid={box.supervisor()}", f"--fsize={size}"], check=True)
    out, errors = client.communicate("\n")
    assert (client.returncode, box.changes()) == (125, {})
    assert "journal.jsonl" in errors


@pytest.mark.parametrize("pause", [0.002, 0.05, 0.5])
def test_the_terminal_is_recorded_as_asciicast(box, pause):
    box.sh(rf"printf 'caf\303'; sleep {pause}; printf '\251\n'")
    header, *events = map(json.loads, (box.directory() / "terminal.cast").read_text().splitlines())
    assert header["version"] == 2
    assert "".join(text for _, code, text in events if code == "o") == "café\r\n"


def test_log_follows_until_the_end_and_escapes(box):
    client = box.start(r"""read line; /bin/echo "$(printf '\033]0;x\377')" """)
    follower = subprocess.Popen([FUMEHOOD, "log", "--follow"], cwd=box.repo, env=box.env, stdout=subprocess.PIPE)
    client.stdin.write("\n")
    client.stdin.flush()
    log = follower.communicate(timeout=30)[0]
    assert b"\033" not in log and b"\\x1b]0;x" in log and b"end " in log
    assert box.events("exec")[-1]["argv_b64"]


def test_headless_output_cannot_drive_a_terminal(box):
    terminal = box.terminal(r"fumehood run --headless printf '\033]2;owned\007\033[31mred\033[m\n'")
    terminal.see(r"\x1b]2;owned\x07red", "[status 0]")
    assert terminal.variable("pane_title") != "owned"
    assert "\033[31mred" in terminal.screen("-e")


def test_help_everywhere_and_the_manual_has_every_option(box):
    manual = (ROOT / "man/fumehood.1.md").read_text()
    commands = re.findall(r"^  ([a-z]+)  ", box("--help").stdout, re.M)
    assert len(commands) > 20 and box("--version").stdout.startswith("fumehood ")
    for command in commands:
        text = box(command, "--help").stdout
        assert text.startswith(f"usage: fumehood {command}") and f"\nfumehood {command}" in manual
        assert [name for name in re.findall(r" --([a-z]+)", text) if f"--{name}" not in manual] == []


@pytest.mark.parametrize(
    "words", [["nonsense"], ["log", "extra"], ["answer", "1"], ["answer", "x", "allow"], ["apply"], ["diff", "-s"]]
)
def test_misuse_exits_2(box, words):
    assert "--help" in box(*words, status=2).stderr


def test_a_wrong_choice_is_refused_with_the_choices(box):
    assert "--ask takes deny|allow|wait, and not 'x'" in box("run", "--ask=x", "true", status=125).stderr
    assert "mark takes accept|reject|clear, and not 'x'" in box("mark", "x", "a.txt", status=2).stderr
    assert "usage: fumehood profile list" in box("profile", status=2).stderr


def test_an_installed_copy_finds_its_data(box):
    words = ["make", "-s", "-o", "all", f"BUILD={ROOT}/build", f"PREFIX={box.top}/usr", "install"]
    subprocess.run(words, cwd=ROOT / "source", check=True)
    program = f"{box.top}/usr/bin/fumehood"
    box.terminal(f"{program} run -p strict sh -c ls", FUMEHOOD_THEME="light").see("WAITING", "run ls")
    assert "changed file" in box.terminal(f"{program} demo --headless </dev/null").see("[status 0]")
