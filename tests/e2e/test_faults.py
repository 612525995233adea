"""An export is all or nothing, wherever it is cut short."""

import os
import re

import pytest

from tests.harness import SABOTAGE, snapshot

SCRIPT = (
    "echo two >>a.txt; rm -r old; mkdir -p new/deep; echo x >new/deep/f; "
    "ln -s a.txt link; rm swap; mkdir swap; echo y >swap/g"
)


def listing(top):
    return snapshot(top), sorted(
        os.path.join(directory, name)
        for directory, names, _ in os.walk(top)
        for name in names
        if ".git" not in directory
    )


@pytest.mark.parametrize("fault", ["kill", "full"])
@pytest.mark.parametrize(
    "verb, inverse", [(["apply", "--all"], ["undo"]), (["undo"], ["apply", "--all"])], ids=["apply", "undo"]
)
def test_a_fault_at_every_step(box, fault, verb, inverse):
    def faulty(step):
        return box(*verb, env={"LD_PRELOAD": SABOTAGE, "FAULT": f"{step},{fault}"}, status=None)

    box.commit({"old/f": "old\n", "swap": "file\n"})
    box.sh(SCRIPT)
    if verb == ["undo"]:
        box(*inverse)
    before, changes_before = listing(box.repo), box.changes().keys()
    outcomes, step = [], 0
    while True:
        step += 1
        done = faulty(step)
        if step == 1:
            box("list")
            assert listing(box.repo) == before
            box(*verb)
            after, changes_after = listing(box.repo), box.changes().keys()
            box(*inverse)
        box("list")
        state = listing(box.repo), box.changes().keys()
        assert state in [(before, changes_before), (after, changes_after)], (step, done.stderr)
        outcomes.append(state[0] == after)
        assert done.returncode == -9 or (done.returncode == 0) == outcomes[-1], (step, done.stderr)
        if outcomes[-1]:
            box(*inverse)
            assert listing(box.repo) == before
        if (counted := re.search(r"\[steps (\d+)\]", done.stderr)) and int(counted[1]) < step:
            break
    assert outcomes.count(False) > 15 and outcomes.count(True) > 3
    assert abs(len(box.events("apply")) - len(box.events("undo"))) == (verb == ["undo"])
