"""What a verdict adds to a call of an MCP tool, over stdio and over HTTP."""

import json
import subprocess
from pathlib import Path

from tests import mcp_peer
from tests.bench.tools import cpu_seconds, interleaved, ratio
from tests.harness import FUMEHOOD, gateway_of
from tests.sites import free_port

# For each line of its input, it makes a call that many times, and prints the median time.
CLIENT = """
import json, statistics, sys, time
from mcp_peer import *
client = Client.http(sys.argv[1]) if sys.argv[1:] else Client.stdio()
client.request("tools/list")
for line in sys.stdin:
    count, name, arguments = json.loads(line)
    times = []
    for _ in range(count):
        start = time.perf_counter()
        response = client.call(name, **arguments)
        times.append(time.perf_counter() - start)
        assert not response["result"].get("isError"), response
    print(statistics.median(times), flush=True)
"""
SERVER = """
import sys, threading, mcp_peer
mcp_peer.web_server(port=int(sys.argv[1]))
print(flush=True)
threading.Event().wait()
"""


def source_text():
    """A large result repeats this. Prose and code cost a scanner more than one letter would."""
    return Path(mcp_peer.__file__).read_text()[:8000]


def start(box, *words):
    process = subprocess.Popen(words, cwd=box.repo, env=box.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    box.started.append(process)
    return process


def measure(client, *order):
    client.stdin.write(json.dumps(order).encode() + b"\n")
    client.stdin.flush()
    return float(client.stdout.readline())


def compare(box, transport, network, *url):
    profile = {"mcp": {"default": "allow"}, "commands": {"default": "allow"}, "network": network}
    box.start("read x", *box.profile(json.dumps(profile)))
    clients = [start(box, *prefix, "python3", "-c", CLIENT, *url) for prefix in ([FUMEHOOD, "exec"], [])]

    def both(rounds, *order):
        return interleaved(rounds, *(lambda client=client: measure(client, *order) for client in clients))

    small = (100, "echo", {"text": "hello"})
    ours, direct = both(9, *small)
    yield f"{transport}: ms that an allowed call adds", (ours - direct) * 1000, 1, f"{direct * 1000:.3f} ms directly"
    large = (1, "big", {"size": 10**7, "text": source_text()})
    yield ratio(f"{transport}: a 10 MB result / direct", *both(9, *large), 2)

    processes = {"supervisor": box.supervisor(), "gateway": gateway_of(box.supervisor())}
    for what, order in ("call", small), ("10 MB result", large):
        before = {name: cpu_seconds(pid) for name, pid in processes.items()}
        measure(clients[0], *order)
        used = {name: (cpu_seconds(pid) - before[name]) * 1000 / order[0] for name, pid in processes.items()}
        detail = ", ".join(f"{name} {ms:.3f}" for name, ms in used.items())
        yield f"{transport}: CPU ms for a {what}", sum(used.values()), None, detail
    for client in clients:
        box.started.remove(client)
        client.communicate()
    assert len(box.events("mcp", verdict="allow")) > 1000


def stdio(box):
    box.commit(mcp_peer.files())
    yield from compare(box, "stdio", {})


def http(box):
    port = free_port()
    url = f"http://localhost:{port}/mcp"
    box.commit(mcp_peer.files(peer=url))
    start(box, "python3", "-c", SERVER, str(port)).stdout.readline()
    yield from compare(box, "HTTP", {"forward": [port]}, url)


MEASURES = (stdio, http)
