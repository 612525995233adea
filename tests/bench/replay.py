"""Replay of a million events and a 200 MB recording, beside jq."""

import json
import subprocess

from tests.bench.tools import Pty, interleaved, peak_megabytes, ratio, timed
from tests.bench.workbench import STEP_SECONDS, fill_journal

EVENTS = 1_000_000
CHUNKS = 50_000


def fill_recording(path):
    """A compiler's coloured output, in writes of 4,000 bytes that each end by saying how far it is."""
    with path.open("a") as cast:
        for chunk in range(CHUNKS):
            text = "".join(f"\033[32mCC\033[m src/module{chunk % 500}/file{n:05}.c: no warnings\r\n" for n in range(62))
            text += "." * (3990 - len(json.dumps(text))) + f"\r\n{chunk * 100 // CHUNKS:02}pc\r\n"
            seconds = round(chunk * EVENTS * STEP_SECONDS / CHUNKS + 0.01, 3)
            print(json.dumps([seconds, "o", text], separators=(",", ":")), file=cast)


def long_session(box):
    box.sh("true")
    journal, cast = box.directory() / "journal.jsonl", box.directory() / "terminal.cast"
    journal.write_bytes(b"".join(journal.read_bytes().splitlines(keepends=True)[:-1]))
    fill_journal(journal, EVENTS)
    fill_recording(cast)
    seeks, peaks = [], []

    def seek(terminal, percent):
        terminal.type(f"t{percent}.5%".encode())
        terminal.idle(0.3)
        return terminal.response(b"\r\x0c", f"{percent:02}pc".encode())

    def replay():
        with Pty(box, "fumehood", "replay", "--event", "1") as terminal:
            opening = timed(lambda: terminal.see(b"paused"))
            terminal.type(b"5")
            seeks.extend(seek(terminal, percent) for percent in (99, 98, 50, 2, 75, 25))
            terminal.type(b"2")
            seeks.extend(seek(terminal, percent) for percent in (99, 98, 10))
            peaks.append(peak_megabytes(terminal.pid))
        return opening

    opening, jq = interleaved(2, replay, lambda: timed(lambda: subprocess.run(["jq", "empty", journal], check=True)))
    sizes = f"journal {journal.stat().st_size / 1e6:.0f} MB, recording {cast.stat().st_size / 1e6:.0f} MB"
    yield ratio("replay opens a million events / jq reads them", opening, jq, 1)
    yield ratio(f"the slowest of {len(seeks)} seeks / the same", max(seeks), jq, 0.05)
    yield "replay's peak MB", max(peaks), 200, sizes


MEASURES = [long_session]
