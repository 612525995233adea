"""Whether each real assistant is seen to work or to wait for input."""

import time

import pytest

from tests.assistants.test_assistants import SLOW, ask, claude, codex, gemini, jailed, opencode
from tests.harness import until


@pytest.mark.parametrize("assistant", [claude, codex, gemini, opencode])
def test_it_waits_only_between_turns(box, model, assistant):
    def activity():
        return box.json("list")[0]["activity"]

    port = model("until test -e /tmp/go; do sleep 60 & wait; done")
    terminal = jailed(box, assistant, port, {"default": "deny"})
    until(lambda: activity() == "input", "the first prompt", SLOW)
    ask(terminal, "go ahead")
    until(lambda: box.events("exec", argv=["sleep", "60"]), "the command", SLOW)
    until(lambda: activity() == "working", "the work")
    end = time.monotonic() + 3
    while time.monotonic() < end and "MOCK-DONE" not in terminal.screen():
        assert activity() == "working" or "MOCK-DONE" in terminal.screen()
        time.sleep(0.3)
    box("exec", "sh", "-c", "touch /tmp/go; kill " + str(box.events("exec", argv=["sleep", "60"])[0]["pid"]))
    terminal.see("MOCK-DONE", patience=SLOW)
    until(lambda: activity() == "input", "the end of the turn")
    (row,) = box.json("list")
    assert row["task"] == "go ahead" and not any("text" in event for event in box.events("message"))
    assert row["output_tokens"] == sum(event.get("output_tokens", 0) for event in box.events("message")) > 0
