"""Prints each figure beside its target. Times are ratios of medians, from interleaved runs."""

import tempfile
from pathlib import Path

from tests.bench import review, workbench
from tests.harness import Box

for measure in review.MEASURES + workbench.MEASURES:
    with tempfile.TemporaryDirectory() as top:
        box = Box(Path(top))
        try:
            for what, value, target, detail in measure(box):
                verdict = "" if target is None else f"target {target:g}: {'met' if value <= target else 'MISSED'}"
                print(f"{what:<62}{value:8.2f}  {verdict:<20}{detail}", flush=True)
        finally:
            box.close()
