"""Pasting an image, with a script in place of wl-paste. tests/assistants has a real clipboard."""

import shutil

from tests.harness import FUMEHOOD, PREFIX

PNG = b"\x89PNG\r\n\x1a\n" + bytes(100)
WL_PASTE = """#!/bin/sh
echo >>~/reads
case "$*" in --list-types) echo image/png ;; *image/png) cat ~/copied ;; esac
"""
# It shows its input. After an "e" it hands the terminal to a child, as to an editor.
ASSISTANT = r"""#!/usr/bin/python3
import os, subprocess, tty
tty.setraw(0)
os.write(1, b"\33[?2004h\33]52;c;?\7ready\r\n")
while (keys := os.read(0, 999)) != b"e":
    os.write(1, b"got %r\r\n" % keys)
subprocess.run(["cat", "-v"])
"""


def test_an_image_is_pasted_on_a_key_press_only(box):
    box.write({"bin/wl-paste": WL_PASTE, "copied": b"<html>"}, box.home)
    box.write({"helper": ASSISTANT})
    for program in box.home / "bin/wl-paste", box.repo / "helper":
        program.chmod(0o755)
    options = " ".join(box.profile("assistant: {programs: [helper]}"))
    path = f"{box.home}/bin:{box.env['PATH']}"
    terminal = box.terminal(f"fumehood run {options} -- ./helper", (80, 24), PATH=path, WAYLAND_DISPLAY="w")
    terminal.see("ready", "helper")
    assert not (box.home / "reads").exists()

    terminal.press("C-v")
    terminal.see("is not one", r"got b'\x16'")
    assert "".join(terminal.pane()).count("got") == 1, "the query for the clipboard got a reply"

    box.write({"copied": PNG}, box.home)
    terminal.press("C-v")
    terminal.see("Pasted the clipboard's image", r"got b'\x1b[200~/run/fumehood/")
    (event,) = box.events("image", size=len(PNG))
    assert box("exec", "cat", event["path"], raw=True).stdout == PNG and not box.changes()

    terminal.type("e")
    terminal.see("cat -v")
    terminal.press("C-v")
    terminal.see("^V")
    assert len(box.events("image")) == 1


def test_a_missing_display_or_tool_is_named(box):
    (box.home / "bin").mkdir()
    (box.home / "bin/git").symlink_to(shutil.which("git"))
    for variables, words in ({}, "set DISPLAY or WAYLAND_DISPLAY"), ({"WAYLAND_DISPLAY": "w"}, "package wl-clipboard"):
        terminal = box.terminal(f"PATH=~/bin {FUMEHOOD} run /bin/cat", (80, 24), **variables)
        terminal.see("then:")
        terminal.press(PREFIX, "v")
        terminal.see(words)
