"""apply --accepted, apply --commit, and undoing a commit."""

import os
import re
import shutil
import subprocess

import pytest

from tests.harness import until

# The hook's parent is git, which ends with fumehood.
KILL_FUMEHOOD = "kill -9 $(cut -d' ' -f4 /proc/$PPID/stat); exit 1"


def lines(first=0, name="f", *more):
    """Thirty lines, of which those with the given numbers are edited."""
    return "".join(f"{name} {number}{'!' * (number in (first, *more))}\n" for number in range(1, 31))


def crlf(text):
    return text.replace("\n", "\r\n")


def hook(box, script, name="pre-commit"):
    box.write({f".git/hooks/{name}": f"#!/bin/sh\n{script}\n"})
    (box.repo / ".git/hooks" / name).chmod(0o755)


def sign_commits(box, passphrase):
    # ssh-keygen needs a passwd entry, which the tests' uid may lack.
    wrapper = f"LD_PRELOAD=libnss_wrapper.so NSS_WRAPPER_PASSWD={box.top}/passwd NSS_WRAPPER_GROUP={box.top}/group"
    box.write({"passwd": f"user:x:{os.getuid()}:1:::\n", "group": "user:x:1:\n"}, box.top)
    box.write({"keygen": f'#!/bin/sh\n{wrapper} exec ssh-keygen "$@"\n'}, box.top)
    keygen, key = box.top / "keygen", box.top / "key"
    keygen.chmod(0o755)
    subprocess.run([keygen, "-q", "-t", "ed25519", "-a", "1", "-N", passphrase, "-f", key], check=True)
    settings = {"gpg.format": "ssh", "gpg.ssh.program": keygen, "user.signingKey": key, "commit.gpgSign": "true"}
    for name, value in settings.items():
        box.git("config", name, value)


def message(box):
    return box.git("log", "-1", "--format=%B")


def state(box):
    commands = "rev-parse HEAD", "ls-files -sv", "diff", "status --porcelain --ignored"
    return [box.git(*command.split()) for command in commands]


def test_accepted_applies_only_what_is_marked(box):
    box.sh("echo two >> a.txt; echo b > b.txt; echo x > .envrc")
    assert "nothing is accepted" in box("apply", "--accepted").stderr
    box("mark", "accept", "a.txt", ".envrc")
    box("apply", "--accepted")
    assert box.git("status", "--porcelain") == " M a.txt\n?? .envrc\n"


def test_the_commit_has_only_what_was_applied_and_undo_takes_it_back(box):
    box.commit({"f": lines(), "old": lines(0, "old"), "gone": "x\n", "assumed": "a\n", "skipped": "s\n"})
    box.write({"f": lines(2), "old": lines(2, "old"), "a.txt": "staged\n"})
    box.git("add", "-A")
    box.write({"f": lines(2, "f", 28), "planned": "p\n", "loose": "l\n"})
    box.git("add", "-N", "planned")
    box.git("update-index", "--assume-unchanged", "assumed")
    box.git("update-index", "--skip-worktree", "skipped")
    box.sh(
        "sed -i 's/^f 15$/&!/' f; chmod +x f; mv old new; rm gone; echo b > assumed; ln -s f \"$(printf 'l\\n\\377')\""
    )
    before, flags = state(box), box.git("ls-files", "-v", "assumed", "skipped")
    sign_commits(box, "")

    assert "committed" in box("apply", "--all", "--commit", "-m", "Subject", "-m", "Body").stdout
    head = box.git("rev-parse", "HEAD").strip()
    assert box.git("show", "HEAD:f") == lines(15) and box.git("show", ":f") == lines(2, "f", 15)
    assert box.read("f") == lines(2, "f", 15, 28)
    assert box.git("show", "HEAD:new") == lines(0, "old") and box.git("show", ":new") == lines(2, "old")
    assert box.git("status", "--porcelain") == "M  a.txt\nMM f\nM  new\n A planned\n?? loose\n"
    assert box.git("ls-files", "-v", "assumed", "skipped") == flags and box.git("show", "HEAD:assumed") == "b\n"
    assert box.git("ls-tree", "HEAD", "f").startswith("100755") and "SSH SIG" in box.git("cat-file", "-p", head)
    assert message(box).startswith("Subject\n\nBody\n\nFumehood-Session: " + box.json("list")[0]["id"])
    box("verify", "--hash", message(box).split()[-1])
    assert box.events("apply", commit=head) and head in box("report").stdout and head in box("receipts").stdout

    box.git("update-ref", "refs/remotes/origin/main", head)
    assert "pushed to origin/main" in box("undo", status=1).stderr
    box.git("update-ref", "-d", "refs/remotes/origin/main")
    box.git("update-ref", "HEAD", box.git("commit-tree", "-m", "later", "-p", head, "HEAD^{tree}").strip())
    assert "no longer the tip" in box("undo", status=1).stderr
    box.git("update-ref", "HEAD", head)
    assert f"the commit {head[:10]}" in box("undo").stdout
    assert state(box) == before and box.events("undo", commit=head)


def test_what_cannot_be_committed_is_refused_before_anything_is_written(box):
    box.commit({"f": lines(), "g": lines(), ".gitignore": "*.o\n"})
    box.write({"g": lines(5)})
    box.git("add", "g")
    box.write({"f": lines(5), "g": lines(), "loose": "l\n"})
    box.sh("sed -i 's/^f 5!*$/jail/' f g; echo more >> loose; echo o > x.o; echo two >> a.txt")
    before = state(box)

    def refused(why, *words, **options):
        assert why in box("apply", "--commit", *words, status=1, **options).stderr
        assert state(box) == before

    refused("cannot be separated", "f", "a.txt", "-m", "m")
    refused("overlap what you have staged", "g", "-m", "m")
    refused("never been committed", "loose", "-m", "m")
    refused("git ignores x.o", "x.o", "-m", "m")
    refused("-m TEXT", "a.txt")
    refused("who you are", "a.txt", "-m", "m", env={"GIT_AUTHOR_NAME": ""})
    box.write({".git/index.lock": ""})
    refused("index.lock", "a.txt", "-m", "m")
    assert not box.events("apply")


def test_a_failed_or_killed_commit_loses_nothing(box):
    box.commit({"f": lines(), "g": "g\n"})
    box.write({"a.txt": "mine\n", "f": lines(2)})
    box.sh("sed -i 's/^f 15$/&!/' f; echo new >> g")
    start = box.git("rev-parse", "HEAD")

    def fails(script, why, *words):
        hook(box, script)
        stderr = box("apply", *words, status=1).stderr
        assert why in stderr and "applied but not committed" in stderr
        assert box.git("rev-parse", "HEAD") == start and not box.git("diff", "--cached")

    fails("echo lint says no; exit 1", "lint says no", "--all", "--commit", "-m", "Kept")
    fails("git add -u", "your own uncommitted work in a.txt", "--retry")
    fails("git add ?", "your own uncommitted work in f", "--retry")
    fails("echo fixed | tee -a g*; exit 1", "--with-edits", "--retry")
    hook(box, KILL_FUMEHOOD)
    box("apply", "--retry", status=-9)
    assert "apply --retry" in box("list").stderr
    hook(box, "git -c core.hooksPath=/dev/null update-ref HEAD $(git commit-tree -m moved -p HEAD HEAD^{tree})")
    assert "applied but not committed" in box("apply", "--retry", status=1).stderr
    hook(box, "true")
    hook(box, KILL_FUMEHOOD, "post-commit")
    box("apply", "--retry", "--with-edits", status=-9)
    box.write({".git/index.lock": ""})
    assert "could not be recovered" in box("list").stderr
    (box.repo / ".git/index.lock").unlink()
    assert "is now finished" in box("list").stderr
    assert box.git("log", "-2", "--format=%s") == "Kept\nmoved\n" and box.git("show", "HEAD:f") == lines(15)
    assert box.git("show", "HEAD:g") == "g\nnew\nfixed\n" and box.git("status", "--porcelain") == " M a.txt\n M f\n"
    assert "already committed" in box("apply", "--retry", status=1).stderr


def test_a_formatter_may_change_the_commit_and_a_killed_undo_finishes(box):
    hook(box, "sed -i s/two/TWO/ a.txt; git add a.txt")
    box.sh("echo two >> a.txt")
    before = state(box)
    assert "a hook changed a.txt" in box("apply", "--all", "--commit", "-m", "m").stderr
    assert box.git("show", "HEAD:a.txt") == "one\nTWO\n" and not box.git("status", "--porcelain")
    box.write(
        {"git": '#!/bin/sh\ncase "$*" in *--index-info*) kill -9 $PPID; exit 1;; esac\nexec /usr/bin/git "$@"'}, box.top
    )
    (box.top / "git").chmod(0o755)
    box("undo", status=-9, env={"PATH": f"{box.top}:/usr/bin:/bin"})
    assert "is now finished" in box("list").stderr
    assert state(box) == before and list(box.changes()) == ["a.txt"]


def test_a_hook_can_start_a_session_in_the_workspace(box):
    box.sh("echo new >n", "--name", "work")
    hook = box.repo / ".git/hooks/pre-commit"
    hook.write_text("#!/bin/sh\nfumehood run --headless --rm -- cat n >../seen\n")
    hook.chmod(0o755)
    box("apply", "-s", "work", "--all", "--commit", "-m", "m", "--hooks=run")
    assert (box.repo / "../seen").read_text() == "new\n"


def test_changed_hooks_need_a_decision(box):
    package = '{"scripts": {"lint": "sh tools/lint", "start": "node app.js"}}'
    risky = ["tools/hook", "tools/inner", "tools/lint", "package.json", ".husky/x", "lefthook.yml", "shared.conf"]
    box.commit({"tools/hook": '#!/bin/sh\n. "$PWD/tools/inner"\n', "package.json": package, "app.js": "\n"})
    box.commit({"tools/inner": "touch ../ran; true npm run lint\n", ".gitattributes": "*.x filter=x\n"})
    (box.repo / "tools/hook").chmod(0o755)
    box.commit({})
    (box.repo / ".git/hooks/pre-commit").symlink_to("../../tools/hook")
    box.git("config", "include.path", "../shared.conf")
    risky.append(".gitattributes")
    box.sh(f"mkdir .husky; for f in {' '.join(risky)} app.js a.txt; do echo >> $f; done")
    before = state(box)
    stderr = box("apply", *risky, "app.js", "--commit", "-m", "m", status=1).stderr
    assert sorted(re.findall("changed by the jail: (.*?):", stderr)) == sorted(risky)
    assert "even without hooks" in box("apply", "shared.conf", "--commit", "-mm", "--hooks=skip", status=1).stderr
    assert state(box) == before
    box("apply", "tools/inner")
    assert "an earlier export" in box("apply", "a.txt", "--commit", "-m", "m", status=1).stderr
    box("apply", "a.txt", "--commit", "-m", "m", "--hooks", "skip")
    assert not (box.home / "ran").exists()
    box("apply", "app.js", "--commit", "-m", "m", "--hooks", "run")
    assert (box.home / "ran").exists()


def test_filters_and_line_endings_apply(box):
    if not shutil.which("git-lfs"):
        pytest.skip("git-lfs is not installed")
    box.commit({"legacy": crlf(lines())})
    box.git("lfs", "install", "--local")
    box.git("config", "core.autocrlf", "input")
    box.commit({".gitattributes": "*.big filter=lfs -text\n", "f": crlf(lines()), "t.big": lines()})
    box.write({"f": crlf(lines(2)), "legacy": crlf(lines(2)), "t.big": lines(2)})
    box.git("config", "core.fileMode", "false")
    box.sh("sed -i 's/^f 15/&!/' f legacy t.big; echo data > new.big; chmod +x a.txt")
    box("apply", "--all", "--commit", "-m", "m")
    assert box.git("show", "HEAD:f") == lines(15) and box.git("show", "HEAD:legacy") == crlf(lines(15))
    assert box.git("show", "HEAD:new.big").startswith("version https://git-lfs")
    assert box.git("ls-tree", "HEAD", "a.txt").startswith("100755")
    assert box.git("cat-file", "--filters", "HEAD:t.big") == lines(15)
    assert box.git("status", "--porcelain") == " M f\n M legacy\n M t.big\n"


@pytest.mark.parametrize("kind", ["unborn", "detached", "worktree", "subdirectory", "sparse", "submodule", "pack"])
def test_kinds_of_repository(box, kind):
    box.commit({"in/x": "x\n", "out/y": "y\n"})
    workspace, inner, chosen = box.repo, "", []
    if kind == "unborn":
        box.git("checkout", "-q", "--orphan", "first")
    elif kind == "detached":
        box.git("checkout", "-q", "--detach")
    elif kind == "worktree":
        box.git("worktree", "add", "-q", workspace := box.home / "linked")
    elif kind == "subdirectory":
        workspace = box.repo / "in"
    elif kind == "sparse":
        box.git("sparse-checkout", "set", "--sparse-index", "in")
    elif kind == "submodule":
        box.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", box.repo, inner := "sub")
        box.commit({})
    box.env.update({f"GIT_{who}_{what}": "t" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")})
    box.sh(f"echo n > ./{inner}/new; echo o > other", "-C", workspace)
    if kind == "submodule":
        assert "different repositories" in box("apply", "--all", "--commit", "-m", "m", status=1).stderr
    if kind == "pack":
        box("pack", box.top / "pack")
        chosen = ["-s", box.top / "pack"]

    def git(*words):
        return box.git("-C", workspace / inner, *words)

    def look():
        return git("status", "--porcelain=2", "--branch"), git("ls-files", "-sv")

    before, status = look(), git("status", "--porcelain")
    box("apply", "-C", workspace, *chosen, workspace / inner / "new", "--commit", "-m", "m")
    assert git("show", "--format=", "--name-only", "--relative") == "new\n" and git("status", "--porcelain") == status
    box("verify", "-C", workspace, *chosen, "--hash", git("log", "-1", "--format=%B").split()[-1])
    box("undo", "-C", workspace)
    assert look() == before


def test_a_plain_directory_is_refused(box):
    (plain := box.home / "plain").mkdir()
    box.sh("echo n > new", cwd=plain)
    assert "git init" in box("apply", "--all", "--commit", "-m", "m", cwd=plain, status=1).stderr
    assert not list(plain.iterdir())


@pytest.mark.parametrize("git", ["git add new", "git add -A; git commit -qm jail"])
def test_a_running_session_follows_the_commit_and_its_undo(box, git):
    box.commit({"f": lines()})
    box.start(f"sed -i 's/^f 2$/&!/; s/^f 20$/&!/' f; echo n > new; {git}; echo ready; read line").stdout.readline()
    first = box.changes()["f"]["hunks"][0]["id"]
    box("mark", "accept", "--hunk", first)
    box("mark", "accept", "new")

    def follows():
        head = box.git("rev-parse", "HEAD")
        own = "~1" if "commit" in git else ""
        assert box("exec", "git", "rev-parse", f"HEAD{own}").stdout == head
        assert not box.json("list")[0].get("behind") and box("exec", "cat", "f").stdout == lines(2, "f", 20)
        return {path: len(change["hunks"]) for path, change in box.changes().items()}

    box("apply", "--accepted", "--commit", "-m", "m")
    assert box.git("show", "HEAD:f") == lines(2) and follows() == {"f": 1}
    assert box("exec", "git", "status", "--porcelain").stdout == ("" if "commit" in git else " M f\n")
    box("undo")
    assert follows() == {"f": 2, "new": 1}


def test_an_ended_session_follows_the_commit_and_its_undo(box):
    box.sh("echo n > new; echo m > more; git add -A; git commit -qm jail")
    box("apply", "new", "--commit", "-m", "m")
    assert not box.json("list")[0].get("behind") and list(box.changes()) == ["more"]
    box("undo")
    assert not box.json("list")[0].get("behind") and list(box.changes()) == ["more", "new"]


def test_the_review_screen_commits_through_the_editor(box):
    box.write(
        {"template": "Template\n", "editor": '#!/bin/sh\nprintf "Subject? "; read s; sed -i "1s/^T.*/$s/" "$1"'},
        box.top,
    )
    (box.top / "editor").chmod(0o755)
    box.git("config", "core.editor", box.top / "editor")
    box.git("config", "commit.template", box.top / "template")
    sign_commits(box, "sesame")
    box.sh("echo two >> a.txt; echo > lefthook.yml")
    box("mark", "accept", "a.txt", "lefthook.yml")
    terminal = box.terminal("fumehood review", size=(80, 24))

    def step(*texts, key=None, line=None):
        terminal.see(*texts)
        terminal.press(key) if key else terminal.enter(line)

    def retry(subject):
        step("Applied but not committed", key="C")
        step("Try the commit again?", key="y")
        until(lambda: terminal.screen().rstrip().endswith("[r/s/N]"))
        terminal.enter("r")
        until(lambda: terminal.screen().rstrip().endswith("Subject?"))
        terminal.enter(subject)

    step("a.txt", key="C")
    step("Commit 2 files", key="y")
    step("Message", line="")
    step("lefthook.yml: it configures hooks", "[r/s/N]", line="r")
    step("Subject?", line="Template")
    step("empty commit message", "Press Enter", line="")
    hook(box, "echo the hook speaks; test -e ../pass", "commit-msg")
    retry("Said once")
    until(lambda: terminal.screen().rstrip().endswith("review."))
    step("the hook speaks", line="")
    (box.home / "pass").touch()
    retry("unused")
    step("passphrase", line="sesame")
    step("Committed", key="U")
    assert re.fullmatch(r"Said once\n\nFumehood-Session: \w+\nFumehood-Journal: \w{64}\n+", message(box))
    step("takes back the commit", key="y")
    terminal.see("Restored 2 files")
    assert box.git("log", "--format=%s") == "files\n" and not box.git("status", "--porcelain")


def test_undo_lists_the_jails_commits_that_the_commit_had_replaced(box):
    box.commit({"f": lines()})
    box.sh('for name in b c; do echo $name >$name; git add $name; git commit -qm "Add $name"; done')
    box("apply", "--all", "--commit", "-m", "both")
    box("sync")
    assert not box.json("changes", "--work")
    message = box("undo").stderr
    box("sync")
    (item,) = box.json("changes", "--work")
    assert f"commits --from {item['name']}" in message
    assert {"Add b", "Add c"} == {commit["subject"] for commit in box.json("commits", "--from", item["name"])}
