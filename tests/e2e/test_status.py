"""What each session is doing, as `list` and subscribers see it."""

import json
import os
import shutil
import signal
import socket
import struct
import subprocess

import pytest

from tests.harness import PATIENCE, until


def row(box, name):
    return next((row for row in box.json("list") if row["name"] == name), {})


def reaches(box, name, activity):
    return until(lambda: (found := row(box, name)).get("activity") == activity and found, lambda: row(box, name))


def counts(box):
    (found,) = box.json("list")
    return found["changes"], found["added"], found["removed"]


def test_a_script_waits_works_hangs_and_dies(box):
    script = "mkfifo /tmp/go; read name; echo building; cat /tmp/go; git push; echo done; read name"
    terminal = box.terminal(f"fumehood run --name one -- sh -c '{script}'")
    assert reaches(box, "one", "input")["needs_user"]
    terminal.press("Enter")
    terminal.see("\n│building")
    assert not reaches(box, "one", "working")["needs_user"]
    box("exec", "sh", "-c", "echo >/tmp/go")
    assert reaches(box, "one", "verdict")["waiting"] == 1
    box("pause")
    assert reaches(box, "one", "paused")["state"] == "paused"
    box("unpause")

    supervisor = box.supervisor()
    os.kill(supervisor, signal.SIGSTOP)
    assert "not responding" in box("list").stdout
    os.kill(supervisor, signal.SIGCONT)
    reaches(box, "one", "verdict")
    os.kill(supervisor, signal.SIGKILL)
    assert reaches(box, "one", "interrupted")["state"] == "interrupted"


def test_a_status_is_pushed_and_a_subscriber_that_never_reads_holds_nothing_up(box):
    process = box.start("read go; git push; true")
    directory = os.open(box.directory(), os.O_PATH)
    with socket.socket(socket.AF_UNIX) as reader, socket.socket(socket.AF_UNIX) as deaf:
        request = b'{"op": "subscribe"}'
        for each, count in (reader, 1), (deaf, 20_000):
            each.connect(f"/proc/self/fd/{directory}/control")
            each.settimeout(PATIENCE)
            each.sendall((struct.pack("!BI", 3, len(request)) + request) * count)
        os.close(directory)
        process.stdin.write("\n")
        process.stdin.flush()
        frames, status = reader.makefile("rb"), {}
        while status.get("state") != "verdict":
            status = json.loads(frames.read(struct.unpack("!BI", frames.read(5))[1]))
        assert status["prompts"][0].items() <= box.json("pending")[0].items() and status["prompts"][0]["argv"]
        assert status["run"] == box.events("start")[0]["seq"]
        box("stop")
        process.communicate(timeout=PATIENCE)


def test_the_cached_count_of_changes_follows_every_edit(box):
    box.sh("echo two >a.txt; sh -c 'seq 3 >b'")
    assert counts(box) == counts(box) == (2, 4, 1)
    box("apply", "b")
    assert counts(box) == (1, 1, 1)
    box("undo")
    assert counts(box) == (2, 4, 1)
    box("revert", "a.txt")
    assert counts(box) == (1, 3, 0)
    box.write({"b": "1\n2\n3\n"})  # As a merge would.
    assert counts(box) == (0, 0, 0)
    (box.repo / "b").unlink()
    assert counts(box) == (1, 3, 0)
    box("rewind", "0")
    assert counts(box) == (0, 0, 0)


def test_a_command_that_names_its_session_touches_no_other(box):
    if not shutil.which("strace"):
        pytest.skip("strace is not installed")
    box.sh("true")
    box.sh("true")
    named, other = (row["id"] for row in box.json("list"))

    def opens_the_other():
        words = ["strace", "-e", "trace=%file", "fumehood", "log", "-s", named]
        return (
            other in subprocess.run(words, cwd=box.repo, env=box.env, capture_output=True, text=True, check=True).stderr
        )

    until(lambda: not opens_the_other(), "the supervisors to let go")
