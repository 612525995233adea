"""Several sessions that serve on one port. Each test run has its own network namespace."""

import re
import socket

from tests.harness import until

# Sends its name, and then echoes, so that a connection is a stream in both directions, as a WebSocket is.
SERVER = """
import socket, sys
server = socket.create_server((sys.argv[2], 5173), family=socket.AF_INET6 if ":" in sys.argv[2] else socket.AF_INET)
print("listening", flush=True)
while True:
    with server.accept()[0] as peer:
        peer.sendall(sys.argv[1].encode())
        while data := peer.recv(99):
            peer.sendall(data)
"""


def answer(port, address="127.0.0.1"):
    try:
        with socket.create_connection((address, port)) as peer:
            name = peer.recv(1)
            peer.sendall(b"!")
            return (name + peer.recv(1)).decode()
    except ConnectionRefusedError:
        return None


def test_three_sessions_serve_on_one_port(box):
    def publish(name, port):
        said = box("publish", "-s", name, port).stderr
        return int(re.search(r"is at localhost:(\d+)", said)[1]), "login callbacks" in said

    profile = box.profile("network: {publish: [5173, 5175:9000]}")
    for name, address, options in (("a", "127.0.0.1", []), ("b", "::1", []), ("c", "0.0.0.0", profile)):
        if name == "c":
            assert [publish("a", 5173), publish("b", 5173)] == [(5173, False), (5174, True)]
        client = box.spawn("--name", name, *options, "python3", "-c", SERVER, name, address)
        assert client.stdout.readline() == "listening\n"
    # The profile's second port keeps the number that it asked for.
    assert [answer(port) for port in (5173, 5174, 5176)] == ["a!", "b!", "c!"] and answer(5174, "::1") == "b!"
    assert "5173 is at localhost:5176" in client.stderr.readline()

    assert [publish("b", port)[0] for port in (5173, "5173:5173", "5174:5173")] == [5174] * 3
    assert len([event for event in box.json("log", "-s", "b") if event["type"] == "publish"]) == 1
    with socket.create_server(("::1", 7000), family=socket.AF_INET6):
        assert publish("b", "7000:5173") == (7001, True)
    assert (answer(5174), answer(7000), answer(7001)) == (None, None, "b!")
    assert publish("b", "80:5173") == (8080, True)
    assert "publish --stop 8080" in box("grant", "-s", "b", "--forward", 8080, status=1).stderr
    for wrong in ("0", "1:", ":1", "1:2:3", "65536:1"):
        assert "HOST_PORT:JAIL_PORT" in box("publish", "-s", "b", wrong, status=2).stderr

    dial = "import socket; print(socket.create_connection(('localhost', 8080)).recv(1))"
    assert box.python(dial, *box.profile("network: {forward: [8080]}", "forward")).stdout == "b'b'\n"

    for name, port in (("a", 5173), ("b", 8080), ("c", "5173:5173")):
        box("publish", "-s", name, "--stop", port)
    assert not any(answer(port) for port in (5173, 8080, 5176))
    box("stop", "-s", "c")
    until(lambda: client.poll() is not None)
    box("resume", "-s", "c", "--", "true")
    assert [event["host_port"] for event in box.json("log", "-s", "c") if event["type"] == "publish"][2] == 5173


def test_connections_that_wait_for_a_paused_server_are_served_afterwards(box):
    script = """if True:
        import socket
        server = socket.create_server(("127.0.0.1", 5199), backlog=0)
        print("listening", flush=True)
        while True:
            server.accept()[0].sendall(b"!")"""
    client = box.spawn("python3", "-c", script)
    assert client.stdout.readline() == "listening\n"
    port = int(re.search(r"is at localhost:(\d+)", box("publish", 5199).stderr)[1])
    box("pause")
    peers = [socket.create_connection(("127.0.0.1", port), timeout=30) for _ in range(2)]
    until(lambda: any(event["type"] == "inbound" for event in box.json("log")))
    box("unpause")
    assert [peer.recv(1) for peer in peers] == [b"!", b"!"]
