"""Trying the accepted hunks in a throw-away jail."""

import json
import signal
import subprocess

import pytest

from tests.e2e.test_review import LINES, TOKEN
from tests.harness import FUMEHOOD, snapshot, until


def attempt(box, script, **more):
    return box.sh(script, verb="try", **more)


def state(box, name):
    return sorted(path.name for path in (box.home / ".local/state/fumehood" / name).iterdir())


def accept_first_hunk(box, path):
    box("mark", "accept", "--hunk", box.changes()[path]["hunks"][0]["id"])


def spawn(box, script):
    words = [FUMEHOOD, "try", "sh", "-c", script]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    box.started.append(subprocess.Popen(words, cwd=box.repo, env=box.env, text=True, **pipes))
    assert box.started[-1].stdout.readline() == "ready\n"
    return box.started[-1]


def test_it_has_the_accepted_hunks_and_the_dependencies_and_changes_nothing(box):
    box.commit({"f": LINES, "gone": "g\n", "kept": "k\n", "old": LINES * 2, ".gitignore": "deps/\n*.local\n"})
    box.write({"deps/stale": "from the host\n", ".env": f"KEY={TOKEN}\n"})
    box.sh(
        r"""sed -i 's/^line 2$/first/; s/^line 30$/second/' f; rm gone kept; mv old new; ln -s f link
        printf '\0\1' > binary; chmod +x binary; mkdir -p extra/deps; echo x > extra/x; echo y > extra/deps/y
        rm -r deps; mkdir -p deps/lib ~/tool; echo dep > deps/lib/a; echo tool > ~/tool/b; echo no > bad.local
        git add -A; git commit -qm everything"""
    )
    assert "nothing is accepted" in attempt(box, 'test -z "$(git status --porcelain)"').stderr
    accept_first_hunk(box, "f")
    box("mark", "accept", "gone", "new", "link", "binary")
    box("mark", "reject", "bad.local")
    before = snapshot(box.repo), snapshot(box.directory() / "upper"), snapshot(box.directory() / "home")
    done = attempt(
        box,
        f"""git status --porcelain; git log -1 --format=%s | grep everything; grep -v '^line' f; ls -A . deps | xargs
        cat deps/lib/a ~/tool/b; test -x binary &&
        mv deps/lib deps/moved && rm -r deps ~/tool f && echo {TOKEN} >&2 && exit 7""",
        status=7,
    )
    assert done.stdout.splitlines() == [
        *(" M f", " D gone", " D old", "?? binary", "?? link", "?? new", "first"),
        ".: .git .gitignore a.txt binary deps f kept link new deps: lib",
        *("dep", "tool"),
    ]
    assert before == (snapshot(box.repo), snapshot(box.directory() / "upper"), snapshot(box.directory() / "home"))
    event = box.events("try")[-1]
    assert (event["status"], event["hunks"]) == (7, 5) and "tool\n" in event["output"] and TOKEN not in str(event)
    assert len(state(box, "sessions")) == 1 and "failed with status 7" in box("report").stdout
    box("discard", "--yes")
    assert state(box, "frozen") == []


def test_outputs_of_rejected_code_are_rebuilt(box):
    rules = "all: $(wildcard *.part)\n\tcat $^ > all\n"
    box.commit({"m.py": "x = 1\n", "a.part": "a\n", "Makefile": rules, ".gitignore": "/all\n__pycache__\n"})
    build = "make -s; cat all; python3 -c 'import m; print(m.x)'"
    assert box.sh(f"echo 'x = 2' > m.py; echo b > b.part; {build}").stdout == "a\nb\n2\n"
    assert attempt(box, f"{build}").stdout == "a\n1\n"


def test_what_was_built_is_there_only_if_everything_is_accepted(box):
    box.commit({"a.js": "old\n", ".gitignore": "zebra/\nout/*\nnode_modules/\n*.gen\nvendor/*\n*.local\n"})
    box.sh(
        "echo new >a.js; mkdir -p zebra out node_modules/x/dist vendor; echo dep >node_modules/x/dist/i.js;"
        "echo lib >vendor/l; cp a.js zebra; cp a.js out; cp a.js a.gen"
    )
    box.write({"my.local": "mine\n"})
    box("sync")
    show = "cat zebra/a.js out/a.js a.gen node_modules/x/dist/i.js vendor/l my.local | xargs"
    for mark, built in ("clear", ""), ("accept", "new new new "), ("reject", ""):
        box("mark", mark, "a.js")
        done = attempt(box, show)
        assert done.stdout == f"{built}dep lib mine\n"
        assert ("without the session's ignored a.gen, out/a.js, zebra:" in done.stderr) == (not built)
    box("revert", "--rejected")
    assert attempt(box, show).stdout == "dep lib mine\n"


def test_project_code_that_was_installed_as_a_copy_is_an_output(box):
    site = "env/lib/python3/site-packages"
    lock = {"node_modules/own": {"resolved": "file:own"}, "node_modules/dep": {"resolved": "https://a.test/dep.tgz"}}
    installed = {
        "env/pyvenv.cfg": "",
        "env/bin/own": "",
        f"{site}/own/__init__.py": "",
        f"{site}/own-1.dist-info/direct_url.json": '{"url": "file:///repo", "dir_info": {}}',
        f"{site}/own-1.dist-info/RECORD": "own/__init__.py,,\r\n../../../bin/own,,\r\n",
        f"{site}/linked-1.dist-info/direct_url.json": '{"url": "file:///repo", "dir_info": {"editable": true}}',
        "node_modules/.package-lock.json": json.dumps({"packages": lock}),
        "node_modules/own/i.js": "",
        "node_modules/dep/i.js": "",
    }
    box.commit({".gitignore": "env\n", **{f"from/{path}": text for path, text in installed.items()}})
    box.sh("echo new > a.txt; cp -r from/* .; mkdir -p ~/.local; cp -r from/env/lib ~/.local")
    show = f"find env/bin {site} node_modules -mindepth 1 -maxdepth 1 -printf '%f\\n' | LC_ALL=C sort | xargs"
    box("mark", "accept", "a.txt", "node_modules")
    assert attempt(box, show).stdout == ".package-lock.json dep linked-1.dist-info own own own own-1.dist-info\n"
    box("mark", "clear", "node_modules")
    box("mark", "reject", "a.txt")
    done = attempt(box, show)
    assert done.stdout == ".package-lock.json dep linked-1.dist-info\n"
    assert f"env/bin/own, {site}/own, {site}/own-1.dist-info, node_modules/own, ~/.local/" in done.stderr
    assert attempt(box, "ls ~/.local/lib/python3/site-packages").stdout == "linked-1.dist-info\n"


def test_packages_that_no_rule_ignores_a_submodule_and_a_long_directory(box):
    rules = "all: $(wildcard z*.part)\n\tcat $^ > all\n"
    parts = {f"a{number}.part": "" for number in range(40)}
    box.commit({**parts, "z1.part": "one\n", "Makefile": rules, ".gitignore": "/all\n"})
    box.git("clone", "-q", ".", str(box.top / "library"))
    box.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", str(box.top / "library"), "sub")
    box.git("commit", "-qm", "submodule")
    box.sh(
        """mkdir -p .venv/lib node_modules/a ~/cache/new; echo '*' > .venv/.gitignore; touch .venv/pyvenv.cfg
        echo py > .venv/lib/p; echo js > node_modules/a/j; echo bad > node_modules/bad; echo home > ~/cache/new/h
        echo two > z2.part; make -s; echo yes > sub/a0.part; echo no > sub/a1.part; git -C sub add -A"""
    )
    box("mark", "accept", "sub/a0.part")
    box("mark", "reject", "node_modules/bad")
    script = """python3 -c 'import os; os.chdir(os.environ["HOME"]); os.rename("cache/new", "cache/moved")'
        make -s; cat all .venv/lib/p node_modules/a/j ~/cache/moved/h; ls node_modules; git -C sub status -s"""
    assert attempt(box, script).stdout.splitlines() == ["one", "py", "js", "home", "a", " M a0.part"]


def test_it_follows_the_base_of_a_running_session_and_goes_stale(box):
    box.commit({"f": LINES, ".gitignore": "deps/\n"})
    session = box.start(
        """sed -i 's/^line 2$/first/; s/^line 30$/second/' f; mkdir deps; for n in $(seq 30); do echo 1 > deps/$n; done
        echo ready; while read -r line; do eval "$line"; echo done; done"""
    )

    def inside(line):
        session.stdin.write(line + "\n")
        session.stdin.flush()
        assert session.stdout.readline() == "done\n"

    def last():
        return next(line for line in box("changes").stdout.splitlines() if line.startswith("last try"))

    session.stdout.readline()
    accept_first_hunk(box, "f")
    first = spawn(box, "echo ready; read -r _; cat deps/1")
    inside("echo 2 > deps/1")
    box("pause")
    assert attempt(box, "cat deps/1 deps/2").stdout == "2\n1\n"
    box("unpause")
    assert len(box.json("list")) == 1 and first.communicate("\n")[0] == "1\n"
    inside("sed -i s/second/third/ f; rm deps/2")
    assert last().startswith("last try: passed")
    box("mark", "accept", "f")
    assert "stale (what is accepted has changed)" in last()
    box.commit({"mine": "committed\n"})
    box.write({"staged": "s\n"})
    box.git("add", "staged")
    box("sync")
    assert "stale (the base has changed)" in last()
    done = attempt(box, "git rev-parse HEAD; git status --porcelain; cat mine; test ! -e deps/2")
    head = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=box.repo, env=box.env, text=True)
    assert done.stdout == head + " M f\nA  staged\ncommitted\n"
    assert "last try: passed" in box("apply", "--accepted").stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_try_is_recorded_and_removed(box, number):
    box.sh("true")
    process = spawn(box, "echo ready; exec sleep 1000")
    process.send_signal(number)
    process.wait()
    (event,) = until(lambda: box.events("try"), "the result")
    assert event["status"] > 128 and event["output"] == "ready\n" and len(state(box, "sessions")) == 1


def test_prompts_are_denied_headless_and_answered_on_a_terminal_or_in_review(box):
    box.sh("echo new > n", *box.profile("commands: {ask: ['uname*']}"))
    assert attempt(box, "uname", status=None).returncode and box.events("try")[-1]["denials"] == 1
    terminal = box.terminal("fumehood try uname")
    terminal.see("waiting to run uname", "Allow it?")
    terminal.enter("y")
    terminal.see("Linux", "[status 0]")

    terminal = box.terminal("fumehood review", size=(80, 24))
    terminal.see("try: passed", "+new")
    terminal.press("y")
    terminal.see("try: stale")
    terminal.press("T")
    terminal.see("Try this command: uname", "Linux")
    terminal.enter(r"; cat n; printf '\033]0;title\007'")
    terminal.see("WAITING 1/1")
    terminal.press("Escape")
    terminal.see("try: WAITING for your answer")
    terminal.press("T")
    until(lambda: terminal.press("y") or "passed" in terminal.screen(), "the answer to count")
    terminal.see("Linux", "new", "]0;title", "with 1 hunk")
    terminal.press("Escape")
    terminal.see("try: passed")
    terminal.press("w")
    terminal.see("Last try: passed")


def test_a_try_in_review_is_stopped_by_its_key_and_by_quitting(box):
    box.sh("echo new > n")
    terminal = box.terminal("fumehood review")
    terminal.see("+new")
    terminal.press("T")
    terminal.enter("seq 100; sleep 1000")
    terminal.see("nothing is accepted", " 100 ")
    terminal.press("X")
    terminal.see("was stopped")
    terminal.press("T")
    terminal.see("Try this command: seq 100")
    terminal.press("Enter")
    terminal.see("running on the base alone", " 100 ")
    terminal.press("q", "q")
    terminal.see("[status 0]")
    assert len(state(box, "sessions")) == 1 and len(box.events("try")) == 2


def test_the_result_names_a_manifest_that_the_dependencies_do_not_match(box):
    box.commit({"package.json": LINES, ".gitignore": "node_modules/\n"})
    box.sh(
        "sed -i 's/^line 2$/first/; s/^line 30$/second/' package.json; echo x >> .gitignore;"
        "mkdir -p node_modules/dep; echo 1.1.0 > node_modules/dep/package.json"
    )
    warning = "dependencies are for the session's package.json (include the install in the command)"
    assert warning in attempt(box, "true").stderr and warning in box("report").stdout
    accept_first_hunk(box, "package.json")
    assert warning in attempt(box, "true").stderr
    box("mark", "accept", "package.json")
    assert "dependencies" not in attempt(box, "true").stderr


def test_a_long_result_is_readable_at_80_columns(box):
    box.commit({"package.json": "{}\n"})
    box.sh("echo '{ }' >package.json")
    attempt(box, "true")
    terminal = box.terminal("fumehood review", (80, 24))
    terminal.see("try: passed")
    terminal.press("T")
    terminal.see("session's package.json", "include the install")
