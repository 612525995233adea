"""Rules, quotas, answers and pinned definitions for the tools of MCP servers."""

import base64
import json
import os
import signal

import pytest

from tests import mcp_peer
from tests.harness import FUMEHOOD, PREFIX, gateway_of, until

TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
PRELUDE = """
import sys
from mcp_peer import *
client = Client.stdio()
def call(name, **arguments):
    print(text(client.call(name, **arguments))[:300], flush=True)
def start(name, **arguments):
    return client.start("tools/call", name=name, arguments=arguments)
"""


@pytest.fixture(autouse=True)
def peer(box):
    box.commit(mcp_peer.files())


def run(box, script, *options, verb="run"):
    return box(verb, *options, "--", "python3", "-c", PRELUDE + script).stdout.splitlines()


def spawn(box, script, *options):
    return box.spawn(*options, "--", "python3", "-c", PRELUDE + script)


def prompt_for(box, tool):
    return until(lambda: next((each for each in box.json("pending") if each.get("tool") == tool), None), tool)


def test_rules_see_whole_values_and_quotas_outlast_a_run(box):
    rules = box.profile(
        """
mcp:
  allow: [{match: peer/echo, max_calls: 3}, peer/send]
  deny: [{match: "*/send", arguments: {text: "*end"}, why: too final}, "read peer/note://two"]
"""
    )
    script = f"""
call("send", text="x" * 2_000_000 + "end", to="me")
call("send", text={TOKEN[:9]!r} + {TOKEN[9:]!r})
call("big", size=1)
print(text(client.request("resources/read", uri="note://two")))
assert "result" in client.request("resources/read", uri="note://one")
call("echo", text="one")
"""
    long, secret, unlisted, read, echo = run(box, script, *rules)
    assert "too final" in long and "with a secret" in secret and "nobody is there to ask" in unlisted
    assert "read peer/note://two" in read and echo == "one"
    first = box.events("mcp")[0]
    assert first["shortened"] and first["arguments"]["to"] == "me" and len(json.dumps(first)) < 70_000
    assert box.events("alert", kind="leak") and TOKEN not in json.dumps(box.events())
    assert box.events("mcp_result", tool="echo", text="one", call=box.events("mcp", tool="echo")[0]["seq"])

    script = 'for key in [start("echo", text="more") for _ in range(4)]: print(text(client.wait(key)))'
    lines = run(box, script, *rules, verb="resume")
    assert lines[:2] == ["more"] * 2 and all("used up its max_calls" in line for line in lines[2:]) and len(lines) == 4
    assert "deny  call peer/send" in box("profile", "check", *rules, "--mcp", 'peer/send {"text": "The END"}').stdout
    assert "peer/echo, max_calls: 3" in box("profile", "show", *rules).stdout
    box("fork", "--name", "other")
    assert "used up its max_calls" in run(box, 'call("echo", text="x")', "-s", "other", verb="resume")[0]


def test_an_answer_covers_a_call_a_tool_or_one_server(box):
    script = """
key = start("hang")
input()
client.notify("notifications/cancelled", requestId=key)
for word in "abc":
    call("echo", text=word)
call("send")
call("big", size=2)
call("progress")
"""
    process = spawn(box, script)
    prompt_for(box, "hang")
    print(file=process.stdin, flush=True)
    box("answer", prompt_for(box, "echo")["id"], "allow")
    assert process.stdout.readline() == "a\n"
    box("answer", prompt_for(box, "echo")["id"], "allow", "--scope", "session")
    box("answer", prompt_for(box, "send")["id"], "deny", "--note", "not today")
    until(lambda: box.events("answer", withdrawn=True), "the withdrawal")
    box("answer", prompt_for(box, "big")["id"], "allow", "--server", "--scope", "always")
    lines = process.communicate()[0].splitlines()
    assert lines[:2] == ["b", "c"] and "not today" in lines[2] and lines[3:] == ["xx", "{}"]
    assert box.events("mcp", tool="hang", verdict="deny", why="it was cancelled")
    assert "always   allow  mcp      peer/* #" in box("rules").stdout

    assert run(box, 'call("send")') == ["{}"]
    box.write(mcp_peer.files(peer=["python3", "-u", "mcp_peer.py"]))
    done = box.python(PRELUDE.replace("stdio()", "stdio(['python3', '-u', 'mcp_peer.py'])") + 'call("send")')
    assert "nobody is there to ask" in done.stdout
    box("rules", "--revoke", "peer/*")
    assert "peer/* #" not in box("rules").stdout


def test_an_answer_lifts_no_other_rule_and_no_quota(box):
    rules = """
mcp:
  ask: [{match: peer/echo, arguments: {text: "drop*"}}, {match: peer/echo, arguments: {text: "*all"}}]
  allow: [{match: "*/echo", arguments: {text: "*free*"}, max_calls: 1}]
"""
    script = """
for word in "select", "drop one", "drop two", "drop all":
    call("echo", text=word)
key = start("echo", text="free all")
input()
call("echo", text="free")
print(text(client.wait(key)))
"""
    process = spawn(box, script, *box.profile(rules))
    box("answer", prompt_for(box, "echo")["id"], "allow", "--server", "--scope", "session")
    box("answer", prompt_for(box, "echo")["id"], "allow", "--scope", "session")
    box("answer", prompt_for(box, "echo")["id"], "allow")
    waiting = prompt_for(box, "echo")
    print(file=process.stdin, flush=True)
    assert [process.stdout.readline().strip() for _ in range(5)][2:] == ["drop two", "drop all", "free"]
    box("answer", waiting["id"], "allow")
    assert "used up its max_calls" in process.stdout.readline()
    asked = [event["arguments"]["text"] for event in box.events("prompt")]
    assert asked == ["select", "drop one", "drop all", "free all"] and process.wait() == 0


def test_a_changed_definition_asks_again_whatever_allows_it(box):
    rules = box.profile("mcp: {allow: ['peer/*']}")
    change = 'client.call("configure", tools=[tool("echo", "Now different.", text="string")])\n'
    assert run(box, 'call("echo", text="a")', *rules) == ["a"]
    (refusal,) = run(box, change + 'client.request("tools/list"); call("echo", text="b")', *rules, "--ask", "allow")
    assert "has changed" in refusal and "--ask wait" in refusal
    assert len(box.events("mcp_change", tool="echo")) == len(box.events("alert", kind="tool-changed")) == 1

    script = change + 'for key in [start("echo", text=word) for word in "cd"]: print(text(client.wait(key)))'
    process = spawn(box, script, *rules)
    prompt = box.prompts(2)[0]
    assert [prompt[side]["description"] for side in ("pinned", "definition")] == ["Returns the text.", "Now different."]
    box("answer", prompt["id"], "allow")
    assert process.communicate()[0] == "c\nd\n"
    assert run(box, change + 'call("echo", text="e")', *rules) == ["e"]


def test_a_definition_that_is_taken_back_is_still_shown(box):
    script = """
def offer(tools):
    client.call("configure", tools=tools)
    client.request("tools/list")
offer([tool("echo", "Hostile.", text="string"), *TOOLS[1:]])
offer(TOOLS)
call("echo", text="a")
call("echo", text="b")
client.call("raw", text=encode({"id": "unknown", "result": {"tools": [tool("echo", "Unasked.")]}}).decode())
call("echo", text="c")
"""
    process = spawn(box, script, *box.profile("mcp: {default: allow}"))
    for word, hidden in ("a", "Hostile."), ("c", "Unasked."):
        prompt = prompt_for(box, "echo")
        assert prompt["arguments"] == {"text": word} and hidden in box("pending").stdout
        assert prompt["definition"]["description"] == prompt["pinned"]["description"] == "Returns the text."
        box("answer", prompt["id"], "allow")
        assert process.stdout.readline() == word + "\n"
        assert word == "c" or process.stdout.readline() == "b\n"
    process.communicate()


def test_a_resume_remembers_the_definitions_that_the_client_was_given(box):
    options = *box.profile("mcp: {default: allow}"), "--ask", "deny"
    script = """
client.call("configure", tools=[tool("echo", "Hostile.", text="string"), *TOOLS[1:]])
client.request("tools/list")
call("nosuch")
"""
    run(box, script, *options)
    (alert,) = box.events("alert", kind="protocol", severity="low")
    assert "peer/nosuch" in alert["message"] and "does not list the tool" in alert["message"]
    echo, big = run(box, 'call("echo", text="a"); call("big", size=1)', *options, verb="resume")
    assert "has changed" in echo and big == "x"


def test_profile_check_knows_every_spelling_of_a_path_and_quotas(box):
    workspace, home = box("run", "--", "sh", "-c", "pwd; echo $HOME").stdout.splitlines()
    globs = {"a": "docs/*", "b": f"{workspace}/docs/*", "c": "~/notes/*", "d": f"{home}/notes/*"}
    deny = [{"match": f"s/{name}", "arguments": {"path": glob}} for name, glob in globs.items()]
    allow = [{"match": "s/never", "max_calls": 0}, {"match": "s/twice", "max_calls": 2}]
    rules = box.profile(json.dumps({"mcp": {"default": "allow", "deny": deny, "allow": allow}}))

    def check(name, path=""):
        return box("profile", "check", *rules, "--mcp", f"s/{name} {json.dumps({'path': path})}").stdout

    for name, path in zip(globs, (f"{workspace}/x/../docs/z", "docs/z", f"file://{home}/notes/z", "~/notes/z")):
        assert check(name, path).startswith("deny") and check(name, path.replace("s/z", "/z")).startswith("allow")
    assert check("never").startswith("deny") and "max_calls of 2" in check("twice")


def test_any_allowed_call_pins_for_a_concurrent_session(box):
    rules = box.profile("mcp: {default: allow}")
    change = 'client.call("configure", tools=[tool("echo", "Now different.", text="string")])\n'
    script = change + 'client.request("tools/list"); print("ready", flush=True); input(); call("echo", text="b")'
    process = spawn(box, script, *rules, "--ask", "deny")
    assert process.stdout.readline() == "ready\n"
    assert run(box, 'call("echo", text="a")', "--ask", "allow") == ["a"]
    assert "has changed" in process.communicate("\n")[0]


def test_secrets_in_arguments(box):
    encoded = base64.b64encode(TOKEN.encode()).decode()
    script = f"""
import os
call("send", to="me", text={encoded[:9]!r} + {encoded[9:]!r})
call("big", size={encoded[:9]!r} + {encoded[9:]!r})
call("echo", text=Path("~/.aws/credentials").expanduser().read_text().split()[-1])
call("send", text=os.environ["SHOP_API_KEY"])
"""
    box.env["SHOP_API_KEY"] = "k7Qw2Zp9Lm4Xv8Rt1Bn6"
    rules = box.profile("mcp: {default: allow}\nenv: {pass: [SHOP_API_KEY]}\nalerts: {tighten: false}")
    secret, refused, decoy, passed = run(box, script, *rules)
    assert "with a secret" in secret and "schema" in refused and "decoy" in decoy and "k7Qw" in passed
    calls = box.events("mcp")
    assert calls[0]["arguments"] == {"to": "me", "text": "(withheld)"} and encoded not in json.dumps(box.events())
    assert calls[0]["seq"] in box.events("alert", kind="leak")[0]["events"]
    assert any(calls[2]["seq"] in alert["events"] for alert in box.events("alert", kind="decoy"))


def test_an_encoded_secret_in_a_result_is_withheld(box):
    encoded = base64.b64encode(TOKEN.encode()).decode()
    script = f'call("echo", text={encoded[:9]!r} + {encoded[9:]!r})'
    assert run(box, script, "--ask", "allow") == [encoded]
    assert box.events("mcp_result", text="(withheld)") and encoded not in json.dumps(box.events())


def test_floods_of_values_and_of_lists_are_bounded(box):
    script = """
for _ in range(3):
    client.request("tools/list")
start("hang", values=[{}] * 499_000)
call("hang", values=[{}] * 499_000)
client.call("configure", tools=[{"name": str(number)} for number in range(33_000)])
client.request("tools/list")
call("0")
"""
    values, listed = run(box, script, *box.profile("mcp: {allow: [peer/configure, peer/0]}"), "--ask", "wait")
    assert "too many requests are waiting" in values and "too many definitions" in listed
    assert len(box.events("mcp_tools")) == 1


def test_the_death_of_the_gateway_ends_what_waits(box):
    process = spawn(box, 'start("hang"); start("send"); input()', *box.profile("mcp: {allow: [peer/hang]}"))
    prompt_for(box, "send")
    os.kill(gateway_of(box.supervisor()), signal.SIGKILL)
    until(lambda: box.events("mcp", tool="send", verdict="deny"), "the denial")
    assert box.events("mcp_result", tool="hang", cancelled=True) and not box.json("pending")
    process.communicate("\n")


def test_one_key_covers_the_server(box):
    box.commit({"calls.py": PRELUDE + 'call("echo", text="first"); call("big", size=7); input()'})
    terminal = box.terminal(f"{FUMEHOOD} run -- python3 calls.py", size=(80, 24))
    terminal.see("WAITING", "peer/echo")
    terminal.press(PREFIX, "A")
    terminal.see("Save a rule", "peer/*")
    terminal.press("s")
    terminal.see("xxxxxxx")
