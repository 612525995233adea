"""One queue for the prompts of several sessions, and the rules that they share."""

import json
import os
import shutil
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.e2e.test_guard import SOCKET_SHELL
from tests.e2e.test_leaks import MASKED, post, printed_dotenv
from tests.harness import PATIENCE, PREFIX, until

ASKS = "commands: {ask: [uname, id, whoami]}\n"


def start(box, name, script, rules=ASKS):
    return box.start(script, "--name", name, *box.profile(rules, name))


def waiting(box, *names):
    def look():
        found = {prompt["session_name"]: prompt for prompt in box.json("pending", "--all")}
        return set(found) == set(names) and found

    return until(look, lambda: f"prompts of {names} in {box('pending', '--all').stdout}")


def supervisor(box, name):
    return box.supervisor(Path(next(row["path"] for row in box.json("list") if row.get("name") == name)))


def start_elsewhere(box, name, script):
    home, box.repo = box.repo, box.home / "library"
    box.repo.mkdir()
    process = start(box, name, script)
    box.repo = home
    return process


def test_a_saved_rule_reaches_the_running_sessions_of_its_workspace_only(box):
    start_elsewhere(box, "far", "uname")
    first = start(box, "first", "uname; id")
    prompts = waiting(box, "far", "first")
    refused = box("answer", prompts["far"]["id"], "allow", status=1)
    assert prompts["far"]["session"] in refused.stderr and "-s" in refused.stderr

    hung = start(box, "hung", "uname; id; read x; uname; echo over")
    prompts = waiting(box, "far", "first", "hung")
    assert "choose one" in box("answer", prompts["first"]["id"], "allow", status=1).stderr
    pid = supervisor(box, "hung")
    os.kill(pid, signal.SIGSTOP)
    listed = box("pending", "--all")
    assert [row.split()[0] for row in listed.stdout.splitlines()] == [prompts[n]["session"] for n in ("far", "first")]
    assert "far in library: run uname" in listed.stdout and "answer -s" in listed.stderr
    assert f"session {prompts['hung']['session']} does not respond" in listed.stderr

    box("answer", "-s", "first", prompts["first"]["id"], "allow", "--scope", "always")
    assert first.stdout.readline() == "Linux\n"
    os.kill(pid, signal.SIGCONT)
    assert hung.stdout.readline() == "Linux\n"
    settled = next(event for event in box.json("log", "-s", "hung") if event["type"] == "answer")
    assert (settled["rule"], settled["origin"]) == ("uname", "the user's answer, always")

    # An answer for one session leaves the other's prompt, and a revocation reaches a session that is idle.
    prompts = waiting(box, "far", "first", "hung")
    box("answer", "-s", "first", prompts["first"]["id"], "allow", "--scope", "session", "--pattern", "id")
    assert first.wait(PATIENCE) == 0
    box("answer", "-s", "hung", prompts["hung"]["id"], "deny")
    box("rules", "-s", "first", "--revoke", "uname")
    hung.stdin.write("\n")
    hung.stdin.flush()
    assert waiting(box, "far", "hung")["hung"]["argv"] == ["uname"]


def answer_other(terminal, text, *keys):
    terminal.see(">> OTHER SESSION", text)
    terminal.settle()
    terminal.press(PREFIX, *keys)


def answers(box, name):
    return [event for event in box.json("log", "-s", name) if event["type"] == "answer"]


@pytest.mark.parametrize("size, env", [((80, 24), {"NO_COLOR": "1", "LANG": "C"}), ((160, 45), {})])
def test_the_workbench_answers_another_session_and_never_confuses_the_two(box, size, env):
    profile = " ".join(box.profile(ASKS))
    terminal = box.terminal(f"fumehood run --name mine {profile} sh -c 'read x; whoami; read x'", size, **env)
    terminal.see("running")
    terminal.tmux("pipe-pane", f"cat >{box.top}/raw")
    other = start_elsewhere(box, "WAITING", "uname; id; uname; whoami; read x")
    screen = terminal.see("OTHER SESSION 1/1  WAITING in library: run uname", "for OTHER WAITING: y once")
    bar = [row for row in screen.splitlines() if "OTHER SESSION" in row or "why:" in row or "saves:" in row]
    assert all(row.startswith(">>") and row.endswith("<<") for row in bar) and "from: uname; id" in screen
    terminal.press(PREFIX, "Enter")
    terminal.see("[OTHER SESSION WAITING in library]", "/usr/bin/uname", "Would save")
    answer_other(terminal, "run uname", "y")
    terminal.see("Other session WAITING in library: Allowed")
    assert other.stdout.readline() == "Linux\n"

    # The attached session's prompt takes the bar, and '.' leads back to the other's.
    terminal.see("run id")
    terminal.press("Enter")
    terminal.see(" WAITING 1/2  run whoami", absent=["OTHER"])
    terminal.press(PREFIX, ".", PREFIX, "m")
    terminal.see("OTHER SESSION 2/2", "OTHER SESSION WAITING. Deny, with this note:")

    # The note is for the prompt that it was opened on, even when that has gone.
    box("answer", "-s", "WAITING", waiting(box, "mine", "WAITING")["WAITING"]["id"], "deny")
    terminal.see(" WAITING 1/2  run whoami")
    terminal.enter("no")
    terminal.see("Other session WAITING in library: prompt", "is not waiting")
    assert not answers(box, "mine")
    terminal.answer("run whoami", "n")

    answer_other(terminal, "run uname", "w")
    terminal.enter("x")
    terminal.see("does not match", "OTHER SESSION WAITING. Pattern")
    terminal.press("BSpace", "Enter")
    terminal.see("Save a rule for the OTHER SESSION")
    terminal.press("C-\\", "a")
    terminal.see("Finish this answer without the prefix")
    terminal.press("s")
    terminal.see("OTHER SESSION 1/1", "run whoami")
    assert [(event["verdict"], event["scope"]) for event in answers(box, "WAITING")] == [
        ("allow", "once"),
        ("deny", "once"),
        ("allow", "session"),
    ]
    assert (box.top / "raw").read_bytes().count(b"fumehood: session WAITING in library is waiting to run whoami") <= 1
    assert b"\033]9;fumehood: session WAITING in library is waiting to run uname" in (box.top / "raw").read_bytes()


def test_the_other_screens_show_prompts_and_drop_those_of_a_hung_or_dead_session(box):
    box.sh("echo new >n", "--name", "old")
    hung, killed = start(box, "hung", "uname; id; true"), start(box, "killed", "read x; id; true")
    waiting(box, "hung")
    review, replay = box.terminal("fumehood review -s old", (80, 24)), box.terminal("fumehood replay -s old")
    dashboard = box.terminal("fumehood", (80, 24))
    for terminal in review, replay, dashboard:
        terminal.see("OTHER SESSION 1/1  hung in repo: run uname", "answer: ctrl-\\")
    killed.stdin.write("\n")
    killed.stdin.flush()
    review.see("OTHER SESSION 1/2")
    pid = supervisor(box, "hung")
    os.kill(pid, signal.SIGSTOP)
    review.see("hung in repo does not respond", "OTHER SESSION 1/1  killed in repo: run id")
    os.kill(supervisor(box, "killed"), signal.SIGKILL)
    review.see("+new", absent=["OTHER SESSION"])
    os.kill(pid, signal.SIGCONT)
    replay.see("OTHER SESSION 1/1  hung")
    answer_other(replay, "run uname", "y")
    answer_other(dashboard, "hung in repo: run id", "n")
    dashboard.see("Other session hung in repo: Denied")
    assert hung.wait(PATIENCE) == 0 and hung.stdout.read() == "Linux\n"
    review.see("+new", absent=["OTHER SESSION"])


def test_a_deny_does_not_land_on_the_next_prompt_and_the_jail_cannot_cover_the_bar(box, sites):
    terminal = box.terminal("fumehood run sh -c 'read x; seq -f line%g 99; read x'")
    terminal.see("running")
    start(box, "other", f"uname {'-a ' * 60}& id {'-u ' * 60}; wait", "commands: {ask: [uname *, id *]}\n")
    terminal.see("OTHER SESSION 1/2")
    terminal.press("Enter")
    assert "OTHER SESSION 1/2  other in repo" in terminal.see("line9")

    terminal.settle()
    first, second = box.json("pending", "--all")
    os.kill(terminal.client(), signal.SIGSTOP)
    box("answer", "-s", "other", first["id"], "deny")
    terminal.press(PREFIX, "n")
    os.kill(terminal.client(), signal.SIGCONT)
    until(lambda: any(text in terminal.screen() for text in ("prompt is new", "is not waiting")), "a refusal")
    assert [prompt["id"] for prompt in box.json("pending", "--all")] == [second["id"]]

    box.start(SOCKET_SHELL, "--name", "alarm", *sites.profile(), *box.profile("alerts: {high: pause}\n", "pauses"))
    terminal.see("An alert has paused the other session alarm in repo")


def test_rules_that_are_saved_at_once_all_reach_every_session(box):
    started = [start(box, word, f"{word}; uname && id && whoami; true") for word in ("uname", "id", "whoami")]
    prompts = waiting(box, "uname", "id", "whoami")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: box("answer", "-s", name, prompts[name]["id"], "allow", "--scope=always"), prompts))
    assert [process.wait(PATIENCE) for process in started] == [0, 0, 0]
    assert sorted(rule["match"] for rule in box.json("rules")) == sorted(prompts)


def test_always_line_and_mask_work_from_another_sessions_bar(box, sites):
    printed_dotenv(box)
    terminal = box.terminal("fumehood run sh -c 'read x'")
    terminal.see("running")
    other = start_elsewhere(box, "far", "uname; uname; sh -c 'id; whoami'; true")
    answer_other(terminal, "run uname", "a")
    answer_other(terminal, "run id", "l")
    assert other.wait(PATIENCE) == 0 and len(other.stdout.readlines()) == 4
    assert [rule["match"] for rule in box.json("rules", "-s", "far")] == ["uname"] and not box.json("rules")

    leaky = box.start(post(), "--name", "leaky", *sites.profile(inspect=["*"]))
    answer_other(terminal, "the secrets in this request", "x")
    terminal.see("Other session leaky in repo: Masked")
    assert json.loads(leaky.communicate(timeout=PATIENCE)[0]) == {"text": MASKED}


def test_every_prompt_on_the_compare_screen_names_its_session(box):
    start(box, "one", "uname; true")
    start(box, "two", "id; true", "commands: {ask: [id]}\n")
    waiting(box, "one", "two")
    terminal = box.terminal("fumehood review -s one --compare two", (80, 24))
    terminal.see("Compare", "WAITING 1/2  one: run uname")
    terminal.press(PREFIX, ".")
    terminal.see("OTHER SESSION 2/2  two in repo: run id")


def test_a_session_that_cannot_be_asked_is_named_and_stop_kills_one_that_never_answers(box):
    process = start(box, "deaf", "trap '' TERM HUP; uname; read x")
    prompt = waiting(box, "deaf")["deaf"]
    control = box.directory() / "control"
    control.rename(control.with_name("away"))
    listed = box("pending", "--all")
    control.with_name("away").rename(control)
    assert f"session {prompt['session']} does not respond" in listed.stderr

    if not shutil.which("strace"):
        pytest.skip("strace is not installed")
    # The client's wait for a reply times out at once, and not after half a minute.
    words = ["strace", "-e", "trace=?poll,ppoll,pidfd_send_signal", "-e", "inject=?poll,ppoll:retval=0"]
    done = subprocess.run([*words, "fumehood", "stop"], cwd=box.repo, env=box.env, capture_output=True, text=True)
    assert done.returncode == 0 and "SIGKILL" in done.stderr, done.stderr
    assert process.wait(PATIENCE) == 125 and box.json("list")[0]["state"] == "interrupted"


def test_a_notification_has_no_secret_and_huge_prompts_hide_no_other(box):
    value = "m4dEup-V4lue-0f-mine"
    dashboard = box.terminal("fumehood run --name mine sh -c 'read x'")
    dashboard.see("running")
    dashboard.tmux("pipe-pane", f"cat >{box.top}/raw")
    script = f"x=$(printf %0120000d 0); for i in 1 2 3; do id $i{' $x' * 9} & done; uname {value}; true"
    profile = box.profile("commands: {ask: ['id *', 'uname *']}")
    box.start(script, "--name", "other", *profile, env={"MY_TOKEN": value})
    dashboard.see("OTHER SESSION 1/4", "run uname")
    until(lambda: b"is waiting to run uname" in (box.top / "raw").read_bytes(), "the notification")
    assert b"[redacted]" in (box.top / "raw").read_bytes().split(b"is waiting to run uname")[1][:20]
    huge = next(prompt for prompt in box.json("pending", "-s", "other") if prompt["argv"][0] == "id")
    box("answer", "-s", "other", huge["id"], "deny")
    dashboard.see("OTHER SESSION 1/3")


def test_a_client_connects_again_after_a_full_backlog_and_backs_off_if_it_is_dropped(box):
    start(box, "busy", "uname; true")
    waiting(box, "busy")
    pid, directory = supervisor(box, "busy"), os.open(box.directory(), os.O_PATH)
    control = f"/proc/self/fd/{directory}/control"

    def is_accepted():
        with socket.socket(socket.AF_UNIX, socket.SOCK_STREAM | socket.SOCK_NONBLOCK) as client:
            return client.connect_ex(control) == 0

    os.kill(pid, signal.SIGSTOP)
    while is_accepted():
        pass
    dashboard = box.terminal("fumehood")
    dashboard.see("not responding")
    os.kill(pid, signal.SIGCONT)
    dashboard.see("OTHER SESSION 1/1  busy")

    # A stand-in for the supervisor drops every connection.
    os.unlink(control)
    with socket.socket(socket.AF_UNIX) as listener, ThreadPoolExecutor() as pool:
        listener.bind(control)
        listener.listen()
        dropping = pool.submit(lambda: [listener.accept()[0].close() for _ in range(10_000)])
        try:
            box.terminal("fumehood").see("not responding")
            assert not dropping.done()
        finally:
            listener.shutdown(socket.SHUT_RDWR)
    os.close(directory)
