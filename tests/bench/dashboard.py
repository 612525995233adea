"""Opening the dashboard, and an ordinary command, as the stored sessions grow."""

import time

from tests.bench.tools import Pty, interleaved, ratio, timed
from tests.harness import Box


def store(box, count):
    """Real sessions, each with a changed file. Every tenth has a snapshot of its own."""
    for number in range(count):
        if number % 10 == 0:
            box.commit({"a.txt": f"{number}\n"})
        box.sh(f"echo {number} >made", "--name", f"s{count - number}x")


def first_screen(box):
    start = time.perf_counter()
    with Pty(box, "fumehood") as terminal:
        terminal.see(b"s5x")
        return time.perf_counter() - start


def stored_sessions(few):
    many = Box(few.top / "many")
    store(few, 5)
    store(many, 500)
    times = interleaved(30, lambda: first_screen(many), lambda: first_screen(few))
    yield ratio("dashboard's first screen: 500 sessions / 5", *times, 2)
    times = interleaved(30, lambda: timed(lambda: many("changes")), lambda: timed(lambda: few("changes")))
    yield ratio("changes: 500 sessions / 5", *times, None)


MEASURES = [stored_sessions]
