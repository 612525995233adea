"""What twenty idle sessions and the dashboard cost."""

import collections
import re
from pathlib import Path

from tests.bench.tools import Pty, cpu_seconds
from tests.harness import processes
from tests.sites import REAL, network

SESSIONS = 20
SETTLE_SECONDS = 8
SECONDS = 10


def own_processes(box):
    """Our executables that use this box's HOME, and those that they started, by name."""
    everything = list(processes())
    found = {box.supervisor(Path(session["path"])): "fumehood-superv" for session in box.json("list")}
    while more := {
        pid: name for pid, parent, name, _ in everything if parent in found and pid not in found and "fumehood" in name
    }:
        found.update(more)
    return found


def proportional_megabytes(pid):
    """A process that is not dumpable hides its PSS. Its anonymous pages then count whole, even those that it shares."""

    def read(file, field):
        return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/{file}").read_text())[1]) / 1024

    try:
        return read("smaps_rollup", "Pss")
    except PermissionError:
        return read("status", "RssAnon") + read("status", "RssShmem") + read("status", "RssFile") / SESSIONS


def by_name(found, measure):
    totals = collections.Counter()
    for pid, name in found.items():
        totals[name.removeprefix("fumehood-")] += measure(pid)
    return totals


def row(what, totals, target):
    return what, sum(totals.values()), target, ", ".join(f"{name} {value:.2f}" for name, value in totals.most_common())


def idle_sessions(box, what, *options, env=None):
    box.commit({f"src/d{n % 300}/file{n}.c": f"int f{n};\n" * 100 for n in range(5000)})
    for n in range(SESSIONS):
        box.start(
            "echo ready; sleep 1000 & sleep 1000 & wait", "--name", f"idle{n}", *options, env=env
        ).stdout.readline()
    with Pty(box, "fumehood") as dashboard:
        dashboard.see(b"idle1")
        dashboard.idle(SETTLE_SECONDS)
        found = {**own_processes(box), dashboard.pid: "dashboard"}
        before = {pid: cpu_seconds(pid) for pid in found}
        dashboard.idle(SECONDS)
        percent = by_name(found, lambda pid: (cpu_seconds(pid) - before[pid]) * 100 / SECONDS)
        yield row(f"20 idle {what}: percent of a core", percent, 2)
        yield row(f"20 idle {what}: MB of PSS", by_name(found, proportional_megabytes), 100)


def twenty_sessions(box):
    yield from idle_sessions(box, "sessions and the dashboard")


def with_credentials(box):
    """As an assistant's, each has a credential, and so a CA."""
    options = network(box, {}, [{"env": "KEY", "hosts": ["a.example.test"]}])
    yield from idle_sessions(box, "sessions with a credential", *options, env={"KEY": REAL})


MEASURES = (twenty_sessions, with_credentials)
