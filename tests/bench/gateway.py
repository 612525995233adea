"""What the gateway costs, on loopback, against nginx."""

import os
import shutil
import subprocess

from tests.bench.tools import AtLeast, cpu_seconds, interleaved, peak_megabytes, ratio
from tests.harness import FUMEHOOD, gateway_of
from tests.network.servers import nginx, serve
from tests.sites import REAL, free_port, network

MIB = 1 << 20

# Opens a connection for each line of its input, keeps it, and prints how long that took.
CONNECTIONS = """
import socket, ssl, sys, time
address, secure = (socket.gethostbyname(sys.argv[1]), int(sys.argv[2])), len(sys.argv) > 3
context = ssl.create_default_context() if secure else None
kept = []
for _ in sys.stdin:
    start = time.perf_counter()
    s = socket.create_connection(address)
    s = context.wrap_socket(s, server_hostname=sys.argv[3]) if secure else s
    s.sendall(b"GET / HTTP/1.1\\r\\nHost: a.example.test\\r\\n\\r\\n")
    assert b"200" in s.recv(999)
    print(time.perf_counter() - start, flush=True)
    kept.append(s)
"""


def outside(box, *words):
    return float(
        subprocess.check_output(list(map(str, words)), env={**box.env, "CURL_CA_BUNDLE": box.env["SSL_CERT_FILE"]})
    )


def inside(box, *words):
    return float(box("exec", *words).stdout)


def start(box, more=""):
    """A session in which a.example.test is inspected and has a credential, and b.example.test is relayed."""
    plain, secure = nginx(box, more)
    # A client takes long to load its roots, so those outside get as many as those inside.
    with open(box.env["SSL_CERT_FILE"], "a") as roots, open("/etc/ssl/certs/ca-certificates.crt") as system:
        roots.write(system.read())
    routes = {"*.example.test:443": secure, "*.example.test:80": plain}
    options = network(box, routes, [{"env": "KEY", "hosts": ["a.example.test"]}], env={"pass": ["OPENSSL_CONF"]})
    box.start("read x", *options, env={"KEY": REAL})
    return plain, secure, gateway_of(box.supervisor())


def speeds(what, target, ours, theirs):
    ours, theirs = interleaved(5, ours, theirs)
    return what, ours / theirs, target, f"{ours / MIB:.0f} MiB/s / {theirs / MIB:.0f} MiB/s"


def throughput(box):
    _, secure, gateway = start(box, "location /up { dav_methods PUT; }")
    with open(box.top / "www/big", "wb") as big:
        big.truncate(2 << 30)
    relay = free_port()
    serve(box, relay, "socat", f"TCP-LISTEN:{relay},bind=127.0.0.1,fork,reuseaddr", f"TCP:127.0.0.1:{secure}")

    def curl(host, port=None, upload=False, version="--http1.1"):
        route = ["--connect-to", f"::127.0.0.1:{port}"] if port else []
        what = (
            ["-T", box.repo / "text", "-w", "%{speed_upload}"]
            if upload
            else ["-r", f"1-{1 << 30}", "-w", "%{speed_download}"]
        )
        return [
            "curl",
            "-sf",
            version,
            "-o",
            "/dev/null",
            *route,
            *what,
            f"https://{host}.example.test/{'up' if upload else 'big'}",
        ]

    yield speeds(
        "relayed throughput / socat's",
        AtLeast(0.8),
        lambda: inside(box, *curl("b")),
        lambda: outside(box, *curl("b", relay)),
    )
    yield speeds(
        "inspected TLS download / direct",
        AtLeast(0.5),
        lambda: inside(box, *curl("a")),
        lambda: outside(box, *curl("a", secure)),
    )
    before = peak_megabytes(gateway)
    box("exec", "curl", "-sf", "-o", "/dev/null", "https://a.example.test/big")
    yield "an inspected 2 GiB transfer: gateway's peak MB", peak_megabytes(gateway), None, f"{before:.1f} MB before it"
    with open(box.repo / "text", "wb") as text:
        for _ in range(30):
            for name in sorted(os.listdir("/usr/include/linux")):
                if name.endswith(".h"):
                    with open(f"/usr/include/linux/{name}", "rb") as header:
                        shutil.copyfileobj(header, text)
    box("sync")
    yield speeds(
        "inspected and scanned upload of C / direct",
        AtLeast(0.5),
        lambda: inside(box, *curl("a", upload=True)),
        lambda: outside(box, *curl("a", secure, True)),
    )

    def gateway_seconds(words):
        before = cpu_seconds(gateway)
        inside(box, *words)
        return cpu_seconds(gateway) - before

    assert inside(box, *curl("a", version="--http2"), "-r", "1-1", "-w", "%{http_version}") == 2
    for what, upload in ("download", False), ("upload", True):
        new, old = curl("a", upload=upload, version="--http2"), curl("a", upload=upload)
        yield speeds(
            f"inspected HTTP/2 {what} / HTTP/1.1", AtLeast(0.8), lambda: inside(box, *new), lambda: inside(box, *old)
        )
        seconds = interleaved(3, lambda: gateway_seconds(old), lambda: gateway_seconds(new))
        yield ratio(f"gateway's CPU time for that {what}: HTTP/1.1 / HTTP/2", *seconds, AtLeast(0.8))


def client(box, prefix, *words):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    return subprocess.Popen(
        [*prefix, "python3", "-c", CONNECTIONS, *map(str, words)], cwd=box.repo, env=box.env, **pipes
    )


def connect(process):
    process.stdin.write(b"\n")
    return float(process.stdout.readline())


def connections(box):
    box.env["OPENSSL_CONF"] = os.devnull  # OpenSSL's own choice of groups, whatever this machine's is.
    plain, secure, _ = start(box)
    for what, host, port, theirs, target in [
        ("plain HTTP", "a", 80, plain, 1),
        ("relayed TLS", "b", 443, secure, 1),
        ("inspected TLS", "a", 443, secure, 1),
    ]:
        name = f"{host}.example.test"
        more = [name] * (port == 443)
        with (
            client(box, [FUMEHOOD, "exec"], name, port, *more) as jailed,
            client(box, [], "127.0.0.1", theirs, *more) as bare,
        ):
            ours, direct = interleaved(500, lambda: connect(jailed), lambda: connect(bare))
        yield f"ms added to a connection and request: {what}", (
            ours - direct
        ) * 1000, target, f"direct: {direct * 1000:.2f} ms"


def many_connections(box):
    gateway = start(box)[2]
    box("exec", "python3", "-c", CONNECTIONS, "a.example.test", 443, "a.example.test", input="\n" * 1000)
    supervisor = f"supervisor: {peak_megabytes(box.supervisor()):.1f} MB"
    yield "1,000 open inspected connections: gateway's peak MB", peak_megabytes(gateway), 64, supervisor


MEASURES = [throughput, connections, many_connections]
