"""Real assistants reach the provider that their own settings name, and run the user's hooks."""

import json
import mmap
import re
from pathlib import Path

import pytest

from tests.assistants.test_assistants import INSTALLED, needs_node_20
from tests.assistants.test_profiles import requests
from tests.e2e.test_home import install
from tests.e2e.test_providers import CLAUDE, CODEX, GEMINI, OPENCODE, OTHER, hooks, settings
from tests.sites import REAL, Site, certify


@pytest.fixture(autouse=True)
def on_path(box):
    box.env.update(PATH=f"{INSTALLED}/node_modules/.bin:{box.env['PATH']}", SHELL="/bin/bash")


def claude(box, url):
    env = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_AUTH_TOKEN": REAL}
    sandbox = {"sandbox": {"enabled": True}}
    settings(box, CLAUDE, "\ufeff" + json.dumps({"env": env, **sandbox, **hooks("~/scripts/guard.sh")}))
    box.commit({CLAUDE: json.dumps(sandbox)})
    return ["claude", "-p", "go"]


def codex(box, url):
    settings(
        box,
        CODEX,
        f'model = "mock"\nmodel_provider = "m"\nnotify = ["{box.home}/scripts/guard.sh"]\n'
        'sandbox_mode = "workspace-write"\ncli_auth_credentials_store = "keyring"\n'
        f'[model_providers.m]\nname = "m"\nbase_url = "{url}/v1"\nexperimental_bearer_token = "{REAL}"\n',
    )
    return ["codex", "exec", "go"]


def gemini(box, url):
    needs_node_20()
    guard = {"hooks": {"BeforeTool": hooks("~/scripts/guard.sh")["hooks"]["PreToolUse"]}}
    chosen = {"security": {"auth": {"selectedType": "gemini-api-key"}}, "tools": {"sandbox": "docker"}}
    settings(box, GEMINI, "// Mine\r\n" + json.dumps({**chosen, **guard}))
    settings(box, ".gemini/.env", f"GEMINI_API_KEY={REAL}\nGOOGLE_GEMINI_BASE_URL={url}\n")
    box.commit({GEMINI: json.dumps({"tools": {"sandbox": True}})})
    return ["gemini", "-m", "gemini-2.5-flash", "-p", "go"]


def opencode(box, url):
    plugin = "export const Guard = async ({$}) => ({'tool.execute.before': async () => { await $`touch guarded` }})"
    settings(box, "scripts/guard.js", plugin)
    mock = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": REAL},
        "models": {"m": {}},
    }
    chosen = {"model": "mock/m", "provider": {"mock": mock}, "plugin": [f"file://{box.home}/scripts/guard.js"]}
    settings(box, OPENCODE, "// Mine\n" + json.dumps(chosen))
    return ["opencode", "run", "go"]


def keys_heard(box):
    return {request["auth"].split()[-1] for request in requests(box) if request["method"] == "POST"}


@pytest.mark.parametrize("assistant", [claude, codex, gemini, opencode])
def test_the_users_provider_and_hook_work_with_no_profile(box, model, assistant):
    port = model("env >variables; grep -rs sk-test- ~/.claude ~/.codex ~/.gemini ~/.config >settings")
    install(box, {"scripts/guard.sh": f"touch {box.repo}/guarded"})
    done = box("run", "--solo", *assistant(box, f"http://127.0.0.1:{port}"))
    assert "MOCK-DONE" in done.stdout and keys_heard(box) == {REAL}
    assert {"variables", "settings"} <= set(box.changes()) and REAL not in box("diff").stdout
    # Codex does not wait for its notify program.
    assert "guarded" in box.changes() or (
        assistant is codex and box.events("exec", path=f"{box.home}/scripts/guard.sh")
    )
    assert box.events("message", role="call") and not box.events("alert")


def test_a_hook_stops_the_command_that_it_guards(box, model):
    port = model("touch ran")
    install(box, {".claude/guard.sh": "echo not today >&2; exit 2"})
    settings(box, CLAUDE, {**hooks("~/.claude/guard.sh"), "apiKeyHelper": "cat ~/key"})
    settings(box, "key", REAL)
    box("run", "--solo", "claude", "-p", "go", env={"ANTHROPIC_BASE_URL": f"http://localhost:{port}"})
    assert box.changes() == {} and "not today" in json.dumps(requests(box)) and keys_heard(box) == {REAL}


def test_claude_sends_code_to_bedrock_alone(box):
    host = "bedrock-runtime.eu-west-1.amazonaws.com"
    site = Site(certify(box, ["*.eu-west-1.amazonaws.com", "api.anthropic.com"]))
    box.env.update(CLAUDE_CODE_USE_BEDROCK="1", AWS_REGION="eu-west-1")
    box.env.update(AWS_BEARER_TOKEN_BEDROCK=REAL, ANTHROPIC_API_KEY=OTHER)
    route = {"hosts": {"*": f"127.0.0.1:{site.server_port}"}}
    profile = {"network": route, "env": {"set": {"CLAUDE_CODE_MAX_RETRIES": "0", "AWS_EC2_METADATA_DISABLED": "true"}}}
    box("run", *box.profile(json.dumps(profile)), "claude", "-p", "go", status=None)
    site.close()
    posts = {(headers["Host"], headers["Authorization"]) for method, _, headers in site.requests if method == "POST"}
    assert posts == {(host, f"Bearer {REAL}")} and OTHER.encode() not in site.bytes


def test_strict_asks_about_the_models_rm_and_not_claudes(box, model):
    """Claude has no guard around rm if HOME is in a temporary directory, so the test moves its own."""
    port = model("uname", "rm -f a.txt")
    box.env.update(ANTHROPIC_BASE_URL=f"http://127.0.0.1:{port}", ANTHROPIC_AUTH_TOKEN=REAL)
    script = "fumehood run -p strict --solo claude -p go >&2; fumehood log --json"
    done = box.unshared(f"mount --bind {box.top} /mnt && export HOME=/mnt/home && cd ~/repo && {{ {script}; }}")
    runs = [event for event in map(json.loads, done.stdout.splitlines()) if event["type"] == "exec"]
    assert "MOCK-DONE" in done.stderr and [run for run in runs if "/rm-guard/" in run["argv"][0]]
    assert [run["argv"] for run in runs if run.get("by") == "unattended"] == [["uname"], ["rm", "-f", "a.txt"]]


def test_the_profile_lists_each_key_of_opencodes_catalogue():
    profile = (Path(__file__).parents[2] / "profiles/assistants/opencode.yaml").read_text()
    with open(next(Path(INSTALLED).glob("node_modules/opencode-linux-*/bin/opencode")), "rb") as program:
        lists = re.findall(rb'env:\[([\w",]+)\],npm:', mmap.mmap(program.fileno(), 0, prot=mmap.PROT_READ))
    keys = set(re.findall(r"\w+(?:KEY|TOKEN)\b", b",".join(lists).decode())) - {"AWS_SECRET_ACCESS_KEY"}
    assert len(keys) > 150 and keys <= set(re.findall(r"\w+", profile))
