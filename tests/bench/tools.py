"""Timing, and a terminal that only reads."""

import fcntl
import os
import pty
import re
import select
import signal
import statistics
import struct
import termios
import time
from pathlib import Path


class AtMost:
    def __init__(self, limit):
        self.limit = limit

    def judge(self, value):
        return f"at most {self.limit:g}: {'met' if value <= self.limit else 'MISSED'}"


class AtLeast(AtMost):
    def judge(self, value):
        return f"at least {self.limit:g}: {'met' if value >= self.limit else 'MISSED'}"


def timed(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def interleaved(rounds, *measures):
    """The median of each measure, after one round to warm up."""
    samples = [[measure() for measure in measures] for _ in range(rounds + 1)][1:]
    return [statistics.median(column) for column in zip(*samples)]


def ratio(what, ours, theirs, target):
    return what, ours / theirs, target, f"{ours * 1000:.4g} ms / {theirs * 1000:.4g} ms"


def peak_megabytes(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def cpu_seconds(pid):
    return sum(int((task / "schedstat").read_text().split()[0]) for task in Path(f"/proc/{pid}/task").iterdir()) / 1e9


class Pty:
    """A program on a terminal of 160x45, whose output is searched and thrown away."""

    def __init__(self, box, *words, size=(160, 45)):
        self.pid, self.fd = pty.fork()
        if self.pid == 0:
            fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("4H", size[1], size[0], 0, 0))
            os.chdir(box.repo)
            os.execvpe(words[0], words, {**box.env, "TERM": "xterm-256color"})

    def __enter__(self):
        return self

    def __exit__(self, *error):
        os.kill(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)
        os.close(self.fd)

    def read(self, patience):
        data = os.read(self.fd, 1 << 16) if select.select([self.fd], [], [], patience)[0] else b""
        if b"\033[c" in data:
            self.type(b"\033[?62c")
        return data

    def see(self, text):
        seen = b""
        while text not in seen:
            data = self.read(120)
            assert data, f"{text} never came, after {seen}"
            seen = seen[-200:] + data

    def idle(self, seconds):
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self.read(left)

    def type(self, data):
        os.write(self.fd, data)

    def response(self, keys, text):
        return timed(lambda: (self.type(keys), self.see(text)))
