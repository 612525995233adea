"""Prints each figure beside its target. Times are ratios of medians, from interleaved runs.

`tests/run build tests/bench/gateway` runs one part, and `tests/bench/gateway/connections` one measure.
"""

import sys
import tempfile
from pathlib import Path

from tests.bench import (
    dashboard,
    gateway,
    guard,
    home,
    idle,
    masking,
    mcp,
    packages,
    replay,
    review,
    snapshot,
    speed,
    workbench,
)
from tests.bench.tools import AtMost
from tests.harness import Box

PARTS = (speed, home, packages, snapshot, review, workbench, dashboard, idle, replay, gateway, guard, masking, mcp)
PART, _, MEASURE = sys.argv[1].strip("/").partition("/")

for measure in (measure for part in PARTS if part.__name__.endswith(PART) for measure in part.MEASURES):
    if MEASURE not in ("", measure.__name__):
        continue
    with tempfile.TemporaryDirectory() as top:
        box = Box(Path(top))
        try:
            for what, value, target, detail in measure(box):
                target = AtMost(target) if isinstance(target, (int, float)) else target
                verdict = "" if target is None else target.judge(value)
                print(f"{what:<62}{value:8.2f}  {verdict:<24}{detail}", flush=True)
        finally:
            box.close()
