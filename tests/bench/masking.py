"""What masking costs: the real supervisor beside one that is linked with unmasked.c."""

import random
import shutil
import string
import tempfile
from pathlib import Path

from tests.bench.speed import SPAWNS, Rivals, supervisors
from tests.bench.tools import Pty, interleaved, ratio
from tests.bench.workbench import CAT_LOOP, cat, commit_sample
from tests.harness import FUMEHOOD, ROOT, until

TARGET = 1.05


def programs():
    """The real fumehood, and a copy that finds the unmasked supervisor beside itself."""
    build = Path(tempfile.mkdtemp()) / "build"
    build.mkdir()
    for executable in (ROOT / "build").glob("fumehood*"):
        shutil.copy(executable, build)
    shutil.copy(ROOT / "build/tests/bench/unmasked", build / "fumehood-supervisor")
    for shipped in "profiles", "themes":
        (build.parent / shipped).symlink_to(ROOT / shipped)
    return FUMEHOOD, str(build / "fumehood")


def plant_secrets(box):
    """Twenty in .env and five in the environment, for the redactor to look for."""
    rng = random.Random(1)
    values = ["".join(rng.choices(string.ascii_letters + string.digits, k=32)) for _ in range(25)]
    box.write({".env": "".join(f"KEY_{n}={value}\n" for n, value in enumerate(values[:20]))})
    box.env.update({f"SERVICE{n}_TOKEN": value for n, value in enumerate(values[20:])})


def spawning(box):
    plant_secrets(box)
    rivals = Rivals(box)
    runs = (lambda program=program: rivals.time(program, "run", "--", "sh", "-c", SPAWNS) for program in programs())
    yield ratio("1,000 spawns / without masking", *interleaved(15, *runs), TARGET)


def cat_in_a_new_session(box, program):
    """Two clients of one build can differ by a fifth for as long as they live, so none is used twice."""
    with Pty(box, program, "run", "sh", "-c", CAT_LOOP) as terminal:
        terminal.see(b"~~~~")
        spent = cat(terminal)
    box("stop")
    until(lambda: not supervisors())
    return spent


def throughput(box):
    commit_sample(box)
    plant_secrets(box)
    runs = (lambda program=program: cat_in_a_new_session(box, program) for program in programs())
    yield ratio("cat of 50 MB / without masking", *interleaved(15, *runs), TARGET)


MEASURES = [spawning, throughput]
