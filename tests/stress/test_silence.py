"""Connections on which nothing is said for minutes."""

import time

from tests.e2e.test_gateway import OPEN, WEBSOCKET

# Over twice the longest of the gateway's own timers.
SILENCE_S = 130


def test_streams_outlast_a_long_silence(box, sites):
    profile = sites.credential()
    places = "https://a.example.test", "https://relayed.example.test", "http://plain.example.test"
    streams = [box.start(f"curl -sSN {place}/events", *profile) for place in places]
    talk = "print('open', flush=True); input(); say(b'still here'); print(s.recv(999)[2:].decode())"
    websocket = box.spawn(*profile, "--", "python3", "-c", OPEN + WEBSOCKET + talk)
    assert [stream.stdout.readline() for stream in streams] == ["data: first\n"] * 3
    assert websocket.stdout.readline() == "open\n"

    time.sleep(SILENCE_S)
    sites.plain.go_on.set()
    sites.secure.go_on.set()
    assert [(stream.stdout.read(), stream.wait()) for stream in streams] == [("\ndata: second\n\n", 0)] * 3
    assert websocket.communicate("\n")[0] == "still here\n"
