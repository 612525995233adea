"""HTTP/2 and gRPC get the same verdicts, credentials and scanning as HTTP/1.1."""

import gzip
import json

import pytest

from tests.e2e import test_logins
from tests.e2e.test_review import TOKEN
from tests.harness import until
from tests.http2_sites import CLIENT, Calls, Site2
from tests.provider import Provider, ProviderHandler
from tests.sites import REAL, certify, network

SECRET = "made-up-0123456789"


def profile(box, secure, plain, **keys):
    box.env["KEY"] = REAL
    routes = {"*.example.test:443": secure, "*.example.test:50051": plain}
    return network(box, routes, [{"env": "KEY", "hosts": ["a.example.test"]}], **keys)


@pytest.fixture
def site(box):
    made = Site2(certify(box))
    made.plain = Site2()
    made.profile = lambda **keys: profile(box, made.port, made.plain.port, **keys)
    yield made
    made.plain.close()
    made.close()


@pytest.fixture
def calls(box):
    made = Calls(certify(box))
    made.profile = lambda **keys: profile(box, made.secure, made.plain, **keys)
    yield made
    made.close()


def requests(box):
    return [(event["path"], event["status"]) for event in box.events("http")]


def test_a_client_gets_the_protocol_that_its_server_chooses(box, sites, site):
    routes = {"a.example.test": site.port, "b.example.test": sites.secure.server_port}
    routes |= {"c.example.test": sites.plain.server_port, "deep.a.example.test": site.port}
    script = """
        get() { curl -s -o /dev/null -w '%{http_version} %{http_code}\n' "$@"; }
        get --http2 https://a.example.test; get --http2 https://b.example.test; get --http2 https://deep.a.example.test
        get --http2-prior-knowledge http://c.example.test
    """
    done = box.sh(script, *network(box, routes, inspect=["*"]))
    assert done.stdout.splitlines() == ["2 200", "1.1 200", "1.1 502", "2 502"]
    assert "does not speak HTTP/2" in done.stderr and "hostname mismatch" in done.stderr and not sites.plain.requests


def test_a_credential_goes_in_and_stays_out_of_heads_body_and_trailers(box, site):
    script = """
c = Client()
stream = c.start("/", ("authorization", KEY))
c.peer.send_headers(stream, [("x-sum", "12")], end_stream=True)
assert c.text(stream) == KEY
for kind in "InformationalResponseReceived", "ResponseReceived", "TrailersReceived":
    assert c.wait(kind, stream).headers[-1][1] == KEY
stream = c.start("/snappy", ("content-type", "application/grpc"), end=True)
assert dict(c.wait("TrailersReceived", stream).headers)["grpc-status"] == "14" and not c.text(stream)
assert Client(port=50051).get("/plain", ("authorization", KEY)) == 200
"""
    box.python(CLIENT + script, *site.profile())
    assert site.requests()[0]["authorization"] == REAL and site.plain.requests()[0]["authorization"] != REAL
    assert site.of("TrailersReceived")[0].headers == [("x-sum", "12")]
    assert box.events("http", path="/", credential="KEY", status=200) and box.events("alert", kind="credential")


def test_streams_wait_and_fail_alone(box, site):
    script = f"""
c = Client()
waiting, dropped = c.start("/ask/1", end=True), c.start("/ask/2")
c.peer.send_data(dropped, b"x" * 9999, end_stream=True)
denied, leaking = c.start("/deny", end=True), c.start("/leak")
c.peer.send_headers(leaking, [("x-sum", "{TOKEN}")], end_stream=True)
print(c.outcome(denied), "fumehood" in c.text(denied), c.get("/ok"), flush=True)
input()
c.peer.reset_stream(dropped)
print(c.outcome(waiting), c.outcome(leaking), c.get("/ok"))
"""
    options = site.profile(ask=["a.example.test/ask/*"], deny=["a.example.test/deny"])
    client = box.spawn(*options, "--", "python3", "-c", CLIENT + script)
    assert client.stdout.readline() == "403 True 200\n"
    box.prompts(3)
    print(file=client.stdin, flush=True)
    for prompt in box.prompts(2):
        box("answer", prompt["id"], "allow" if "/ask/1" in str(prompt) else "deny")
    assert client.stdout.read() == "200 403 200\n" and client.wait() == 0
    assert [head[":path"] for head in site.requests()] == ["/ok", "/ask/1", "/ok"]
    assert len(box.events("connect")) == 1 and box.events("answer", withdrawn=True)
    assert {("/ask/1", 200), ("/deny", 403), ("/leak", 403), ("/ok", 200)} <= set(requests(box))


def test_what_the_gateway_cannot_vouch_for_is_refused(box, site):
    script = """
c = Client()
assert c.get("/other", host="b.example.test") == 403 and c.get(None, method="CONNECT") == 403
assert c.get("/two", ("host", "b.example.test")) == 400 and c.get("/" + "x" * 9000) == 414
assert c.get("/large", *[(f"x{i}", "x" * 1000) for i in range(70)]) == 431
assert c.get("/split", ("x", "a\\r\\nb: c")) == 1 and c.get("/chunked", ("transfer-encoding", "chunked")) == 1
assert c.get("/huge") == 502 and c.get("/refuse") == 7 and c.get("/ok") == 200

def frame(kind, flags, stream, payload=b""):
    return len(payload).to_bytes(3, "big") + bytes([kind, flags]) + stream.to_bytes(4, "big") + payload
def until_closed(c, more=b""):
    c.flush(more)
    return c.socket.makefile("rb").read()
GOAWAY, GET = 7, b"\\x82\\x87\\x84\\1\\x0eb.example.test"
for path in "/goaway", "/drop", "/push":
    c = Client()
    c.start(path, ("authorization", "~"), end=True)
    rest = until_closed(c)
    assert frame(GOAWAY, 0, 0, b"\\0\\0\\0\\1" + bytes(4)) in rest
    assert (frame(0, 0, 1, b"~") in rest) == (path == "/goaway"), rest
for flood in [
    frame(1, 0, 1, GET) + frame(9, 0, 1) * 20,
    frame(4, 0, 0, b"\\0\\3\\0\\0\\0\\1" * 33),
    frame(4, 0, 0) * 1800,
    frame(1, 5, 1, GET + b"\\x40\\1x\\x7f\\x81\\x0f" + b"x" * 2048 + b"\\xbe" * 9000),
    frame(1, 5, 1, GET) + frame(3, 0, 1, bytes(4)) * 9000,
    b"".join(frame(1, 5, stream, GET) for stream in range(1, 300, 2)),
]:
    until_closed(Client(), flood)
assert Client().get("/ok") == 200  # Its verdict comes after the gateway's reports of the floods.
"""
    box.python(CLIENT + script, *site.profile())
    assert [head[":path"] for head in site.requests()] == "/huge /refuse /ok /goaway /drop /push /ok".split()
    alerts = str(box.events("alert"))
    for cause in "another host", "CONTINUATION", "SETTINGS", "Flooding", "256 KiB", "reset too many", "over 100":
        assert cause in alerts


@pytest.mark.parametrize(
    "count, path, kind, limit", [(1, "/stall", "text/plain", 3), (40, "/", "application/grpc", 130)], ids=["one", "all"]
)
def test_streams_that_cannot_move_block_their_sender_and_no_other(box, site, count, path, kind, limit):
    """Each has 4 MiB to send. Either the server takes none, or the gateway waits for the end of the message."""
    script = f"""
c = Client()
left = {{c.start("{path}", ("content-type", "{kind}")): (4 << 20) - 1 for _ in range({count})}}
for stream in left:
    c.peer.send_data(stream, bytes([0, 0, 64, 0, 0]))
while any(rooms := [min(c.peer.local_flow_control_window(stream), left[stream]) for stream in left]):
    for stream, room in zip(left, rooms):
        left[stream] -= room
        for at in range(0, room, 16384):
            c.peer.send_data(stream, bytes(min(room - at, 16384)))
        c.flush()
    assert c.get("/ok") == c.get("/ok") == 200
print({count} * 4 - (sum(left.values()) >> 20))
"""
    assert limit / 3 <= int(box.python(CLIENT + script, *site.profile()).stdout) <= limit


def test_a_request_to_a_model_is_masked_and_recorded(box, site):
    box.write({".env": f"API_KEY={SECRET}\n"})
    body = json.dumps({"messages": [{"role": "user", "content": f"my key is {SECRET}"}]})
    post = "curl -sf --http2 --data-binary @- https://a.example.test/v1/messages"
    box.sh(f"echo '{body}' | {post} && echo '{body}' | gzip | {post} -H Content-Encoding:gzip", *site.profile())
    plain, _, packed = site.data().partition(b"\n")
    assert plain == gzip.decompress(packed).strip() == body.replace(SECRET, "x" * len(SECRET)).encode()
    assert site.requests()[1]["content-length"] == str(len(packed)) and box.events("message", role="prompt")


class SilentInHttp2(ProviderHandler):
    def handle(self):
        if self.rfile.peek().startswith(b"PRI"):
            self.rfile.read()
        else:
            super().handle()


def test_a_token_request_goes_to_the_broker(box):
    """The broker has a connection of its own, in HTTP/1.1."""
    provider = Provider(box)
    provider.RequestHandlerClass = SilentInHttp2
    provider.socket.context.set_alpn_protocols(["h2", "http/1.1"])
    script = """
c = Client("platform.claude.com")
stream = c.start("/v1/oauth/token", ("content-type", "application/json"))
c.flush()
c.peer.send_data(stream, b'{"grant_type": "authorization_code", "code": "c"}', end_stream=True)
print(c.outcome(stream), c.text(stream))
"""
    output = test_logins.run(box, CLIENT + script)
    provider.close()
    assert output.startswith("200 {") and "sk-ant-oat01-" in output and provider.holders(output) == ["tokens.json"]


GRPC = """
import grpc, os, queue
KEY = os.environ["KEY"]
secure = grpc.secure_channel("a.example.test:443", grpc.ssl_channel_credentials())
plain = grpc.insecure_channel("b.example.test:50051")
def outcome(call, *words, **more):
    try:
        return call(*words, **more)
    except grpc.RpcError as error:
        return error.code().name, error.details()
def converse(channel, *texts, **more):
    outbox = queue.Queue()
    replies = channel.stream_stream("/t.T/Echo")(iter(outbox.get, None), **more)
    heard = [outbox.put(text) or outcome(next, replies) for text in texts]
    outbox.put(None)
    return heard
"""


def test_every_kind_of_grpc_call_works(box, calls):
    script = """
reply, call = secure.unary_unary("/t.T/Whoami").with_call(b"", metadata=[("authorization", KEY)])
assert reply == KEY.encode() * 20 and dict(call.trailing_metadata())["x-key"] == KEY
for channel in secure, plain:
    code, why = outcome(channel.unary_unary("/t.T/Delete"), b"")
    assert code == "PERMISSION_DENIED" and "fumehood" in why and "/t.T/Delete" in why
    assert outcome(channel.unary_unary("/t.T/Missing"), b"")[0] == "UNIMPLEMENTED"
    assert list(channel.unary_stream("/t.T/Spell")(b"ask")) == [b"a", b"s", b"k"]
    for compression in grpc.Compression:
        texts = [b"ping", b"", b"sk-", b"words " * 200000, b"ghp"]
        assert converse(channel, *texts, compression=compression) == texts
    assert channel.stream_unary("/t.T/Join")(iter([b"one "] * 500)) == b"one " * 500
"""
    box.python(GRPC + script, *calls.profile(deny=["*.example.test/t.T/Delete"]))
    assert calls.keys[0] == REAL and len(calls.keys) == 13 and len(box.events("connect")) == 2
    assert len(box.events("http", method="POST", status=200)) == 13 and not box.events("alert", kind="leak")


def test_no_grpc_message_gets_a_secret_out(box, calls):
    box.write({".env": f"API_KEY={SECRET}\n"})
    script = f"""
secret, token = b"{SECRET}", b"{TOKEN}"
for channel, compression in zip([plain, secure, secure], grpc.Compression):
    first, second = converse(channel, b"hello", b"some words " * 99 + secret, compression=compression)
    assert first == b"hello" and second[0] == "PERMISSION_DENIED" and "API_KEY" in second[1], second
assert converse(secure, secret[:4], secret[4:])[1][0] == "PERMISSION_DENIED"
# In this protobuf, the string's length is the letter A.
assert converse(secure, b"\\x0aA" + token.ljust(65))[0][0] == "PERMISSION_DENIED"
"""
    box.python(GRPC + script, *calls.profile())
    assert calls.received == [b"hello"] * 3 + [SECRET[:4].encode()] and box.events("alert", kind="leak")


def test_a_secret_in_a_compressed_grpc_message_can_be_masked(box, calls):
    box.write({".env": f"API_KEY={SECRET}\n"})
    script = f"print(converse(secure, b'{SECRET} ' * 30, b'next', compression=grpc.Compression.Gzip))"
    client = box.spawn(*calls.profile(), "--", "python3", "-c", GRPC + script)
    box("answer", box.prompts()[0]["id"], "mask")
    assert client.stdout.read() == f"{[(b'x' * len(SECRET) + b' ') * 30, b'next']}\n"


@pytest.mark.parametrize("message", [b"", b"first"], ids=["head", "trailers"])
def test_an_unauthenticated_call_has_the_credential_read_again(box, calls, message):
    command = "test -e used && echo second-token-value || { touch used; echo first-token-value; }"
    credential = {"env": "KEY", "command": command, "hosts": ["a.example.test"]}
    routes = {"*.example.test:443": calls.secure, "*.example.test:50051": calls.plain}
    script = f"""
while input():
    call = secure.unary_stream("/t.T/Reject")({message}, metadata=[("authorization", KEY)])
    print(outcome(list, call)[0], flush=True)
"""
    client = box.spawn(*network(box, routes, [credential]), "--", "python3", "-c", GRPC + script)

    def sent():
        print("call", file=client.stdin, flush=True)
        assert client.stdout.readline() == "UNAUTHENTICATED\n"
        return calls.keys[-1]

    assert sent() == "first-token-value"
    until(lambda: sent() == "second-token-value")


def test_a_pause_ends_a_message_but_lets_no_secret_out(box, site):
    box.write({".env": f"API_KEY={SECRET}\n"})
    script = f"""
c = Client()
for text, status in (b"say ping", 200), (b"say {SECRET[:-1]}", 403):
    stream = c.start("/talk")
    c.peer.send_data(stream, text)
    assert c.outcome(stream) == status
"""
    box.python(CLIENT + script, *site.profile())
    assert site.data().startswith(b"say ping") and b"made" not in site.data()
