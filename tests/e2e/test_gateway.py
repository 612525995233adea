"""Names, request rules, inspection, and ports."""

import os
import resource
import signal
import socket
import threading
import urllib.request

import pytest

from tests.harness import PREFIX, children, gateway_of, until
from tests.sites import Site, certify, free_port, network

OPEN = """
import socket, ssl, sys
def tls(name="a.example.test", host="a.example.test"):
    return ssl.create_default_context().wrap_socket(socket.create_connection((host, 443)), server_hostname=name)
def plain(host="a.example.test"):
    return socket.create_connection((host, 80))
"""


def raw(box, options, *pieces):
    """Sends pieces of a plain request with pauses between them, and returns the reply."""
    script = (
        f"import time\ns = plain()\nfor p in {pieces!r}: s.sendall(p); "
        "time.sleep(.05)\ns.shutdown(1); sys.stdout.buffer.write(s.makefile('rb').read())"
    )
    return box.python(OPEN + script, *options).stdout


def test_tls_is_opened_only_where_it_is_asked_for(box, sites):
    script = "for host in 'ab': print(tls(*[host + '.example.test'] * 2).getpeercert()['issuer'][0][0][1])"
    done = box.python(OPEN + script, *sites.profile(inspect=["a.example.test"]))
    assert done.stdout == f"fumehood session {box.directory().name}\nauthority\n"


KEY_STORE = """
import hashlib, re, ssl, struct
store, pem = open("/run/fumehood/ca-bundle.jks", "rb").read(), open("/run/fumehood/ca-bundle.pem").read()
certificates = [ssl.PEM_cert_to_DER_cert(each) for each in re.findall("(?s)-----BEGIN.*?END CERTIFICATE-----", pem)]
assert len(certificates) > 1 and struct.unpack(">III", store[:12]) == (0xFEEDFEED, 2, len(certificates))
assert all(b"X.509" + struct.pack(">I", len(each)) + each in store for each in certificates)
assert hashlib.sha1("changeit".encode("utf-16-be") + b"Mighty Aphrodite" + store[:-20]).digest() == store[-20:]
print("same")
"""


def test_the_java_key_store_has_the_certificates_of_the_bundle(box, sites):
    assert box.python(KEY_STORE, *sites.profile(inspect=["*"])).stdout == "same\n"


def test_the_authoritys_key_is_nowhere_on_disk(box, sites):
    assert box.sh(
        "ls /run/fumehood; grep -rl PRIVATE /run ~ /tmp; true",
        *sites.profile(inspect=["*"]),
        *box.profile("watch: {decoys: false}", "bare"),
    ).stdout.split() == ["ca-bundle.jks", "ca-bundle.pem", "wgetrc"]
    stored = b"".join(path.read_bytes() for path in box.home.rglob("*") if path.is_file())
    assert b"PRIVATE KEY" not in stored.replace(b"OPENSSH PRIVATE KEY", b"the template of a decoy")


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_requests_share_a_connection_and_each_is_an_event(box, sites, scheme):
    site = f"{scheme}://a.example.test"
    script = (
        f"seq 400000 >/tmp/n; curl -s '{site}/x?q=1' --next -sI {site}/ -o /dev/null --next -s {site}/expired"
        f" --next -s -H Transfer-Encoding:chunked --data-binary @/tmp/n {site}/echo -o /tmp/a"
        f" --next -s --data-binary @/tmp/n {site}/echo -o /tmp/b; cmp /tmp/n /tmp/a && cmp /tmp/n /tmp/b"
    )
    box.sh(script, *sites.profile(inspect=["*"]))
    assert [(e["method"], e["path"], e["status"], e["verdict"]) for e in box.events("http", host="a.example.test")] == [
        ("GET", "/x?q=1", 200, "allow"),
        ("HEAD", "/", 200, "allow"),
        ("GET", "/expired", 401, "allow"),
        *[("POST", "/echo", 200, "allow")] * 2,
    ]
    assert len(box.events("connect")) == 1


def test_events_stream_as_they_come(box, sites):
    client = box.start("curl -sN https://a.example.test/events", *sites.credential())
    assert client.stdout.readline() == "data: first\n"
    sites.secure.go_on.set()
    assert client.stdout.read() == "\ndata: second\n\n"


WEBSOCKET = """
s = tls()
s.sendall(b"GET /socket HTTP/1.1\\r\\nHost: a.example.test\\r\\nConnection: Upgrade\\r\\nUpgrade: websocket\\r\\n"
          b"Sec-WebSocket-Extensions: permessage-deflate\\r\\n\\r\\n")
assert b" 101 " in s.recv(999)
def say(text, first=0x81):
    s.sendall(bytes([first, 128 + len(text), 1, 2, 3, 4]) + bytes(byte ^ (1 + i % 4) for i, byte in enumerate(text)))
"""


def test_a_websocket_goes_both_ways(box, sites):
    box.python(
        OPEN + WEBSOCKET + "for text in b'ping', b'', b'x' * 99: say(text); assert s.recv(999)[2:] == text",
        *sites.profile(inspect=["*"]),
    )
    assert box.events("http", status=101) and not sites.secure.requests[0][2]["Sec-WebSocket-Extensions"]


@pytest.mark.parametrize("host", ["untrusted", "misnamed"])
def test_a_server_that_cannot_be_verified_gets_nothing(box, sites, host):
    if host == "untrusted":
        del box.env["SSL_CERT_FILE"]
    name = "a.example.test" if host == "untrusted" else "deep.a.example.test"
    reply = box.sh(
        f'curl -si -H "Authorization: $KEY" https://{name}/', *sites.credential(hosts=["*.example.test"])
    ).stdout
    assert (
        reply.startswith("HTTP/1.1 502") and ("local issuer" if host == "untrusted" else "hostname mismatch") in reply
    )
    assert not sites.secure.requests


def test_trust_in_one_name_does_not_pass_to_the_next(box, sites):
    """The server is the same, and resumes sessions, but its certificate is good for the first name alone."""
    script = "for name in a a deep.a a; do curl -s https://$name.example.test/; sleep 0.1; done"
    first, second, refusal, last = box.sh(script, *sites.credential(hosts=["*.example.test"])).stdout.splitlines()
    assert first == second == last == "hello" and "hostname mismatch" in refusal
    assert len(sites.secure.requests) == 3


@pytest.mark.parametrize(
    "client",
    [
        "curl -s --cacert /etc/ssl/certs/ca-certificates.crt https://a.example.test",
        "openssl s_client -alpn imap -connect a.example.test:443",
        # As one that checks the certificate after its handshake.
        "python3 -c \"import socket, ssl, time; s = socket.create_connection(('a.example.test', 443)); "
        "ssl.create_default_context().wrap_socket(s, server_hostname='a.example.test').close(); time.sleep(1)\"",
    ],
)
def test_a_client_that_cannot_be_inspected_is_told(box, sites, client):
    assert "cannot be inspected" in box.sh(client, *sites.profile(inspect=["*"]), status=None).stderr
    assert box.events("alert", kind="inspection")


@pytest.mark.parametrize("inspect", [[], ["*"]])
def test_the_server_name_must_be_the_one_allowed(box, sites, inspect):
    script = "tls('A.Example.Test')\ntry: tls('b.example.test')\nexcept ssl.SSLError as error: print(error)"
    assert "ACCESS_DENIED" in box.python(OPEN + script, *sites.profile(inspect=inspect)).stdout
    assert "b.example.test" in box.events("alert", kind="wrong-name")[0]["message"]


def test_a_hello_in_pieces_is_checked_all_the_same(box, sites):
    script = """
import time
out = ssl.MemoryBIO()
try: ssl.create_default_context().wrap_bio(ssl.MemoryBIO(), out, server_hostname="b.example.test").do_handshake()
except ssl.SSLWantReadError: hello = out.read()
s = socket.create_connection(("a.example.test", 443))
for at in range(5, len(hello), 100):
    piece = hello[at:at + 100]
    s.sendall(hello[:3] + len(piece).to_bytes(2, "big") + piece); time.sleep(.08)
assert s.recv(99)[0] == 21
"""
    box.python(OPEN + script, *sites.profile())
    assert box.events("alert", kind="wrong-name")


GOOD = b"GET / HTTP/1.1\r\nHost: a.example.test\r\n"


@pytest.mark.parametrize(
    "status, pieces",
    [
        (403, [b"GET / HTTP/1.1\r\nHost: b.example.test\r\n\r\n"]),
        (403, [b"\r\nG", b"ET / HT", b"TP/1.1\r\nHost: b.example.test\r\n\r\n"]),
        (403, [b"GET http://b.example.test/ HTTP/1.1\r\nHost: a.example.test\r\n\r\n"]),
        (403, [b"CONNECT b.example.test:80 HTTP/1.1\r\nHost: a.example.test\r\n\r\n"]),
        (403, [b"GET *@b.example.test/ HTTP/1.1\r\nHost: a.example.test\r\n\r\n"]),
        (400, [GOOD + b"Host: b.example.test\r\n\r\n"]),
        (400, [GOOD + b"Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n"]),
        (400, [GOOD + b"Content-Length: 0\r\nContent-Length: 5\r\n\r\n"]),
        (400, [GOOD + b"Content-Length : 5\r\n\r\n"]),
        (400, [GOOD + b"Content-Length: +5\r\n\r\n"]),
        (400, [GOOD + b"Transfer-Encoding: gzip, chunked\r\n\r\n"]),
        (400, [GOOD + b"Transfer-Encoding:\r\n chunked\r\n\r\n"]),
        (400, [GOOD + b"A: b\nC: d\r\n\r\n"]),
        (400, [GOOD + b"Transfer-Encoding: chunked\r\n\r\nzz\r\n"]),
        (505, [b"GET / HTTP/2.0\r\n\r\n"]),
        (414, [b"GET /" + b"x" * 9000 + b" HTTP/1.1\r\n\r\n"]),
        (431, [GOOD + b"A: " + b"x" * 70000 + b"\r\n\r\n"]),
    ],
    ids=lambda value: str(value)[-50:],
)
def test_a_request_that_is_ambiguous_or_for_another_host_is_refused(box, sites, status, pieces):
    reply = raw(box, sites.profile(), *pieces)
    assert reply.startswith(f"HTTP/1.1 {status} ") and "fumehood: " in reply and not sites.plain.requests


def test_a_bad_body_is_refused_in_words_to_a_client_that_has_said_all(box, sites):
    request = GOOD + b"Transfer-Encoding: chunked\r\n\r\nzz\r\n"
    script = f"s = plain(); s.send({request!r}, socket.MSG_MORE); s.shutdown(1); print(s.recv(12).decode())"
    assert box.python(OPEN + script, *sites.profile()).stdout == "HTTP/1.1 400\n"


def test_every_request_of_a_pipeline_is_checked(box, sites):
    reply = raw(box, sites.profile(), GOOD + b"Empty:\r\nX: y\r\n\r\n" + GOOD.replace(b" a.", b" b.") + b"\r\n")
    assert "hello\nHTTP/1.1 403" in reply and sites.plain.requests[0][2].items()[1:] == [("Empty", ""), ("X", "y")]


def test_an_ambiguous_response_is_refused(box, sites):
    assert box.sh("curl -si a.example.test/ambiguous", *sites.profile()).stdout.startswith("HTTP/1.1 502")


def test_rules_name_methods_and_paths(box, sites):
    options = sites.profile(
        default="deny", inspect=["*"], allow=["GET,HEAD a.example.test/docs/*"], deny=["a.example.test/docs/private*"]
    )
    tries = [
        "/docs/a",
        "/docs/a -d x",
        "/other",
        "/docs/../other",
        "/docs/%2e%2e/other",
        "/docs/%70rivate",
        "/docs//private",
        "/docs/a -H X-HTTP-Method:PUT",
    ]
    done = box.sh(
        "".join(
            f"curl -so /dev/null -w '%{{http_code}} ' --path-as-is https://a.example.test{each};" for each in tries
        ),
        *options,
    )
    assert done.stdout.split() == ["200"] + ["403"] * 6 + ["400"] and len(sites.secure.requests) == 1
    assert "not allowed to send POST a.example.test:443/docs/a" in done.stderr


def test_a_held_request_waits_and_its_rule_is_remembered(box, sites):
    client = box.start(
        "for n in 1 1 2; do curl -s -d x a.example.test/post?n=$n; done", *sites.profile(ask=["POST a.example.test"])
    )
    (prompt,) = box.prompts()
    assert (prompt["type"], prompt["method"], prompt["path"], sites.plain.bytes) == ("http", "POST", "/post?n=1", b"")
    box("answer", prompt["id"], "allow", "--scope", "session")
    until(lambda: [each["path"] for each in box.json("pending")] == ["/post?n=2"])
    assert client.stdout.readline() + client.stdout.readline() == "hello\nhello\n"
    assert box.events("http", by="user", prompt=prompt["id"], status=200)


def test_any_method_passes_by_rule_and_is_learned(box, sites):
    options = sites.profile(default="ask", inspect=["*"], allow=["QUERY a.example.test/echo"], deny=["purge *"])
    methods = ["QUERY", "PURGE", "Re_index", "head", "'GET|PUT'"]
    script = "".join(f"curl -so out -w '%{{http_code}} ' -X {m} -d x https://a.example.test/echo;" for m in methods)
    assert box.sh(script, *options, "--ask", "allow").stdout == "200 403 200 400 400 "
    assert [request[0] for request in sites.secure.requests] == ["QUERY", "Re_index"]
    decided = [(event["method"], event["by"]) for event in box.events("http")]
    assert decided == [("QUERY", "rule"), ("PURGE", "rule"), ("Re_index", "unattended")]
    learned = box.profile(box("learn").stdout)[1]
    assert "allow" in box("profile", "check", learned, "--host", "Re_index a.example.test/echo").stdout


def test_what_cannot_be_read_cannot_pass_request_rules(box, sites):
    options = sites.profile(deny=["POST a.example.test"])
    assert "network.inspect" in box.sh("curl -s -d x https://a.example.test/", *options, status=35).stderr
    box.python(OPEN + "s = plain(); s.sendall(b'\\0\\1'); s.recv(1)", *options, status=1)
    assert not sites.secure.requests and box.events("alert", kind="protocol")


def test_other_protocols_pass_untouched(box):
    def serve(listener):
        for _ in range(3):
            with listener.accept()[0] as peer:
                peer.sendall(peer.recv(99)[::-1])

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=(listener,), daemon=True).start()
        script = (
            "for port, text in (6379, b'GET key\\r\\n'), (7, b'ping'), (443, b'SSH-2.0-x y\\r\\n'):\n"
            " s = socket.create_connection(('x.test', port)); s.sendall(text); assert s.recv(99) == text[::-1]"
        )
        box.python(OPEN + script, *network(box, {"x.test": listener.getsockname()[1]}))


def test_names_are_normalised_once(box, sites):
    script = """
def ask(*labels):
    s = socket.socket(type=socket.SOCK_DGRAM)
    name = b"".join(bytes([len(x)]) + x for x in labels)
    s.sendto(b"\\0\\1\\1\\0\\0\\1" + bytes(6) + name + b"\\0\\0\\1\\0\\1", ("127.0.0.53", 53))
    reply = s.recv(999)
    return socket.inet_ntoa(reply[-4:]) if reply[7] else None
assert ask(b"A", b"Example", b"TEST") == socket.gethostbyname("a.example.test.")
assert ask("bücher".encode(), b"test") is None and socket.gethostbyname("bücher.test")
address = ask(b"evil\\0", b"example", b"test")
if address: plain(address).recv(1)
"""
    box.python(OPEN + script, *sites.profile(default="deny", allow=["*.example.test"]), status=None)
    assert {event["host"] for event in box.events("dns")} - {"evil"} == {"a.example.test", "xn--bcher-kva.test"}
    assert not box.events("connect", verdict="allow")


def test_udp_is_recorded_and_fails_fast(box):
    script = """
s = socket.socket(type=socket.SOCK_DGRAM)
try: s.sendto(b"x", ("a.example.test", 123))
except PermissionError: print("refused")
try: s.sendmsg([b"x"], [], 0, ("c.example.test", 123))
except PermissionError: print("refused")
s.connect(("b.example.test", 443)); s.send(b"x")
try: s.recv(1)
except ConnectionRefusedError: print("refused")
sys.stdout.flush(); sys.stdin.read()
"""
    box.commit({"udp.py": OPEN + script})
    client = box.start("python3 udp.py")
    until(
        lambda: [(e["host"], e["port"]) for e in box.events("connect", protocol="udp", verdict="deny")]
        == [("a.example.test", 123), ("c.example.test", 123), ("b.example.test", 443)]
    )
    assert client.communicate()[0] == "refused\n" * 3


def test_what_the_gateway_has_not_reported_yet_is_recorded_when_the_run_ends(box):
    script = """
print(flush=True); sys.stdin.read()
s = socket.socket(type=socket.SOCK_DGRAM)
for n in range(100):
    s.sendto(b"\\0\\1\\1\\0\\0\\1" + bytes(6) + b"\\3n%02d\\4test\\0\\0\\1\\0\\1" % n, ("127.0.0.53", 53))
"""
    box.commit({"ask.py": OPEN + script})
    client = box.start("exec python3 ask.py")
    client.stdout.readline()
    supervisor = box.supervisor()
    gateway = gateway_of(supervisor)
    os.kill(gateway, signal.SIGSTOP)
    client.stdin.close()
    client.stdin = None
    until(lambda: "fumehood-init" not in children(supervisor))
    os.kill(gateway, signal.SIGCONT)
    client.communicate()
    assert len(box.events("dns")) == 100


def test_ipv6_works_upstream(box):
    try:
        site = Site(certify(box), "::1")
    except OSError:
        pytest.skip("this kernel has no IPv6")
    options = network(box, {"a.example.test": f"[::1]:{site.server_port}"}, inspect=["*"])
    assert box.sh("curl -s https://a.example.test", *options).stdout == "hello\n"
    site.close()


def test_forward_reaches_the_hosts_loopback_until_offline(box, sites):
    port = sites.plain.server_port
    options = box.profile(f"network: {{forward: [{port}]}}")
    assert box.sh(f"curl -s localhost:{port} 127.0.0.1:{port}", *options).stdout == "hello\n" * 2
    assert box.events("connect", host="localhost", verdict="allow")
    box.sh(f"curl -s localhost:{sites.secure.server_port}", *options, status=7)
    box.sh(f"curl -sf localhost:{port}", *options, "-p", "offline", status=22)


def fetch(port):
    try:
        return urllib.request.urlopen(f"http://127.0.0.1:{port}/a.txt").read()
    except OSError:
        return None


def test_publish_is_on_loopback_alone(box):
    port = free_port()
    box.start(
        f"python3 -m http.server -b 127.0.0.1 {port} 2>/dev/null", *box.profile(f"network: {{publish: [{port}]}}")
    )
    assert until(lambda: fetch(port)) == b"one\n" and box.events("inbound")
    assert socket.socket().connect_ex(("127.0.0.2", port))
    box("publish", "--stop", port)
    assert not fetch(port)
    box("publish", port)
    assert fetch(port)


def test_the_interface_offers_to_publish(box):
    port = free_port()
    terminal = box.terminal(f"fumehood run python3 -m http.server {port}", (80, 24))
    terminal.see(f"listens on port {port}", "then P")
    assert not fetch(port)
    terminal.press(PREFIX, "P")
    terminal.see("private", "http.server")
    with socket.create_server(("127.0.0.1", port)):
        terminal.press("Enter")
        moved = until(lambda: box.events("publish"))[0]["host_port"]
    terminal.see(f"is at localhost:{moved}", "do not reach it")
    assert until(lambda: fetch(moved)) == b"one\n"
    terminal.press(PREFIX, "P")
    terminal.see(f"{port}  localhost:{moved}")


def test_a_dead_gateway_cuts_connections_tells_and_restarts(box, sites):
    script = (
        "curl -sN https://a.example.test/events; echo cut $?; read x; curl -s -H "
        '"Authorization: $KEY" https://a.example.test'
    )
    client = box.start(script, *sites.credential())
    client.stdout.readline()
    os.kill(gateway_of(box.supervisor()), signal.SIGKILL)
    until(lambda: len(box.events("alert", kind="gateway")) == 2)
    client.stdin.write("\n")
    client.stdin.flush()
    assert client.stdout.read().split()[-3::2] == ["cut", "hello"] and "network is closed" in client.stderr.read()


def test_a_gateway_that_keeps_dying_leaves_the_network_closed(box, sites):
    client = box.start("read x; curl -s -m9 a.example.test; echo $?; curl -s 198.18.0.9", *sites.profile())
    for deaths in range(5):
        until(lambda: len(box.events("alert", severity="low")) == deaths)
        os.kill(gateway_of(box.supervisor()), signal.SIGKILL)
    until(lambda: "stays closed" in box.events("alert")[-1]["message"])
    assert "network is closed" in box("publish", str(free_port()), status=None).stderr
    box.terminal("fumehood attach", (80, 24)).see("no network")
    out, errors = client.communicate("\n")
    assert out == "6\n" and client.returncode == 7 and "closed, since the gateway has died" in errors


def test_a_dead_zygote_leaves_the_network_closed(box, sites):
    client = box.start("echo ready; read x; curl -s 198.18.0.9", *sites.profile())
    client.stdout.readline()
    os.kill(children(box.supervisor())["fumehood-zygote"], signal.SIGKILL)
    until(lambda: any("stays closed" in alert["message"] for alert in box.events("alert")))
    assert "closed, since the gateway has died" in client.communicate("\n")[1]


def test_a_proxy_that_refuses_the_login_is_named(box):
    def refuse(listener):
        with listener.accept()[0] as peer:
            peer.recv(9999)
            peer.sendall(b"HTTP/1.1 407 No\r\nContent-Length: 0\r\n\r\n")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=refuse, args=(listener,), daemon=True).start()
        env = {"http_proxy": f"http://127.0.0.1:{listener.getsockname()[1]}"}
        done = box.sh("curl -s a.example.test", *box.profile("network: {allow: [a.example.test]}"), env=env)
    assert "proxy refused the login" in done.stdout and box.events("alert", kind="proxy")


def test_a_proxy_that_is_down_is_named(box):
    port = free_port()
    options = box.profile("network: {allow: [a.example.test]}")
    done = box.sh("curl -s http://a.example.test", *options, env={"http_proxy": f"http://127.0.0.1:{port}"})
    assert f"cannot reach the host's proxy at 127.0.0.1:{port}" in done.stdout and box.events("alert", kind="proxy")


def test_connections_past_the_limit_are_refused_with_a_reason(box):
    if resource.getrlimit(resource.RLIMIT_NOFILE)[1] < 10000:
        pytest.skip("this user may not open enough files")
    script = """
import resource
resource.setrlimit(resource.RLIMIT_NOFILE, (5000, 5000))
kept = []
try:
    while True: kept.append(socket.create_connection(("198.18.0.9", 80)))
except ConnectionRefusedError: print(len(kept))
"""
    done = box.python(OPEN + script, "--ask", "wait")
    assert done.stdout == "4096\n" and "4,096 connections are open" in done.stderr


@pytest.mark.parametrize(
    "rule, cause", [("GET,HEAD a.test", "quotes"), ("DELTE a.test", "DELTE"), ("'https://a.test'", "scheme")]
)
def test_a_slip_in_a_request_rule_is_named(box, rule, cause):
    assert cause in box("run", *box.profile(f"network: {{deny: [{rule}]}}"), "true", status=125).stderr


def test_a_server_that_is_down_is_named_once(box):
    options = network(box, {"down.example.test:443": free_port()})
    done = box.sh("for n in 1 2; do curl -s https://down.example.test; done", *options, status=35)
    assert done.stderr.count("fumehood: cannot reach down.example.test:443: Connection refused") == 1


def test_a_request_rule_that_needs_inspection_is_pointed_out(box):
    def remarks(more):
        profile = box.profile(f"network: {{deny: ['POST b.example.test/x']{more}}}")[1]
        done = box("profile", "check", profile)
        return done.stdout + done.stderr

    assert "list it under network.inspect" in remarks("")
    assert "network.inspect" not in remarks(", inspect: ['*.example.test']")
