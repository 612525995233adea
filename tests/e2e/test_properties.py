"""Laws of review, over seeded random trees and edits."""

import os
import pickle
import random
import shutil

import pytest

from tests.harness import IN_VM, snapshot

NAMES = ["a", "b", "c d", "-e", "é", "n\nl", os.fsdecode(b"\xfe"), "f.c"]

# Runs in the jail, and makes its workspace into the tree that it reads.
MAKE = """
import os, pickle, shutil, sys
old, new, opaque = pickle.load(sys.stdin.buffer)
for directory in opaque:
    shutil.rmtree(directory)
for path in old:
    goes = path not in new or (old[path] != new[path] and "link" in (old[path][0], new[path][0]))
    if goes and os.path.lexists(path):
        os.unlink(path)
for path, (kind, content) in new.items():
    if old.get(path) == (kind, content) and os.path.lexists(path):
        continue
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    if kind == "link":
        os.symlink(content, path)
    else:
        open(path, "wb").write(content)
        os.chmod(path, 0o755 if kind == "exec" else 0o644)
"""


def random_lines(rng, count):
    return [b"%d%s" % (rng.randrange(10**6), rng.choice([b"\n"] * 8 + [b"\r\n"])) for _ in range(count)]


def random_entry(rng):
    kind = rng.choice(["text"] * 6 + ["link", "binary", "empty"])
    if kind == "link":
        return "link", b"target%d" % rng.randrange(9)
    text = b"".join(random_lines(rng, rng.randrange(1, 60)))
    content = {"text": text[: -1 if rng.random() < 0.2 else None], "binary": b"\0" + rng.randbytes(200), "empty": b""}
    return rng.choice(["file"] * 4 + ["exec"]), content[kind]


def place(rng, tree, entry):
    path = "/".join(rng.choices(NAMES, k=rng.randrange(1, 4)))
    for other in list(tree):
        if other.startswith(path + "/") or path.startswith(other + "/"):
            del tree[other]
    tree[path] = entry


def mutate(rng, old):
    new = {}
    for path, (kind, content) in old.items():
        how = rng.choice(["keep", "edit", "edit", "edit", "delete", "mode", "replace", "move"])
        lines = content.splitlines(True)
        for _ in range(rng.randrange(5) if kind != "link" and how in ("edit", "move", "mode") else 0):
            at = rng.randrange(len(lines) + 1)
            lines[at : at + rng.randrange(3)] = random_lines(rng, rng.randrange(3))
        entry = {"file": "exec", "exec": "file"}.get(kind, kind) if how == "mode" else kind, b"".join(lines)
        if how == "move":
            new[f"moved{len(new)}"] = entry
        elif how != "delete":
            new[path] = random_entry(rng) if how == "replace" else entry
    for _ in range(3):
        place(rng, new, random_entry(rng))
    return new


def plant(top, tree):
    for path, (kind, content) in tree.items():
        (top / path).parent.mkdir(parents=True, exist_ok=True)
        if kind == "link":
            os.symlink(content, top / path)
        else:
            (top / path).write_bytes(content)
            (top / path).chmod(0o755 if kind == "exec" else 0o644)


def hunk_ids(box):
    return [hunk["id"] for change in box.json("changes") for hunk in change["hunks"]]


@pytest.mark.parametrize("seed", range(3 if IN_VM else 30))
def test_laws(box, seed):
    rng = random.Random(seed)
    old = {}
    for _ in range(12):
        place(rng, old, random_entry(rng))
    new = mutate(rng, old)
    (box.repo / "a.txt").unlink()
    plant(box.repo, old)
    box.commit({})
    opaque = [
        directory for directory in sorted({path.split("/")[0] for path in old if "/" in path}) if rng.random() < 0.3
    ]
    box.python(MAKE, input=pickle.dumps((old, new, opaque)), raw=True)
    assert snapshot(box.repo) == old, "no hunks gives the base"

    patch = box("diff", raw=True).stdout
    shutil.copytree(box.repo, box.top / "copy", symlinks=True)
    box.git("-C", box.top / "copy", "apply", "--whitespace=nowarn", input=patch)
    box("apply", "--all")
    assert snapshot(box.repo) == new, "all hunks gives the jail's tree"
    assert snapshot(box.top / "copy") == new, "git apply of diff equals apply --all"
    assert hunk_ids(box) == []
    box("undo")
    assert snapshot(box.repo) == old, "apply then undo is the identity"
    assert box("diff", raw=True).stdout == patch

    exports = 0
    while ids := hunk_ids(box):
        before = snapshot(box.repo)
        done = box("apply", "--hunk", *rng.sample(ids, min(len(ids), rng.randrange(1, 4))), status=None)
        # A file cannot take a directory's place, or the reverse, until that is gone.
        assert done.returncode == 0 or (snapshot(box.repo) == before and "include " in done.stderr), done.stderr
        exports += done.returncode == 0
    assert snapshot(box.repo) == new, "any order of hunks ends the same"
    for _ in range(exports):
        box("undo")
    assert snapshot(box.repo) == old
