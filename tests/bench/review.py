"""What review costs in a large repository, with many changes, and with a huge file."""

import os
import subprocess
import time

from tests.bench.tools import Pty, interleaved, peak_megabytes, ratio, timed
from tests.harness import FUMEHOOD, Box

TEXT = "".join(f"int value_{n}(void) {{ return {n}; }}\n" for n in range(40))


def populate(box, count):
    box.commit({f"d{n // 100}/f{n}.c": f"/* {n} */\n{TEXT}" for n in range(count)})
    time.sleep(1)  # Or git would read every file again, as it is no older than the index.
    box.git("status")


def large_repository(box):
    small = Box(box.top / "small")
    for each, count in (box, 100_000), (small, 100):
        each.git("config", "gc.auto", "0")
        populate(each, count)
        each.sh("sed -i s/return/return\\ -/ d0/f1?.c")
    large, little, status = interleaved(
        15, *(lambda f=f: timed(f) for f in (lambda: box("diff"), lambda: small("diff"), lambda: box.git("status")))
    )
    yield ratio("diff of 10 changes: 100,000 files / 100 files", large, little, 2)
    yield ratio("diff of 10 changes / git status, 100,000 files", large, status, 1)


def many_changes(box):
    peaks = []

    def open_review():
        start = time.perf_counter()
        with Pty(box, "fumehood", "review") as terminal:
            terminal.see(b"value_9")
            peaks.append(peak_megabytes(terminal.pid))
            return time.perf_counter() - start

    edit = "find . -name '*.c' | xargs sed -i 's/return 9;/return -9;/'"
    twin = Box(box.top / "twin")
    for each in box, twin:
        each.git("config", "gc.auto", "0")
        populate(each, 10_000)
    box.sh(edit)
    subprocess.run(edit, shell=True, cwd=twin.repo, check=True)
    yield ratio(
        "review screen / git diff, 10,000 changed files",
        *interleaved(5, open_review, lambda: timed(lambda: twin.git("diff"))),
        2,
    )
    yield "review screen, 10,000 changed files: peak MB", max(peaks), 200, ""


def syntax_colours(box):
    def open_review(highlighter):
        box.write({"settings.yaml": f"highlighter: {highlighter}\n"}, box.settings)
        start = time.perf_counter()
        with Pty(box, "fumehood", "review") as terminal:
            terminal.see(b"value_9")
            elapsed = time.perf_counter() - start
            if highlighter != "off":
                terminal.see(b"35mreturn")  # So a highlighter that is missing or fails cannot pass.
            return elapsed

    populate(box, 100)
    box.sh("sed -i 's/return 9;/return -9;/' d0/*.c")
    times = interleaved(31, lambda: open_review("auto"), lambda: open_review("off"))
    yield ratio("review screen: with syntax colours / without", *times, 1.1)


def huge_file(box):
    box.sh("yes | head -c 1G >huge")
    for words in ["changes"], ["apply", "--all"]:
        # GNU time is not everywhere, and a fork of Python would count Python's own memory.
        process = subprocess.Popen([FUMEHOOD, *words], cwd=box.repo, env=box.env, stdout=subprocess.DEVNULL)
        peak = 0
        while process.poll() is None:
            try:
                peak = max(peak, peak_megabytes(process.pid))
            except (OSError, TypeError):
                break
            time.sleep(0.01)
        assert process.wait() == 0
        yield f"{words[0]}, with a 1 GiB file: peak MB", peak, None, ""
    assert os.path.getsize(box.repo / "huge") == 1 << 30


MEASURES = [large_repository, many_changes, syntax_colours, huge_file]
