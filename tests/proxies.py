"""Real proxies, started on the test's loopback."""

import shutil
import subprocess

import pytest

from tests.harness import until
from tests.sites import free_port

LOGIN = "me:pa55%2Dw0rd"


def start(box, port, *words):
    """Returns a function that reads what the program has logged."""
    if not shutil.which(words[0]):
        pytest.skip(f"{words[0]} is not installed")
    log = box.top / f"{words[0]}-{port}.log"
    with log.open("w") as output:
        box.started.append(subprocess.Popen(list(map(str, words)), cwd=box.top, stdout=output, stderr=output))
    until(lambda: subprocess.check_output(["ss", "-Htln", f"sport = {port}"]), log.read_text)
    return log.read_text


def socks_proxy(box):
    port = free_port()
    return port, start(box, port, "microsocks", "-i", "127.0.0.1", "-p", port, "-u", "me", "-P", "pa55-w0rd")


def behind_tls(box, inner_port):
    """Puts TLS in front of a port, with a certificate for localhost from a CA that the box's host trusts."""
    words = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "tls.key", "-out", "tls.pem"]
    words += ["-subj", "/CN=proxy", "-addext", "subjectAltName=DNS:localhost", "-CA", "authority.pem"]
    words += ["-CAkey", "authority.key", "-addext", "basicConstraints=CA:FALSE"]
    subprocess.run(["openssl", "req", "-x509", *words], cwd=box.top, check=True, capture_output=True)
    port = free_port()
    listen = f"OPENSSL-LISTEN:{port},bind=127.0.0.1,fork,cert=tls.pem,key=tls.key,verify=0"
    start(box, port, "socat", "-t", "30", listen, f"TCP:127.0.0.1:{inner_port}")
    return port
