"""Each shipped assistant does ordinary work with no profile of the user's but a route to the scripted model."""

import json
import shlex
from dataclasses import dataclass

import pytest

from tests.assistants.test_assistants import INSTALLED, SLOW, ask, needs_node_20
from tests.harness import PREFIX, snapshot, until
from tests.sites import certify

KEY = "made-up-key-0123456789abcdefghij"
TASK = ["sed -i s/41/42/ answer.c", "make answer", "./answer", "git commit -qam 'Mend the answer'"]


@dataclass
class Assistant:
    name: str
    host: str
    variable: str
    headless: list
    again: list
    ready: str
    instructions: str
    login: str
    settings: dict


ASSISTANTS = [
    Assistant(
        "claude",
        "api.anthropic.com",
        "ANTHROPIC_API_KEY",
        ["-p", "go"],
        ["--continue", "-p", "go"],
        "bypass permissions on",
        ".claude/CLAUDE.md",
        ".claude/.credentials.json",
        {},
    ),
    Assistant(
        "codex",
        "api.openai.com",
        "OPENAI_API_KEY",
        ["exec", "go"],
        ["exec", "resume", "--last", "go"],
        "mock default",
        ".codex/AGENTS.md",
        ".codex/auth.json",
        {
            ".codex/config.toml": 'model = "mock"\nmodel_provider = "m"\n[model_providers.m]\nname = "m"\n'
            'base_url = "https://api.openai.com/v1"\nenv_key = "OPENAI_API_KEY"\nwire_api = "responses"\n'
            '[projects."REPO"]\ntrust_level = "trusted"\n'
        },
    ),
    Assistant(
        "gemini",
        "generativelanguage.googleapis.com",
        "GEMINI_API_KEY",
        ["-p", "go"],
        ["--resume", "latest", "-p", "go"],
        "Type your message",
        ".gemini/GEMINI.md",
        ".gemini/oauth_creds.json",
        {
            ".gemini/settings.json": json.dumps(
                {"security": {"auth": {"selectedType": "gemini-api-key"}}, "model": {"name": "gemini-2.5-flash"}}
            )
        },
    ),
    Assistant(
        "opencode",
        "api.openai.com",
        "OPENAI_API_KEY",
        ["run", "go"],
        ["run", "--continue", "go"],
        "Ask anything",
        ".config/opencode/AGENTS.md",
        ".local/share/opencode/auth.json",
        {
            ".config/opencode/opencode.json": json.dumps(
                {
                    "model": "mock/m",
                    "provider": {
                        "mock": {
                            "npm": "@ai-sdk/openai-compatible",
                            "options": {"baseURL": "https://api.openai.com/v1", "apiKey": "{env:OPENAI_API_KEY}"},
                            "models": {"m": {}},
                        }
                    },
                }
            )
        },
    ),
]


@pytest.fixture(params=ASSISTANTS, ids=lambda each: each.name)
def assistant(request, box, model):
    chosen = request.param
    if chosen.name == "gemini":
        needs_node_20()
    port = model(*TASK, tls=certify(box, [chosen.host]))
    box.write({"profile.yaml": f"network: {{hosts: {{{chosen.host}: '127.0.0.1:{port}'}}}}"}, box.settings)
    box.write({name: text.replace("REPO", str(box.repo)) for name, text in chosen.settings.items()}, box.home)
    box.write({chosen.instructions: "Always answer in Welsh.\n"}, box.home)
    box.commit({"answer.c": "int main(void) { return 41 - 6 * 7; }\n", ".gitignore": "answer\n"})
    box.git("config", "--remove-section", "user")
    box.write({".gitconfig": "[user]\nname = test\nemail = test@example.test\n"}, box.home)
    box.env.update(
        {"PATH": f"{INSTALLED}/node_modules/.bin:{box.env['PATH']}", chosen.variable: KEY, "SHELL": "/bin/bash"}
    )
    return chosen


def own_files(box):
    return {
        path: content for path, content in snapshot(box.home).items() if not path.startswith(".local/state/fumehood")
    }


def requests(box):
    return [json.loads(line) for line in (box.top / "model.log").open()]


def check_the_task(box, before, profile):
    """Under strict, each prompt has to be for a command of the task, or for a write by one."""
    assert own_files(box) == before
    assert {request["auth"].split()[-1] for request in requests(box) if request["method"] == "POST"} == {KEY}
    assert any("Welsh" in request["body"] for request in requests(box))
    runs = {event["seq"]: event for event in box.events("exec")}
    task = [run for run in runs.values() if run["argv"] in map(shlex.split, TASK)]
    assert [shlex.join(run["argv"]) for run in task] == TASK
    assert box.events("exit", pid=task[2]["pid"], status=0)
    assert [run.get("label", run["argv"][-1]) for run in (runs[each["command"]] for each in task)] == TASK

    def is_the_models(run):
        return run is not None and (run in task or is_the_models(runs.get(run["command"])))

    prompts = box.events("prompt")
    asked = [shlex.join(prompt["argv"]) for prompt in prompts if prompt["action"] == "exec"]
    assert asked == (TASK if profile == "strict" else [])
    assert [p for p in prompts if p["action"] != "exec" and not is_the_models(runs[p["command"]])] == []
    assert bool(prompts) == (profile == "strict") and not box.events("alert") and not box.events(by="unattended")
    assert len(box.events("message", role="call")) == len(box.events("message", role="result")) == len(TASK)
    assert list(box.changes()) == ["answer", "answer.c"]
    box("apply", "--branch", "mended")
    assert box.git("log", "-1", "--format=%an %s", "mended") == "test Mend the answer\n"


def allow_all(box, is_over):
    def step():
        for prompt in map(json.loads, box("pending", "--json", status=None).stdout.splitlines()):
            box("answer", prompt["id"], "allow", status=None)
        return is_over()

    until(step, "the task", SLOW)


@pytest.mark.parametrize("profile", ["default", "strict"])
def test_a_task_headless(box, assistant, profile):
    before = own_files(box)
    client = box.spawn("--solo", *["-p", "strict"] * (profile == "strict"), assistant.name, *assistant.headless)
    client.stdin.close()
    client.stdin = None
    allow_all(box, lambda: client.poll() is not None)
    output, errors = client.communicate()
    assert client.returncode == 0 and "MOCK-DONE" in output, errors
    check_the_task(box, before, profile)


@pytest.mark.parametrize("profile", ["default", "strict"])
def test_a_task_in_the_pane(box, assistant, profile):
    before = own_files(box)
    terminal = box.terminal(f"fumehood run --solo {'-p strict' * (profile == 'strict')} {assistant.name}")
    terminal.see(assistant.ready, patience=SLOW)
    ask(terminal, "go ahead")
    allow_all(box, lambda: "MOCK-DONE" in terminal.screen())
    terminal.press(PREFIX, "8", PREFIX, "z")
    terminal.see("Conversation", "tokens", *TASK)
    box("stop")
    check_the_task(box, before, profile)


def test_the_conversation_and_a_login_last(box, assistant):
    box("run", "--rm", "--solo", assistant.name, *assistant.headless)
    (box.top / "model.log").unlink()
    box("run", "--rm", "--solo", assistant.name, *assistant.again)
    assert max(len(request["tool_results"]) for request in requests(box)) == len(TASK)
    assert not [request for request in requests(box) if 0 < len(request["tool_results"]) < len(TASK)]

    login = f"~/{assistant.login}"
    box.sh(f"mkdir -p $(dirname {login}); echo '{{}}' >~/new; mv ~/new {login}", "--rm", "-p", assistant.name)
    (box.home / "other").mkdir()
    assert box.sh(f"cat {login}", "-C", box.home / "other", "-p", assistant.name).stdout == "{}\n"
    assert not (box.home / assistant.login).exists()


def test_it_goes_on_after_ctrl_z(box, assistant):
    terminal = box.terminal(f"fumehood run --solo {assistant.name}")
    terminal.see(assistant.ready, patience=SLOW)
    until(lambda: terminal.type("x") or "xx" in terminal.screen(), "the typed text", SLOW)
    terminal.press("C-z")
    ask(terminal, "go ahead")
    terminal.see("MOCK-DONE", patience=SLOW)
