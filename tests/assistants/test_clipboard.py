"""An image on a real X clipboard, pasted to real assistants."""

import base64
import hashlib
import os
import random
import shutil
import struct
import subprocess
import zlib

import pytest

from tests.assistants.test_assistants import SLOW, ask, claude, codex, gemini, jailed, opencode
from tests.harness import PREFIX, until


def png(side):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    rows = b"".join(b"\0" + random.Random(row).randbytes(3 * side) for row in range(side))
    head = struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", head) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


@pytest.fixture
def copy(box):
    """Starts a display that listens only in the test's network namespace. Returns a function that copies."""
    if not (shutil.which("Xvfb") and shutil.which("xclip")):
        pytest.skip("Xvfb or xclip is not installed")
    reading, writing = os.pipe()
    words = ["Xvfb", "-displayfd", str(writing), "-noreset", "-nolisten", "unix", "-screen", "0", "64x64x8"]
    box.started.append(subprocess.Popen(words, pass_fds=[writing], stderr=subprocess.DEVNULL))
    os.close(writing)
    with open(reading) as number:
        box.env["DISPLAY"] = f":{int(number.readline())}"
    xclip = ["xclip", "-selection", "clipboard", "-target"]

    def offer(data, kind="image/png"):
        (box.top / "copied").write_bytes(data)
        owner = [*xclip, kind, "-quiet", box.top / "copied"]
        box.started.append(subprocess.Popen(owner, env=box.env, stderr=subprocess.DEVNULL))
        until(lambda: subprocess.run([*xclip, kind, "-out"], env=box.env, capture_output=True).stdout == data)

    return offer


@pytest.mark.parametrize(
    "assistant, shown", [(claude, "[Image #1]"), (codex, "[Image #1]"), (gemini, "@/run"), (opencode, "[Image 1]")]
)
def test_ctrl_v_sends_the_image_to_the_model(box, model, copy, assistant, shown):
    image = png(16)
    copy(image)
    terminal = jailed(box, assistant, model("true"), {"default": "deny"})
    until(lambda: terminal.type("see ") or "see see" in terminal.screen(), "the assistant's input")
    terminal.press("C-v")
    terminal.see(shown, patience=60)
    ask(terminal, " what is this")
    if assistant is gemini:
        terminal.see("outside your workspace")
        terminal.press("Enter")
    terminal.see("MOCK-DONE", patience=SLOW)
    assert base64.b64encode(image).decode() in (box.top / "model.log").read_text()


def test_a_large_image_arrives_whole_and_text_does_not(box, copy):
    terminal = box.terminal("fumehood run -- bash --norc")
    terminal.enter_at("$", "env | grep -c DISPLAY")
    terminal.press(PREFIX, "v")
    terminal.see("Not pasted: copy an image first")
    copy(b"a password", "UTF8_STRING")
    terminal.press(PREFIX, "v")
    terminal.see("the clipboard has no image")
    image = png(1200)
    copy(image)
    terminal.type("sha256sum ")
    terminal.press(PREFIX, "v")
    terminal.see("Pasted the clipboard's image")
    terminal.press("Enter")
    terminal.see(hashlib.sha256(image).hexdigest())
    assert "0" in terminal.pane() and len(box.events("image")) == 1
