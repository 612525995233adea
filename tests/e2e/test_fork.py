"""Forking a session."""

import fcntl
import os
import signal
import subprocess
from pathlib import Path

from tests.e2e.test_review import LINES
from tests.harness import FUMEHOOD, link_text, processes, until

DESCRIBE = """find . ~/tool ../side -name .git -prune -o -printf '%p %y %m %s %T@ %l\\n' | grep -v '^[^ ]* d' | sort
    find . -name .git -prune -o -type d -printf '%p %m\\n' | sort; git log --all --format='%H %D'; git stash list
    git status --porcelain --ignored; git -C ../side status -sb"""


def fork(box, *options):
    return box("fork", *options).stdout.strip()


def inside(box, session, script):
    return box.sh(script, "-s", session, verb="resume").stdout


def changes(box, session):
    return {change["path"]: change for change in box.json("changes", "-s", session)}


def directory(box, session):
    return box.home / ".local/state/fumehood/sessions" / session


def test_a_fork_has_everything_and_outlives_its_origin(box):
    box.commit({"f": LINES, "gone": "g\n", "dir/old": "o\n", "synced": "1\n", ".gitignore": "node_modules\nout\n"})
    box.sh(
        r"""echo stashed >> f; git stash -q; git switch -qc work; echo c > c; git add c; git commit -qm mine
        git worktree add -q ../side; sed -i 's/^line 2$/first/' f; rm -r gone dir; mkdir dir ro node_modules ~/tool
        echo s > staged; git add staged; ln -s nowhere link; mkfifo pipe; echo x > "$(printf 'odd\n\377')"
        echo r > ro/r; chmod 555 ro; echo d > node_modules/d; chmod 0 node_modules/d; truncate -s 1G out
        echo t > ~/tool/t; echo bad > bad; touch -d 2020-01-01 f""",
        *("--name", "one"),
    )
    box.write({"synced": "2\n"})
    before = inside(box, "one", DESCRIBE)
    box("mark", "reject", "bad")
    box("note", "--hunk", box.changes()["f"]["hunks"][0]["id"], "explain this")
    origin, expected = box.json("list")[0]["id"], list(box.changes())
    two = fork(box, "--name", "two")
    assert box.events()[0]["type"] == "start", "the origin stays the default"
    assert (directory(box, two) / "upper/out").stat().st_blocks == 0
    assert "exists" in box("fork", "--name", "two", status=1).stderr
    box("discard", "--yes", "-s", "one")
    assert {"type": "fork", "origin": origin, "name": "one"}.items() <= box.events()[0].items()
    assert list(box.changes()) == expected and box.changes()["bad"]["hunks"][0]["mark"] == "rejected"
    assert "explain this" in box("feedback").stdout and f"(fork of {origin})" in box("checkpoints").stdout
    box("verify")
    box("report")
    box("pack", box.top / "two.fumehood")
    assert "a pack has no jail" in box("fork", "-s", box.top / "two.fumehood", status=1).stderr
    box("mark", "accept", "f")
    assert box.sh("grep -c first f; ls node_modules", verb="try").stdout == "1\nd\n"
    three = fork(box)
    assert inside(box, two, DESCRIBE) == before == inside(box, three, DESCRIBE)
    inside(box, two, "echo later >> c; git commit -qam later; echo u > ~/tool/t")
    assert inside(box, three, DESCRIBE) == before
    box("rewind", "-s", two, 0)
    assert list(changes(box, two)) == expected and inside(box, two, "git log -1 --format=%s") == "mine\n"


def test_at_a_checkpoint_later_syncs_applies_and_outputs_are_not_the_forks(box):
    box.commit({"f": LINES, "g": "g\n", ".gitignore": "zebra\nnode_modules\n*.local\n"})
    box.sh("sed -i 's/^line 2$/first/' f", "--name", "one")
    at = box.json("checkpoints")[-1]["id"]
    box.write({"a.txt": "the user's\n", "my.local": "mine\n"})
    inside(box, "one", "sed -i 's/^line 30$/second/' f; echo h > g; mkdir node_modules; cp f zebra; cp f node_modules")
    box("apply", "g")
    inside(box, "one", "git commit -qam later")
    assert "no checkpoint 99" in box("fork", "--at", 99, status=1).stderr
    done = box("fork", "--at", at)
    two = done.stdout.strip()
    assert "conversation are from now" in done.stderr and "later code: zebra\n" in done.stderr
    assert list(changes(box, two)) == ["f", "node_modules/f"] and "second" not in box("diff", "-s", two).stdout
    box("verify", "-s", two)
    script = "cat a.txt g my.local; grep -v ^line f; git log -1 --format=%s; ls -d zebra node_modules/f; true"
    assert inside(box, two, script) == "the user's\nh\nmine\nfirst\nfiles\nnode_modules/f\n"
    assert list(changes(box, two)) == ["f", "node_modules/f"]
    assert list(changes(box, fork(box, "-s", "one", "--at", 0))) == ["node_modules/f"]


def test_forks_and_tries_cover_further_directories(box):
    box.git("clone", "-q", ".", "../lib")
    box.write({"lib/.git/info/exclude": "zebra\nnode_modules\n"}, box.home)
    box.write({"profile.yaml": "mounts: {write: [../lib]}"}, box.settings)
    script = r"echo w > w; cd ../lib; echo 1 > l; printf '\0' > b; mkdir node_modules; cp l zebra; cp l node_modules"
    box.sh(script, "--name", "one")
    at = box.json("checkpoints")[-1]["id"]
    inside(box, "one", "echo 2 > ../lib/l; echo no > ../lib/a.txt")
    box("mark", "accept", "../lib/l", "../lib/b")
    box("mark", "reject", "../lib/a.txt")
    show = "ls; cd ../lib; cat l a.txt; ls . node_modules"
    done = box.sh(show, verb="try")
    assert done.stdout.split() == "a.txt 2 one .: a.txt b l node_modules node_modules: l".split()
    assert "ignored ../lib/zebra" in done.stderr
    box("apply", "../lib/l")
    before, now, then = inside(box, "one", show), fork(box), fork(box, "--at", at)
    box("discard", "--yes", "-s", "one")
    assert changes(box, now)["../lib/a.txt"]["hunks"][0]["mark"] == "rejected"
    assert (directory(box, then) / "parts/1/upper/l").read_text() == "1\n"
    assert {"../lib/l", "../lib/zebra"}.isdisjoint(changes(box, then)), "it follows the later export"
    assert inside(box, now, f"{show}; rm b ../repo/w") == before
    box("rewind", "-s", now, 0)
    assert inside(box, now, show) == before
    box("verify", "-s", now)


def test_a_large_index_is_not_saved_again(box):
    add = 'seq -f "100644 $(git hash-object -w a.txt) 0\tmany/%g" 5000 | git update-index --index-info'
    box.sh(add, "--name", "one")
    chunks = box.directory() / "blobs/chunks"
    size, two = chunks.stat().st_size, fork(box)
    assert chunks.samefile(directory(box, two) / "blobs/chunks") and chunks.stat().st_size == size
    box("discard", "--yes", "-s", "one")
    assert inside(box, two, "git reset -q; git ls-files | wc -l") == "1\n"
    box("rewind", 0)
    assert inside(box, two, "git ls-files | wc -l") == "5001\n"


# Each file is one step behind the one before it, or level with it.
WRITER = """import itertools, os
os.mkdir("node_modules")
paths = ["a", *(f"node_modules/{n}" for n in range(200)), os.environ["HOME"] + "/z"]
files = [os.open(path, os.O_WRONLY | os.O_CREAT) for path in paths]
for number in itertools.count():
    for file in files:
        os.pwrite(file, b"%12d" % number, 0)
    if not number:
        print("ready", flush=True)
"""


def state(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


def is_anything_stopped_beneath(pid, table):
    return any(state in "Tt" or is_anything_stopped_beneath(each, table) for each, up, _, state in table if up == pid)


def test_a_running_session_is_copied_at_one_moment_and_goes_on(box):
    box.commit({"writer.py": WRITER, ".gitignore": "node_modules\n"})
    editor = "sh -c 'exec python3 writer.py' --"
    process = box.start(f'echo two > a.txt; GIT_EDITOR="{editor}" git commit -qa', "--name", "one")
    assert process.stdout.readline() == "ready\n"
    upper = box.directory() / "upper"
    assert (upper / ".git/index.lock").exists()

    def is_writing():
        seen = (upper / "a").read_text()
        return until(lambda: (upper / "a").read_text() != seen, "the writer")

    def check(session):
        names = ["upper/a", *(f"upper/node_modules/{n}" for n in range(200)), "home/z"]
        numbers = [int((directory(box, session) / name).read_text()) for name in names]
        assert numbers == sorted(numbers, reverse=True) and numbers[0] - numbers[-1] <= 1

    two = fork(box)
    check(two)
    assert is_writing() and not box.events("pause")

    # The lock and the signals bring a client to the point at which it has frozen the jail.
    supervisor, sessions = box.supervisor(upper.parent), upper.parent.parent
    lock = os.open(next(sessions.parent.glob("workspaces/*")), os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    client = subprocess.Popen([FUMEHOOD, "fork"], cwd=box.repo, env=box.env, stdout=subprocess.DEVNULL)
    box.started.append(client)
    until(lambda: list(sessions.glob("*/forking")), "the fork")
    os.kill(supervisor, signal.SIGSTOP)
    os.close(lock)
    descriptors = Path(f"/proc/{client.pid}/fd")
    until(lambda: any("socket" in str(link_text(fd)) for fd in descriptors.iterdir()) and state(client.pid) == "S")
    client.send_signal(signal.SIGSTOP)
    os.kill(supervisor, signal.SIGCONT)
    until(lambda: is_anything_stopped_beneath(supervisor, list(processes())), "the freeze")
    client.kill()
    client.wait()
    listed = box("list", "--json")
    assert "damaged" not in listed.stderr and len(list(sessions.iterdir())) == len(listed.stdout.splitlines()) == 2
    assert is_writing()

    box("pause")
    check(fork(box))
    assert "is paused" in box("exec", "true", status=125).stderr
    box("unpause")
    assert is_writing()
    os.kill(supervisor, signal.SIGKILL)
    until(lambda: any(each["state"] == "interrupted" for each in box.json("list")), "the crash")
    assert inside(box, fork(box, "-s", "one"), "git commit -qam done; cat a.txt") == "two\n"
    assert inside(box, two, "git commit -qam done && git fsck --no-dangling && cat a.txt") == "two\n"


def test_conversations_diverge_and_are_masked_and_an_alert_still_restricts(box):
    profile = box.profile("mounts: {keep: [{path: ~/talk/, masked: true}]}\nalerts: {high: log}")
    script = "echo PGPASSWORD=hunter2abc psql > ~/talk/a.jsonl; cat ~/.aws/credentials >/dev/null; echo ready; read x"
    process = box.start(script, *profile, "--name", "one")
    assert process.stdout.readline() == "ready\n"
    until(lambda: box.events("read"), "the decoy")
    done = box("fork")
    two = done.stdout.strip()
    assert "starts tightened" in done.stderr
    process.communicate("\n")
    [copy] = directory(box, two).glob("kept/*/a.jsonl")
    assert "hunter2abc" not in copy.read_text()
    assert inside(box, two, "/bin/echo allowed; true") == "" and box.events("start")[0]["tightened"]
    inside(box, two, "echo two >> ~/talk/a.jsonl")
    inside(box, "one", "echo one >> ~/talk/a.jsonl")
    box.sh("echo other > ~/talk/b.jsonl", *profile)
    inside(box, "one", "cd ~/talk; cp a.jsonl new; rm a.jsonl; mv new c.jsonl")
    for session, seen in (two, "two\n"), (fork(box, "-s", two), "two\n"), (fork(box, "-s", "one"), "one\n"):
        assert inside(box, session, "cat ~/talk/* | tail -n +2") == seen


def test_a_fork_keeps_the_options_drops_the_prompt_and_continues_only_a_conversation(box):
    box.commit({"bot": '#!/bin/sh\necho "$@"; [ "$1" != talk ] || echo x > ~/talk/a.jsonl\n'})
    (box.repo / "bot").chmod(0o755)
    profile = box.profile(
        """mounts: {keep: [{path: ~/talk/, masked: true}]}
assistant: {programs: [bot], resume_files: [talk/*], resume_arguments: [--on], resume_options: [-m=, -d..., -v]}"""
    )
    options = "-m big hello -d a b -v again -x gone -m=small more".split()
    for first, expected in ("talk", "--on "), ("idle", ""):
        box("run", *profile, "--name", first, "./bot", first, *options)
        done = box("fork", "-s", first)
        assert ("starts a new one" in done.stderr) == (not expected)
        for session in fork(box, "-s", done.stdout.strip()), done.stdout.strip():
            assert box("resume", "-s", session).stdout == f"{expected}-m big -d a b -v -m=small\n"


def test_a_restricted_fork_distrusts_hosts_and_takes_no_rule_that_was_saved_after_the_alert(box, server):
    profile = box.profile(
        server.routes("allow: [docs.example.test]") + "commands: {ask: [uname, id], allow: ['curl *']}\n"
    )

    def save(command):
        process = box.start(f"{command}; true", *profile, "--name", command)
        [prompt] = until(lambda: box.json("pending", "-s", command), "the prompt")
        box("answer", "-s", command, prompt["id"], "allow", "--scope", "always")
        process.communicate()

    save("uname")
    origin = box.start("cat ~/.aws/credentials >/dev/null; echo ready; read x", *profile, "--name", "one")
    assert origin.stdout.readline() == "ready\n"
    until(lambda: any(alert["kind"] == "decoy" for alert in box.json("alerts", "-s", "one")), "the alert")
    two = fork(box, "-s", "one")
    save("id")
    script = "uname; id; exec curl -s http://docs.example.test/"
    done = box.sh(script, "-s", two, verb="resume", status=None)
    assert done.stdout.startswith("Linux\n") and "uid=" not in done.stdout and not server.requests
    assert "a decoy credential was read" in box("log", "-s", two, "--json").stdout
