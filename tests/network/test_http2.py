"""Real HTTP/2 clients in the jail, and nginx and Node outside."""

import os

from tests.network.servers import nginx, serve
from tests.sites import REAL, certify, free_port, network

URL = "https://a.example.test"


def credential(box, routes, **keys):
    box.env["KEY"] = REAL
    return network(box, routes, [{"env": "KEY", "hosts": ["a.example.test"]}], **keys)


def test_curl_and_nghttp_move_large_bodies_through_nginx(box):
    # nginx sends GOAWAY after that many requests.
    port = nginx(box, "keepalive_requests 40; location /up { dav_methods PUT; }")[1]
    (box.top / "www/big").write_bytes(data := os.urandom(20 << 20))
    script = f"""
        set -e; cd /tmp
        get() {{ curl -sS --http2 -H "Authorization: $KEY" -w '%{{http_version}} %{{http_code}}\n' "$@"; }}
        get {URL}/big -o big; get {URL}/up1 -T big; get {URL}/up2 -T - <big; get -I {URL}/big -o head
        get {URL}/deny -T big -o denied; get {URL}/index.html -T big -o early; grep -q fumehood denied
        nghttp -m 3 {URL}/big | wc -c; nghttp -m 30 {URL}/ | wc -l
        get -Z '{URL}/?[1-100]' -o '#1' --no-progress-meter | uniq -c
    """
    output = box.sh(script, *credential(box, {"a.example.test": port}, deny=["a.example.test/deny"])).stdout
    statuses = ["2 200", "2 201", "2 201", "2 200", "2 403", "2 405"]
    assert [line.strip() for line in output.splitlines()] == [*statuses, str(3 * len(data)), "30", "100 2 200"]
    assert (box.top / "www/up1").read_bytes() == (box.top / "www/up2").read_bytes() == data
    assert f"GET /big HTTP/2.0 {REAL}" in (box.top / "access.log").read_text() and not box.events("alert")


NODE_SERVER = """
const [key, cert] = process.argv.slice(2).map(name => require('fs').readFileSync(name))
require('http2').createSecureServer({key, cert}).on('stream', (stream, headers) => {
    stream.respond({'x-push': String(stream.pushAllowed)}, {waitForTrailers: true})
    stream.on('wantTrailers', () => stream.sendTrailers({'x-key': headers.authorization})).pipe(stream)
}).listen(Number(process.argv[1]), '127.0.0.1')
"""
NODE_CLIENT = f"""
const session = require('http2').connect('{URL}')
const stream = session.request({{':method': 'POST', authorization: process.env.KEY}})
let turns = 0
stream.on('response', headers => {{ console.log(headers['x-push']); stream.write('{{"turn": 0}}\\n') }})
stream.on('data', () => ++turns < 50 ? stream.write(`{{"turn": ${{turns}}}}\\n`) : stream.end())
stream.on('trailers', trailers => {{ console.log(turns, trailers['x-key'] == process.env.KEY); session.close() }})
"""


def test_node_takes_turns_on_one_stream(box):
    certificate, key = certify(box)
    serve(box, port := free_port(), "node", "-e", NODE_SERVER, port, key, certificate)
    done = box("run", *credential(box, {"a.example.test": port}), "--", "node", "-e", NODE_CLIENT)
    assert done.stdout == "false\n50 true\n" and box.events("http", credential="KEY", status=200)


def test_a_denied_host_is_named_to_a_client_without_tls(box):
    done = box.sh("nghttp -v http://a.example.test/", *network(box, {}, deny=["a.example.test"]), status=None)
    assert "CONNECT_ERROR" in done.stdout and "fumehood" in done.stdout
