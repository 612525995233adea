"""Whole runs: bare, in bubblewrap with an overlay, in sandbox-runtime, and in fumehood under `default`.

The floor is bubblewrap's overlay with our traps, each answered at once: what the kernel alone costs.
"""

import itertools
import json
import os
import select
import shutil
import subprocess
import time

from tests.bench.review import TEXT
from tests.bench.tools import AtLeast, interleaved, peak_megabytes, ratio
from tests.harness import FUMEHOOD, ROOT, processes, until

FLOOR = ROOT / "build/tests/bench/floor"
SRT = ROOT / "rival/node_modules/.bin/srt"
BUILD = "make -s -j$(nproc) BUILD=out $(ls core/util/*.c core/event/*.c | sed 's|^|out/|; s|c$|o|')"
SPAWNS = "i=0; while [ $i -lt 1000 ]; do /bin/true; i=$((i + 1)); done"
NUMBERS = itertools.count()


def supervisors():
    return [pid for pid, _, name, state in processes() if name == "fumehood-superv" and state != "Z"]


class Rivals:
    """Each method runs a command in the repository and returns the time. Nothing is tidied up while one is timed."""

    def __init__(self, box):
        self.box = box
        self.settings = box.top / "srt.json"
        files = {"denyRead": [], "allowWrite": [".", "/tmp"], "denyWrite": []}
        self.settings.write_text(
            json.dumps({"network": {"allowedDomains": [], "deniedDomains": []}, "filesystem": files})
        )
        self.env = {**box.env, "PATH": f"{box.env['PATH']}:{SRT.parent}"}

    def time(self, *words):
        time.sleep(0.05)
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        start = time.perf_counter()
        done = subprocess.run(list(map(str, words)), cwd=self.box.repo, env=self.env, **options)
        spent = time.perf_counter() - start
        assert done.returncode == 0, (words, done.stderr)
        until(lambda: not supervisors())
        # Set aside and not deleted: ext4 is slow to make files just after it has freed many.
        if (self.box.repo / "out").exists():
            (self.box.repo / "out").rename(self.box.top / f"out{next(NUMBERS)}")
            os.sync()
        return spent

    def bare(self, *words):
        return self.time(*words)

    def bubblewrap(self, *words):
        layers = self.box.top / f"layers{next(NUMBERS)}"
        for name in "upper", "work":
            (layers / name).mkdir(parents=True)
        os.sync()  # Its overlay is not volatile, so it would wait for what others have written.
        overlay = ["--overlay-src", self.box.repo, "--overlay", layers / "upper", layers / "work", self.box.repo]
        root = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp"]
        return self.time("bwrap", "--unshare-all", *root, *overlay, "--setenv", "TMPDIR", "/tmp", *words)

    def floor(self, *words):
        return self.bubblewrap(FLOOR, *words)

    def runtime(self, *words):
        return self.time(SRT, "--settings", self.settings, "--", *words)

    def fumehood(self, *words):
        return self.time(FUMEHOOD, "run", "--", *words)

    def compare(self, rounds, *words):
        ways = self.bare, self.bubblewrap, self.floor, self.runtime, self.fumehood
        return interleaved(rounds, *(lambda way=way: way(*words) for way in ways))

    def against_bare(self, what, target, rounds, script):
        bare, bubblewrap, floor, runtime, ours = self.compare(rounds, "sh", "-c", script)
        others = f"bubblewrap {bubblewrap / bare:.2f}, floor {floor / bare:.2f}, sandbox-runtime {runtime / bare:.2f}"
        return f"{what} / bare", ours / bare, target, f"bare {bare:.2f} s; {others}"


def starting(box):
    box.write({".env": "TOKEN=untracked-and-so-hidden\n"})
    _, bubblewrap, _, runtime, ours = Rivals(box).compare(21, "true")
    yield ratio("start and end true / bubblewrap", ours, bubblewrap, 5)
    yield ratio("start and end true: sandbox-runtime / ours", runtime, ours, AtLeast(15))


def building(box):
    shutil.copytree(ROOT / "source", box.repo, dirs_exist_ok=True)
    box.commit({})
    yield Rivals(box).against_bare("parallel C build", 1.05, 11, BUILD)


def reading(box):
    box.git("config", "gc.auto", "0")
    box.commit({f"d{n // 100}/f{n}.c": f"/* {n} */\n{TEXT * 10}" for n in range(9000)})
    time.sleep(1)
    box.git("status")
    script = "git status && ! grep -r absent d*"
    yield Rivals(box).against_bare("git status and grep -r over 9,000 files", 1.25, 21, script)


def spawning(box):
    yield Rivals(box).against_bare("1,000 spawns", 1.6, 7, SPAWNS)


def unpacking(box):
    box.write({f"out/d{n // 100}/f{n}.c": f"/* {n} */\n{TEXT * 10}" for n in range(9000)}, box.top)
    subprocess.run(["tar", "czf", box.repo / "tree.tar.gz", "out"], cwd=box.top, check=True)
    yield Rivals(box).against_bare("unpacking 9,000 files", 2.2, 5, "tar xf tree.tar.gz")
    box.commit({".gitignore": "out\n"})
    yield Rivals(box).against_bare("the same, where git ignores them", 2.2, 5, "tar xf tree.tar.gz")


def memory(box):
    """Each round changes 22 of 1,000 files and copies one with cp, which makes 27 events, two of them checkpoints."""
    script = """
import itertools, os, sys
writes = itertools.count()
for events in sys.stdin:
    for _ in range(int(events) // 27 + 1):
        for n in itertools.islice(writes, 22):
            with open(os.open(f"f{n % 1000}", os.O_WRONLY | os.O_CREAT), "w") as file:  # Truncating waits for the disk.
                print(n % 7, file=file)
        os.waitpid(os.posix_spawn("/bin/cp", ["cp", f"f{n % 1000}", "copy"], {}), 0)
    print(flush=True)
"""
    process, peaks = box.spawn("python3", "-c", script), []
    for events in 100_000, 900_000:
        print(events, file=process.stdin, flush=True)
        assert select.select([process.stdout], [], [], 900)[0] and process.stdout.readline()
        peaks.append(peak_megabytes(box.supervisor()))
    yield "supervisor's peak MB after a million events", peaks[1], 20, f"{peaks[0]:.1f} MB after 100,000"


def memory_for_files(box):
    """One command makes them all. Checkpoints are saved in order, so the next one shows that theirs is done."""
    box.commit({".gitignore": "ignored\n"})
    for count, top, target in (9000, "new", 20), (100_000, "new", None), (100_000, "ignored", None):
        directory = f"{top}/package/lib"
        process = box.start(
            f"mkdir -p {directory}; seq {count} | split -l 1 -a 6 - {directory}/module-; touch last; cat"
        )
        log = box.directory() / "checkpoints.jsonl"
        until(lambda: log.exists() and b"touch last" in log.read_bytes()[-500:], patience=300)
        yield f"supervisor's peak MB after {count:,} {top} files", peak_megabytes(box.supervisor()), target, ""
        process.communicate()
        until(lambda: not supervisors(), patience=300)


MEASURES = [starting, building, reading, spawning, unpacking, memory, memory_for_files]
