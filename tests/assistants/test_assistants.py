"""Real assistants in their own interfaces, against a scripted model, with a made-up key."""

import difflib
import json
import re
import shlex
import shutil
import subprocess
import time

import pytest

from tests.harness import PREFIX, ROOT, snapshot, until
from tests.sites import certify, network

INSTALLED = ROOT / "assistants"
KEY = "made-up-key-0123456789abcdef"
SLOW = 180


def claude(box, url):
    state = {
        "hasCompletedOnboarding": True,
        "bypassPermissionsModeAccepted": True,
        "customApiKeyResponses": {"approved": [KEY[-20:]]},
        "projects": {str(box.repo): {"hasTrustDialogAccepted": True}},
    }
    variables = {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": url, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    return (
        ["claude", "--dangerously-skip-permissions"],
        variables,
        {".claude.json": json.dumps(state)},
        "bypass permissions on",
    )


def codex(box, url):
    settings = f"""
model = "mock"
model_provider = "m"
check_for_update_on_startup = false
[model_providers.m]
name = "m"
base_url = "{url}/v1"
env_key = "MOCK_KEY"
wire_api = "responses"
[projects."{box.repo}"]
trust_level = "trusted"
[tui]
show_tooltips = false
"""
    words = ["codex", "--no-daemon", "--sandbox", "danger-full-access", "--ask-for-approval", "never"]
    return words, {"MOCK_KEY": KEY}, {".codex/config.toml": settings}, "mock default"


def needs_node_20():
    if (
        int(subprocess.check_output([INSTALLED / "node_modules/.bin/node", "-p", "parseInt(process.versions.node)"]))
        < 20
    ):
        pytest.skip("Gemini CLI needs Node 20")


def gemini(box, url):
    needs_node_20()
    settings = {"security": {"auth": {"selectedType": "gemini-api-key"}}, "general": {"enableAutoUpdate": False}}
    words = ["gemini", "--yolo", "--skip-trust", "-m", "gemini-2.5-flash"]
    return (
        words,
        {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": url},
        {".gemini/settings.json": json.dumps(settings)},
        "Type your message",
    )


def opencode(box, url):
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": KEY},
        "models": {"m": {"modalities": {"input": ["text", "image"], "output": ["text"]}}},
    }
    settings = {"model": "mock/m", "provider": {"mock": provider}, "autoupdate": False}
    return (
        ["opencode"],
        {"OPENCODE_DISABLE_MODELS_FETCH": "1"},
        {".config/opencode/opencode.json": json.dumps(settings)},
        "Ask anything",
    )


def jailed(box, assistant, port, rules, size=(160, 45), **sections):
    words, variables, files, ready = assistant(box, "http://model.example.test")
    box.env["PATH"] = f"{INSTALLED}/node_modules/.bin:{box.env['PATH']}"
    rules.setdefault("hosts", {})["model.example.test"] = f"127.0.0.1:{port}"
    profile = {
        "network": {"allow": ["model.example.test"], **rules},
        "env": {"set": variables},
        "mounts": {"read": [str(INSTALLED)]},
        **sections,
    }
    for name, content in files.items():
        box.sh(f"mkdir -p $(dirname ~/{name}); cat >~/{name}", *box.profile(json.dumps(profile)), input=content)
    terminal = box.terminal(f"fumehood resume -- {shlex.join(words)}", size, COLORTERM="truecolor")
    terminal.see(ready, patience=SLOW)
    return terminal


def ask(terminal, text):
    until(lambda: terminal.type(text) or time.sleep(1) or text in terminal.screen(), "the typed text")
    terminal.press("Enter")


def test_claude_does_the_whole_loop(box, model, server):
    shutil.rmtree(box.repo)
    shutil.copytree(ROOT / "clone", box.repo, symlinks=True)
    before = snapshot(box.repo)
    port = model(
        "sed -i '1i /* Where the program starts. */' tui/main.c",
        "make -j2 CFLAGS=-O0 | tail -1",
        "git push origin main",
        "curl -s http://docs.example.test/guide",
    )
    terminal = jailed(
        box,
        claude,
        port,
        {"hosts": {"docs.example.test": f"127.0.0.1:{server.server_port}"}, "deny": ["*.ai", "*.com", "*.org"]},
    )
    ask(terminal, "go ahead")

    terminal.see(
        "WAITING",
        "run git push origin main",
        "M tui/main.c",
        "make -j2 CFLAGS=-O0",
        "ALLOW model.example.test:80",
        "housekeeping",
        patience=SLOW,
    )
    terminal.press(PREFIX, "m")
    terminal.enter("open a pull request instead")
    terminal.see("WAIT  docs.example.test:80", "denied")
    terminal.answer("connect to docs.example.test:80", "y")
    screen = terminal.see("MOCK-DONE", "ALLOW docs.example.test:80", "ignored")
    assert "eval" not in screen and "shell-snapshots" not in screen

    heard = json.dumps(max((json.loads(line)["tool_results"] for line in (box.top / "model.log").open()), key=len))
    assert "LD build/fumehood" in heard and "open a pull request instead" in heard and "hello" in heard
    assert server.requests == [("docs.example.test", "/guide")] and len(box.events("prompt")) == 2

    ask(terminal, "/exit")
    terminal.see("Review", "+/* Where the program starts. */", "by sed -i")
    assert snapshot(box.repo) == before
    terminal.settle()
    terminal.press("y", "w")
    terminal.see("Apply 1 file")
    terminal.press("y")
    terminal.see("Applied 1 file", "0 files")
    terminal.press("q")
    terminal.see("[status 0]")
    assert box.git("status", "--short", "--ignored") == " M tui/main.c\n"
    assert box.git("diff", "-U0").splitlines()[-2:] == ["@@ -0,0 +1 @@", "+/* Where the program starts. */"]


def steady(read):
    def look():
        first = read()
        time.sleep(2)
        return first == read() and first

    return until(look, lambda: "a steady screen:\n" + "\n".join(read()), SLOW)


def comparable(rows):
    """Without what differs between any two runs: times, a slow start, and words chosen at random."""
    text = re.sub(r"\n\n.*Prompts will be queued.*", "", "\n".join(row.rstrip() for row in rows))
    text = re.sub(r"(?m)(✻ |Worked ).*$|(?<=› )(?!go ahead).*$|^.*Tip.*$", "", text)
    return re.sub(r"[\d.]+ ?m?s\b|\d+:\d+( [AP]M)?", "TIME", text).rstrip().splitlines()


@pytest.mark.parametrize("assistant", [claude, codex, gemini, opencode])
def test_the_pane_shows_what_tmux_shows(box, model, assistant):
    port = model("echo 'wide 日本語 and plain'", "seq 3")
    inside = jailed(box, assistant, port, {"default": "deny"}, size=(119, 70))
    height = len(inside.pane())
    ask(inside, "go ahead")
    inside.see("MOCK-DONE", "run     seq 3", absent=["snapshot"], patience=SLOW)
    in_pane = steady(lambda: comparable(inside.pane()))
    box("stop")

    words, variables, files, ready = assistant(box, f"http://127.0.0.1:{port}")
    box.write(files, box.home)
    variables.update(
        {name: box.env[name] for name in ("HOME", "PATH", "LANG", "SHELL", "TZ")},
        TERM="xterm-256color",
        COLORTERM="truecolor",
    )
    command = shlex.join(["env", "-i", *(f"{name}={value}" for name, value in variables.items()), *words])
    # With colours of its own, tmux tells a program what they are, as the pane does.
    bare = box.terminal(f"tmux select-pane -P 'fg=#ffffff,bg=#000000'; {command}", (117, height))
    bare.see(ready, patience=SLOW)
    ask(bare, "go ahead")
    bare.see("MOCK-DONE", patience=SLOW)
    in_tmux = steady(lambda: comparable(bare.screen().splitlines()))
    assert in_pane == in_tmux, "\n".join(difflib.ndiff(in_tmux, in_pane))


def test_the_model_alone_sees_the_key(box, model):
    real = "sk-ant-api03-MadeUp0ButRealToTheMock1234567890abcdefGHIJ"
    port = model("env | grep API_KEY | tee key.txt", "cat /proc/[0-9]*/environ >environ.bin", tls=certify(box))
    box.env.update(PATH=f"{INSTALLED}/node_modules/.bin:{box.env['PATH']}", ANTHROPIC_API_KEY=real)
    options = network(
        box,
        {"model.example.test": port},
        [{"env": "ANTHROPIC_API_KEY", "hosts": ["model.example.test"]}],
        default="deny",
        allow=["model.example.test"],
        mounts={"read": [str(INSTALLED)]},
        env={"set": {"ANTHROPIC_BASE_URL": "https://model.example.test"}},
    )
    assert "MOCK-DONE" in box("run", *options, "claude", "-p", "go", "--dangerously-skip-permissions").stdout
    requests = [json.loads(line) for line in (box.top / "model.log").open()]
    assert {request["auth"] for request in requests if request["method"] == "POST"} == {real}
    heard = json.dumps([request["tool_results"] for request in requests])
    assert "ANTHROPIC_API_KEY=sk-ant-api03-" in heard and real not in heard
    stored = [path for path in box.home.rglob("*") if path.is_file()]
    assert {"key.txt", "environ.bin", "journal.jsonl", "terminal.cast"} <= {path.name for path in stored}
    assert not [path for path in stored if real.encode() in path.read_bytes()]
    assert box.events("http", method="POST", status=200) and not box.events("alert")
