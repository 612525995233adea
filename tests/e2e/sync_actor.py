"""
Edits and git steps for test_sync_properties.py, which imports this for the user and runs it in the jail.

Every line that is written is a token that no other write has: s1 from the start, u2 by the user, j3 by the jail.
"""

import json
import os
import random
import re
import subprocess
import sys

MARKER = re.compile(r"<{7}|={7}|>{7}")


def tokens(*texts):
    return {token for text in texts for token in re.findall(r"\b[suj]\d+\b", text)}


def list_files(top):
    found = []
    for directory, directories, names in os.walk(top):
        directories[:] = [name for name in directories if not name.startswith(".")]
        found += [os.path.relpath(os.path.join(directory, name), top) for name in names]
    return sorted(found)


def read_files(top):
    """A sync may rename a file between the listing and the reading."""
    while True:
        paths = list_files(top)
        try:
            files = {path: open(os.path.join(top, path)).read() for path in paths}
        except FileNotFoundError:
            continue
        if paths == list_files(top):
            return files


def rewrite(path, change):
    """The file stays open from the read to the write, so nothing that a sync wrote is written over."""
    with open(path, "r+") as file:
        old = file.read()
        new = "".join(change(old.splitlines(keepends=True)))
        if new != old:
            file.seek(0)
            file.write(new)
            file.truncate()
    return old, new


def edit(top, rng, side, number):
    """Makes one random edit. Returns what it did, and the tokens that it added and removed."""
    paths = list_files(top)
    kind = rng.choice(["insert"] * 7 + ["replace"] * 4 + ["cut"] * 3 + ["create"] * 2 + ["rename", "delete"])
    kind = "create" if len(paths) < 3 else "delete" if kind == "create" and len(paths) > 7 else kind
    name = rng.choice(paths or [""])
    path, fresh = os.path.join(top, name), [f"{side}{number * 10 + i}\n" for i in range(6)]
    new_name = rng.choice(["", "d/", "d/e/"]) + f"f{number if rng.random() < 0.8 else 'x'}"
    new_path, old, new = os.path.join(top, new_name), "", ""

    def change(lines):
        at = 0 if rng.random() < 0.1 else rng.randrange(len(lines) + 1)
        lines[at : at + (kind != "insert")] = fresh[: kind != "cut"]
        return lines

    try:
        if kind in ("create", "rename") and os.path.exists(new_path):
            kind = "nothing"
        elif kind == "create":
            os.makedirs(os.path.dirname(new_path), exist_ok=True)
            with open(new_path, "x") as file:
                name, new = new_name, "".join(fresh)
                file.write(new)
        elif kind == "rename":
            os.makedirs(os.path.dirname(new_path), exist_ok=True)
            os.rename(path, new_path)
            name += " " + new_name
        elif kind == "delete":
            with open(path, "r+") as file:
                old = file.read()
                os.unlink(path)
        else:
            old, new = rewrite(path, change)
    except (FileNotFoundError, FileExistsError):  # A sync came first.
        kind, old, new = "nothing", "", ""
    return f"{kind} {name}", tokens(new) - tokens(old), tokens(old) - tokens(new)


def remove_markers(top):
    """Resolves each conflict by keeping both sides."""
    for path, text in read_files(top).items():
        if MARKER.search(text):
            rewrite(os.path.join(top, path), lambda lines: dict.fromkeys(x for x in lines if not MARKER.match(x)))


def git(*words, may_fail=False):
    identity = ["-c", "user.name=jail", "-c", "user.email=jail@example.test"]
    done = subprocess.run(["git", "--no-optional-locks", *identity, *words], capture_output=True, text=True)
    # As beside any other git process, a command fails if a sync holds a lock or moves a file under it.
    lost_race = re.search(r"\.lock|cannot lock ref|unable to stat|No such file|could not write index", done.stderr)
    assert done.returncode == 0 or may_fail or lost_race, (words, done.stdout, done.stderr)
    return done.stdout


def only_in(files, others):
    return {token for path, text in files.items() for token in tokens(text) - tokens(others.get(path, ""))}


def act(step, number, rng):
    if step == "edit":
        return edit(".", rng, "j", number)
    before = read_files(".")
    if step == "commit":
        git("add", "-A", *([] if rng.random() < 0.7 else [rng.choice(list_files(".") or ["."])]), may_fail=True)
        git("commit", "-q", "--allow-empty", "-m", f"jail {number}")
    elif step == "stash":
        git("stash", "-q", "-m", f"jail {number}", may_fail=True)
    elif step == "pop":
        git("stash", "pop", "-q", may_fail=True)
        remove_markers(".")
        git("reset", "-q")
    elif step == "resolve":
        remove_markers(".")
    elif step == "gc":
        git("gc", "-q")
    after = read_files(".") if step in ("stash", "pop") else before
    return step, only_in(after, before), only_in(before, after)


def main(step, number, seed):
    did, added, removed = act(step, int(number), random.Random(seed))
    stashes = git("stash", "list", "--format=%H").split()
    report = {
        "did": did,
        "added": added,
        "removed": removed,
        "files": read_files("."),
        "log": [line.split() for line in git("log", "--format=%H %cn").splitlines()],
        "stashes": stashes,
        "stashed": tokens(git("grep", "-h", "", *stashes, may_fail=True)) if stashes else [],
    }
    if step == "look":
        report["committed"] = tokens(git("grep", "-h", "", "HEAD", may_fail=True))
        report["staged"] = tokens(git("grep", "-h", "--cached", "", may_fail=True))
    json.dump(report, sys.stdout, default=sorted)


if __name__ == "__main__":
    main(*sys.argv[1:])
