"""A login's tokens stay outside the jail. Real assistants sign in in tests/assistants."""

import json
import os
import select
import shutil
import signal
import socket
import socketserver
import sqlite3
import subprocess
import threading

import pytest

from tests.e2e.test_migration import stored_format, unpack
from tests.harness import ROOT, children, until
from tests.provider import Provider, ProviderHandler, keep
from tests.proxies import LOGIN, behind_tls, socks_proxy
from tests.sites import Site

CLAUDE = ".claude/.credentials.json"
CLIENT = """
import json, os, sys, urllib.error, urllib.parse, urllib.request
TOKEN, API = "https://platform.claude.com/v1/oauth/token", "https://api.anthropic.com/whoami"
def call(url, key="none", form=False, **fields):
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    body = json.dumps(fields).encode() if fields else None
    if form:
        headers["Content-Type"], body = "application/x-www-form-urlencoded", urllib.parse.urlencode(fields).encode()
    try:
        reply = urllib.request.urlopen(urllib.request.Request(url, body, headers))
    except urllib.error.HTTPError as error:
        reply = error
    text = reply.read().decode()
    print(reply.status, text.strip(), flush=True)
    return text.startswith("{") and json.loads(text)
def load(path=".claude/.credentials.json"):
    return json.load(open(os.path.expanduser(f"~/{path}")))
def save(content, path=".claude/.credentials.json"):
    os.makedirs(os.path.dirname(path := os.path.expanduser(f"~/{path}")), exist_ok=True)
    with open(path, "w") as file:
        json.dump(content, file)
def store(tokens):
    save({"claudeAiOauth": {"accessToken": tokens["access_token"], "refreshToken": tokens["refresh_token"]}})
def refresh(token=None):
    return call(TOKEN, grant_type="refresh_token", refresh_token=token or load()["claudeAiOauth"]["refreshToken"])
def use(url=API):
    call(url, load()["claudeAiOauth"]["accessToken"])
"""


@pytest.fixture
def provider(box):
    made = Provider(box)
    yield made
    made.close()


@pytest.fixture
def signed_in(box, provider):
    tokens = provider.sign_in("claude")
    keep(
        box, CLAUDE, {"claudeAiOauth": {"accessToken": tokens["access_token"], "refreshToken": tokens["refresh_token"]}}
    )
    return tokens


def run(box, script, *options, profile="claude", **more):
    return box.python(CLIENT + script, "-p", profile, *options, **more).stdout


def start(box, script):
    return box.spawn("-p", "claude", "--", "python3", "-c", CLIENT + script)


def statuses(output):
    return [int(line[:3]) for line in output.splitlines()]


@pytest.mark.parametrize("path", ["", "/?x=1"])
def test_a_login_is_captured_lasts_and_ends(box, provider, path):
    first = run(box, f"store(call(TOKEN + '{path}', grant_type='authorization_code', code='c')); use()")
    assert statuses(first) == [200, 200] and "sk-ant-oat01-" in first
    assert not box.events("alert") and not box.events("prompt") and box.events("http", credential="login claude")
    (box.home / "other").mkdir()
    second = run(box, "use(); store(refresh()); use()", "-C", box.home / "other")
    assert statuses(second) == [200] * 3 and provider.holders(first, second) == ["tokens.json"]
    run(box, "call(TOKEN + '/revoke', token=load()['claudeAiOauth']['refreshToken']); save({})")
    assert run(box, "print(load())") == "{}\n" and not provider.keys and not provider.holders()


def test_no_other_host_gets_a_token(box, provider, signed_in):
    options = box.profile(
        "network: {inspect: [b.example.test]}\nlogins: [{name: other, endpoints: [a.example.test/token]}]"
    )
    script = """
use("https://a.example.test/whoami"); use("https://b.example.test/whoami")
call("https://a.example.test/token", grant_type="refresh_token", refresh_token=load()["claudeAiOauth"]["refreshToken"])
"""
    env = {"ANTHROPIC_BASE_URL": "https://b.example.test", "ANTHROPIC_AUTH_TOKEN": "made-up-token-1"}
    assert statuses(run(box, script, *options, env=env)) == [401, 401, 400]
    assert not [token for token in provider.issued if token in str([provider.requests, provider.grants])]
    assert box.events("alert", kind="credential")


def test_an_error_that_quotes_the_token_does_not_give_it_away(box, provider, signed_in):
    provider.refresh_tokens.clear()
    output = run(box, "refresh()")
    assert statuses(output) == [400] and "invalid_grant" in output and provider.holders(output) == ["tokens.json"]
    assert provider.refreshes()[0]["refresh_token"] == signed_in["refresh_token"]


def test_one_refresh_serves_two_sessions(box, provider, signed_in):
    provider.may_answer.clear()
    script = "old = load()['claudeAiOauth']['refreshToken']; print(flush=True); input(); store(refresh(old)); use()"
    clients = [start(box, script), start(box, script)]
    assert [client.stdout.readline() for client in clients] == ["\n"] * 2
    for client in clients:
        print(file=client.stdin, flush=True)
    brokers = [children(box.supervisor(box.home / each["path"]))["fumehood-broker"] for each in box.json("list")]
    until(lambda: all(map(children, brokers)) and provider.refreshes(), "both requests")
    provider.may_answer.set()
    assert [statuses(client.communicate()[0]) for client in clients] == [[200, 200]] * 2
    assert len(provider.refreshes()) == 1 and statuses(run(box, "use()")) == [200]


def test_a_rejected_token_is_really_refreshed(box, provider, signed_in):
    run(box, "store(refresh())")
    provider.keys.clear()
    assert statuses(run(box, "use(); store(refresh()); use()")) == [401, 200, 200]


@pytest.mark.parametrize("ending", ["killed", "stopped"])
def test_a_refresh_outlives_its_session(box, provider, signed_in, ending):
    provider.may_answer.clear()
    client = start(box, "store(refresh())")
    until(lambda: signed_in["refresh_token"] not in provider.refresh_tokens, "the refresh")
    os.kill(box.supervisor(), signal.SIGKILL) if ending == "killed" else box("stop")
    client.communicate()
    provider.may_answer.set()
    assert statuses(run(box, "store(refresh()); use(); store(refresh()); use()")) == [200] * 4


def test_a_dead_broker_raises_an_alert_and_loses_no_login(box, provider, signed_in):
    client = start(box, "use(); input(); refresh(); use()")
    client.stdout.readline()
    os.kill(children(box.supervisor())["fumehood-broker"], signal.SIGKILL)
    assert "stop and resume" in until(lambda: box.events("alert", kind="credential"))[0]["message"]
    output = client.communicate("\n")[0]
    assert statuses(output) == [502, 200] and "the broker has died" in output and not provider.refreshes()
    assert statuses(run(box, "store(refresh()); use()")) == [200, 200]


def test_the_broker_sends_nothing_to_a_server_that_it_cannot_verify(box, provider, signed_in):
    del box.env["SSL_CERT_FILE"]
    output = run(box, "refresh()")
    assert statuses(output) == [502] and "its TLS failed, so nothing was sent" in output and not provider.grants


def test_the_broker_goes_through_socks(box, provider, signed_in):
    port, log = socks_proxy(box)
    profile = box.settings / "profile.yaml"
    profile.write_text(profile.read_text().replace("127.0.0.1", "localhost"))
    assert statuses(run(box, "refresh()", env={"all_proxy": f"socks5h://{LOGIN}@127.0.0.1:{port}"})) == [200]
    assert log().count("connected to localhost:") == 2


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_the_broker_goes_through_the_hosts_proxy(box, provider, signed_in, scheme):
    def tunnel(client, *_):
        asked.append(client.recv(9999).split()[1])
        client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        with socket.create_connection(provider.server_address) as server:
            while data := (ready := select.select([client, server], [], [])[0][0]).recv(9999):
                (server if ready is client else client).sendall(data)

    asked = []
    (box.settings / "profile.yaml").unlink()
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), tunnel) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.02,), daemon=True).start()
        port = behind_tls(box, proxy.server_address[1]) if scheme == "https" else proxy.server_address[1]
        output = run(box, "refresh()", env={"https_proxy": f"{scheme}://localhost:{port}"})
        proxy.shutdown()
    assert statuses(output) == [200] and asked == [b"platform.claude.com:443"] * 2


def test_an_assistant_that_drops_a_spare_connection_raises_no_alert(box, signed_in):
    script = """
import socket, ssl
use()
peer = socket.create_connection(("api.anthropic.com", 443))
peer = ssl.create_default_context().wrap_socket(peer, server_hostname="api.anthropic.com")
peer.shutdown(socket.SHUT_WR)
while peer.recv(9999): pass
"""
    run(box, script, *box.profile("assistant: {programs: [python3]}"))
    assert not box.events("alert")


def test_a_real_token_is_masked_in_records_and_requests(box, provider):
    tokens = provider.sign_in("openai")
    keep(box, ".codex/auth.json", {"tokens": tokens})
    script = "print(token := input()); call('https://a.example.test/', note=token)"
    run(box, script, *box.profile("network: {inspect: ['*']}"), profile="codex", input=tokens["refresh_token"])
    assert box.events("http", masked=["login codex"]) and provider.holders() == ["tokens.json"]


def test_a_typed_key_works_at_once_and_no_later_jail_has_it(box, provider):
    script = "save({'OPENAI_API_KEY': input()}, '.codex/auth.json');"
    use = "call('https://api.openai.com/whoami', load('.codex/auth.json')['OPENAI_API_KEY'])"
    assert statuses(run(box, script + use, profile="codex", input=provider.new_key())) == [200]
    output = run(box, use, profile="codex")
    assert statuses(output) == [200] and provider.holders(output) == ["tokens.json"]


@pytest.mark.parametrize("saved_by", ["this release", "f446dce"])
def test_a_saved_placeholder_stands_for_its_variable(box, provider, saved_by):
    use = "call('https://api.openai.com/whoami', load('.codex/auth.json')['OPENAI_API_KEY'])"
    variables = {"OPENAI_API_KEY": provider.new_key()}
    if saved_by == "f446dce":
        stale = run(box, "print(os.environ['OPENAI_API_KEY'])", profile="codex", env=variables).strip()
        keep(box, ".codex/auth.json", {"auth_mode": "apikey", "OPENAI_API_KEY": stale})
    else:
        save = "save({'OPENAI_API_KEY': os.environ['OPENAI_API_KEY']}, '.codex/auth.json');"
        assert statuses(run(box, save + use, profile="codex", env=variables)) == [200]
        assert box.sh("ls ~/.codex", "-p", "codex").stdout == "sessions\n"
    assert statuses(run(box, use, profile="codex", env=variables)) == [200]
    assert not box.events("alert") and not provider.holders()


def test_an_mcp_login_is_bound_to_its_server(box, provider):
    tokens = provider.sign_in("mcp")
    entry = {"serverUrl": "https://a.example.test/mcp", "accessToken": tokens["access_token"]}
    run(
        box,
        "save(json.load(sys.stdin))",
        input=json.dumps({"mcpOAuth": {"a|1": {**entry, "refreshToken": tokens["refresh_token"]}}}),
    )
    run(box, "all = load(); all['mcpOAuth']['a|1']['serverUrl'] = 'https://b.example.test'; save(all)")
    script = """
entry = load()["mcpOAuth"]["a|1"]
call("https://b.example.test/whoami", entry["accessToken"])
call("https://a.example.test/oauth/token", grant_type="refresh_token", refresh_token=entry["refreshToken"])
call("https://a.example.test/whoami", entry["accessToken"])
"""
    output = run(box, script)
    assert statuses(output) == [401, 200, 200] and provider.holders(output) == ["tokens.json"]


AS_ASSISTANT = "assistant: {programs: [python3]}"


@pytest.mark.parametrize("endpoint, form", [("a.example.test/token", False), ("b.example.test/v2/grant", True)])
def test_a_first_mcp_login_is_captured_and_lasts(box, provider, endpoint, form):
    first = f"""
tokens = call("https://{endpoint}", form={form}, grant_type="authorization_code", resource="https://a.example.test/mcp")
save({{"mcpOAuth": {{"a|1": {{"accessToken": tokens["access_token"], "refreshToken": tokens["refresh_token"]}}}}}})
"""
    later = f"""
token = load()["mcpOAuth"]["a|1"]["refreshToken"]
call("https://{endpoint}", form={form}, grant_type="refresh_token", refresh_token=token)
"""
    use = "call('https://a.example.test/whoami', load()['mcpOAuth']['a|1']['accessToken'])"
    output = run(box, first + use, *box.profile(AS_ASSISTANT)) + run(box, later + use)
    assert statuses(output) == [200] * 4 and provider.holders(output) == ["tokens.json"]


def test_a_login_on_another_port_is_captured(box, provider):
    script = """
server = "https://a.example.test:8443"
tokens = call("https://b.example.test:9443/token", grant_type="authorization_code", resource=f"{server}/mcp")
call(f"{server}/whoami", tokens["access_token"])
"""
    ports = 'network: {allow: ["a.example.test:8443", "b.example.test:9443"]}'
    output = run(box, script, *box.profile(AS_ASSISTANT), *box.profile(ports, "ports"))
    assert statuses(output) == [200, 200] and provider.holders(output) == ["tokens.json"]


@pytest.mark.parametrize("issuer", ["http://127.0.0.1:PORT", "http://localhost:PORT", "https://b.example.test"])
def test_a_login_to_the_users_plain_http_server_is_captured(box, provider, issuer):
    plain = Site()
    plain.RequestHandlerClass = lambda request, address, _: ProviderHandler(request, address, provider)
    server, issuer = f"http://127.0.0.1:{plain.server_port}", issuer.replace("PORT", str(plain.server_port))
    box.write({".claude.json": json.dumps({"mcpServers": {"a": {"url": f"{server}/mcp"}}})}, box.home)
    script = f"""
tokens = call("{issuer}/token", grant_type="authorization_code", resource="{server}/mcp")
tokens = call("{issuer}/token", grant_type="refresh_token", refresh_token=tokens["refresh_token"])
call("{server}/whoami", tokens["access_token"])
"""
    output = run(box, script, *box.profile(AS_ASSISTANT))
    plain.close()
    assert statuses(output) == [200] * 3 and provider.holders(output) == ["tokens.json"]


def test_plain_http_gets_no_exemption_for_the_assistants_keys(box, provider):
    script = "call('http://a.example.test/whoami', input())"
    assert statuses(run(box, script, *box.profile(AS_ASSISTANT), input=provider.new_key())) == [403]


DEVICE_CODE = "urn:ietf:params:oauth:grant-type:device_code"


@pytest.mark.parametrize(
    "profile, grant_type, path, content, host",
    [
        (
            "gemini",
            "authorization_code",
            ".gemini/mcp-oauth-tokens.json",
            "[{'mcpServerUrl': f'https://{domain}/mcp', 'token': {'accessToken': token}}]",
            "a.example.test",
        ),
        (
            "opencode",
            DEVICE_CODE,
            ".local/share/opencode/auth.json",
            "{'github-copilot': {'access': token, 'refresh': token, 'enterpriseUrl': domain}}",
            "copilot-api.a.example.test",
        ),
    ],
)
def test_a_login_that_names_no_server_is_bound_by_its_first_file(
    box, provider, profile, grant_type, path, content, host
):
    """The first request with the token uses a connection that is older than the login."""
    script = f"""
import http.client
early = http.client.HTTPSConnection("{host}")
early.request("GET", "/api/hello")
early.getresponse().read()
token = call("https://b.example.test/login/oauth/access_token", grant_type="{grant_type}")["access_token"]
domain = "a.example.test"
save({content}, "{path}")
early.request("GET", "/whoami", headers={{"Authorization": f"Bearer {{token}}"}})
print(early.getresponse().status)
domain = "groq.com"
save({content}, "{path}")
"""
    first = run(box, script, *box.profile(AS_ASSISTANT), profile=profile)
    assert statuses(first) == [200, 200] and not box.events("alert")
    token = json.loads(first.splitlines()[0][4:])["access_token"]
    later = run(box, f"call('https://{host}/whoami', '{token}')", profile=profile)
    assert statuses(later) == [200] and provider.holders(first, later) == ["tokens.json"]
    assert "groq.com" not in (box.home / ".local/state/fumehood/logins/tokens.json").read_text()


@pytest.mark.parametrize(
    "grant_type, program", [("client_credentials", ["python3"]), (DEVICE_CODE, ["sh", "-c", "python3"])]
)
def test_tokens_that_no_login_file_will_get_pass_unchanged(box, provider, grant_type, program):
    """The first is the assistant's access to a cloud provider, and the second is another program's login."""
    script = f"call('https://github.com/login/oauth/access_token', grant_type='{grant_type}')"
    output = box("run", "-p", "opencode", "--", *program, input=CLIENT + script).stdout
    assert provider.issued[0] in output


@pytest.mark.parametrize(
    "profile, path, content, host",
    [
        ("codex", ".codex/.credentials.json", "{'a|1': {'server_url': URL, 'access_token': token}}", "a"),
        ("gemini", ".gemini/mcp-oauth-tokens.json", "[{'mcpServerUrl': URL, 'token': {'accessToken': token}}]", "a"),
        (
            "opencode",
            ".local/share/opencode/auth.json",
            "{'github-copilot': {'access': token, 'refresh': token, 'enterpriseUrl': 'a.example.test'}}",
            "copilot-api.a",
        ),
    ],
)
def test_a_token_that_the_broker_missed_is_stopped_and_replaced(box, provider, profile, path, content, host):
    script = f"""
import re, time
URL, token = "https://a.example.test/mcp", input()
save({content}, "{path}")
call("https://b.example.test/whoami", token)
while token in str(load("{path}")):
    time.sleep(0.05)
call("https://{host}.example.test/whoami", re.search("[0-9a-f]{{40}}", str(load("{path}")))[0])
"""
    # Codex's profile adds arguments that only Codex takes.
    options = box.profile("network: {inspect: [b.example.test]}" if profile == "codex" else AS_ASSISTANT)
    output = run(box, script, *options, profile=profile, input=provider.sign_in("opaque")["access_token"])
    assert statuses(output) == [403, 200] and provider.holders(output) == ["tokens.json"]


def test_the_assistants_own_key_goes_to_a_host_that_is_inspected_only_for_logins(box, provider):
    script = "call('https://a.example.test/whoami', input())"
    assert statuses(run(box, script, *box.profile(AS_ASSISTANT), input=provider.new_key())) == [200]
    assert box.events("http", host="a.example.test") and not box.events("alert")


def test_an_mcp_token_that_the_gateway_did_not_see_reaches_no_record(box, provider):
    script = """
token = input()
save({"mcpOAuth": {"a|1": {"serverUrl": "https://a.example.test/mcp", "accessToken": token}}})
save({"message": f"it has {token}"}, ".claude/projects/repo/1.jsonl")
os.system(f"/bin/echo {token}")
"""
    run(box, script, input=provider.sign_in("opaque")["access_token"])
    assert provider.holders() == ["tokens.json"]


@pytest.mark.parametrize(
    "path, expected",
    [
        ("/.well-known/oauth-protected-resource/mcp", [200, 200, 200]),
        ("/files/.well-known/oauth-protected-resource", [200, 400, 200]),
    ],
)
def test_a_kept_mcp_login_refreshes_where_its_server_says(box, provider, path, expected):
    tokens = provider.sign_in("mcp")
    entry = {"accessToken": tokens["access_token"], "refreshToken": tokens["refresh_token"]}
    keep(box, CLAUDE, {"mcpOAuth": {"a|1": {"serverUrl": "https://a.example.test/mcp", **entry}}})
    script = f"""
entry = load()["mcpOAuth"]["a|1"]
call("https://a.example.test{path}")
call("https://b.example.test/oauth/token", grant_type="refresh_token", refresh_token=entry["refreshToken"])
call("https://a.example.test/whoami", entry["accessToken"])
"""
    output = run(box, script)
    assert statuses(output) == expected and provider.holders(output) == ["tokens.json"]


def test_copilots_login_is_captured(box, provider):
    script = """
tokens = call("https://github.com/login/oauth/access_token", client_id="Ov23li8tweQw6odWQebz", device_code="d")
call("https://api.githubcopilot.com/whoami", tokens["access_token"])
"""
    output = run(box, script, profile="opencode")
    assert statuses(output) == [200, 200] and provider.holders(output) == ["tokens.json"]


DATABASE = """
import sqlite3
database = sqlite3.connect(os.path.expanduser("~/.local/share/opencode/opencode.db"), isolation_level=None)
"""


def test_a_database_of_an_earlier_release_gets_placeholders_and_masks(box, provider):
    tokens = provider.sign_in("opaque")
    run(box, "save({}, '.local/share/opencode/here')", profile="opencode")
    (directory,) = [path.parent for path in box.home.glob(".local/state/fumehood/workspaces/*/kept/*/here")]
    database = sqlite3.connect(box.top / "opencode.db", isolation_level=None)
    database.executescript(
        "PRAGMA journal_mode = WAL; CREATE TABLE part (id TEXT PRIMARY KEY, data TEXT);"
        "CREATE TABLE account (id TEXT PRIMARY KEY, url TEXT, access_token TEXT, refresh_token TEXT);"
    )
    database.execute("INSERT INTO account VALUES ('1', 'https://a.example.test', ?, ?)", [*tokens.values()])
    database.execute("INSERT INTO part VALUES ('1', ?)", [json.dumps({"text": f"see\n{tokens['access_token']}"})])
    for name in "opencode.db", "opencode.db-wal":
        shutil.copy(box.top / name, directory)
    database.close()
    script = """
access, refresh = database.execute("SELECT access_token, refresh_token FROM account").fetchone()
call("https://a.example.test/auth/device/token", grant_type="refresh_token", refresh_token=refresh)
call("https://a.example.test/whoami", access)
assert json.loads(database.execute("SELECT data FROM part").fetchone()[0]) == {"text": "see\\n[redacted]"}
"""
    output = run(box, DATABASE + script, profile="opencode")
    assert statuses(output) == [200, 200] and provider.holders(output) == ["tokens.json"]
    run(box, DATABASE + "database.execute('DELETE FROM account')", profile="opencode")
    assert not provider.holders() and not box.events("notice")


def test_an_upgraded_session_has_no_token(box, provider, signed_in):
    directory = unpack(box, "1/commits.tar.gz")
    description = json.loads((directory / "session.json").read_text())
    box.write({"session.json": json.dumps({**description, "profiles": ["claude"]})}, directory)
    (kept,) = box.home.glob(".local/state/fumehood/kept/*")
    box.write({CLAUDE: kept.read_text()}, directory / "home")
    box("pack", "--keep-secrets", box.top / "old.pack")
    packed = subprocess.check_output(["tar", "xOf", box.top / "old.pack"], errors="replace")
    assert provider.holders(packed, box("report").stdout, box("diff").stdout) == [kept.name]
    output = box("resume", "--", "python3", "-c", CLIENT + "use()").stdout
    assert statuses(output) == [200] and provider.holders(output) == ["tokens.json"]


@pytest.mark.parametrize("profile", ["default", "codex", "opencode"])
def test_no_other_session_sees_a_login_that_is_still_kept_in_clear(box, provider, signed_in, profile):
    state = box.home / ".local/state/fumehood"
    (kept,) = state.glob("kept/*")
    options = box.profile("mounts: {read: [~/.local]}")
    box.write({".local/granted": "visible\n"}, box.home)
    output = box.sh(f"cat {kept}; grep -rIh . ~ >/tmp/found; tee found </tmp/found", "-p", profile, *options).stdout
    box("pack", "--keep-secrets", box.top / "session.pack")
    packed = subprocess.check_output(["tar", "xOf", box.top / "session.pack"], errors="replace")
    assert "visible" in output
    assert provider.holders(output, packed, box("report").stdout, box("diff").stdout) == [kept.name]


@pytest.mark.parametrize("profiles", [["claude"], []], ids=["latest run", "earlier run"])
def test_an_old_session_loses_its_tokens_unopened(box, provider, signed_in, profiles):
    directory = unpack(box, "1/commits.tar.gz")
    description = json.loads((directory / "session.json").read_text())
    box.write({"session.json": json.dumps({**description, "profiles": profiles})}, directory)
    (kept,) = box.home.glob(".local/state/fumehood/kept/*")
    names = CLAUDE, ".claude.json.backup", ".claude/backups/.claude.json.backup.1"
    box.write(dict.fromkeys(names, kept.read_text()), directory / "home")
    (box.home / "other").mkdir()
    output = run(box, "use(); save(input(), '.claude.json.backup')", "-C", box.home / "other", input=provider.issued[0])
    assert statuses(output) == [200] and provider.holders(output) == ["tokens.json"]
    assert stored_format(directory) == 1 and box.sh("cat ~/note", verb="resume").stdout == "kept\n"


def test_kept_transcripts_are_masked_once_no_jail_writes_them(box, provider):
    key, transcript = provider.new_key(), "~/.claude/projects/repo/1.jsonl"
    lines = [
        {"type": "user", "message": f"one\n{key}", "arguments": json.dumps({"cmd": 'PGPASSWORD="hunter2abc" psql'})},
        {"content": [{"type": "thinking", "thinking": f"it is {key}", "signature": "c2ln"}]},
        {"content": [{"type": "thinking", "thinking": "nothing", "signature": "c2ln"}]},
        {"message": f"half a pair \ud83d {key}"},
    ]
    writer = box.start(
        f"mkdir ~/.claude/projects/repo; exec 3>>{transcript}; echo; tee -a ~/.claude/history.jsonl >&3;"
        f"touch -d @1000 {transcript}",
        "-p",
        "claude",
    )
    writer.stdout.readline()
    print(json.dumps(lines[0]), file=writer.stdin, flush=True)
    box.sh("true", "-p", "claude")
    writer.communicate("".join(json.dumps(line) + "\n" for line in lines[1:]))
    assert not provider.holders()
    output = box.sh(f"stat -c %Y {transcript}; cat {transcript} ~/.claude/history.jsonl", "-p", "claude").stdout
    masked = [
        {"type": "user", "message": "one\n[redacted]", "arguments": '{"cmd":"PGPASSWORD=\\"[redacted]\\" psql"}'},
        {"content": [{"type": "text", "text": "it is [redacted]"}]},
        lines[2],
        {"message": "half a pair \ud83d [redacted]"},
    ]
    assert [json.loads(line) for line in output.splitlines()] == [1000, *masked, *masked]


def test_a_kept_directory_is_masked_only_if_its_profile_says_so(box, provider):
    key, options = provider.new_key(), box.profile("mounts: {keep: [~/plain/, {path: ~/masked/, masked: true}]}")
    box.write({"outside": key}, box.top)
    script = "git init -q ~/masked/work; tee ~/plain/a ~/masked/work/a >~/masked/a"
    box.sh(f"{script}; ln -s {box.top}/outside ~/masked/link", *options, input=key)
    assert box.sh("cat ~/plain/a ~/masked/work/a ~/masked/a", *options).stdout == f"{key}{key}[redacted]"
    assert (box.top / "outside").read_text() == key


@pytest.mark.parametrize(
    "profile, path, content, name",
    [
        ("opencode", ".local/share/opencode/auth.json", "{'own': {'type': 'api', 'key': %s}}", "opencode/own"),
        ("claude", ".claude.json", "{'headers': {'X-Api-Key': %s}}", "claude-console/headers/X-Api-Key"),
    ],
)
def test_a_secret_that_no_profile_names_waits_for_a_host(box, provider, profile, path, content, name):
    run(box, f"save({content % 'input()'}, '{path}')", profile=profile, input=provider.new_key())
    use = f"call('https://a.example.test/whoami', [*[*load('{path}').values()][0].values()][-1])"
    assert statuses(output := run(box, use, profile=profile)) == [401] and provider.holders(output) == ["tokens.json"]
    advice = box.events("notice")[-1]["message"].split("'")[1]
    assert name in advice
    assert statuses(run(box, use, *box.profile(advice.replace("HOST", "a.example.test")), profile=profile)) == [200]


@pytest.mark.parametrize(
    "profile, host, field",
    [
        ("claude", "api.anthropic.com", "load()['claudeAiOauth']['accessToken']"),
        ("codex", "chatgpt.com", "load('.codex/auth.json')['tokens']['access_token']"),
        ("gemini", "cloudcode-pa.googleapis.com", "load('.gemini/oauth_creds.json')['access_token']"),
        ("opencode", "api.groq.com", "load('.local/share/opencode/auth.json')['groq']['key']"),
    ],
)
@pytest.mark.parametrize("release", ["1", "2"])
def test_the_logins_of_each_format_work(box, provider, release, profile, host, field):
    shutil.copytree(ROOT / f"tests/formats/{release}/logins", box.home / ".local/state/fumehood")
    output = run(box, f"call('https://{host}/', {field}); os.system('cat $(find ~ -name \"*.json\")')", profile=profile)
    assert provider.requests[0][2].endswith(f"MadeUp{profile}Access0123456789") and "MadeUp" not in output


def test_a_damaged_vault_is_reported(box, provider):
    box.write({"logins/tokens.json": "{"}, box.home / ".local/state/fumehood")
    assert "delete it, and log in again" in box("run", "-p", "claude", "true", status=125).stderr


@pytest.mark.parametrize("has_login", [False, True])
def test_a_login_brings_its_settings(box, provider, has_login):
    if has_login:
        keep(box, CLAUDE, {"claudeAiOauth": {"accessToken": provider.new_key()}})
        keep(box, ".gemini/oauth_creds.json", provider.sign_in("google"))
    assert ("hasCompletedOnboarding" in box.sh("cat ~/.claude.json; true", "-p", "claude").stdout) == has_login
    show = "cat ~/.gemini/settings.json", "-p", "gemini"
    assert ("oauth-personal" in box.sh(*show).stdout) == has_login
    assert "oauth-personal" not in box.sh(*show, env={"GEMINI_API_KEY": provider.new_key()}).stdout


def test_two_sessions_both_add_to_kept_files(box):
    history, state = "~/.claude/history.jsonl", "~/.claude.json"
    box.sh(f"mkdir -p ~/.claude; echo '\"old\"' >{history}", "-p", "claude")
    script = f'echo; read x; echo $x >>{history}; echo $x >>{history}; echo "{{$x: 1}}" >{state}'
    clients = [box.start(script, "-p", "claude") for _ in range(2)]
    assert [client.stdout.readline() for client in clients] == ["\n"] * 2
    for client, name in zip(clients, "ab"):
        client.communicate(f'"{name}"\n')
    *lines, settings = map(json.loads, box.sh(f"cat {history} {state}", "-p", "claude").stdout.splitlines())
    assert lines == ["old", "a", "a", "b", "b"] and {"a", "b"} <= settings.keys()


@pytest.mark.parametrize(
    "text",
    [
        "{hosts: [a.test]}",
        "{name: a, hosts: ['*']}",
        "{name: a, file: /etc/passwd}",
        "{name: a, fields: {a: b}}",
        "{name: a, endpoints: ['https://a.test/token']}",
        "{name: a, settings: {~/.a.json: text}}",
        "{name: a, host: a.test}",
    ],
)
def test_a_bad_login_names_its_line(box, text):
    assert "profile.yaml:2" in box("profile", "check", *box.profile(f"logins:\n- {text}"), status=1).stderr
