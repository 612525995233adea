"""A later start in a home directory that has every kind of set-up, against one in a clean home."""

import ctypes
import os
import resource
import statistics

from tests.bench.tools import ratio, timed
from tests.full_home import FullHome
from tests.harness import Box, processes

PR_SET_CHILD_SUBREAPER = 36


def start(box, command, servers):
    """Returns the time, and the CPU time of every process. The supervisor outlives its client, and is adopted."""

    def cpu_time():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before, spent = cpu_time(), timed(lambda: box("run", command))
    while orphans := [pid for pid, parent, _, _ in processes() if parent == os.getpid() and pid not in servers]:
        os.waitpid(orphans[0], 0)
    return spent, cpu_time() - before


def stand_in_for_claude(box):
    """It makes the start read Claude Code's settings and insert its key, and then ends at once."""
    box.write({"bin/claude": "#!/bin/sh\n"}, box.home)
    (box.home / "bin/claude").chmod(0o755)
    box.env.update(PATH=f"{box.home}/bin:{box.env['PATH']}", ANTHROPIC_API_KEY="made-up-key-0123456789abcdefghij")


def full_home(box):
    clean = Box(box.top / "clean")
    FullHome(box, "https://mcp.example.test/mcp", with_npm=False).write_profile()
    for each in box, clean:
        stand_in_for_claude(each)
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        for command in "claude", "true":
            servers = {each.pid for each in box.started}
            rounds = [[start(each, command, servers) for each in (box, clean)] for _ in range(32)][1:]
            for kind, name in enumerate(("time", "CPU time")):
                medians = [statistics.median(sample[kind] for sample in column) for column in zip(*rounds)]
                yield ratio(f"later start of {command}, full home / clean home, {name}", *medians, 1.3)
    finally:
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)
        clean.close()


MEASURES = [full_home]
