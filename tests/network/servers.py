"""Debian's own servers, started on the test's loopback."""

import socket
import subprocess

from tests.harness import ROOT, until
from tests.sites import certify, free_port

SERVERS = ROOT / "servers"


def serve(box, port, *words, **env):
    process = subprocess.Popen(list(map(str, words)), cwd=box.top, env={**box.env, **env}, stdout=subprocess.DEVNULL)
    box.started.append(process)

    def listens():
        assert process.poll() is None, words
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    until(listens)
    return port


def nginx(box, more=""):
    """Serves the directory www, and returns its plain and its TLS port."""
    (certificate, key), plain, secure = certify(box), free_port(), free_port()
    box.write({"www/index.html": "hello\n"}, box.top)
    directories = "".join(
        f"{kind}_temp_path {box.top}/{kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (box.top / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {box.top}/nginx.pid; worker_rlimit_nofile 8192; "
        "events { worker_connections 4096; }"
        f"http {{ {directories} log_format seen '$request $http_authorization'; access_log {box.top}/access.log seen;"
        f"client_max_body_size 0; server {{ listen 127.0.0.1:{plain}; listen "
        f"127.0.0.1:{secure} ssl http2; root {box.top}/www;"
        f"ssl_protocols TLSv1.2 TLSv1.3; ssl_certificate {certificate}; ssl_certificate_key {key}; {more} }} }}"
    )
    serve(box, secure, SERVERS / "usr/sbin/nginx", "-e", "stderr", "-c", box.top / "nginx.conf")
    return plain, secure
