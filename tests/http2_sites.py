"""An HTTP/2 site that shows what it was sent, a client that can send anything, and a gRPC server."""

import socket
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

h2 = pytest.importorskip("h2", reason="python3-h2 is not installed")
grpc = pytest.importorskip("grpc", reason="python3-grpcio is not installed")

from h2 import config, connection, events, exceptions  # noqa: E402


class Site2:
    """It speaks only HTTP/2. `seen` has each event that the gateway caused."""

    def __init__(self, certificate=None):
        self.socket, self.seen, self.context = socket.create_server(("127.0.0.1", 0)), [], None
        self.port = self.socket.getsockname()[1]
        if certificate:
            self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self.context.load_cert_chain(*certificate)
            self.context.set_alpn_protocols(["h2"])
        threading.Thread(target=self.accept, daemon=True).start()

    def close(self):
        self.socket.shutdown(socket.SHUT_RDWR)
        self.socket.close()

    def of(self, kind):
        return [event for event in self.seen if type(event).__name__ == kind]

    def requests(self):
        return [dict(event.headers) for event in self.of("RequestReceived")]

    def data(self):
        return b"".join(event.data for event in self.of("DataReceived"))

    def accept(self):
        try:
            while True:
                threading.Thread(target=self.serve, args=[self.socket.accept()[0]], daemon=True).start()
        except OSError:
            return

    def serve(self, client):
        peer, heads = connection.H2Connection(config.H2Configuration(False, "utf-8")), {}
        try:
            with self.context.wrap_socket(client, server_side=True) if self.context else client as client:
                peer.initiate_connection()
                client.sendall(peer.data_to_send())
                while data := client.recv(1 << 16):
                    for event in peer.receive_data(data):
                        self.seen.append(event)
                        if isinstance(event, events.DataReceived) and heads[event.stream_id][":path"] == "/talk":
                            self.reply_to_ping(peer, event)
                        if isinstance(event, events.RequestReceived):
                            heads[event.stream_id] = dict(event.headers)
                        elif isinstance(event, events.DataReceived) and heads[event.stream_id][":path"] != "/stall":
                            peer.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
                        elif isinstance(event, events.DataReceived) and event.data:
                            peer.increment_flow_control_window(len(event.data))
                        elif isinstance(event, events.StreamEnded):
                            self.answer(client, peer, event.stream_id, heads[event.stream_id])
                    client.sendall(peer.data_to_send())
        except (OSError, exceptions.ProtocolError):
            return  # Tests cut connections on purpose.

    def reply_to_ping(self, peer, event):
        if event.data and self.data().endswith(b"ping"):
            peer.send_headers(event.stream_id, [(":status", "200")])

    def answer(self, client, peer, stream, head):
        path, given = head[":path"], head.get("authorization", "none")
        if path == "/refuse":
            peer.reset_stream(stream, 7)
        elif path == "/drop":
            raise ConnectionError
        elif path == "/huge":
            peer.send_headers(stream, [(":status", "200"), *[(f"x{i}", "x" * 1000) for i in range(70)]], True)
        elif path == "/snappy":
            kind = [("content-type", "application/grpc"), ("grpc-encoding", "snappy")]
            peer.send_headers(stream, [(":status", "200"), *kind])
            peer.send_data(stream, b"\1\0\0\0\3abc", True)
        else:
            if path == "/push":
                client.sendall(b"\0\0\5\5\4" + stream.to_bytes(4, "big") + b"\0\0\0\2\x82")
            if path == "/goaway":
                client.sendall(b"\0\0\x08\7\0\0\0\0\0" + stream.to_bytes(4, "big") + bytes(4))
            peer.send_headers(stream, [(":status", "103"), ("x-early", given)])
            peer.send_headers(stream, [(":status", "200"), ("x-seen", given)])
            for byte in given.encode():
                peer.send_data(stream, bytes([byte]))
            peer.send_headers(stream, [("x-last", given)], end_stream=True)


CLIENT = """
import os, socket, ssl, sys, h2.config, h2.connection, h2.exceptions
KEY = os.environ.get("KEY")
class Client:
    def __init__(self, host="a.example.test", port=443):
        self.host, self.socket, self.seen = host, socket.create_connection((host, port)), []
        if port == 443:
            context = ssl.create_default_context()
            context.set_alpn_protocols(["h2"])
            self.socket = context.wrap_socket(self.socket, server_hostname=host)
        self.peer = h2.connection.H2Connection(h2.config.H2Configuration(True, "utf-8", False, False))
        self.peer.initiate_connection()
        self.wait("RemoteSettingsChanged")
    def flush(self, more=b""):
        self.socket.sendall(self.peer.data_to_send() + more)
    def wait(self, kinds, stream=None):
        while True:
            self.flush()
            for event in self.seen:
                if type(event).__name__ in kinds.split() and stream in (None, getattr(event, "stream_id", 0)):
                    return event
            data = self.socket.recv(1 << 16)
            if not data:
                raise EOFError
            self.seen += self.peer.receive_data(data)
    def start(self, path, *headers, method="POST", end=False, host=None):
        stream = self.peer.get_next_available_stream_id()
        first = [(":method", method), (":authority", host or self.host)]
        first += [(":scheme", "https"), (":path", path)] if path else []
        self.peer.send_headers(stream, [*first, *headers], end)
        return stream
    def outcome(self, stream):
        event = self.wait("ResponseReceived StreamReset", stream)
        return int(event.error_code) if hasattr(event, "error_code") else int(dict(event.headers)[":status"])
    def get(self, path, *headers, method="GET", **more):
        return self.outcome(self.start(path, *headers, method=method, end=True, **more))
    def text(self, stream):
        self.wait("StreamEnded", stream)
        mine = [event for event in self.seen if getattr(event, "stream_id", 0) == stream]
        return b"".join(getattr(event, "data", b"") for event in mine).decode()
"""


class Calls(grpc.GenericRpcHandler):
    """A gRPC server of raw bytes. `received` has each message, and `keys` each call's authorization."""

    def __init__(self, certificate):
        self.received, self.keys = [], []
        self.server = grpc.server(ThreadPoolExecutor(4), [self])
        pair = certificate[1].read_bytes(), certificate[0].read_bytes()
        self.secure = self.server.add_secure_port("127.0.0.1:0", grpc.ssl_server_credentials([pair]))
        self.plain = self.server.add_insecure_port("127.0.0.1:0")
        self.server.start()

    def close(self):
        self.server.stop(0).wait()

    def echo(self, messages, context):
        for message in messages:
            self.received.append(message)
            yield message

    def whoami(self, message, context):
        key = dict(context.invocation_metadata())["authorization"]
        context.set_compression(grpc.Compression.Gzip)
        context.set_trailing_metadata([("x-key", key)])
        return key.encode() * 20

    def reject(self, message, context):
        if message:
            yield message
        context.abort(grpc.StatusCode.UNAUTHENTICATED, "expired")

    def service(self, call):
        self.keys.append(dict(call.invocation_metadata).get("authorization"))
        return {
            "/t.T/Whoami": grpc.unary_unary_rpc_method_handler(self.whoami),
            "/t.T/Spell": grpc.unary_stream_rpc_method_handler(lambda text, _: (bytes([byte]) for byte in text)),
            "/t.T/Reject": grpc.unary_stream_rpc_method_handler(self.reject),
            "/t.T/Join": grpc.stream_unary_rpc_method_handler(lambda *both: b"".join(self.echo(*both))),
            "/t.T/Echo": grpc.stream_stream_rpc_method_handler(self.echo),
        }.get(call.method)
