"""Saved contents take the space of what changed, and damage to one is never taken for content."""

import hashlib
import random
import tarfile

import pytest

from tests.e2e.test_review import TOKEN
from tests.harness import snapshot

SMALL = "".join(f"line {number}\n" for number in range(40))
LARGE = "".join(f"line {number}\n" for number in range(20000))


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()


def disk_use(box):
    return sum(path.stat().st_blocks * 512 for path in (box.directory() / "blobs").iterdir())


def cut_short(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def test_appends_cost_about_their_size(box):
    box.sh("for n in $(seq 150); do head -c 4096 /dev/urandom >>log; done")
    assert len(box.json("checkpoints")) >= 150
    assert disk_use(box) < 150 * 24 * 1024
    box("verify")


def test_a_large_file_is_stored_once_and_can_be_rewound(box):
    content = random.Random(1).randbytes(12 << 20)
    box.write({"big": content})
    box.sh("for n in 1 2 3 4; do dd if=a.txt of=big bs=1M seek=$n conv=notrunc status=none; done")
    assert [c["paths"] for c in box.json("checkpoints")] == [["big"]] * 4
    assert disk_use(box) < len(content) * 1.1
    box("rewind", 1)
    box("apply", "--all")
    assert (box.repo / "big").read_bytes() == content[: 1 << 20] + b"one\n" + content[(1 << 20) + 4 :]
    box("undo")
    assert (box.repo / "big").read_bytes() == content


@pytest.mark.parametrize("form", ["small", "large plain", "root", "chunks", "missing"])
def test_a_damaged_base_is_an_error_that_names_the_file_and_the_blob(box, form):
    text = SMALL if form == "small" else LARGE
    box.sh("true")
    box.write({"notes": text})  # The sync of the next run keeps it among the blobs.
    box.sh("sed -i 's/^line 2$/two/' notes", verb="resume")
    blobs, before = box.directory() / "blobs", snapshot(box.repo)
    plain, root = blobs / digest(text), blobs / f"{digest(text)}.root"
    if form in ("large plain", "missing"):
        root.unlink()
    if form == "large plain":
        plain.write_text(text)
        assert "+two" in box("diff").stdout
    if form != "missing":
        cut_short({"root": root, "chunks": blobs / "chunks"}.get(form, plain))
    for words in ["diff"], ["changes"], ["apply", "--all"], ["rewind", len(box.json("checkpoints")) - 1]:
        done = box(*words, status=1)
        assert "notes: " in done.stderr and f"blobs/{digest(text)}" in done.stderr and not done.stdout, words
    box.terminal("fumehood review").see("notes: the saved copy", f"blobs/{digest(text)[:16]}")
    assert snapshot(box.repo) == before


def test_a_damaged_checkpoint_is_an_error_in_changes_and_a_damaged_export_in_undo(box):
    box.sh("sed -i s/one/two/ a.txt; sed -i s/two/three/ a.txt")
    cut_short(box.directory() / "blobs" / digest("two\n"))
    assert "a.txt: the saved copy blobs/" + digest("two\n") in box("changes", status=1).stderr
    box("apply", "--all")
    cut_short(box.directory() / "blobs" / digest("one\n"))
    assert "a.txt: the saved copy blobs/" + digest("one\n") in box("undo", status=1).stderr
    assert box.read("a.txt") == "three\n"


def test_a_pack_has_whole_blobs(box):
    box.commit({"notes": LARGE})
    box.sh("sed -i '$a end' notes")
    pack = box.top / "p.pack"
    box("pack", pack)
    with tarfile.open(pack) as archive:
        blobs = {each.name: archive.extractfile(each).read() for each in archive if each.name.startswith("blobs/")}
    assert blobs == {f"blobs/{digest(text)}": text.encode() for text in (LARGE, LARGE + "end\n")}
    box("apply", "--all", "-s", pack)
    assert box.read("notes") == LARGE + "end\n"


def test_a_large_blob_is_redacted_in_a_pack(box):
    box.commit({"notes": f"{LARGE}{TOKEN}\n"})
    box.sh("sed -i 1d notes")
    pack = box.top / "p.pack"
    box("pack", "--redact", pack)
    with tarfile.open(pack) as archive:
        blobs = [archive.extractfile(each).read().decode() for each in archive if each.name.startswith("blobs/")]
    assert len(blobs) == 2 and all("line 19999" in blob and TOKEN not in blob for blob in blobs)
    box("verify", "-s", pack)


def test_after_a_power_cut_checkpoints_with_lost_chunks_are_dropped(box):
    box.sh("seq 20000 >first; seq 500000 520000 >second")
    directory = box.directory()
    chunks = directory / "blobs/chunks"
    chunks.write_bytes(chunks.read_bytes()[:-1000] + bytes(1000))
    (directory / "boot").unlink(missing_ok=True)
    (directory / "boot").symlink_to("an earlier boot")
    assert "its last checkpoint, number 1" in box("changes").stderr
    assert list(box.changes()) == ["first"]
