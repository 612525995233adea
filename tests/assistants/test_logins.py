"""Real assistants with a subscription, against stand-ins for its token endpoint and its model."""

import json
import re
import time
from urllib.parse import parse_qsl

import pytest

from tests.assistants.test_assistants import INSTALLED, SLOW, needs_node_20
from tests.harness import children, until
from tests.provider import SCOPE, Provider, keep

HEADLESS = {
    "claude": ["-p", "go"],
    "codex": ["exec", "go"],
    "gemini": ["-p", "go", "-m", "gemini-2.5-flash"],
    "opencode": ["run", "-m", "openai/gpt-5.5", "go"],
}
FILES = {
    "claude": ".claude/.credentials.json",
    "codex": ".codex/auth.json",
    "gemini": ".gemini/oauth_creds.json",
    "opencode": ".local/share/opencode/auth.json",
}


@pytest.fixture
def provider(box, model):
    """The model has the assistant print its own login."""
    made = Provider(box, model(f"cd; cat {' '.join(FILES.values())} 2>/dev/null; echo printed"))
    box.env.update({"PATH": f"{INSTALLED}/node_modules/.bin:{box.env['PATH']}", "SHELL": "/bin/bash"})
    box.write({".codex/config.toml": f'[projects."{box.repo}"]\ntrust_level = "trusted"\n'}, box.home)
    yield made
    made.close()


def keep_an_expired_login(box, provider, name):
    tokens = provider.sign_in({"claude": "claude", "gemini": "google"}.get(name, "openai"), lifetime=-60)
    provider.keys.clear()
    access, refresh, past = tokens["access_token"], tokens["refresh_token"], int(time.time() - 60) * 1000
    claude = {"accessToken": access, "refreshToken": refresh, "expiresAt": past, "scopes": SCOPE.split()}
    contents = {
        "claude": {"claudeAiOauth": {**claude, "subscriptionType": "max"}},
        "codex": {"tokens": {**tokens, "account_id": "account-1"}, "last_refresh": "2025-01-01T00:00:00Z"},
        "gemini": {**tokens, "token_type": "Bearer", "expiry_date": past},
        "opencode": {"openai": {"type": "oauth", "access": access, "refresh": refresh, "expires": past}},
    }
    keep(box, FILES[name], contents[name])


def check_quiet(box):
    assert not box.events("alert") and not box.events("prompt") and not box.events("notice")


def check_a_task(box, provider, name):
    output = box("run", "--solo", name, *HEADLESS[name]).stdout
    assert "MOCK-DONE" in output and provider.holders(output) == ["tokens.json"]
    assert {turn["role"] for turn in box.events("message")} == {"prompt", "reply", "call", "result"}
    seen = [str(json.loads(line)["tool_results"]) for line in (box.top / "model.log").open()]
    assert any("refresh" in text for text in seen) and not any(token in str(seen) for token in provider.issued)
    check_quiet(box)


@pytest.mark.parametrize("name", HEADLESS)
def test_an_expired_login_of_an_earlier_release_is_refreshed_once(box, provider, name):
    if name == "gemini":
        needs_node_20()
    keep_an_expired_login(box, provider, name)
    check_a_task(box, provider, name)
    check_a_task(box, provider, name)
    assert len(provider.refreshes()) == 1 and provider.saw_zstd == (name == "codex")


def test_two_claude_sessions_share_a_refresh(box, provider):
    keep_an_expired_login(box, provider, "claude")
    provider.may_answer.clear()
    clients = [box.spawn("--solo", "claude", *HEADLESS["claude"]) for _ in range(2)]
    for client in clients:
        client.stdin.close()
        client.stdin = None
    until(lambda: provider.refreshes(), "the refresh", SLOW)
    provider.may_answer.set()
    assert ["MOCK-DONE" in client.communicate()[0] for client in clients] == [True, True]
    assert len(provider.refreshes()) == 1


def test_claude_signs_in_on_its_first_run_and_out(box, provider):
    terminal = box.terminal("fumehood run claude")
    terminal.see("text style", patience=SLOW)
    terminal.press("Enter")
    terminal.see("Select login method")
    terminal.press("Enter")
    terminal.see("Paste code here", patience=SLOW)
    terminal.enter("code#state")
    terminal.see("Login successful", patience=SLOW)
    box("stop")
    check_quiet(box)
    check_a_task(box, provider, "claude")
    box("run", "claude", "auth", "logout")
    assert not provider.holders()
    assert not json.loads(box("run", "claude", "auth", "status", status=1).stdout)["loggedIn"]


def test_codex_signs_in_and_out(box, provider):
    box("run", "codex", "login", "--device-auth")
    check_quiet(box)
    check_a_task(box, provider, "codex")
    box("run", "codex", "logout")
    assert not provider.holders() and not provider.refresh_tokens
    assert "Not logged in" in box("run", "codex", "login", "status", status=1).stderr


def test_codex_keeps_working_with_the_key_that_it_saved(box, provider):
    box.env["OPENAI_API_KEY"] = provider.new_key()
    box.sh("printenv OPENAI_API_KEY | codex login --with-api-key", "-p", "codex")
    for _ in range(2):
        assert "MOCK-DONE" in box("run", "--solo", "codex", *HEADLESS["codex"]).stdout
        check_quiet(box)
    assert not provider.holders()


def test_gemini_signs_in(box, provider):
    needs_node_20()
    terminal = box.terminal("fumehood run --solo gemini")
    terminal.see("with Google", patience=SLOW)
    terminal.press("Enter")
    terminal.see("authorization code", patience=SLOW)
    terminal.enter("code")
    terminal.see("Type your message", patience=SLOW)
    box("stop")
    check_quiet(box)
    check_a_task(box, provider, "gemini")


def test_opencode_signs_in(box, provider):
    box("run", "opencode", "auth", "login", "--provider", "openai", "--method", "ChatGPT Pro/Plus (headless)")
    check_quiet(box)
    check_a_task(box, provider, "opencode")


def test_opencode_signs_in_to_its_console(box, provider):
    box("run", "opencode", "console", "login")
    check_quiet(box)
    output = box.sh("opencode console orgs 2>&1", "-p", "opencode").stdout
    assert "Example Org" in output and provider.holders(output) == ["tokens.json"]
    check_quiet(box)


def test_opencode_signs_in_to_copilot(box, provider):
    terminal = box.terminal("fumehood run opencode auth login --provider github-copilot")
    terminal.see("deployment type", patience=SLOW)
    terminal.press("Enter")
    until(lambda: provider.issued and box.events("end"), "the login", SLOW)
    check_quiet(box)
    assert box.events("http", host="github.com", path="/login/oauth/access_token")
    assert provider.holders() == ["tokens.json"]


def test_opencode_uses_copilot_enterprise(box, provider):
    terminal = box.terminal("fumehood run opencode auth login --provider github-copilot")
    terminal.see("deployment type", patience=SLOW)
    terminal.press("Down", "Enter")
    terminal.see("URL or domain")
    terminal.enter("a.example.test")
    until(lambda: provider.issued and box.events("end"), "the login", SLOW)
    check_quiet(box)
    box("run", "opencode", "models", "github-copilot")
    assert ("copilot-api.a.example.test", "/models", provider.issued[0]) in provider.requests
    assert provider.holders() == ["tokens.json"]
    check_quiet(box)


@pytest.mark.parametrize("name, verb", [("claude", "login"), ("codex", "login"), ("opencode", "auth")])
def test_a_first_mcp_login_never_enters_the_jail(box, provider, name, verb):
    url = "https://a.example.test/mcp"
    files = {
        ".codex/config.toml": f'[mcp_servers.a]\nurl = "{url}"\n',
        ".config/opencode/opencode.json": json.dumps({"mcp": {"a": {"type": "remote", "url": url}}}),
    }
    box.write(files, box.home)
    if name == "claude":
        box("run", "claude", "mcp", "add", "--transport", "http", "a", url)
    terminal = box.terminal(f"fumehood run {name} mcp {verb} a", (900, 40))
    terminal.see("/authorize?", patience=SLOW)
    fields = dict(parse_qsl(re.search(r"/authorize\?([!-~]+)", terminal.screen())[1]))
    provider.may_answer.clear()
    box("exec", "curl", "-s", f"{fields['redirect_uri']}?code=c&state={fields['state']}")
    until(lambda: provider.issued, "the request for tokens", SLOW)
    assert children(children(box.supervisor())["fumehood-broker"])
    provider.may_answer.set()
    until(lambda: box.events("end"), "the login", SLOW)
    check_quiet(box)
    token = provider.issued[0]
    if name == "claude":  # Its subscription is in the same file.
        box.env["ANTHROPIC_API_KEY"] = provider.new_key()
    else:
        keep_an_expired_login(box, provider, name)
    provider.keys.add(token)
    provider.requests.clear()
    assert "MOCK-DONE" in box("run", "--solo", name, *HEADLESS[name]).stdout
    assert ("a.example.test", "/mcp", token) in provider.requests
    assert provider.holders() == ["tokens.json"]


@pytest.mark.parametrize("name", HEADLESS)
def test_a_masked_conversation_continues(box, provider, name):
    if name == "gemini":
        needs_node_20()
    keep_an_expired_login(box, provider, name)
    box("run", "--solo", name, *["remember PGPASSWORD=hunter2abc psql" if w == "go" else w for w in HEADLESS[name]])
    kept = [path.read_bytes() for path in box.home.glob(".local/state/fumehood/workspaces/**/*") if path.is_file()]
    assert any(b"remember PGPASSWORD=[redacted] psql" in data for data in kept)
    assert not any(b"hunter2abc" in data for data in kept)
    options = {"codex": ["resume", "--last"], "gemini": ["--resume", "latest"]}.get(name, ["--continue"])
    words = [*options, *HEADLESS[name]] if name == "gemini" else [*HEADLESS[name][:-1], *options, "go"]
    assert "MOCK-DONE" in box("run", "--solo", name, *words).stdout
    assert b"remember PGPASSWORD=[redacted] psql" in provider.last_question
    check_quiet(box)


@pytest.mark.parametrize("name", HEADLESS)
def test_a_fork_continues_the_conversation_on_its_own(box, provider, name):
    if name == "gemini":
        needs_node_20()
    keep_an_expired_login(box, provider, name)
    options = {"codex": ["resume", "--last"], "gemini": ["--resume", "latest"]}.get(name, ["--continue"])
    again = [*options, *HEADLESS[name]] if name == "gemini" else [*HEADLESS[name][:-1], *options, "go"]

    def say(text, *command, words=again):
        assert "MOCK-DONE" in box(*command, name, *[f"turn-{text}" if w == "go" else w for w in words]).stdout
        return [turn for turn in ("first", "fork", "origin") if f"turn-{turn}".encode() in provider.last_question]

    say("first", "run", "--solo", "--name", "one", words=HEADLESS[name])
    box("fork", "--name", "two")
    assert say("fork", "resume", "-s", "two") == ["first", "fork"]
    assert say("origin", "resume", "-s", "one") == ["first", "origin"]
    box("discard", "--yes", "-s", "one")
    assert say("last", "resume", "-s", "two") == ["first", "fork"]


@pytest.mark.parametrize("name", HEADLESS)
def test_resuming_a_fork_continues_the_origins_conversation_and_not_a_siblings(box, provider, name):
    if name == "gemini":
        needs_node_20()
    keep_an_expired_login(box, provider, name)
    for session in "one", "sibling":
        box("run", "--solo", "--name", session, name, *[f"turn-{session}" if w == "go" else w for w in HEADLESS[name]])
    said = box("fork", "-s", "one", "--name", "two").stderr
    assert "continues the conversation" in said and "turn-one" not in said
    assert all(word in said for word in HEADLESS[name] if word[-1].isdigit()), "it keeps the model"
    if name in ("claude", "gemini"):
        box("resume", "-s", "two", input="turn-two")
        assert re.findall(rb"turn-(one|two|sibling)", provider.last_question) == [b"one", b"two"]
    else:
        box.terminal("fumehood resume -s two").see("turn-one", patience=SLOW)
