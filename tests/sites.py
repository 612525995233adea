"""A certificate authority of the tests' own, and a web site that shows what it was sent."""

import base64
import gzip
import json
import socket
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

REAL = "sk-test-R3alKeyThatStaysOutside0123456789"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def certify(box, names=("*.example.test",)):
    """Makes site.pem, with its key, for those names, and has the box's host trust it."""

    def request(name, *more):
        words = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", f"/CN={name}"]
        subprocess.run(
            ["openssl", "req", "-x509", *words, "-keyout", f"{name}.key", "-out", f"{name}.pem", *more],
            cwd=box.top,
            check=True,
            capture_output=True,
        )

    if not (box.top / "site.pem").exists():
        request("authority", "-addext", "keyUsage=keyCertSign")  # Python 3.13 requires the extension.
        request(
            "site",
            "-CA",
            "authority.pem",
            "-CAkey",
            "authority.key",
            "-addext",
            "subjectAltName=" + ",".join(f"DNS:{name}" for name in names),
            "-addext",
            "basicConstraints=CA:FALSE",
        )
    box.env["SSL_CERT_FILE"] = str(box.top / "authority.pem")
    return box.top / "site.pem", box.top / "site.key"


def network(box, routes, credentials=(), **keys):
    hosts = {name: place if isinstance(place, str) else f"127.0.0.1:{place}" for name, place in routes.items()}
    more = {name: keys.pop(name) for name in ("env", "mounts") if name in keys}
    profile = {"network": {"default": "allow", "hosts": hosts, **keys}, "credentials": list(credentials), **more}
    return box.profile(json.dumps(profile))


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *words):
        pass

    def read(self, count):
        data = b""
        while len(data) < count and (more := self.rfile.read1(count - len(data))):
            data += more
            self.server.bytes += more
        if len(data) < count:
            raise ConnectionError
        return data

    def body(self):
        if not self.headers["Transfer-Encoding"]:
            return self.read(int(self.headers["Content-Length"] or 0))
        whole = b""
        while size := int(self.rfile.readline() or b"0", 16):
            whole += self.read(size)
            self.rfile.readline()
        self.rfile.readline()
        return whole

    def reply(self, data, status=200, **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else data)

    def stream(self, pieces):
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n")
        for piece in pieces:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
        self.wfile.write(b"0\r\n\r\n")

    def events(self):
        yield b"data: first\n\n"
        self.server.go_on.wait()
        yield b"data: second\n\n"

    def websocket(self):
        self.wfile.write(b"HTTP/1.1 101 Switching\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
        self.close_connection = True
        while head := self.rfile.read(6):
            payload = bytes(byte ^ head[2 + i % 4] for i, byte in enumerate(self.rfile.read(head[1] & 127)))
            self.server.bytes += payload
            self.wfile.write(bytes([0x81, len(payload)]) + payload)

    def do_GET(self):
        self.server.bytes += self.requestline.encode() + bytes(self.headers)
        self.server.requests.append((self.command, self.path, self.headers))
        body, given = self.body(), self.headers["Authorization"] or ""
        plain = base64.b64decode(given[6:]).decode() if given.startswith("Basic ") else ""
        routes = {
            "/events": lambda: self.stream(self.events()),
            "/never": self.server.go_on.wait,
            "/socket": self.websocket,
            "/socket/responses": self.websocket,
            "/echo": lambda: self.reply(body),
            "/whoami": lambda: self.reply(f"{given} {plain}\n".encode(), X_Seen=given),
            "/spell": lambda: self.stream(bytes([byte]) for byte in given.encode()),
            "/gzip": lambda: self.reply(gzip.compress(given.encode()), Content_Encoding="gzip"),
            "/expired": lambda: self.reply(b"", 401),
            "/ambiguous": lambda: self.reply(b"0\r\n\r\n", Transfer_Encoding="chunked"),
        }
        routes.get(self.path, lambda: self.reply(self.server.canned.get(self.path, b"hello\n")))()

    do_POST = do_HEAD = do_DELETE = do_QUERY = do_PURGE = do_Re_index = do_GET


class Site(ThreadingHTTPServer):
    def __init__(self, certificate=None, address="127.0.0.1"):
        self.address_family = socket.AF_INET6 if ":" in address else socket.AF_INET
        super().__init__((address, 0), Handler)
        self.requests, self.bytes, self.go_on, self.canned = [], b"", threading.Event(), {}
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, *details):
        """Tests cut connections on purpose."""

    def close(self):
        self.go_on.set()
        self.shutdown()
        self.socket.close()
