"""One queue for the prompts of several sessions, and the rules that they share."""

import os
import signal
from pathlib import Path

from tests.harness import until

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
    assert first.wait() == 0
    box("answer", "-s", "hung", prompts["hung"]["id"], "deny")
    box("rules", "-s", "first", "--revoke", "uname")
    hung.stdin.write("\n")
    hung.stdin.flush()
    assert waiting(box, "far", "hung")["hung"]["argv"] == ["uname"]
