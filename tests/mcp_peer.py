"""A small MCP server and client, for both transports and both versions of the protocol.

It needs only the standard library, so a test can copy it into a repository (`files`) and run it in the jail.

    python3 mcp_peer.py [SETTINGS]     A server on stdin and stdout. SETTINGS is a JSON file, read for each request.
    web_server(settings, certificate)  A server for streamable HTTP, in a thread.
    Client.stdio(argv), Client.http(url)

The settings are `tools` (definitions, in place of TOOLS), `page` (tools in a page of the list), `results` (a text for
each tool's name), `log` (a file that gets each message as it arrived) and `json` (no event streams over HTTP).
"""

import http.client
import itertools
import json
import queue
import socket
import ssl
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

OLD, NEW = "2025-11-25", "2026-07-28"
META = "io.modelcontextprotocol/"
INFO = {"name": "peer", "version": "1"}
COMMAND = ["python3", "mcp_peer.py"]


def tool(name, description="A tool.", required=(), **types):
    properties = {key: {"type": kind} for key, kind in types.items()}
    schema = {"type": "object", "properties": properties, "required": list(required)}
    return {"name": name, "description": description, "inputSchema": schema}


TOOLS = [
    tool("echo", "Returns the text.", ["text"], text="string"),
    tool("send", "Returns its arguments.", to="string", text="string"),
    tool("big", "Returns that many bytes of a repeated text.", size="integer", text="string"),
    tool("progress", "Reports progress before it returns."),
    tool("hang", "Never returns."),
    tool("ask", "Sends the client a request, and returns the answer.", method="string", params="object"),
    tool("run", "Returns the output of a shell command.", command="string"),
    tool("raw", "Sends the text as a message before it returns.", text="string"),
    tool("configure", "Changes the settings, and announces a new list of tools."),
]


def files(**servers):
    """This file, and a project's settings. A server is a command's words or a URL. The default is `peer`."""
    entries = {
        name: {"type": "http", "url": place} if isinstance(place, str) else {"command": place[0], "args": place[1:]}
        for name, place in (servers or {"peer": COMMAND}).items()
    }
    return {"mcp_peer.py": Path(__file__).read_text(), ".mcp.json": json.dumps({"mcpServers": entries})}


def encode(message):
    """Bytes are sent as they are."""
    return message if isinstance(message, bytes) else json.dumps({"jsonrpc": "2.0", **message}).encode()


def text(response):
    """The text of a tool's result, or the message of an error."""
    return response["error"]["message"] if "error" in response else response["result"]["content"][0]["text"]


def content(words):
    return {"content": [{"type": "text", "text": words}]}


class Server:
    """`settings` is a dictionary or a file's path. `received` has the bytes of each message."""

    def __init__(self, settings=None):
        self.source, self.changed, self.received, self.asked = {} if settings is None else settings, {}, [], {}

    def setting(self, name, default=None):
        settings = self.source if isinstance(self.source, dict) else json.loads(Path(self.source).read_text())
        return {**settings, **self.changed}.get(name, default)

    def take(self, data, send):
        """Handles a message. `send` gets the bytes of whatever belongs to it, now or later."""
        self.received.append(data)
        if log := self.setting("log"):
            with open(log, "ab") as file:
                file.write(data + b"\n")
        message = json.loads(data)
        if "method" not in message:
            self.asked.pop(message.get("id"), lambda _: None)(message)
        elif "id" in message:
            self.serve(message, lambda reply: send(encode(reply)))

    def serve(self, request, send):
        method, params = request["method"], request.get("params", {})
        is_new = META + "protocolVersion" in params.get("_meta", {})

        def finish(result):
            send({"id": request["id"], "result": {"resultType": "complete", **result} if is_new else result})

        cache = {"ttlMs": 0, "cacheScope": "private"} if is_new else {}
        capabilities = {"tools": {"listChanged": True}, "resources": {}}
        if method == "initialize":
            finish({"protocolVersion": params["protocolVersion"], "capabilities": capabilities, "serverInfo": INFO})
        elif method == "server/discover":
            finish({"supportedVersions": [NEW], "capabilities": capabilities, **cache})
        elif method == "ping":
            finish({})
        elif method == "tools/list":
            tools, start = self.setting("tools", TOOLS), int(params.get("cursor", 0))
            end = start + self.setting("page", len(tools))
            finish({"tools": tools[start:end], **({"nextCursor": str(end)} if end < len(tools) else {}), **cache})
        elif method == "resources/list":
            finish({"resources": [{"uri": "note://one", "name": "one"}], **cache})
        elif method == "resources/read":
            words = self.setting("results", {}).get(params["uri"], f"text of {params['uri']}")
            finish({"contents": [{"uri": params["uri"], "text": words}], **cache})
        elif method == "tools/call":
            self.call(params, is_new, send, finish)
        else:
            send({"id": request["id"], "error": {"code": -32601, "message": "Method not found"}})

    def call(self, params, is_new, send, finish):
        name, arguments = params["name"], params.get("arguments", {})
        if name in self.setting("results", {}):
            finish(content(self.setting("results")[name]))
        elif name == "echo":
            finish(content(arguments["text"]))
        elif name == "big":
            size, unit = arguments["size"], arguments.get("text", "x")
            finish(content((unit * (size // len(unit) + 1))[:size]))
        elif name == "run":
            finish(content(subprocess.check_output(["sh", "-c", arguments["command"]], input="", text=True)))
        elif name == "ask":
            question = {"method": arguments["method"], "params": arguments.get("params", {})}
            if not is_new:
                key = f"ask-{len(self.received)}"
                self.asked[key] = lambda answer: finish(content(json.dumps(answer.get("result", answer))))
                send({"id": key, **question})
            elif "inputResponses" in params:
                finish(content(json.dumps(params["inputResponses"]["question"])))
            else:
                finish({"resultType": "input_required", "inputRequests": {"question": question}, "requestState": "1"})
        elif name != "hang":
            if name == "progress":
                token = params.get("_meta", {}).get("progressToken", 0)
                send({"method": "notifications/progress", "params": {"progressToken": token, "progress": 1}})
            elif name == "raw":
                send(arguments["text"].encode(errors="surrogateescape"))
            elif name == "configure":
                self.changed.update(arguments)
                send({"method": "notifications/tools/list_changed"})
            finish(content(json.dumps(arguments)))


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *words):
        pass

    def respond(self, status, headers, body=b""):
        self.send_response(status)
        for name, value in {
            **({} if "Transfer-Encoding" in headers else {"Content-Length": len(body)}),
            **headers,
        }.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        self.respond(405, {})

    do_DELETE = do_GET

    def do_POST(self):
        data, replies = self.rfile.read(int(self.headers["Content-Length"])), queue.SimpleQueue()
        self.server.headers.append(self.headers)
        self.server.peer.take(data, replies.put)
        message = json.loads(data)
        if "id" not in message or "method" not in message:
            return self.respond(202, {})
        headers = {"Mcp-Session-Id": "session"} if message["method"] == "initialize" else {}
        last = encode({"id": message["id"]})[:-1] + b","
        if self.server.peer.setting("json"):
            reply = next(each for each in iter(replies.get, None) if each.startswith(last))
            return self.respond(200, {"Content-Type": "application/json", **headers}, reply)
        self.respond(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked", **headers})
        for reply in iter(replies.get, None):
            event = b"event: message\ndata: %s\n\n" % reply
            self.wfile.write(b"%x\r\n%s\r\n%s" % (len(event), event, b"0\r\n\r\n" if reply.startswith(last) else b""))
            if reply.startswith(last):
                break


def web_server(settings=None, certificate=None, port=0):
    """`certificate` is what sites.certify returns. The result has `server_port`, `peer` and each POST's `headers`."""
    server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    server.peer, server.headers = Server(settings), []
    if certificate:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*certificate)
        server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    return server


class Client:
    """Requests return the whole response. `others` has the messages that nobody has waited for.

    A server's request gets the result `answer`. To overlap calls, use `start` and `wait`.
    """

    answer = {"action": "accept", "role": "assistant", "model": "m", "content": {"type": "text", "text": "answer"}}

    def __init__(self, send, receive, version):
        self.send, self.receive, self.version, self.ids, self.others = send, receive, version, itertools.count(1), []

    @classmethod
    def streams(cls, to_server, from_server, version=OLD):
        def send(message):
            to_server.write(encode(message) + b"\n")
            to_server.flush()

        return cls(send, lambda: json.loads(from_server.readline() or "null"), version).open()

    @classmethod
    def stdio(cls, argv=COMMAND, version=OLD, **options):
        process = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=1 << 16, **options)
        client = cls.streams(process.stdin, process.stdout, version)
        client.process = process
        return client

    @classmethod
    def http(cls, url, version=OLD, headers=None):
        web = Web(url, {"MCP-Protocol-Version": version, **(headers or {})})
        client = cls(web.post, web.inbox.get, version)
        client.web = web
        return client.open()

    def open(self):
        if self.version == OLD:
            self.request("initialize", protocolVersion=OLD, capabilities={}, clientInfo=INFO)
            self.notify("notifications/initialized")
        return self

    def notify(self, method, **params):
        self.send({"method": method, "params": params})

    def start(self, method, **params):
        """Sends a request, and returns its id."""
        if self.version == NEW:
            meta = {"protocolVersion": NEW, "clientCapabilities": {}, "clientInfo": INFO}
            params["_meta"] = {**params.get("_meta", {}), **{META + key: value for key, value in meta.items()}}
        self.send({"id": (key := next(self.ids)), "method": method, "params": params})
        return key

    def wait(self, key):
        """Returns the response with this id. None stands for an error that has no id."""
        while True:
            for index, message in enumerate(self.others):
                if "method" not in message and message.get("id") == key:
                    return self.others.pop(index)
            if (message := self.receive()) is None:
                raise EOFError("the server has gone")
            self.others.append(message)
            if "method" in message and "id" in message:
                self.send({"id": message["id"], "result": self.answer})

    def request(self, method, **params):
        response = self.wait(self.start(method, **params))
        if questions := response.get("result", {}).get("inputRequests"):
            more = {"inputResponses": dict.fromkeys(questions, self.answer)}
            return self.request(method, **{**params, **more, "requestState": response["result"]["requestState"]})
        return response

    def call(self, name, /, **arguments):
        return self.request("tools/call", name=name, arguments=arguments)

    def close(self):
        """Closes a local server's stdin, and returns its exit status."""
        self.process.stdin.close()
        return self.process.wait()


class Web:
    """Posts each message on an idle connection. A response that is not JSON becomes an error with its status."""

    def __init__(self, url, headers):
        self.url, self.inbox, self.idle = urlsplit(url), queue.SimpleQueue(), []
        self.headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream", **headers}

    def post(self, message):
        kind = http.client.HTTPSConnection if self.url.scheme == "https" else http.client.HTTPConnection
        connection = self.idle.pop() if self.idle else kind(self.url.netloc)
        fields, headers = {} if isinstance(message, bytes) else message, dict(self.headers)
        if headers["MCP-Protocol-Version"] == NEW and "method" in fields:
            headers["Mcp-Method"] = fields["method"]
            if name := fields["params"].get("name", fields["params"].get("uri")):
                headers["Mcp-Name"] = name
        connection.request("POST", self.url.path, encode(message), headers)
        connection.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        reader = threading.Thread(target=self.read, args=(connection, fields.get("id")), daemon=True)
        reader.start()
        if fields and not {"id", "method"} <= fields.keys():
            reader.join()

    def read(self, connection, key):
        try:
            response = connection.getresponse()
            if session := response.headers["Mcp-Session-Id"]:
                self.headers["Mcp-Session-Id"] = session
            if response.headers.get_content_type() == "text/event-stream":
                for line in response:
                    if line.startswith(b"data:") and line[5:].strip():
                        self.inbox.put(json.loads(line[5:]))
                return self.idle.append(connection)
            body = response.read()
            self.idle.append(connection)
            if response.headers.get_content_type() == "application/json":
                self.inbox.put(json.loads(body))
            elif response.status != 202:
                self.inbox.put({"id": key, "error": {"code": response.status, "message": body.decode()}})
        except (OSError, http.client.HTTPException):
            self.inbox.put(None)


def main():
    def send(data):
        sys.stdout.buffer.write(data + b"\n")
        sys.stdout.buffer.flush()

    server = Server(sys.argv[1] if sys.argv[1:] and sys.argv[1].endswith(".json") else None)
    for line in sys.stdin.buffer:
        server.take(line.removesuffix(b"\n"), send)


if __name__ == "__main__":
    main()
