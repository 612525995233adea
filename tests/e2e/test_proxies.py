"""SOCKS5 and HTTPS proxies. tests/network has the ones that need a real HTTP proxy."""

import socket
import threading

from tests.proxies import LOGIN, behind_tls, socks_proxy
from tests.sites import free_port, network

FETCH = "curl -sS https://a.example.test https://b.example.test http://a.example.test"


def routes(box, sites, **more):
    """Connections to a loopback address never use a proxy, so these go by name."""
    places = {"*.example.test:443": sites.secure.server_port, "*.example.test:80": sites.plain.server_port, **more}
    return network(box, {name: f"localhost:{port}" for name, port in places.items()}, inspect=["b.example.test"])


def test_every_kind_of_connection_goes_through_socks(box, sites):
    def greet(listener):
        for _ in range(2):
            with listener.accept()[0] as peer:
                peer.sendall(b"220 ready\n")

    port, log = socks_proxy(box)
    read = "python3 -c \"import socket; print(socket.create_connection(('mail.test', 25)).recv(99).decode())\""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=greet, args=(listener,), daemon=True).start()
        options = routes(box, sites, **{"mail.test": listener.getsockname()[1]})
        for scheme, target in ("socks5h", "localhost"), ("socks5", "127.0.0.1"):
            out = box.sh(f"{FETCH}; {read}; env", *options, env={"ALL_PROXY": f"{scheme}://{LOGIN}@127.0.0.1:{port}"})
            assert out.stdout.startswith("hello\n" * 3 + "220 ready\n"), out.stderr
            assert "w0rd" not in out.stdout + box("log", "--json").stdout
            assert log().count(f"connected to {target}:") == 4
    assert sites.plain.requests[0][1] == "/" and "Proxy-Authorization" not in sites.plain.requests[0][2]


def test_a_proxy_that_fails_gets_a_cause_and_a_fix(box, sites):
    port, options = socks_proxy(box)[0], routes(box, sites, **{"down.test": free_port()})
    secure = behind_tls(box, port)
    for url, host, words in [
        (f"socks5h://127.0.0.1:{port}", "a.example.test", "wants a login; add user:password@ to ALL_PROXY"),
        (f"socks5h://me:no@127.0.0.1:{port}", "a.example.test", "correct the user and password in ALL_PROXY"),
        (f"socks5h://{LOGIN}@127.0.0.1:{port}", "down.test", "the server refused its connection"),
        (f"https://127.0.0.1:{secure}", "a.example.test", "proxy in ALL_PROXY failed, so nothing was sent: IP address"),
    ]:
        assert words in box.sh(f"curl -s {host}", *options, env={"ALL_PROXY": url}).stdout
        assert box.events("alert", kind="proxy")
    refusal = box("run", "true", env={"https_proxy": "socks4://me:secret@a:1"}, status=125).stderr
    assert "https_proxy must" in refusal and "socks5h" in refusal and "secret" not in refusal
    assert not sites.plain.requests


def test_an_address_that_fumehood_resolves_for_socks_is_checked(box):
    port, log = socks_proxy(box)
    script = "curl -s http://a.test"
    options = box.profile("network: {allow: [a.test], hosts: {a.test: localhost}, deny: ['127.0.0.1', '[::1]']}")
    done = box.sh(script, *options, env={"all_proxy": f"socks5://{LOGIN}@127.0.0.1:{port}"})
    assert "forbids" in done.stdout and "connected" not in log()
