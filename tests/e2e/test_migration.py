"""Stored sessions with git work. Each sample is a home directory, with its repository and its state."""

import json
import shutil
import subprocess

from tests.harness import ROOT, snapshot, until


def unpack(box, sample):
    shutil.rmtree(box.repo)
    subprocess.run(["tar", "xzf", ROOT / "tests/formats" / sample, "-C", box.home], check=True)
    (description,) = box.home.glob(".local/state/fumehood/sessions/*/session.json")
    stored = {**json.loads(description.read_text()), "workspace": str(box.repo)}
    stored.pop("identity", None)  # The inode of the directory in which the sample was made.
    description.write_text(json.dumps(stored))
    return description.parent


def stored_format(directory):
    return json.loads((directory / "session.json").read_text())["format"]


def test_format_1_with_an_index_older_than_the_users_commit(box):
    """The jail wrote its index, and then the user committed the applied change and a file c."""
    directory = unpack(box, "1/stale-index.tar.gz")
    assert (
        box.sh("git status -s; echo 3 >>a.txt; git commit -qm three a.txt; git status -s", verb="resume").stdout == ""
    )
    box("apply", "--branch", "work")
    assert box.git("diff", "--name-status", "main", "work") == "M\ta.txt\n" and stored_format(directory) == 2


def test_format_1_with_a_commit_a_stash_and_a_new_file(box):
    unpack(box, "1/commits.tar.gz")
    box.commit({"c": "mine\n"})
    assert sorted(box.changes()) == ["a.txt", "b.txt"]
    assert "stash" in [item["kind"] for item in box.json("changes", "--work")]
    done = box.sh("git log --format=%s; git status -s; cat c ~/note", verb="resume")
    assert done.stdout == "jail\nfiles\nfiles\n?? b.txt\nmine\nkept\n"
    box("apply", "--branch", "work")
    assert box.git("diff", "--name-status", "main", "work") == "M\ta.txt\n"
    box("verify")


def test_the_templates_of_decoys_in_a_stored_policy_are_no_secrets(box):
    unpack(box, "1/commits.tar.gz")
    box("pack", box.top / "old.pack")
    box.sh("true")
    assert "[redacted]" not in json.dumps(box.events("start"))


def test_a_failed_upgrade_leaves_the_session_as_it_was(box):
    directory = unpack(box, "1/commits.tar.gz")
    index = (box.repo / ".git/index").read_bytes()
    before = snapshot(directory / "upper")
    box.write({".git/index": b"DIRC" + b"damaged" * 20})
    assert "stays as it was" in box("changes", status=1).stderr
    assert stored_format(directory) == 1 and snapshot(directory / "upper") == before
    box.write({".git/index": index})
    assert sorted(box.changes()) == ["a.txt", "b.txt"]


def test_a_running_session_is_not_upgraded(box):
    """A supervisor of either format holds the same lock, so one of today stands in for the older one."""
    process = box.start("echo ready; cat")
    process.stdout.readline()
    directory = box.directory()
    (directory / "workspace.json").unlink()
    (directory / "session.json").write_text(
        json.dumps({**json.loads((directory / "session.json").read_text()), "format": 1})
    )
    assert "stop" in box("changes", status=1).stderr
    assert stored_format(directory) == 1 and not (directory / "workspace.json").exists()
    process.communicate("")
    until(lambda: not box.supervisor(directory))


def test_format_2(box):
    """It committed, made b.txt and ../lib/f, was rebased on the user's commit of c, and exported b.txt."""
    unpack(box, "2/session.tar.gz")
    assert "seem to revert what was applied later" in box("fork", "--at", 1, status=1).stderr
    assert list(box.changes()) == ["a.txt"]
    assert {"main", "../lib"} <= {item["name"] for item in box.json("changes", "--work")}
    done = box.sh("git log --format=%s; cat c b.txt ../lib/f ~/note", verb="resume")
    assert done.stdout == "jail\nmine\nfiles\nmine\nnew\nx\nkept\n"
    box("undo", "-s", "sample")
    assert not (box.repo / "b.txt").exists()
    box("rewind", 0)
    assert box.sh("cat a.txt; git log -1 --format=%s", verb="resume").stdout == "one\nmine\n"
    box("verify")
