"""Syntax colours, from the real highlighters and from stand-ins that report on their confinement."""

import re
import shutil

import pytest

from tests.e2e.test_review_screen import review
from tests.harness import children, is_alive, until

KEYWORD = r"\x1b\[[\d;]*35m(\x1b\[49m)?return"


def see_keyword(terminal, is_coloured=True):
    until(lambda: bool(re.search(KEYWORD, terminal.screen("-e"))) == is_coloured, lambda: terminal.screen("-e"))


def install(box, directory, script):
    box.write({"batcat": f"#!/usr/bin/python3\nimport os, socket, sys, time\n{script}"}, directory)
    (directory / "batcat").chmod(0o755)
    return f"{directory}:{box.env['PATH']}"


@pytest.mark.parametrize("setting, programs", [("bat", ["batcat", "bat"]), ("pygmentize", ["pygmentize"])])
def test_colours_in_review_and_diff(box, setting, programs):
    if not any(shutil.which(name, path=box.env["PATH"]) for name in programs):
        pytest.skip(f"{setting} is not installed")
    box.write({"settings.yaml": f"highlighter: {setting}\n"}, box.settings)
    box.write({"source": '\n\ndef f():\r\n\treturn "é\u202e\x1b[8m"'}, box.repo)
    box.sh("cp source './--help me.py'; git add ./*.py; git commit -qm colours")
    terminal = review(box, "def f():", size=(80, 24))
    plain = terminal.screen()
    see_keyword(terminal)
    assert [row for row in terminal.screen().splitlines() if "return" in row][0] in plain and "202" in plain
    terminal.press("H")
    see_keyword(terminal, False)
    terminal.press("H")
    see_keyword(terminal)
    terminal.press("l")
    terminal.see("Message", "def f():")
    see_keyword(terminal)
    terminal.press("H")
    see_keyword(terminal, False)
    see_keyword(box.terminal("fumehood diff"))
    review(box, "def f():", NO_COLOR="1").press("H")
    box.terminals[-1].see("no syntax colours")


def test_the_highlighter_is_confined_and_never_from_the_workspace(box):
    box.write({"secret": "x"}, box.home)
    install(box, box.repo / "bin", "sys.exit(1)")
    path = install(
        box,
        box.top / "bin",
        f"""
def fails(action):
    try:
        action()
    except OSError:
        return True
assert all(map(fails, [socket.socket, os.fork, lambda: open("/usr/x", "w"), lambda: open(sys.argv[-1], "w"),
    lambda: open("{box.home}/secret"), lambda: os.listdir("{box.repo}")]))
assert os.environ["HOME"] == "/" and "PATH" not in os.environ
text = sys.stdin.read()
while "slow" in text:
    time.sleep(1)
print(text.replace("return", "\\033[35mreturn\\033[m").replace("bad", "good"), end="")
""",
    )
    box.sh("echo return 1 >1.c; echo return bad >2.c; echo slow >3.c")
    terminal = review(box, "+return 1", PATH=f"bin:{box.repo}/bin:{path}")
    see_keyword(terminal)
    terminal.press("J", "H", "H")
    terminal.see("+return bad", "changed the text")
    see_keyword(terminal, False)
    terminal.press("J")
    slow = until(lambda: children(terminal.client()).get("batcat"))
    terminal.press("K")
    until(lambda: not is_alive(slow))
    terminal.press("J")
    slow = until(lambda: (pid := children(terminal.client()).get("batcat")) != slow and pid)
    terminal.press("q")
    terminal.see("[status 0]")
    until(lambda: not is_alive(slow))
