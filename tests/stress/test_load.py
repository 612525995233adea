"""Many sessions, many prompts, and many commands."""

import os
import re
import time
from pathlib import Path

from tests.harness import PREFIX, until


def kilobytes(pid, field):
    return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def test_twenty_sessions_at_once(box, server):
    profile = box.profile(server.routes("allow: [a.example.test]"))
    script = "read n; echo $n >>a.txt; echo $n >f$n; curl -s http://a.example.test/$n; read x; cat a.txt; ls"
    clients = [box.start(script, "--name", f"s{n}", *profile) for n in range(20)]
    for n, client in enumerate(clients):
        print(n, file=client.stdin, flush=True)
    until(lambda: len(server.requests) == 20)
    assert [session["state"] for session in box.json("list")] == ["running"] * 20
    for n, client in enumerate(clients):
        assert client.communicate("\n")[0].split() == ["hello", "one", str(n), "a.txt", f"f{n}"]
        assert {change["path"] for change in box.json("changes", "-s", f"s{n}")} == {"a.txt", f"f{n}"}


def test_five_hundred_prompts_wait_and_those_past_the_limit_are_refused(box):
    script = "for n in $(seq $1 $2); do /bin/echo asked $n & done"
    client = box.start(
        f"ask() {{ {script}; }}; ask 1 500; read x; ask 501 1010; wait", *box.profile("commands: {ask: [echo *]}")
    )
    prompts = box.prompts(500)
    terminal = box.terminal("fumehood attach")
    terminal.see("WAITING 1/500")
    terminal.settle()
    terminal.press(PREFIX, "y")
    terminal.see("WAITING 1/499")
    assert box("exec", "true").returncode == 0
    print(file=client.stdin, flush=True)
    until(lambda: len(box.events("exec", why="1,000 prompts are waiting already")) == 9)
    assert len(box.json("pending")) == 1000
    box("answer", prompts[-1]["id"], "allow", "--scope", "session", "--pattern", "echo asked *")
    assert client.communicate()[0].count("asked") == 1001


def test_a_hundred_thousand_commands_leave_nothing_behind(box):
    script = "while read n; do seq $n | xargs -P 2 -n 1 true; echo; done"
    client, sizes = box.start(script), []
    supervisor = box.supervisor()

    def descriptors():
        """The fewest in three seconds, since a checkpoint or a command that just ended holds some briefly."""
        counts = []
        for _ in range(300):
            counts.append(len(os.listdir(f"/proc/{supervisor}/fd")))
            time.sleep(0.01)
        return min(counts)

    for count in 10_000, 90_000:
        print(count, file=client.stdin, flush=True)
        assert client.stdout.readline() == "\n"
        box("exec", "true")
        sizes.append((descriptors(), kilobytes(supervisor, "RssAnon")))
    client.communicate()
    assert sizes[1][0] <= sizes[0][0] and sizes[1][1] <= sizes[0][1] + 256, sizes
    with (box.directory() / "journal.jsonl").open() as journal:
        assert sum('"type":"exec"' in line and '"argv":["true",' in line for line in journal) == 100_000


def test_the_supervisor_keeps_no_history_of_checkpoints(box):
    script = "while read n; do for i in $(seq $n); do echo $i | tee $(seq -f f%g 100) >/dev/null; done; echo; done"
    client, sizes = box.start(script), []
    for count, total in (50, 50), (500, 550):
        print(count, file=client.stdin, flush=True)
        assert client.stdout.readline() == "\n"
        until(lambda: len(box.json("checkpoints")) >= total)
        sizes.append(kilobytes(box.supervisor(), "RssAnon"))
    assert sizes[1] <= sizes[0] + 2048, sizes
