"""Review as a conversation with a real assistant, by the keys of the real interface."""

import json

import pytest

from tests.assistants.test_assistants import SLOW, ask, claude, codex, gemini, jailed, opencode
from tests.harness import PREFIX, until

SHOP = "price = 10\n" + "".join(f"setting{number} = {number}\n" for number in range(2, 20)) + "timeout = 30\n"
FIRST_ROUND = "sed -i 's/price = 10/price = 12/; s/timeout = 30/timeout = 0/' shop.py"
NOTE = "Zero never times out; use sixty (café)"


def strings(node):
    if isinstance(node, str):
        yield node
    elif isinstance(node, (dict, list)):
        for child in node.values() if isinstance(node, dict) else node:
            yield from strings(child)


def heard(box, part):
    """The texts that contain `part`, in the requests that offer tools. The others only ask for a title."""
    lines = (box.top / "model.log").read_text().split("\n")[:-1]
    requests = [json.loads(json.loads(line)["body"]) for line in lines]
    return [text for request in requests if request.get("tools") for text in strings(request) if part in text]


def first_round(box, model, assistant):
    box.commit({"shop.py": SHOP, "mine.txt": "one\n"})
    terminal = jailed(box, assistant, model(FIRST_ROUND), {"default": "deny"})
    ask(terminal, "go ahead")
    terminal.see("MOCK-DONE", patience=SLOW)
    return terminal


def send(box, terminal):
    """Types after the paste. The assistant reads in order, so it has not submitted the paste if both arrive as one."""
    ask(terminal, " Please do that.")
    received = until(lambda: heard(box, "Please do that."), terminal.screen, SLOW)
    assert received == heard(box, NOTE)[: len(received)]
    return received[0]


def test_claude_gets_feedback_and_the_next_round_is_committed(box, model):
    terminal = first_round(box, model, claude)

    # The user accepts one hunk, and rejects the other with a note.
    terminal.press(PREFIX, "r")
    terminal.see("Review", "+price = 12", "+timeout = 0")
    terminal.settle()
    terminal.press("y", "x")
    terminal.see("Rejected, because:")
    terminal.enter(NOTE)
    terminal.see("1 accepted, 1 rejected", NOTE, absent=["Rejected, because:"])

    # The feedback waits in the assistant's input until the user presses Enter.
    terminal.press("F")
    terminal.see("Feedback: 1 note and 1 rejection")
    terminal.settle()
    terminal.press("y")
    terminal.see("[Pasted text", patience=SLOW)
    assert not heard(box, NOTE)
    with (box.top / "script").open("a") as script:
        script.write("\nsed -i 's/timeout = 0/timeout = 60/' shop.py; echo draft >notes.txt")
    message = send(box, terminal)
    assert "shop.py, line 20" in message and "-timeout = 30\n+timeout = 0\n" in message and "price" not in message
    until(lambda: terminal.screen().count("MOCK-DONE") == 2, terminal.screen, SLOW)

    # The next round shows only what is new. The user accepts the fix, and leaves the new file undecided.
    terminal.press(PREFIX, "r")
    terminal.see("Review", "2 files")
    terminal.press("L")
    terminal.see("since your last look: 2 of 3 hunks")
    terminal.press("J")
    terminal.see("+timeout = 60", absent=["+price = 12"])
    terminal.settle()
    terminal.press("y")
    terminal.see("2 accepted")

    terminal.press("T")
    terminal.see("Try this command:")
    terminal.enter("test ! -e notes.txt && python3 -B -c 'import shop; print(\"total\", shop.price * shop.timeout)'")
    terminal.see("passed", "total 720", patience=SLOW)
    terminal.press("Escape")
    terminal.see("Review", "try: passed")

    # The commit has exactly the accepted hunks, and the user's staged work stays staged.
    box.write({"mine.txt": "two\n"})
    box.git("add", "mine.txt")
    terminal.press("C")
    terminal.see("Commit 1 file")
    terminal.settle()
    terminal.press("y")
    terminal.see("Message")
    terminal.enter("Raise the price and the timeout")
    terminal.see("Committed")
    wanted = SHOP.replace("price = 10", "price = 12").replace("timeout = 30", "timeout = 60")
    assert box.git("show", "HEAD:shop.py") == box.read("shop.py") == wanted
    assert box.git("show", "--name-only", "--format=%s").split("\n\n") == [
        "Raise the price and the timeout",
        "shop.py\n",
    ]
    assert box.git("status", "--short") == "M  mine.txt\n"
    trailers = dict(line.split(": ") for line in box.git("log", "-1", "--format=%(trailers)").split("\n") if line)
    assert trailers.keys() == {"Fumehood-Session", "Fumehood-Journal"}
    assert trailers["Fumehood-Session"] == box.directory().name
    box("verify", "--hash", trailers["Fumehood-Journal"])


@pytest.mark.parametrize("assistant", [codex, gemini, opencode])
def test_pasted_feedback_arrives_whole(box, model, assistant):
    terminal = first_round(box, model, assistant)
    box("mark", "reject", "shop.py")
    box("note", "--hunk", box.changes()["shop.py"]["hunks"][1]["id"], f"{NOTE}\nAsk @mine.txt, and /help")
    message = box("feedback").stdout.strip()
    box("feedback", "--send")
    assert message in send(box, terminal)
