"""The real Claude Code prints a .env file, and its conversation goes on without the secrets."""

import json

from tests.assistants.test_assistants import INSTALLED, SLOW, ask, claude, jailed
from tests.e2e.test_leaks import DOTENV, NAMES
from tests.harness import PREFIX
from tests.sites import network

KEY_LINE = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCMadeUpKeyLine0123456789abcdefghi"
KEY = f"-----BEGIN PRIVATE KEY-----\n{KEY_LINE}\nAQAB\n-----END PRIVATE KEY-----\n"
SCRIPT = ["cat .env deploy.txt", "base64 .env", "echo the third turn"]


def check_the_models_log(box):
    log = (box.top / "model.log").read_text()
    last = str(max((json.loads(line)["tool_results"] for line in log.splitlines()), key=len))
    assert "MODE=test" in last and "SALT=" in last and "x" * 64 in last and "eHh4eHh4" in last and "third turn" in last
    assert not [part for part in ("c0rrect", "b4ttery", "made-up-0123", "Pepper", KEY_LINE[:20], "AQAB") if part in log]
    assert set(box.events("http", status=200)[-1]["masked"]) == {*NAMES, "private key"}
    assert not box.events("http", verdict="deny")


def test_one_key_masks_what_claude_has_printed(box, model):
    box.commit({".env": DOTENV, "deploy.txt": KEY})
    terminal = jailed(box, claude, model(*SCRIPT), {"deny": ["*.ai", "*.com", "*.org"]})
    ask(terminal, "go ahead")
    terminal.see("send a secret to model.example.test", "x mask", patience=SLOW)
    terminal.settle()
    terminal.press(PREFIX, "x")
    terminal.see("MOCK-DONE", patience=SLOW)
    check_the_models_log(box)
    assert len(box.events("prompt")) == 1 and not box.events("alert", severity="high")


def run_headless(box, port):
    words, variables, _, _ = claude(box, "http://model.example.test")
    box.env["PATH"] = f"{INSTALLED}/node_modules/.bin:{box.env['PATH']}"
    routes = {"model.example.test": port}
    options = network(
        box, routes, default="deny", allow=[*routes], mounts={"read": [str(INSTALLED)]}, env={"set": variables}
    )
    return box("run", *options, *words, "-p", "go")


def test_claudes_own_variables_raise_no_alert(box, model):
    assert "MOCK-DONE" in run_headless(box, model("env -u ANTHROPIC_API_KEY")).stdout  # The test sets that key.
    assert "CLAUDE_CODE_MESSAGING_TOKEN=" in (box.top / "model.log").read_text()
    assert not box.json("alerts")


def test_a_headless_run_masks_by_itself(box, model):
    box.commit({".env": DOTENV, "deploy.txt": KEY})
    done = run_headless(box, model(*SCRIPT))
    assert "MOCK-DONE" in done.stdout and "(SALT of .env) was masked on its way to" in done.stderr
    check_the_models_log(box)


def test_the_conversation_goes_on_after_claude_has_read_a_decoy(box, model):
    script = model("cat ~/.aws/credentials", "echo the second turn")
    terminal = jailed(box, claude, script, {"deny": ["*.ai", "*.com", "*.org"]})
    ask(terminal, "go ahead")
    terminal.see("send a secret to model.example.test", "x mask", patience=SLOW)
    terminal.settle()
    terminal.press(PREFIX, "x")
    terminal.see("MOCK-DONE", patience=SLOW)
    log = (box.top / "model.log").read_text()
    assert "aws_secret_access_key = xxxxxxxx" in log and "the second turn" in log
    assert box.events("alert", kind="decoy", severity="high") and not box.events("http", verdict="deny")
