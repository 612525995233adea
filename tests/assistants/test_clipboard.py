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
from tests.assistants.test_review_loop import heard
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


def paste_and_ask(box, model, assistant, shown):
    terminal = jailed(box, assistant, model("true"), {"default": "deny"})
    ask(terminal, "go ahead")
    terminal.see("MOCK-DONE", patience=SLOW)
    terminal.press("C-v")
    terminal.see(shown)
    ask(terminal, " what is this")
    return terminal


def was_sent(box, image):
    return base64.b64encode(image).decode() in (box.top / "model.log").read_text()


@pytest.mark.parametrize("assistant, shown", [(claude, "[Image #1]"), (codex, "[Image #1]"), (opencode, "[Image 1]")])
def test_ctrl_v_sends_the_image_to_the_model(box, model, copy, assistant, shown):
    copy(png(16))
    terminal = paste_and_ask(box, model, assistant, shown)
    until(lambda: was_sent(box, png(16)), terminal.screen)


def test_gemini_treats_a_pasted_image_as_one_in_its_workspace(box, model, copy):
    """Gemini CLI 0.72 attaches no image that is named with @, wherever it is. Its model gets the path."""
    box.commit({"own.png": png(8)})
    copy(png(16))
    terminal = paste_and_ask(box, model, gemini, "[Image")
    terminal.see("outside your workspace")
    terminal.press("Enter")
    until(lambda: terminal.screen().count("MOCK-DONE") == 2, terminal.screen, SLOW)
    assert any(box.events("image")[0]["path"] in text for text in heard(box, "what is this"))
    terminal.type("@own.png ")
    ask(terminal, "and that one")
    until(lambda: heard(box, "and that one"), terminal.screen, SLOW)
    assert was_sent(box, png(16)) == was_sent(box, png(8))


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
