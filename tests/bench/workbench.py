"""The pane beside tmux, and the workbench when idle, flooded and full."""

import hashlib
import json
import statistics
from datetime import datetime, timedelta

from tests.bench.tools import Pty, cpu_seconds, interleaved, peak_megabytes, ratio
from tests.harness import children

PANE = (91, 40)  # What the assistant gets at 160x45.
STEP_SECONDS = 0.01
CAT_LOOP = "while printf '~~%s\\n' ~~; read x; do cat sample; done"
FLOOD = "python3 -c \"while True: open('/tmp/flood', 'w').close()\" & "


def both(box, script):
    (box.top / "tmux.conf").write_text("set -g status off\nset -g destroy-unattached on\n")
    tmux = (
        "tmux",
        "-u",
        "-S",
        str(box.top / "tmux"),
        "-f",
        str(box.top / "tmux.conf"),
        "new-session",
        "sh",
        "-c",
        script,
    )
    return Pty(box, "fumehood", "run", "sh", "-c", script), Pty(box, *tmux, size=PANE)


def echo(terminal):
    terminal.idle(0.03)
    return terminal.response(b"~", b"~")


def latency(box):
    ours, theirs = both(box, "printf 'R%sY\\n' EAD; stty -icanon; cat >/dev/null")
    with ours, theirs:
        ours.see(b"READY")
        theirs.see(b"READY")
        yield ratio("key to echo / tmux", *interleaved(80, lambda: echo(ours), lambda: echo(theirs)), 1.5)
        pids = [ours.pid, box.supervisor(), *children(box.supervisor()).values()]
        before = sum(map(cpu_seconds, pids))
        ours.idle(10)
        yield "idle, all of our processes: percent of a core", (sum(map(cpu_seconds, pids)) - before) * 10, 1, ""


def commit_sample(box):
    line = "the quick brown fox jumps over the lazy dog, line %8d of the sample\n"
    box.commit({"sample": "".join(line % n for n in range(50_000_000 // len(line % 0)))})


def cat(terminal):
    terminal.idle(0.3)
    return terminal.response(b"\r", b"~~~~")


def throughput(box):
    commit_sample(box)
    ours, theirs = both(box, CAT_LOOP)
    with ours, theirs:
        ours.see(b"~~~~")
        theirs.see(b"~~~~")
        yield ratio("cat of 50 MB / tmux", *interleaved(3, lambda: cat(ours), lambda: cat(theirs)), 1.5)


def flood(box):
    with Pty(
        box, "fumehood", "run", "sh", "-c", FLOOD + "printf 'R%sY\\n' EAD; stty -icanon; cat >/dev/null"
    ) as terminal:
        terminal.see(b"READY")
        terminal.idle(1)
        samples = [echo(terminal) * 1000 for _ in range(80)]
        box("pause")
        events = (box.directory() / "journal.jsonl").read_bytes().count(b"\n")
    yield "key to echo in a flood of events: median ms", statistics.median(
        samples
    ), None, f"worst {max(samples):.1f} ms; {events} events"


def fill_journal(path, count):
    """Command lines that each run a compiler, which writes two of 50,000 files."""
    last = path.read_bytes().splitlines()[-1]
    first, start = json.loads(last)["seq"] + 1, datetime.fromisoformat(json.loads(last)["time"][:-1])
    with path.open("ab") as journal:
        for seq in range(first, first + count):
            step, number = (seq - first) % 5, (seq - first) // 5
            name = f"src/module{number % 500}/file{number % 25_000}"
            event = [
                {
                    "type": "exec",
                    "pid": 7,
                    "path": "/bin/sh",
                    "argv": ["sh", "-c", f"cc -c {name}.c # {number}."],
                    "role": "shell",
                },
                {"type": "exec", "pid": 7, "path": "/bin/cc", "argv": ["cc", "-c", f"{name}.c"], "command": seq - 1},
                {"type": "write", "path": f"/tmp/{name}.o", "op": "create", "command": seq - 1},
                {"type": "write", "path": f"/tmp/{name}.d", "op": "create", "command": seq - 2},
                {"type": "exit", "pid": 7, "status": 0},
            ][step]
            time = (start + timedelta(seconds=(seq - first) * STEP_SECONDS)).isoformat(timespec="microseconds") + "Z"
            event = {"seq": seq, "time": time, **event, "verdict": "allow", "by": "default"}
            last = json.dumps({**event, "prev": hashlib.sha256(last).hexdigest()}, separators=(",", ":")).encode()
            journal.write(last + b"\n")


def million_events(box):
    box.sh("true")
    fill_journal(box.directory() / "journal.jsonl", 1_000_000)
    with Pty(box, "fumehood", "resume", "sh", "-c", "git push") as terminal:
        terminal.see(b"WAITING")
        terminal.type(b"\0342")
        terminal.idle(1)
        scroll = terminal.response(b"g", b"true")
        terminal.type(b"/")
        terminal.idle(0.3)
        search = terminal.response(b"\033[200~# 123456.\033[201~", b"1 of 4")
        terminal.type(b"\r5")
        terminal.idle(1)
        yield "a million events: peak MB", peak_megabytes(terminal.pid), 150, ""
        yield "a million events: ms to jump to the first", scroll * 1000, None, ""
        yield "a million events: ms to filter the commands", search * 1000, None, ""


MEASURES = [latency, throughput, flood, million_events]
