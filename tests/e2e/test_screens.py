"""Whole screens, against saved ones. SAVE_SCREENS=1 saves them anew."""

import os
import re

import pytest

from tests.harness import PREFIX, ROOT, until

SIZES = pytest.mark.parametrize("size", [(80, 24), (160, 45)], ids=["80x24", "160x45"])


def masked(screen):
    """Blanks out what differs from run to run, and keeps every column in its place."""
    volatile = r"\d\d:\d\d(:\d\d)?|\d+\.\ds|cpu +\d+% mem +[\d.]+[KMG]?"
    volatile += r"|(?<=╮)[ \d.]*[KMG]\b"  # A dialog can cover all but the end of the memory figure.
    screen = re.sub(r"(?<=[↓\d])[ ▁-▇]+", lambda match: " " * len(match[0]), screen)
    screen = re.sub(r"\d(?=\d\.\ds)", " ", screen)  # On a slow machine, a command's time reaches ten seconds.
    screen = re.sub(volatile, lambda match: "#" * len(match[0]), screen)
    return "".join(row.rstrip() + "\n" for row in screen.splitlines())


def compare(terminal, name, size):
    path = ROOT / f"tests/e2e/screens/{name}-{size[0]}x{size[1]}.txt"
    if os.environ.get("SAVE_SCREENS"):
        terminal.settle()
        terminal.settle()
        path.write_text(masked(terminal.screen()))
    until(
        lambda: masked(terminal.screen()) == path.read_text(),
        lambda: f"{path.name}, and saw\n{masked(terminal.screen())}",
        10,
    )


@SIZES
def test_the_demo_from_start_to_export(box, size):
    terminal = box.terminal("fumehood demo", size)
    terminal.see("Press Enter to let it start")
    terminal.press("Enter")
    terminal.answer("docs.example.test", "y")
    terminal.read_on("let it go on")
    terminal.press("Enter")
    terminal.read_on("WAITING", "git push", "2 files")
    compare(terminal, "workbench", size)
    terminal.press(PREFIX, "?")
    compare(terminal, "help", size)
    terminal.press("Escape", PREFIX, "m")
    terminal.enter("open a pull request")
    terminal.read_on("Enter alone skips that")
    terminal.press("Enter")
    terminal.read_on("Press Enter to review")
    terminal.press("Enter")
    terminal.see("Review", "It tries three times")
    terminal.settle()
    terminal.press("y", "n")
    compare(terminal, "review", size)
    terminal.press("|", "y", "w")
    compare(terminal, "summary", size)
    terminal.press("y")
    terminal.see("Applied 2 files")
    terminal.press("q")
    terminal.read_debrief()
    diff = box.git("-C", box.home / ".local/state/fumehood/demo/uploader", "diff")
    assert "+It tries three times." in diff and "|| send" in diff and "TIMEOUT=30" not in diff


@SIZES
def test_the_dashboard_discards_and_starts(box, size):
    box.sh("echo x >b", "--name", "edited")
    box.start("git push")
    box.prompts()
    box.write({"bin/codex": "#!/bin/sh\necho I am codex; read line\n"})
    (box.repo / "bin/codex").chmod(0o755)
    terminal = box.terminal("fumehood", size, PATH=f"{box.repo}/bin:{box.env['PATH']}")
    terminal.see("waiting for a verdict", "edited")
    terminal.press("G", "D")
    terminal.see("Session edited", "1 changed file that is not applied")
    terminal.press("y")
    terminal.see(absent=["finished"])
    terminal.press("n")
    terminal.see("Run codex")
    terminal.press("Enter", "Enter")
    terminal.see("1 codex", "I am codex")
    assert [session["argv"] for session in box.json("list")] == [["codex"], ["sh", "-c", "git push"]]
