"""A secret on its way out is held, and can be masked so that the rest goes."""

import base64
import gzip
import json
import os
import random
import signal
import socket
import string
import subprocess
import threading
import urllib.parse
import zlib

import pytest

from tests.e2e.test_gateway import OPEN, WEBSOCKET
from tests.e2e.test_review import TOKEN
from tests.harness import PREFIX, until
from tests.sites import REAL, network

SITE = "https://a.example.test"
VALUES = {"DB_PASS": 'c0rrect/h0rse "b4ttery"', "API_KEY": "made-up-0123456789", "SALT": "Pepper-And-S4lt"}
DOTENV = "MODE=test\n" + "".join(f"{name}='{value}'\n" for name, value in VALUES.items())
NAMES = [f"{name} of .env" for name in VALUES]
MASKED = "MODE=test\n" + "".join(f"{name}='{'x' * len(json.dumps(value)[1:-1])}'\n" for name, value in VALUES.items())


def wrapped(text, width):
    return b"\n".join(text[at : at + width] for at in range(0, len(text), width)) + b"\n"


# Each has its encoder and its decoder.
ENCODINGS = {
    "base64": (base64.b64encode, base64.b64decode),
    "wrapped base64": (lambda data: wrapped(base64.b64encode(data), 10), base64.b64decode),
    "hex": (lambda data: data.hex().encode(), lambda text: bytes.fromhex(text.decode())),
    "spaced hex": (lambda data: wrapped(data.hex(" ").encode(), 24), lambda text: bytes.fromhex(text.decode())),
    "percent": (lambda data: urllib.parse.quote(data, safe="").encode(), urllib.parse.unquote_to_bytes),
    "JSON": (lambda data: json.dumps(data.decode()).encode(), lambda text: json.loads(text).encode()),
    "gzip": (lambda data: gzip.compress(data, mtime=0), gzip.decompress),
}


def encoded(text, layers):
    for name in layers:
        text = ENCODINGS[name][0](text)
    return text


def printed_dotenv(box):
    box.write({".env": DOTENV, "body": json.dumps({"text": DOTENV})})


def post(path="/echo", more=""):
    return f"curl -s --data-binary @body {more} {SITE}{path}"


class Listener:
    """Logs each connection's body. Its 100 tells the client that the first piece has been judged."""

    def __init__(self):
        self.socket, self.bodies = socket.create_server(("127.0.0.1", 0)), []
        self.thread = threading.Thread(target=self.serve, daemon=True)
        self.thread.start()

    def serve(self):
        while True:
            with self.socket.accept()[0] as client, client.makefile("rb") as stream:
                if (first := stream.readline()) == b"end":
                    return
                if not first:
                    continue
                while stream.readline().strip():
                    pass
                client.sendall(b"HTTP/1.1 100 Continue\r\n\r\n")
                body = b""
                while (line := stream.readline()) and (size := int(line, 16)):
                    body += stream.read(size + 2)[:size]
                self.bodies.append(body)
                if line:
                    client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")

    def close(self):
        with socket.create_connection(self.socket.getsockname()) as client:
            client.sendall(b"end")
        self.thread.join()
        self.socket.close()


CUTTER = r"""
for line in sys.stdin:
    path, text = line.split()
    text = bytes.fromhex(text)
    for cut in range(1, len(text)):
        with plain() as s, s.makefile("rb") as reply:
            s.sendall(b"POST %s HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n"
                      % (path.encode(), cut, text[:cut]))
            if (status := reply.readline().split()[1]) == b"100":
                reply.readline()
                s.sendall(b"%x\r\n%s\r\n0\r\n\r\n" % (len(text) - cut, text[cut:]))
                print(line.strip(), reply.readline().split()[1].decode())
            else:
                assert status == b"403"
"""


@pytest.mark.parametrize("path", ["/upload", "/v1/messages"], ids=["denied", "masked"])
def test_no_part_of_a_secret_leaves_wherever_it_is_cut(box, path):
    """tests/unit/outgoing_stream_test.c has every pair of encodings, and more kinds of secret."""
    draw = random.Random(18)
    secret = "{}/ {}&{}".format(*("".join(draw.choices(string.ascii_letters, k=4)) for _ in range(3))).encode()
    box.write({".env": f"DB_PASS='{secret.decode()}'\n"})
    pairs = [(inner, outer) for inner in ENCODINGS for outer in ENCODINGS if (inner, outer) != ("gzip", "JSON")]
    stacks = [(), *((name,) for name in ENCODINGS), ("wrapped base64", "JSON"), *draw.sample(pairs, 2)]
    cases = {encoded(b"key: " + secret + b"\n", stack).hex(): stack for stack in stacks}
    listener = Listener()
    options = network(box, {"a.example.test": listener.socket.getsockname()[1]})
    started = box.python(OPEN + CUTTER, *options, input="".join(f"{path} {text}\n" for text in cases)).stdout
    started = [line.split()[1:] for line in started.splitlines()]
    listener.close()

    assert {text for text, _ in started} == set(cases) and len(started) == len(listener.bodies)
    for (text, status), body in zip(started, listener.bodies):
        stack = cases[text]
        assert status == ("200" if path != "/upload" and "gzip" not in stack[:-1] else "403"), stack
        if status == "200":
            for name in reversed(stack):
                body = ENCODINGS[name][1](body)
            assert body == b"key: " + b"x" * len(secret) + b"\n", stack
        else:
            # What the server has would be the same with any other secret.
            other = encoded(b"key: " + bytes(byte ^ 0x7F for byte in secret) + b"\n", stack)
            assert other.startswith(body), stack


def test_one_answer_masks_a_dotenv_for_the_session(box, sites):
    printed_dotenv(box)
    box.write({"other": TOKEN})
    script = f"{post()}; echo; {post()}; echo; cat body other | {post().replace('@body', '@-')}"
    client = box.start(script, *sites.profile(inspect=["*"]))
    (prompt,) = box.prompts()
    assert sites.secure.bytes == b"" and not box.events("request")
    box("answer", prompt["id"], "mask")
    assert [json.loads(client.stdout.readline()) for _ in range(2)] == [{"text": MASKED}] * 2
    (another,) = box.prompts()
    assert another["leak"] == "GitHub token"
    box("answer", another["id"], "deny")
    client.communicate()

    assert [(event["verdict"], event["scope"]) for event in box.events("answer")][0] == ("mask", "session")
    assert [(sorted(event["masked"]), event.get("leak")) for event in box.events("http", status=200)] == [
        (sorted(NAMES), None)
    ] * 2
    alerts = [alert for alert in box.json("alerts") if "was masked" in alert["message"]]
    assert [alert["severity"] for alert in alerts] == ["medium"] * 3
    assert "masked: " in box("log").stdout and "allowed 0, masked 1 and denied 1" in box("report").stdout
    assert json.loads(box.sh(post(), verb="resume").stdout) == {"text": MASKED}
    assert "not allowed" in box.sh(post().replace("//a.", "//b."), verb="resume").stdout


@pytest.mark.parametrize("size", [(80, 24), (160, 45)], ids=["80x24", "160x45"])
def test_a_key_masks(box, sites, size):
    printed_dotenv(box)
    client = box.start(post(), *sites.profile(inspect=["*"]))
    box.prompts()
    terminal = box.terminal("fumehood attach", size)
    terminal.see("x mask", "the secrets in this request, all session", "n deny")
    terminal.settle()
    terminal.press(PREFIX, "x")
    assert json.loads(client.communicate()[0]) == {"text": MASKED}


def unzstd(data):
    return subprocess.run(["zstd", "-d"], input=data, capture_output=True, check=True).stdout


@pytest.mark.parametrize("framing", ["", "-H Transfer-Encoding:chunked"], ids=["length", "chunks"])
@pytest.mark.parametrize(
    "coding, packer, unpack",
    [
        ("identity", "cat", bytes),
        ("gzip", "gzip", gzip.decompress),
        ("zstd", "zstd", unzstd),
        (
            "deflate",
            'python3 -c \'import zlib; open(1, "wb").write(zlib.compress(open(0, "rb").read()))\'',
            zlib.decompress,
        ),
    ],
    ids=["identity", "gzip", "zstd", "deflate"],
)
def test_unattended_a_request_to_the_model_is_masked_and_stays_valid(box, sites, framing, coding, packer, unpack):
    filler = [str(number) for number in range(40000)]
    box.write({".env": DOTENV, "text": json.dumps([DOTENV, filler, DOTENV, filler])})
    send = post("/v1/messages", f"-H Content-Encoding:{coding} {framing}")
    done = box.sh(f"{packer} <text >body; {send}", *sites.profile(inspect=["*"]))
    assert done.stdout == "hello\n" and "a secret (SALT of .env) was masked on its way to" in done.stderr
    assert json.loads(unpack(sites.secure.bytes.split(b"\n\n", 1)[1])) == [MASKED, filler, MASKED, filler]
    assert len(box.events("http", status=200)[0]["masked"]) == 3 and not box.events("prompt")


def test_a_secret_is_masked_across_the_frames_of_a_websocket(box, sites):
    script = f"""
frames = [(b"a {TOKEN[:20]}", 0x01), (b"ping", 0x89), (b"{TOKEN[20:]} b", 0x80), (b"again {TOKEN}", 0x81)]
for frame in frames: say(*frame)
reply = s.makefile("rb")
for _ in frames: print(reply.read(reply.read(2)[1]).decode())
"""
    box.python(OPEN + WEBSOCKET.replace("/socket", "/socket/responses") + script, *sites.profile(inspect=["*"]))
    assert sites.secure.bytes.endswith(b"a " + b"x" * 20 + b"ping" + b"x" * 20 + b" bagain " + b"x" * 40)
    assert box.events("request", masked=["GitHub token"])


@pytest.mark.parametrize("cut, sent", [(3, b"mad"), (12, b"")])
def test_a_secret_in_two_messages_of_a_websocket_is_stopped(box, sites, cut, sent):
    printed_dotenv(box)
    parts = VALUES["API_KEY"][:cut], VALUES["API_KEY"][cut:]
    script = f"for part in {parts}: say(part.encode()); assert s.recv(999)[2:] == part.encode()"
    box.python(OPEN + WEBSOCKET + script, *sites.profile(inspect=["*"]), status=1)
    assert box.events("alert", kind="leak") and sites.secure.bytes.split(b"\n\n")[1] == sent


def test_a_passed_variable_reaches_the_model_only_in_the_head(box, sites):
    box.env["PASSED_TOKEN"] = VALUES["API_KEY"]
    options = sites.profile(inspect=["*"], env={"pass": ["PASSED_TOKEN"]})
    send = "echo $PASSED_TOKEN >body; " + post("/v1/messages", '-H "X-Key: $PASSED_TOKEN"')
    assert "it cannot be masked" in box.sh(send + " -H Content-MD5:x", *options).stdout
    assert sites.secure.bytes == b""
    assert box.sh(send, *options).stdout == "hello\n"
    head, body = sites.secure.bytes.decode().split("\n\n")
    assert VALUES["API_KEY"] in head and body == "x" * len(VALUES["API_KEY"]) + "\n"


def test_a_large_archive_in_a_form_is_read_to_its_end(box, sites):
    printed_dotenv(box)
    send = f"(head -c 5000000 /dev/urandom; cat %s) | gzip -1 >/tmp/a; curl -s -H Expect: -F a=@/tmp/a {SITE}/up; "
    done = box.sh(send % "/dev/null" + send % "body", *sites.profile(inspect=["*"]))
    assert done.stdout.count("hello") == 1 and box.events("http", verdict="deny", unmaskable=True)
    assert len(sites.secure.bytes) < 5100000


STORE = "import gzip, sys; sys.stdout.buffer.write(gzip.compress(sys.stdin.buffer.read(), 0))"
UNMASKABLE = {
    "header": f'curl -s -H "X: $(tail -1 copy)" {SITE}/v1/messages',
    "query": f"tail -1 copy | curl -sG --data-urlencode x@- {SITE}/v1/messages",
    "checksum": f"curl -s -H Content-MD5:x -d @copy {SITE}/v1/messages",
    "gzip in base64": f"gzip <copy | base64 | curl -s -d @- {SITE}/v1/messages",
    "stored gzip block in a form": f"python3 -c '{STORE}' <copy >/tmp/a; curl -s -F a=@/tmp/a {SITE}/v1/messages",
    "gzip and more": f"(gzip <copy; echo more) | curl -s --data-binary @- {SITE}/v1/messages",
}


@pytest.mark.parametrize("how", UNMASKABLE)
def test_a_secret_that_cannot_be_masked_is_refused(box, sites, how):
    box.write({".env": DOTENV, "copy": DOTENV})
    assert "it cannot be masked" in box.sh(UNMASKABLE[how], *sites.profile(inspect=["*"])).stdout
    assert sites.secure.bytes == b"" and box.events("http", verdict="deny", unmaskable=True)


def test_only_a_secret_that_can_be_masked_takes_that_answer(box, sites):
    box.write({".env": DOTENV, "copy": DOTENV})
    box.start(f"{UNMASKABLE['header']}; git push", *sites.profile(inspect=["*"]))
    (prompt,) = box.prompts()
    assert "cannot be masked" in box("answer", prompt["id"], "mask", status=1).stderr
    assert "lasts for the session" in box("answer", prompt["id"], "mask", "--scope", "always", status=2).stderr
    box("answer", prompt["id"], "deny")
    assert "no secret to mask" in box("answer", box.prompts()[0]["id"], "mask", status=1).stderr


def test_a_secret_that_left_is_a_high_alert_and_halts_nothing(box, sites):
    box.write({"body": TOKEN})
    stops = box.profile("alerts: {high: stop}", "stops")
    client = box.start(f"{post()}; echo; echo on", *sites.profile(inspect=["*"]), *stops)
    box("answer", box.prompts()[0]["id"], "allow")
    assert client.communicate()[0] == f"{TOKEN}\non\n"
    (alert,) = box.events("alert", kind="leak")
    assert alert["severity"] == "high" and "let through" in alert["message"] and "tightened" not in alert
    assert [event["leak"] for event in box.events("request")] == ["GitHub token"]


def test_a_request_is_recorded_before_it_leaves(box, sites):
    client = box.start(f'curl -s -H "Authorization: $KEY" {SITE}/never', *sites.credential())
    until(lambda: sites.secure.requests, "the request")
    os.kill(box.supervisor(), signal.SIGKILL)
    client.communicate()
    assert box.events("request", method="GET", path="/never", verdict="allow", credential="KEY")
    assert not box.events("http") and "1 time: a.example.test:443" in box("capabilities").stdout


def test_each_credential_in_a_request_is_one_use(box, sites):
    credentials = [{"env": name, "hosts": ["a.example.test"]} for name in ("ONE", "TWO", "UNSENT")]
    options = network(box, {"a.example.test": sites.secure.server_port}, credentials)
    script = f'for n in 1 2; do curl -s -H "A: $ONE" -H "B: $TWO" -d "$UNSENT" "{SITE}/?$ONE"; done'
    box.sh(script, *options, env={"ONE": REAL, "TWO": REAL[::-1], "UNSENT": REAL.swapcase()})
    lines = box("capabilities").stdout.splitlines()
    uses = [next(line for line in lines if name in line.split()) for name in ("ONE", "TWO", "UNSENT")]
    assert "2 times" in uses[0] and "2 times" in uses[1] and "not used" in uses[2]
    assert [event["request"] for event in box.events("http")] == [event["seq"] for event in box.events("request")]


def test_the_start_of_a_slow_body_reaches_the_server(box, sites):
    script = 's = plain(); s.sendall(b"POST /echo HTTP/1.1\\r\\nContent-Length: 8\\r\\n\\r\\n{1};"); input()\n'
    script += 's.sendall(b"{2};"); print(s.makefile("rb").readline().decode())'
    client = box.spawn(*sites.profile(), "python3", "-c", OPEN + script)
    until(lambda: sites.plain.bytes.endswith(b"{1};"), "the first half")
    assert " 200 " in client.communicate("\n")[0]
