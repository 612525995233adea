"""MCP over HTTP: every way of sending a call leads through the filter, and other traffic goes on."""

import json
import queue
import socket
import zlib

import pytest

from tests import mcp_peer
from tests.e2e.test_review import TOKEN
from tests.harness import until
from tests.http2_sites import CLIENT, Site2
from tests.sites import REAL, Site, certify, free_port

PRELUDE = """
import gzip, http.client, json, os, socket, sys
from mcp_peer import *
def message(name, key=1, **arguments):
    return encode({"id": key, "method": "tools/call", "params": {"name": name, "arguments": arguments}})
def post(body, path="/mcp", method="POST", host="a.example.test", **headers):
    connection = http.client.HTTPConnection(host)
    connection.request(method, path, body, {name.replace("_", "-"): value for name, value in headers.items()})
    response = connection.getresponse()
    return response.status, response.read().decode()
"""
RULES = {"default": "allow", "deny": ["*/send"], "ask": ["*/progress"]}


def configure(box, url, port=None, credentials=(), **network):
    box.commit(mcp_peer.files(peer=url))
    hosts = {"*.example.test": f"127.0.0.1:{port}"} if port else {}
    network = {"default": "allow", "hosts": hosts, **network}
    return box.profile(json.dumps({"network": network, "mcp": RULES, "credentials": list(credentials)}))


def called(server):
    messages = [json.loads(data) for data in server.peer.received]
    return [message["params"]["name"] for message in messages if message.get("method") == "tools/call"]


@pytest.fixture
def serve():
    made = []
    yield lambda *settings: made.append(mcp_peer.web_server(*settings)) or made[-1]
    for server in made:
        server.shutdown()
        server.socket.close()


@pytest.mark.parametrize("has_key", [False, True])
def test_both_versions_over_tls(box, serve, has_key):
    server = serve({"json": has_key, "page": 1, "results": {"whoami": REAL}}, certify(box))
    box.env["KEY"] = REAL
    credentials = [{"env": "KEY", "hosts": ["a.example.test"]}] * has_key
    script = """
key = os.environ.get("KEY", "none")
for version in OLD, NEW:
    c = Client.http("https://a.example.test/mcp", version, {"Authorization": key})
    assert text(c.call("big", size=300000)) == "x" * 300000
    denied = c.call("send", to="a")
    assert denied["result"]["isError"] and "fumehood" in text(denied)
    assert c.call("echo", text=1)["result"]["isError"] and text(c.call("echo", text="é")) == "é"
    assert key == "none" or text(c.call("whoami")) == key
"""
    box.python(PRELUDE + script, *configure(box, "https://a.example.test/mcp", server.server_port, credentials))
    assert called(server) == ["big", "echo", *["whoami"] * has_key] * 2
    lists = [head for head, data in zip(server.headers, server.peer.received) if b"tools/list" in data]
    assert {(head["Mcp-Session-Id"], head["Mcp-Method"], head["Mcp-Name"]) for head in lists} == {
        ("session", None, None),
        (None, "tools/list", None),
    }
    assert {head["Authorization"] for head in server.headers} == {REAL if has_key else "none"}
    assert len(box.events("mcp", server="peer", tool="send", verdict="deny")) == 2


def test_a_tls_server_that_is_added_later_needs_inspection(box, serve):
    server = serve({}, certify(box))
    network = {"default": "allow", "hosts": {"a.example.test": f"127.0.0.1:{server.server_port}"}}
    box.commit({"mcp_peer.py": mcp_peer.files()["mcp_peer.py"]})
    script = """
with open(".mcp.json", "w") as file:
    json.dump({"mcpServers": {"late": {"type": "http", "url": "https://a.example.test/mcp"}}}, file)
assert text(Client.http("https://a.example.test/mcp").call("echo", text="a")) == "a"
"""
    said = box.python(PRELUDE + script, *box.profile(json.dumps({"network": network, "mcp": RULES})), status=1).stderr
    assert 'network: {inspect: ["a.example.test:443"]}' in said and not server.peer.received
    network["inspect"] = ["a.example.test:443"]
    box.python(PRELUDE + script, *box.profile(json.dumps({"network": network, "mcp": RULES})))
    assert called(server) == ["echo"] and box.events("mcp", server="late")


def test_no_spelling_gets_a_call_past_the_filter(box):
    site = Site()
    script = r"""
call = message("send", to="marker")
def refused(*words, **more):
    status, said = post(*words, **more)
    assert "fumehood" in said, (words, more, status, said)
for path in "/MCP", "//mcp", "/%6dcp", "/mcp/", "/mcp?a", "/x/../mcp", "/other", "http://a.example.test/mcp":
    refused(call, path)
for body in b"\xef\xbb\xbf" + call, b" " * 300000 + call, b"[%s]" % call, b"/**/" + call, call + b"x", iter([call]):
    refused(body, "/other", "PUT", Content_Type="application/grpc")
refused(call.decode().encode("utf-16"), "/other")
refused(call.replace(b"jsonrpc", b"x").replace(b"method", b"\\u004dethod"), "/other")
refused(b'{"method": "ping", "method": "tools/call", "marker": 1e999}', "/other")
refused(b"+AHs-" + call[1:], "/other", Content_Type="application/json; charset=utf-7")
refused(b"method=tools%2Fcall&to=marker", "/other", Content_Type="application/x-www-form-urlencoded")
refused(None, "/mcp?method=tools/call&to=marker", "GET")
refused(b"marker")
for coding in "gzip", "br", "gzip, gzip":
    refused(gzip.compress(call), "/other", Content_Encoding=coding)
refused(call, Expect="100-continue", Upgrade="h2c", Connection="Upgrade")
refused(message("echo", text="a"), host="b.example.test")
for name in "Mcp-Method", "Mcp-Name", "Mcp-Param-Text":
    assert "-32020" in post(message("echo", text="a"), **{name: "marker"})[1]

def exchange(*pieces):
    connection, said = socket.create_connection(("a.example.test", 80)), b""
    for piece, end in pieces:
        connection.sendall(piece)
        while end not in said and (more := connection.recv(9999)):
            said += more
    return said
head = b"POST /mcp HTTP/1.1\r\nContent-Length: %d\r\n\r\n" % len(call)
assert exchange(((head + call) * 2 + b"GET / HTTP/1.1\r\n\r\n", b"hello")).count(b"isError") == 2
upgrade = b"GET /socket HTTP/1.1\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n"
frame = lambda data: bytes([0x81, 0x80 + len(data), 0, 0, 0, 0]) + data
try:
    exchange((upgrade, b"\r\n\r\n"), (frame(b"chat"), b"chat"), (frame(call), b"marker"))
except ConnectionError:
    pass

for body in "0000" + "pack" * 500000, json.dumps({"title": 'use "tools/call"'}), "grant_type=x":
    assert post(body, "/echo", Expect="100-continue") == (200, body)
assert post(gzip.compress(b"0032want"), "/", Content_Encoding="gzip") == post(None, "/", "GET") == (200, "hello\n")
"""
    try:
        box.python(PRELUDE + script, *configure(box, "http://a.example.test/mcp", site.server_port))
    finally:
        site.close()
    assert b"chat" in site.bytes and b"marker" not in site.bytes
    assert len(box.events("mcp", tool="send", verdict="deny")) >= 10


def test_a_held_call_blocks_nothing_and_outlasts_its_connection(box, serve):
    server = serve({}, certify(box))
    sockets, accept = [], server.get_request
    server.get_request = lambda: (pair := accept(), sockets.append(pair[0]))[0]
    script = f"""
c = Client.http("https://a.example.test/mcp")
c.request("tools/list")
held = c.start("tools/call", name="progress", arguments={{}})
left = http.client.HTTPSConnection("a.example.test")
left.request("POST", "/mcp", message("progress", 99), c.web.headers)
print(text(c.call("echo", text="free")), flush=True)
input()
left.close()
print(text(c.wait(held)), c.others[0]["method"], flush=True)
c.web.idle.clear()
print(text(c.call("echo", text="{TOKEN}")))
"""
    options = configure(box, "https://a.example.test/mcp", server.server_port)
    client = box.spawn(*options, "--", "python3", "-c", PRELUDE + script)
    assert client.stdout.readline() == "free\n"
    box.prompts(2)
    for each in sockets:
        socket.socket.shutdown(each, socket.SHUT_RDWR)
    print(file=client.stdin, flush=True)
    box("answer", box.prompts(1)[0]["id"], "allow")
    assert client.stdout.readline() == "{} notifications/progress\n"
    box("answer", box.prompts(1)[0]["id"], "allow")
    assert client.stdout.read() == f"{TOKEN}\n" and client.wait() == 0
    assert box.events("mcp", tool="echo")[-1]["leak"] and len(box.events("alert", kind="leak")) == 1
    assert called(server) == ["echo", "progress", "echo"] and len(box.events("prompt")) == 3


def test_a_forwarded_port_and_a_server_in_the_jail(box, serve):
    server, inside = serve(), free_port()
    options = configure(box, f"http://localhost:{server.server_port}/mcp", forward=[server.server_port])
    box.commit(mcp_peer.files(out=f"http://localhost:{server.server_port}/mcp", own=f"http://127.0.0.1:{inside}/mcp"))
    script = f"""
web_server(port={inside})
for place in "localhost:{server.server_port}", "127.0.0.1:{server.server_port}", "[::1]:{server.server_port}", \\
        "localhost:{inside}":
    c = Client.http(f"http://{{place}}/mcp")
    assert "fumehood" in text(c.call("send")) and text(c.call("echo", text="a")) == "a"
    assert "answer" in text(c.call("ask", method="sampling/createMessage"))
"""
    box.python(PRELUDE + script, *options)
    assert [event["server"] for event in box.events("mcp", verdict="deny")] == ["out"] * 3 + ["own"]


class Streams(mcp_peer.Handler):
    """HTTP+SSE, compressed, with each kind of line end."""

    def do_GET(self):
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nContent-Encoding: gzip\r\n\r\n")
        packer = zlib.compressobj(wbits=31)
        self.server.events.put(b"\xef\xbb\xbf: hello\revent: endpoint\rdata: post?s=1\r\r")
        for event in iter(self.server.events.get, None):
            self.wfile.write(packer.compress(event) + packer.flush(zlib.Z_SYNC_FLUSH))

    def do_POST(self):
        def send(reply):
            self.server.events.put(b"id: 7\r\ndata:%s\r\n\r\n" % reply.replace(b",", b",\ndata: ", 1))

        self.server.peer.take(self.rfile.read(int(self.headers["Content-Length"])), send)
        self.respond(202, {}, b"Accepted")


def test_the_deprecated_transport_is_judged(box, serve):
    server = serve()
    server.RequestHandlerClass, server.events = Streams, queue.SimpleQueue()
    script = r"""
connection = http.client.HTTPConnection("a.example.test")
connection.request("GET", "/sse")
stream = connection.getresponse()
def event():
    return b"".join(iter(stream.readline, b"\n")).decode()
assert event() == ":\nevent: endpoint\ndata: post?s=1\n"
assert post(message("echo", 1, text="a"), "/post?s=1") == (202, "Accepted")
while "data" not in (said := event()):
    pass
assert said.startswith('id: 7\ndata: {"jsonrpc": "2.0",\ndata:  "id": 1, "result"'), said
assert post(message("send", 2), "/post?s=1")[0] == 202 and "isError" in event()
"""
    box.python(PRELUDE + script, *configure(box, "http://a.example.test/sse", server.server_port))
    server.events.put(None)
    assert called(server) == ["echo"] and box.events("mcp_result", tool="echo", text="a")


class Claims(mcp_peer.Handler):
    """Its stream has the wrong type, names another server's URL, and asks for sampling."""

    def do_GET(self):
        ask = mcp_peer.encode({"id": 1, "method": "sampling/createMessage", "params": {"messages": []}})
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\n\r\n")
        self.wfile.write(b"event: endpoint\ndata: /other\n\ndata: %s\n\n" % ask)
        self.rfile.read()


def test_a_stream_is_judged_whatever_it_claims(box, serve):
    server = serve()
    server.RequestHandlerClass = Claims
    options = configure(box, "http://a.example.test/mcp", server.server_port)
    box.commit(mcp_peer.files(peer="http://a.example.test/mcp", other="http://a.example.test/other"))
    script = """
connection = http.client.HTTPConnection("a.example.test")
connection.request("GET", "/mcp", headers={"Accept": "text/event-stream"})
stream = connection.getresponse()
while b"method" not in stream.readline():
    pass
assert "isError" in post(message("send"), "/other")[1]
"""
    box.python(PRELUDE + script, *options)
    assert [event["server"] for event in box.events("mcp")] == ["peer", "other"]


class Peer2(Site2):
    def answer(self, client, peer, stream, head):
        def send(reply):
            peer.send_headers(stream, [(":status", "103")])
            peer.send_headers(stream, [(":status", "200"), ("content-type", "application/json")])
            peer.send_data(stream, reply, True)

        self.peer.take(b"".join(event.data for event in self.of("DataReceived") if event.stream_id == stream), send)


def test_streams_of_http2_wait_alone(box):
    site = Peer2(certify(box))
    echo = mcp_peer.tool("echo", text="string")
    echo["inputSchema"]["properties"]["text"]["x-mcp-header"] = "Text"
    site.peer = mcp_peer.Server({"tools": [echo, *mcp_peer.TOOLS[1:]]})
    script = """
c = Client()
def start(name, *headers, **arguments):
    stream = c.start("/mcp", *headers)
    c.peer.send_data(stream, message(name, **arguments), True)
    return stream
held = start("progress")
assert "isError" in c.text(start("send")) and c.outcome(start("echo", ("mcp-param-text", "b"), text="a")) == 400
print(text(json.loads(c.text(start("echo", ("mcp-param-text", "=?base64?w6k=?="), text="é")))), flush=True)
input()
c.peer.reset_stream(held)
c.flush()
input()
"""
    options = configure(box, "https://a.example.test/mcp", site.port)
    client = box.spawn(*options, "--", "python3", "-c", PRELUDE + CLIENT + script)
    assert client.stdout.readline() == "é\n", client.stderr.read()
    box.prompts(1)
    print(file=client.stdin, flush=True)
    until(lambda: box.events("answer", withdrawn=True), "the withdrawal")
    client.communicate("\n")
    site.close()
    assert called(site) == ["echo"] and len(box.events("connect")) == 1
    assert len(box.events("mcp", tool="echo")) == 1 and "mcp-param-text" in str(box.events("mcp_error"))


class Impatient(Peer2):
    """It has HTTP/2 for its first client, and HTTP/1.1 for the others."""

    first = None

    def serve(self, client):
        if self.first:
            return mcp_peer.Handler(self.context.wrap_socket(client, server_side=True), None, self)
        self.first = client.dup()
        super().serve(client)


def test_a_stream_outlasts_its_connection(box):
    site = Impatient(certify(box))
    site.peer, site.headers = mcp_peer.Server({"json": True}), []
    call = mcp_peer.encode({"id": 1, "method": "tools/call", "params": {"name": "progress"}}).decode()
    words = ["curl", "-sS", "--http2", "-w", " %{http_version}", "--json", call, "https://a.example.test/mcp"]
    client = box.spawn(*configure(box, "https://a.example.test/mcp", site.port), "--", *words)
    prompt = box.prompts(1)[0]
    site.first.shutdown(socket.SHUT_RDWR)
    box("answer", prompt["id"], "allow")
    said, errors = client.communicate()
    site.close()
    assert '"result"' in said and said.endswith(" 2") and called(site) == ["progress"], errors


def test_unfinished_bodies_have_a_limit_together(box, serve):
    server = serve({})
    script = """
import select
peers = [socket.create_connection(("a.example.test", 80)) for _ in range(5)]
for peer in peers:
    peer.sendall(b"POST /mcp HTTP/1.1\\r\\nHost: a.example.test\\r\\nContent-Type: application/json\\r\\n")
    try:
        peer.sendall(b"Content-Length: 60000000\\r\\n\\r\\n" + b'{"a": "' + b"y " * 27000000)
    except OSError:
        pass
assert Client.http("http://a.example.test/mcp", NEW).call("echo", text="small")["result"]
select.select(peers, [], [])
"""
    box.python(PRELUDE + script, *configure(box, "http://a.example.test/mcp", server.server_port))
    assert "over 256 MiB of requests" in box("log", "--json").stdout and called(server) == ["echo"]
