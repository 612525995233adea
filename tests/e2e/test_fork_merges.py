"""What forks and their origins keep when the other is applied, and their checkpoints and comparisons."""

import pytest

from tests.e2e.test_fork import changes, fork, inside
from tests.harness import until

NUMBERS = "".join(f"{number}\n" for number in range(1, 31))


def lines(box, *words):
    patch = box(*words).stdout.splitlines()
    return [line for line in patch if line[:1] in "+-" and line[:3] not in ("+++", "---")]


@pytest.fixture
def lib(box):
    box.commit({"f": NUMBERS, "old": "moved\n" * 9})
    box.write({"lib/f": NUMBERS}, box.home)
    box.write({"profile.yaml": "mounts: {write: [../lib]}"}, box.settings)


@pytest.mark.parametrize("applied, other, reverts", [("g", "h", False), ("h", "g", False), ("h", "sibling", True)])
def test_removals_since_a_fork_survive_the_export_and_discard_of_the_other(box, lib, applied, other, reverts):
    box.sh("sed -i '5s/$/A/' f ../lib/f; echo N >n; mv old new", "--name", "g")
    fork(box, "-s", "g", "--name", "h")
    inside(box, "g", "sed -i '20s/$/W/' f")
    if reverts:
        fork(box, "-s", "g", "--name", other)
        box("revert", "-s", other, "f", "n", "new", "../lib/f")
    else:
        inside(box, other, "sed -i 5s/A// f ../lib/f; rm n; mv new old")
    inside(box, applied, "sed -i '10s/$/B/' f")
    box("apply", "-s", applied, "--all")
    box("discard", "--yes", "-s", applied)
    assert set(changes(box, other)) == {"f", "n", "old", "../lib/f"}
    own = ["-20", "+20W"] if other == "g" else []
    assert lines(box, "diff", "-s", other, "f") == ["-5A", "+5", *own]
    assert inside(box, other, "ls; sed -n 5p ../lib/f").split() == ["a.txt", "f", "old", "5"]
    box("apply", "-s", other, "--all")
    assert sorted(path.name for path in box.repo.glob("[!.]*")) == ["a.txt", "f", "old"] and "5A" not in box.read("f")


def test_a_partial_export_keeps_shared_lines_and_a_conflict_is_reported_once(box):
    box.commit({"f": NUMBERS, "c": NUMBERS})
    box.sh("sed -i '5s/$/A/;25s/$/Z/' f c", "--name", "g")
    fork(box, "--name", "h")
    inside(box, "g", "sed -i 5s/A/AB/ c")
    inside(box, "h", "sed -i 5s/A// f; sed -i 5s/A/C/ c")
    box("apply", "-s", "g", "--hunk", changes(box, "g")["f"]["hunks"][0]["id"])
    assert lines(box, "diff", "-s", "h", "f") == ["-5A", "+5", "-25", "+25Z"]
    box("apply", "-s", "g", "c")
    error = box("apply", "-s", "h", "--all", status=1).stderr
    assert error.count("conflict: ") == 1 and "c: another session changed the same lines" in error
    box.write({"c": NUMBERS.replace("\n5\n", "\nmine\n")})
    assert "c: you changed the same lines" in box("apply", "-s", "h", "--all", status=1).stderr


def test_one_operation_makes_one_checkpoint_for_all_directories(box, lib):
    box.sh("sed -i '5s/$/A/' f ../lib/f", "--name", "m")
    fork(box, "--name", "n")
    box("revert", "-s", "n", "f", "../lib/f")
    box("rewind", "-s", "n", 1)
    box.write({"f": NUMBERS + "31\n", "../lib/f": NUMBERS + "31\n"})
    box("sync", "-s", "n")
    assert [each["paths"] for each in box.json("checkpoints", "-s", "n")] == [["../lib/f", "f"]] * 4
    assert set(changes(box, fork(box, "-s", "n", "--at", 1))) == {"../lib/f", "f"}
    box("verify", "-s", "n")


def test_compare_leaves_out_the_users_edit_of_a_renamed_file(box):
    box.commit({"f": NUMBERS})
    box.sh("mv f g", "--name", "k")
    fork(box, "--name", "k2")
    box.write({"f": NUMBERS.replace("20\n", "20HOST\n")})
    box("sync", "-s", "k2")
    assert lines(box, "compare", "k", "k2") == []
    inside(box, "k", "sed -i '5s/$/A/' g")
    box("compare", "k", "k2", "--take", "k", "g")
    assert inside(box, "k2", "sed -n '5p;20p' g") == "5A\n20HOST\n"


def test_a_fork_from_before_a_commit_is_not_behind(box):
    job = box.start("echo 1 >one; /bin/true; git add one; git commit -qm mine; echo ready; read x", "--name", "b")
    assert job.stdout.readline() == "ready\n"
    box.commit({"host": "h\n"})
    until(lambda: "has its own" in str(box.events("sync")), "falling behind")
    early = fork(box, "--at", 0)
    job.communicate("\n")
    done = box.sh("cat host", "-s", early, verb="resume")
    assert done.stdout == "h\n" and "has its own" not in done.stderr + box("log", "-s", early).stdout
