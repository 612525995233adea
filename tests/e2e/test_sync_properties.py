"""
Laws of sync, review and export, over seeded random steps of the user and the jail.

SYNC_STEPS sets the number of steps in all. The model knows only tokens: who wrote each, and who took it out.
"""

import json
import os
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.e2e import sync_actor
from tests.e2e.sync_actor import read_files, tokens
from tests.harness import IN_VM, snapshot

STEPS_PER_SEED = 100
SEEDS = -(-int(os.environ.get("SYNC_STEPS") or (200 if IN_VM else 400)) // (2 * STEPS_PER_SEED))
ACTOR = Path(sync_actor.__file__).read_text()
EXIT_HELD = 3

USER_STEPS = {"save": 18, "commit": 6, "stage": 1, "pull": 3, "rebase": 2, "switch": 3, "stash": 2, "pop": 2, "gc": 1}
JAIL_STEPS = {"edit": 20, "commit": 6, "stash": 2, "pop": 2, "resolve": 2, "gc": 1}
OTHER_STEPS = {"sync": 10, "apply": 8, "export_branch": 4, "undo": 6, "rewind": 4, "rewind_and_return": 2}


def by_jail(some):
    return {token for token in some if token.startswith("j")}


def patch_tokens(patch, sign):
    return set(re.findall(rf"^[{sign}]([suj]\d+)$", patch, re.M))


def split_patch(patch):
    """The part of each file, by its new path."""
    return {part.split("\n")[0].split(" b/")[1]: part for part in re.split(r"^(?=diff --git )", patch, flags=re.M)[1:]}


def paths_of(changes):
    return {path for change in changes for path in (change["path"], change.get("from")) if path}


def is_move(source, target):
    return source["status"] == "deleted" and target["status"] in ("added", "modified")


def differing(old, new):
    return {path for path in {*old, *new} if old.get(path) != new.get(path)}


class Run:
    def __init__(self, box, seed, is_live):
        self.box, self.is_live, self.rng = box, is_live, random.Random(f"{seed} {is_live}")
        self.number, self.history, self.seen = 100, [], None

        self.owed = set()  # The jail's tokens that its files must have.
        self.released = set()  # Tokens that the user has had, and has taken out in any way but undo.
        self.user_deleted = set()  # Those of them that the user deleted for good.
        self.jail_removed = set()  # Tokens that the jail took out on purpose.
        self.jail_restored = set()  # Tokens that it brought back on purpose, or that came by a merge of its branch.
        self.moved = set()  # Tokens in files that the jail renamed. A file under a name of its own may keep them.
        self.new_names = set()  # Of those files. The user's later edits follow them there.
        self.committed_without = set()  # Tokens that the user had set aside when the jail committed.
        self.displaced = set()  # Tokens that a stash or a kept conflict set against the user. Review must hold them.
        self.stashes = []  # The jail's, or None after a rewind.
        self.merged_commits = set()
        self.exports = []  # The workspace's files before and after each, or the name of a branch.
        self.marks = [(0, set())]  # Checkpoints, with the tokens that each must have.

        box.git("rm", "-q", "a.txt")
        box.commit({name: "".join(f"s{i * 20 + j}\n" for j in range(14)) for i, name in enumerate(["a", "b", "d/c"])})
        box.git("branch", "side")
        box.git("clone", "-q", ".", "../colleague")
        if is_live:
            self.process = box.start("echo ready; cat")
            assert self.process.stdout.readline() == "ready\n"
        else:
            box.sh("true")

    def note(self, text):
        self.history.append(f"{self.number} " + re.sub(r"fumehood: using session \w+|\n", " ", text))

    def try_git(self, *words, cwd=None):
        done = subprocess.run(["git", *words], cwd=cwd or self.box.repo, env=self.box.env, capture_output=True)
        return done.returncode == 0

    def workspace(self):
        return tokens(*read_files(self.box.repo).values())

    def committed(self):
        return tokens(self.box.git("diff-tree", "-p", self.box.git("mktree", input=b"").strip(), "HEAD"))

    def repository(self):
        """All of the workspace that only the user and an export may change."""
        own = snapshot(self.box.repo / ".git")
        return snapshot(self.box.repo), {path: own[path] for path in own if not path.startswith("objects/")}

    # The user's steps

    def save(self, top):
        did, _, removed = sync_actor.edit(top, self.rng, "u", self.number)
        self.user_deleted |= removed
        self.note(f"  {did} -{sorted(removed)}")

    def commit_all(self):
        self.box.git("add", "-A")
        self.try_git("commit", "-q", "-m", f"user {self.number}")

    def integrate(self, *words):
        """Runs a merge or a rebase, and gives it up on a conflict."""
        is_clean = self.try_git(*words)
        self.note(f"  git {' '.join(words)}: {is_clean}")
        if not is_clean and not self.try_git("rebase", "--abort"):
            self.try_git("merge", "--abort")
        return is_clean

    def pull(self):
        colleague = self.box.home / "colleague"
        assert self.try_git("fetch", "-q", "origin", "HEAD", cwd=colleague)
        assert self.try_git("reset", "-q", "--hard", "FETCH_HEAD", cwd=colleague)
        self.save(colleague)
        assert self.try_git("add", "-A", cwd=colleague)
        self.try_git("-c", "user.name=other", "-c", "user.email=o@example.test", "commit", "-m", "x", cwd=colleague)
        self.commit_all()
        self.integrate("pull", "-q", "--no-edit", self.rng.choice(["--rebase", "--no-rebase"]), "../colleague", "main")

    def user_step(self, step):
        before, rng, git = self.workspace(), self.rng, self.box.git
        branch = rng.choice(["main", "side"])
        if step == "save":
            self.save(self.box.repo)
        elif step == "commit":
            self.commit_all()
        elif step == "stage":
            git("add", "-A")
        elif step == "pull":
            self.pull()
        elif step == "rebase":
            self.commit_all()
            if rng.random() < 0.3:
                git("commit", "-q", "--amend", "--allow-empty", "-m", f"user {self.number}")
            else:
                self.integrate("rebase", "-q", branch)
        elif step == "switch":
            words = ["-c", f"topic{self.number}"] if rng.random() < 0.2 else [branch]
            self.note(f"  {words}: {self.try_git('switch', '-q', *words)}")
        elif step == "stash":
            self.try_git("stash", "-q", "-u")
        elif step == "pop":
            self.try_git("stash", "pop", "-q")
            sync_actor.remove_markers(self.box.repo)
            git("reset", "-q")
        elif step == "gc":
            git("gc", "-q", "--prune=now")
        self.released |= before - self.workspace()

    # The jail's steps

    def jail_step(self, step):
        words = ["exec" if self.is_live else "resume", "--", "python3", "-IS", "-", step, self.number]
        jail = json.loads(self.box(*words, self.rng.random(), input=ACTOR).stdout)
        added, removed, owed_before = set(jail["added"]), set(jail["removed"]), set(self.owed)
        self.seen, jail["tokens"] = jail["files"], tokens(*jail["files"].values())
        self.note(f"  {jail['did']} +{sorted(added)} -{sorted(removed)}")
        if jail["did"].startswith("rename"):
            self.new_names.add(jail["did"].split()[-1])
        self.moved |= tokens(*(jail["files"].get(name, "") for name in self.new_names))
        if step == "commit":
            self.committed_without |= self.released - jail["tokens"]
        if step == "stash":
            assert not self.owed & removed - self.released - set(jail["stashed"]), "a stash lost the jail's lines"
            self.displaced |= added | removed
            self.jail_removed |= by_jail(removed)
            self.jail_restored |= added & self.jail_removed
            if self.is_live:  # It also takes out what a sync writes meanwhile.
                self.displaced |= self.workspace() ^ jail["tokens"]
        else:
            self.jail_removed |= removed
            self.jail_restored |= added if step == "pop" else set()
        self.owed = (self.owed | by_jail(added) if step == "edit" else self.owed) - removed
        assert not self.owed - self.released - self.workspace() - jail["tokens"], "the jail has lost its lines"
        if self.stashes is not None:
            assert set(self.stashes[step == "pop" :]) <= set(jail["stashes"]), "the jail has lost a stash"
        self.stashes = jail["stashes"]
        if step != "edit":
            self.check_work(jail)
        if step != "look":
            # In a session that runs, the step's own checkpoint may still be on its way.
            count = len(self.box.json("checkpoints"))
            self.marks.append((count, self.owed & owed_before if self.is_live else set(self.owed)))
        return jail

    def check_work(self, jail):
        on_host = set(self.box.git("rev-list", "--all").split()) | self.merged_commits
        commits = [commit for commit, committer in jail["log"] if committer == "jail" and commit not in on_host]
        listed = {item["commit"]: item for item in self.box.json("changes", "--work")}
        assert not [item for item in listed.values() if item["kind"] == "unreadable"]
        assert set(jail["stashes"]) <= set(listed), "a stash is not listed"
        if commits:
            assert listed[jail["log"][0][0]]["count"] >= len(commits), "a commit is not listed"
        if not self.is_live and (commits or jail["stashes"]):
            refusal = self.box("discard", status=1).stderr
            assert ("commit" in refusal or not commits) and ("stash" in refusal or not jail["stashes"])

    # fumehood's steps

    def review(self):
        """The changes, each with its patch. Both are read again if an automatic sync came in between."""
        for _ in range(5 if self.is_live else 1):
            changes, diff = self.box.changes(), self.box("diff")
            if all(change["digest"] in diff.stderr for change in changes.values()) and (changes or not diff.stdout):
                patches = split_patch(diff.stdout)
                assert set(patches) == set(changes)
                return [{**change, "patch": patches[path]} for path, change in changes.items()]
        pytest.fail(f"changes and diff disagree:\n{changes}\n{diff}")

    def session_state(self):
        """A count of commits is left out, since it can fall when the workspace's objects arrive."""
        work = [(item["kind"], item["name"], item["commit"]) for item in self.box.json("changes", "--work")]
        return self.box("diff").stdout, work

    def sync(self):
        keeps = self.rng.random() < 0.5
        before = self.jail_step("look") if self.is_live or keeps else None
        state = None if self.is_live else (self.session_state(), self.box.json("checkpoints"))
        done = self.box("sync", *["--keep-conflicts"] * keeps, status=None)
        conflicts = set(re.findall(r"conflict: (\S+):", done.stderr))
        self.note(f"  keeps={keeps} {done.returncode} {done.stdout.strip()} {done.stderr.strip()}")
        if done.returncode:
            assert done.returncode == 1 and conflicts and not keeps, done.stderr
            if self.is_live:  # Other saves still follow.
                after = self.jail_step("look")
                assert after["log"] == before["log"] and not differing(before["files"], after["files"]) & conflicts
            else:
                assert not any(each["paths"] for each in self.box.json("checkpoints")[len(state[1]) :])
                assert self.session_state() == state[0]
            return
        jail, files = self.jail_step("look"), read_files(self.box.repo)
        for path in conflicts:
            ours, theirs = tokens(files.get(path, "")), tokens(before["files"].get(path, ""))
            if path in files and path in before["files"]:
                self.jail_restored |= theirs - ours  # They stand between the markers.
            else:
                self.displaced |= ours ^ theirs
        self.check_caught_up(jail, files)

    def check_caught_up(self, jail, files):
        workspace = tokens(*files.values())
        added = tokens(*(text for path, text in jail["files"].items() if path not in files))
        may_lack = self.jail_removed | self.displaced
        may_have = self.jail_restored | self.jail_removed | self.displaced | self.moved & added
        assert not workspace - jail["tokens"] - may_lack, "the jail lacks lines of the workspace"
        assert not self.unwanted(jail["tokens"], workspace) - may_have, "the jail has lines that the user removed"
        assert self.box.git("rev-parse", "HEAD").strip() in [commit for commit, _ in jail["log"]]
        committed = self.committed()
        for place in "committed", "staged":
            lacking = committed & workspace - set(jail[place]) - may_lack - self.user_deleted
            lacking -= self.committed_without  # export_branch checks that such a commit is held.
            assert not lacking, f"what the jail has {place} takes back a commit of the user's"
        stale = set(jail["staged"]) - set(jail["committed"]) - workspace - jail["tokens"]
        assert not stale - tokens(self.box.git("diff", "--cached")) - may_have - may_lack, "the jail's index is old"

    def unwanted(self, some, workspace):
        """Those of the tokens that the user has taken out."""
        return {token for token in some - workspace if token in self.released or not token.startswith("j")}

    def check_review(self):
        changes, workspace = self.review(), self.workspace()
        offered = patch_tokens("".join(change["patch"] for change in changes), "+")
        withdrawn = patch_tokens("".join(change["patch"] for change in changes), "-")
        assert not self.owed - self.released - workspace - offered, "review does not offer the jail's lines"
        for change in changes:
            if change["held"] or "conflict" in change["flags"]:
                continue
            removed = patch_tokens(change["patch"], "-") - offered
            restored = self.unwanted(patch_tokens(change["patch"], "+") - withdrawn, workspace)
            restored -= self.moved if change["status"] == "added" else set()
            if change["status"] == "deleted" and not (self.box.repo / change["path"]).exists():
                removed -= self.moved  # Both sides renamed the file, so its old name is gone already.
            assert not removed & workspace - self.jail_removed, f"review takes out the user's lines: {change}"
            assert not restored - self.jail_restored - self.jail_removed, f"review puts back removed lines: {change}"

    def apply(self):
        changes, before = self.review(), read_files(self.box.repo)
        if not changes:
            return
        if self.rng.random() < 0.6:
            words, chosen = ["--all"], [change for change in changes if not change["held"]]
        else:
            chosen = [self.rng.choice(changes)]
            words = [chosen[0]["path"]]
        done = self.box("apply", *words, "--expect", changes[0]["digest"], status=None)
        after = read_files(self.box.repo)
        self.note(f"  {words} {done.returncode} {done.stdout.split()} {done.stderr.strip()}")
        has_conflict = any("conflict" in change["flags"] for change in chosen)
        if done.returncode == 1:
            assert after == before
            assert has_conflict or (self.is_live and "no longer match that digest" in done.stderr), done.stderr
            return
        if done.returncode == EXIT_HELD and words != ["--all"]:
            halves = [other for other in changes if is_move(chosen[0], other) or is_move(other, chosen[0])]
            assert after == before and any(other["held"] for other in halves)
            return
        assert done.returncode == (EXIT_HELD if words == ["--all"] and chosen != changes else 0)
        # A move that is listed as two changes is applied whole or not at all.
        applied = [change for change in changes if change["path"] in done.stdout.split()]
        assert not any("conflict" in change["flags"] for change in applied)
        for change in changes:
            if (change in applied) != (change in chosen):
                others = applied if change in applied else [other for other in changes if other["held"]]
                assert any(is_move(change, other) or is_move(other, change) for other in others), change
        chosen = applied
        assert differing(before, after) <= paths_of(chosen), "apply changed a path that was not listed"
        for change in chosen:
            self.check_applied(change, before, after)
        if chosen:
            self.check_against_git_apply("".join(change["patch"] for change in chosen), before, after)
            self.exports.append((before, after))
        taken_out = tokens(*before.values()) - tokens(*after.values())
        self.released |= taken_out
        self.user_deleted |= taken_out

    def check_applied(self, change, before, after):
        old = tokens(before.get(change.get("from"), before.get(change["path"], "")))
        added, removed = patch_tokens(change["patch"], "+"), patch_tokens(change["patch"], "-")
        context, new = patch_tokens(change["patch"], " "), tokens(after.get(change["path"], ""))
        assert (old - removed) | (added - removed) <= new <= old | added, change
        twice = {token for token in old if "".join(before.values()).split().count(token) > 1}  # After a conflict.
        assert not new & (removed - added - context - twice), change

    def check_against_git_apply(self, patch, before, after):
        """git needs more context than a merge does, so it may refuse. It must not come to another result."""
        copy = self.box.top / "copy"
        shutil.rmtree(copy, ignore_errors=True)
        copy.mkdir()
        self.box.write({"../patch": patch, **before}, copy)
        if self.try_git("apply", "../patch", cwd=copy):
            assert read_files(copy) == after

    def export_branch(self):
        name, git, before = f"work{self.number}", self.box.git, snapshot(self.box.repo)
        known = git("for-each-ref", "--format=^%(objectname)", "refs/heads", "refs/remotes").split()
        done = self.box("apply", "--branch", name, status=None)
        self.note(f"  {done.returncode} {done.stdout.split()} {done.stderr.strip()}")
        assert snapshot(self.box.repo) == before
        if done.returncode:
            assert re.search("held changes|has nothing new|HEAD already", done.stderr), done.stderr
            assert not git("branch", "--list", name)
            return
        self.exports.append(name)
        self.check_printed_commits(done.stdout, git("rev-list", "--parents", name, *known).splitlines())
        if self.rng.random() < 0.3:
            return
        self.commit_all()
        workspace = self.workspace()
        if self.integrate("merge", "-q", "--no-edit", name):
            lost = workspace - self.workspace()
            assert not lost - self.jail_removed - self.user_deleted, "the branch deletes the user's lines"
            self.released |= lost
            self.jail_restored |= self.workspace() - workspace
            self.merged_commits |= set(git("rev-list", name).split())

    def check_printed_commits(self, output, commits):
        printed = dict(re.findall(r"^(\w{10}) .*\n((?:    .*\n)*)", output, re.M))
        assert set(printed) == {line[:10] for line in commits}
        for commit, *parents in map(str.split, commits):
            if len(parents) == 1:
                counts = self.box.git("diff", "--numstat", "--no-renames", "--minimal", *parents, commit)
                lines = [line.split() for line in printed[commit[:10]].splitlines()]
                assert [line[1] for line in lines] == [line.split()[2] for line in counts.splitlines()]
                for line, (added, removed, _) in zip(lines, map(str.split, counts.splitlines())):
                    assert sum(int(word) for word in line if word[0] in "+-") == int(added) - int(removed)

    def undo(self):
        before = read_files(self.box.repo)
        done = self.box("undo", status=None)
        after, last = read_files(self.box.repo), self.exports[-1] if self.exports else None
        self.note(f"  {done.returncode} {done.stdout.split()} {done.stderr.strip()}")
        if isinstance(last, tuple):
            old, new = last
            paths = differing(old, new)
            is_edited = any(before.get(path) not in (old.get(path), new.get(path)) for path in paths)
            assert done.returncode == is_edited, done.stderr
            wanted = before if is_edited else {**before, **{path: old.get(path) for path in paths}}
            assert not differing(after, wanted)
            self.jail_restored |= set() if is_edited else tokens(*new.values()) - tokens(*old.values())
        else:
            assert after == before and done.returncode in ((0, 1) if last else (1,))
        if done.returncode == 0:
            self.exports.pop()
            assert isinstance(last, tuple) or not self.box.git("branch", "--list", last)

    def rewind_to(self, checkpoint):
        """Returns the checkpoint that takes it back."""
        done = self.box("rewind", checkpoint)
        self.note(f"  to {checkpoint}: {done.stdout.strip()}")
        return int(re.search(r"fumehood rewind (\d+)", done.stdout)[1])

    def rewind(self):
        checkpoint, owed = self.rng.choice(self.marks[-6:])
        self.marks.append((self.rewind_to(checkpoint), self.owed))
        self.jail_removed |= by_jail(self.workspace() | self.owed | self.released) - (owed - self.released)
        self.owed, self.stashes = set(owed), None

    def rewind_and_return(self):
        if self.is_live and self.box("sync", status=None).returncode:
            return  # An automatic sync could come in between.
        before = self.jail_step("look") if self.is_live else None
        state = self.session_state()
        self.rewind_to(self.rewind_to(self.rng.randrange(len(self.box.json("checkpoints")) + 1)))
        assert self.session_state() == state
        assert not before or self.jail_step("look") == before

    def step(self):
        steps = [("user", USER_STEPS), ("jail", JAIL_STEPS), ("", OTHER_STEPS)]
        weights = {(who, name): weight for who, table in steps for name, weight in table.items()}
        weights["", "undo"] *= 1 if self.exports else 0.1
        weights["jail", "pop"] *= 1 if self.stashes else 0.1
        ((who, name),) = self.rng.choices(list(weights), list(weights.values()))
        self.number += 1
        self.note(f"{who} {name}".strip())
        before = self.repository()
        if who:
            (self.user_step if who == "user" else self.jail_step)(name)
        else:
            getattr(self, name)()
        if who == "user" or name in ("apply", "export_branch", "undo"):
            before = self.repository()
        self.check_review()
        assert self.repository() == before, "the workspace has changed"

    def finish(self):
        if self.is_live:
            self.process.communicate("")
            self.is_live = False
        self.jail_step("look")
        self.check_review()
        self.box("verify")


@pytest.mark.parametrize("seed", range(SEEDS), ids="seed{}_".format)
@pytest.mark.parametrize("session", ["running", "resumed"])
def test_nothing_is_lost_or_silently_reverted(box, session, seed):
    run = Run(box, seed, is_live=session == "running")
    try:
        for _ in range(STEPS_PER_SEED):
            run.step()
        run.finish()
    finally:
        print(*run.history, f"workspace: {read_files(box.repo)}", f"jail, as last seen: {run.seen}", sep="\n")
