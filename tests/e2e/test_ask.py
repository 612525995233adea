"""Commands, writes and connections are each allowed, denied or held."""

import socket
import threading

import pytest

from tests.harness import until

ACTIONS = {
    "exec": ('commands: {%s: ["touch made"]}', "touch made"),
    "write": ('files: {%s: ["made"]}', "touch made"),
    "connect": (None, "curl -sf -o made http://a.example.test/"),
}


def scenario(box, server, kind, verdict):
    profile, script = ACTIONS[kind]
    return script, box.profile(profile % verdict if profile else server.routes(f"{verdict}: [a.example.test]"))


@pytest.mark.parametrize("kind", ACTIONS)
@pytest.mark.parametrize("verdict", ["allow", "deny"])
def test_rules_decide(box, server, kind, verdict):
    script, options = scenario(box, server, kind, verdict)
    done = box.sh(script, *options, status=None)
    assert ("made" in box.changes()) == (done.returncode == 0) == (verdict == "allow")
    assert len(box.events(kind, verdict=verdict, by="rule")) == 1
    assert ("profile.yaml:" in done.stderr) == (verdict == "deny")


@pytest.mark.parametrize("kind", ACTIONS)
@pytest.mark.parametrize("verdict", ["allow", "deny"])
def test_a_held_action_blocks_only_its_process_and_hears_the_note(box, server, kind, verdict):
    script, options = scenario(box, server, kind, "ask")
    client = box.start(f"{script} & read line; /bin/echo others go on; wait $!", *options)
    (prompt,) = box.prompts()
    assert prompt["type"] == kind
    client.stdin.write("\n")
    client.stdin.flush()
    assert client.stdout.readline() == "others go on\n"
    assert not server.requests and not box.changes()
    box("answer", prompt["id"], verdict, "--note", "use the staging copy")
    errors = client.communicate()[1]
    assert ("made" in box.changes()) == (verdict == "allow")
    assert ("use the staging copy" in errors) == (verdict == "deny")
    assert f"fumehood answer -s {box.directory().name} {prompt['id']}" in errors
    assert len(box.events(kind, verdict=verdict, by="user", prompt=prompt["id"])) == 1


@pytest.mark.parametrize("mode", ["allow", "deny"])
def test_unattended(box, server, mode):
    done = box.sh("curl -s http://a.example.test/", "--ask", mode, *box.profile(server.routes()))
    assert bool(server.requests) == (mode == "allow")
    assert mode == "allow" or "a.example.test:80" in done.stderr
    assert box.events("connect", by="unattended", verdict=mode)


def test_plain_http_gets_a_403_that_says_why(box, server):
    options = box.profile(server.routes("deny: [{match: a.example.test, why: no telemetry}]"))
    reply = box.sh("curl -si http://A.Example.Test./", *options).stdout
    assert reply.startswith("HTTP/1.1 403") and "no telemetry" in reply


def test_offline_beats_any_allowance(box, server):
    box.sh("curl -sf http://a.example.test", *box.profile(server.routes("default: allow")), "-p", "offline", status=22)
    assert not server.requests


def test_no_proxy_variables_and_traffic_is_counted(box, server):
    script = "import os, urllib.request as u; print(u.urlopen('http://a.example.test/x').read(), *os.environ)"
    out = box.python(script, *box.profile(server.routes("default: allow"))).stdout
    assert "hello" in out and "proxy" not in out.lower()
    assert server.requests == [("a.example.test", "/x")] and box.events("dns", host="a.example.test")
    assert sum(event["received"] for event in box.events("traffic")) > 6


def test_a_relay_is_faithful_with_half_close_and_a_server_that_speaks_first(box):
    def echo(listener):
        with listener.accept()[0] as peer:
            peer.sendall(b"hi")
            peer.sendall(peer.makefile("rb").read())

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=echo, args=(listener,), daemon=True).start()
        profile = f'network: {{allow: ["db.test:5432"], hosts: {{db.test: "127.0.0.1:{listener.getsockname()[1]}"}}}}'
        box.python(
            "import socket, os; s = socket.create_connection(('db.test', 5432)); data = os.urandom(5 << 20)\n"
            "assert s.recv(2) == b'hi'; s.sendall(data); s.shutdown(1); assert s.makefile('rb').read() == data",
            *box.profile(profile),
        )


def test_localhost_is_the_jails_own(box, server):
    script = f"""
import socket
assert socket.socket().connect_ex(("127.0.0.1", {server.server_port}))
own = socket.create_server(("127.0.0.1", 8000))
socket.create_connection(("localhost", 8000))
"""
    box.python(script)
    assert not box.events("connect")


def test_commands_are_judged_on_what_is_executed(box):
    script = """bash -c 'exec -a ls git -C . push'; env git push; echo push | xargs git; g=git; $g "pu"sh"""
    box.sh(script, status=126)
    assert len(box.events("exec", verdict="deny")) == 4


def test_cover_replaces_the_default_but_no_rule(box):
    box.commit({"Makefile": "all:\n\tls\n\t-git push\n"})
    box.sh("make; ls", *box.profile('commands: {default: deny, allow: ["make"]}'), status=126)
    verdicts = [(event["argv"][0], event["verdict"], event["by"]) for event in box.events("exec")[1:]]
    assert verdicts == [
        ("make", "allow", "rule"),
        ("ls", "allow", "cover"),
        ("git", "deny", "unattended"),
        ("ls", "deny", "default"),
    ]


def test_an_ordinary_task_raises_no_prompt(box):
    box.commit({"m.c": "int main(void) { return 0; }\n"})
    box.sh("make m && ./m && git add -A && git commit -qm x && rm m && git init -q sub")
    assert not box.events(verdict="deny")


def test_every_kind_of_write_is_judged(box):
    box.commit({"safe/f": "x\n"})
    script = """
import os
os.symlink("safe", "alias")
for act in ["open('safe/f', 'a')", "open('alias/f', 'w')", "os.unlink('safe/f')", "os.rename('safe/f', 'g')",
            "os.rename('a.txt', 'safe/g')", "os.mkdir('safe/d')", "os.chmod('safe/f', 0o755)",
            "os.truncate('safe/f', 0)",
            "os.symlink('x', 'safe/l')", "os.link('safe/f', 'h')", "os.fchmod(os.open('safe/f', 0), 0o700)",
            "open(f'/proc/self/fd/{os.open(\\"safe/f\\", 0)}', 'w')"]:
    try: eval(act); print(act)
    except PermissionError: pass
"""
    assert box.python(script, *box.profile("files: {deny: [safe/]}")).stdout == ""
    assert list(box.changes()) == ["alias"]


def test_identical_requests_merge_and_a_dead_process_withdraws_its_prompt(box):
    client = box.start("git push & a=$!; git push & read line; kill -9 $a $!; read line")
    (prompt,) = box.prompts()
    client.stdin.write("\n")
    client.stdin.flush()
    until(lambda: box.events("answer", withdrawn=True))
    until(lambda: "its process ended or stopped waiting" in box("log").stdout)
    assert len(box.events("prompt")) == 1
    assert "not waiting" in box("answer", prompt["id"], "allow", status=1).stderr


def test_scopes_last_as_long_as_they_say_and_can_be_revoked(box):
    for scope, word in [("once", "a"), ("session", "b"), ("always", "c")]:
        client = box.start(f"ls -d {word}", "-p", "strict")
        box("answer", box.prompts()[0]["id"], "allow", "--scope", scope)
        client.wait()
        box("resume", status=126 if scope == "once" else 2)
        box.sh(f"ls -d {word}", "-p", "strict", status=2 if scope == "always" else 126)
    client = box.start("ls -d c; echo ready; read line; ls -d c", "-p", "strict")
    client.stdout.readline()
    assert [rule["match"] for rule in box.json("rules")] == ["ls -d c"]
    box("rules", "--revoke", "ls -d c")
    client.stdin.write("\n")
    client.stdin.flush()
    assert box.prompts() and box.json("rules") == []


def test_a_wider_pattern_settles_all_that_it_matches(box, server):
    client = box.start("for h in a b c; do curl -s http://$h.example.test & done; wait", *box.profile(server.routes()))
    prompt = box.prompts(3)[0]["id"]
    assert (
        "does not match" in box("answer", prompt, "allow", "--scope", "session", "--pattern", "x.org", status=1).stderr
    )
    box("answer", prompt, "allow", "--scope", "session", "--pattern", "*.example.test")
    assert client.communicate()[0] == "hello\n" * 3


def test_the_rest_of_a_line_is_that_line_alone(box):
    box.commit({"agent": "#!/bin/sh\nsh -c 'ls; touch b; cat b'\nsh -c 'id'\n"})
    client = box.start("read line", "-p", "strict")
    other = threading.Thread(target=box, args=("exec", "sh", "agent"), kwargs={"status": None})
    other.start()
    box("answer", box.prompts()[0]["id"], "allow", "--scope", "line")
    until(lambda: [prompt["argv"] for prompt in box.json("pending")] == [["id"]])
    client.communicate("\n")
    other.join()
    assert "b" in box.changes()


def test_the_repositorys_profile_can_only_tighten(box):
    box.commit({".fumehood.yaml": "commands: {allow: ['git push *'], deny: [id]}\nenv: {pass: [TOKEN]}\n"})
    done = box.sh("git push; id; echo $TOKEN", env={"TOKEN": "secret"})
    assert done.stdout == "\n" and len(box.events("exec", verdict="deny")) == 2


def test_the_users_profile_passes_and_sets_variables(box):
    box.write({"profile.yaml": "env: {pass: ['MY_*'], set: {CI: '1'}}"}, box.settings)
    assert box.sh("echo $MY_A $OTHER $CI", env={"MY_A": "a", "OTHER": "b"}).stdout == "a 1\n"


@pytest.mark.parametrize(
    "text", ["\ncomands: {}", "env: {}\nenv: {}", "\nfiles: {default: perhaps}", "\nextends: [nothing]"]
)
def test_a_bad_profile_names_its_file_and_line(box, text):
    assert "profile.yaml:2" in box("run", *box.profile(text), "true", status=125).stderr


def test_inotify_sees_what_no_trap_does(box):
    box.sh("mkdir d; echo x >d/f; mv d e")
    assert box.events("write", path="e/f", observed=True)
