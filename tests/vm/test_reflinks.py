"""The snapshot on a file system with reflinks, which only the VM can mount."""

import os
import tempfile
from pathlib import Path

import pytest

from tests.harness import IN_VM, Box

XFS = "/var/tmp/xfs"
LARGE_BYTES = 80 << 20
pytestmark = pytest.mark.skipif(not (IN_VM and os.path.ismount(XFS)), reason=f"it needs the VM, with XFS at {XFS}")


@pytest.fixture
def box():
    made = Box(Path(tempfile.mkdtemp(dir=XFS)))
    yield made
    made.close()


def free_bytes():
    os.sync()
    system = os.statvfs(XFS)
    return system.f_bfree * system.f_frsize


def test_a_snapshot_shares_blocks_and_has_no_hard_link_to_the_workspace(box):
    box.commit({".gitignore": "deps/\n"})
    box.write({"deps/large": b"old\n" * (LARGE_BYTES // 4)})
    before = free_bytes()
    box.sh("echo jail >>a.txt")
    assert before - free_bytes() < LARGE_BYTES / 4
    assert {path.stat().st_nlink for path in box.repo.rglob("*") if path.is_file()} == {1}
    with open(box.repo / "deps/large", "r+") as file:
        file.write("new\n")
    assert box.sh("head -1 deps/large; git fsck --full", verb="resume").stdout == "old\n"
    assert list(box.changes()) == ["a.txt"]
