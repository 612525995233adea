"""Real clients in the jail, real servers outside, and no proxy variable in between."""

import base64
import hashlib
import json
import os
import shutil
import subprocess
from http.server import CGIHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from tests.harness import until
from tests.network.servers import SERVERS, nginx, serve
from tests.proxies import LOGIN, behind_tls
from tests.sites import REAL, free_port, network

URL = "https://a.example.test/"
CLIENTS = {
    "curl": ({}, f"curl -sS {URL}"),
    "wget": ({}, f"wget -qO- {URL}"),
    "python": ({}, f"python3 -c \"import urllib.request as u; print(u.urlopen('{URL}').read().decode())\""),
    "node": ({}, f"node -e \"fetch('{URL}').then(r => r.text()).then(console.log)\""),
    "go": (
        {
            "m.go": 'package main\nimport ("io"; "net/http"; "os")\nfunc main() { r, e := '
            f'http.Get("{URL}")\nif e != nil {{ panic(e) }}; io.Copy(os.Stdout, r.Body) }}'
        },
        "go run m.go",
    ),
    "java": (
        {
            "M.java": "import java.net.http.*; class M { public static void main(String[] a) throws Exception {"
            f'var r = HttpRequest.newBuilder(java.net.URI.create("{URL}")).build();'
            "System.out.print(HttpClient.newHttpClient().send(r, HttpResponse.BodyHandlers.ofString()).body()); } }"
        },
        "java M.java",
    ),
    "rust": (
        {
            ".cargo/config.toml": "[source.crates-io]\nreplace-with = 'debian'\n[source.debian]\ndirectory = "
            "'/usr/share/cargo/registry'\n",
            "Cargo.toml": "[package]\nname = 'm'\nversion = '0.1.0'\n[dependencies]\nnative-tls = '*'\n",
            "src/main.rs": "use std::io::*; fn main() { let tcp = "
            'std::net::TcpStream::connect("a.example.test:443").unwrap();'
            'let mut tls = native_tls::TlsConnector::new().unwrap().connect("a.example.test", tcp).unwrap();'
            r'tls.write_all(b"GET / HTTP/1.0\r\nHost: a.example.test\r\n\r\n").unwrap(); copy(&mut '
            r"tls, &mut stdout()).unwrap(); }",
        },
        "cargo run -q --offline",
    ),
}


@pytest.fixture(autouse=True)
def node_on_the_path(box):
    box.env["PATH"] += ":/usr/local/bin"


@pytest.mark.parametrize("client", CLIENTS)
def test_clients_trust_the_session_without_set_up(box, client):
    files, command = CLIENTS[client]
    box.commit(files)
    assert "hello" in box.sh(command, *network(box, {"a.example.test": nginx(box)[1]}, inspect=["*"])).stdout
    assert box.events("http", status=200, port=443)


def test_http_2_passes_where_nothing_is_inspected(box):
    assert box.sh(f"curl -so /dev/null -w '%{{http_version}}' {URL}", *network(box, {"*": nginx(box)[1]})).stdout == "2"


def test_git_fetches_with_a_credential_and_cannot_push(box):
    class Backend(CGIHTTPRequestHandler):
        cgi_directories = ["/git"]

        def translate_path(self, path):
            return str(box.top) + path

    box.git("clone", "-q", "--bare", "--config", "http.receivepack=true", ".", box.top / "r.git")
    box.write(
        {"git/cgi": f"#!/bin/sh\nGIT_PROJECT_ROOT={box.top} GIT_HTTP_EXPORT_ALL=1 exec git http-backend\n"}, box.top
    )
    (box.top / "git/cgi").chmod(0o755)
    backend = ThreadingHTTPServer(("127.0.0.1", 0), Backend)
    Thread(target=backend.serve_forever, daemon=True).start()
    login = base64.b64encode(f"x:{REAL}".encode()).decode()
    guard = f'if ($http_authorization != "Basic {login}") {{ add_header WWW-Authenticate Basic always; return 401; }}'
    port = nginx(box, f"location /git {{ {guard} proxy_pass http://127.0.0.1:{backend.server_port}; }}")[1]
    options = network(
        box,
        {"a.example.test": port},
        [{"env": "KEY", "hosts": ["a.example.test"]}],
        default="deny",
        allow=["GET a.example.test/*/info/refs?service=git-upload-pack", "POST a.example.test/*/git-upload-pack"],
    )
    script = (
        "git clone -q https://x:$KEY@a.example.test/git/cgi/r.git c && cat c/a.txt && git -C c push origin main:new"
    )
    done = box.sh(script, "--ask", "allow", *options, env={"KEY": REAL}, status=128)
    backend.shutdown()
    assert done.stdout == "one\n" and "git-receive-pack: no rule allows it" in done.stderr
    assert box.git("-C", box.top / "r.git", "branch", "--list", "new") == ""


def as_a_known_user(box):
    """sshd and PostgreSQL want the test's uid to have a name."""
    box.write(
        {"passwd": f"tester:x:{os.getuid()}:{os.getgid()}::{box.top}:/bin/sh\n", "group": f"tester:x:{os.getgid()}:\n"},
        box.top,
    )
    return {
        "LD_PRELOAD": "libnss_wrapper.so",
        "NSS_WRAPPER_PASSWD": f"{box.top}/passwd",
        "NSS_WRAPPER_GROUP": f"{box.top}/group",
    }


def sshd(box):
    port = free_port()
    for key in box.top / "host", box.repo / "key":
        subprocess.run(
            ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", key], env=as_a_known_user(box), check=True
        )
    settings = [
        f"HostKey={box.top}/host",
        f"AuthorizedKeysFile={box.repo}/key.pub",
        "StrictModes=no",
        "PidFile=none",
        "ListenAddress=127.0.0.1",
    ]
    return serve(
        box,
        port,
        SERVERS / "usr/sbin/sshd",
        "-De",
        "-f",
        "/dev/null",
        "-p",
        port,
        *(f"-o{each}" for each in settings),
        **as_a_known_user(box),
    )


def clone_over_ssh(box):
    ssh = "ssh -i key -oStrictHostKeyChecking=no"
    return f"GIT_SSH_COMMAND='{ssh}' git clone -q tester@git.example.test:{box.repo} c && cat c/a.txt"


def test_git_clones_over_ssh(box):
    options = network(box, {"git.example.test": sshd(box)}, default="deny", allow=["git.example.test:22"])
    assert box.sh(clone_over_ssh(box), *options).stdout == "one\n"


def test_psql_reaches_postgresql_by_name_and_by_forward(box):
    programs, port, env = next(SERVERS.glob("usr/lib/postgresql/*/bin")), free_port(), as_a_known_user(box)
    subprocess.run(
        [programs / "initdb", "-N", "-A", "trust", "-U", "me", box.top / "data"],
        env=env,
        check=True,
        capture_output=True,
    )
    serve(
        box, port, programs / "postgres", "-D", "data", "-p", port, "-k", "", "-c", "listen_addresses=127.0.0.1", **env
    )
    options = network(box, {"db.example.test": port}, default="deny", allow=["db.example.test:5432"], forward=[port])
    for place in "-h db.example.test", f"-h localhost -p {port}":
        until(
            lambda: box.sh(f"psql {place} -U me -Atc 'select 6 * 7' postgres", *options, status=None).stdout == "42\n"
        )
    box.started[0].terminate()
    box.started[0].wait()


def test_npm_installs_from_a_registry_with_a_token(box):
    box.write(
        {"package/package.json": '{"name": "tiny", "version": "1.0.0"}', "package/index.js": "module.exports = 42"},
        box.top,
    )
    port = nginx(box, "default_type application/json;")[1]
    archive = shutil.make_archive(box.top / "www/tiny", "gztar", box.top, "package")
    with open(archive, "rb") as file:
        dist = {"tarball": f"{URL}tiny.tar.gz", "shasum": hashlib.sha1(file.read()).hexdigest()}
    index = {
        "name": "tiny",
        "dist-tags": {"latest": "1.0.0"},
        "versions": {"1.0.0": {"name": "tiny", "version": "1.0.0", "dist": dist}},
    }
    box.write({"www/tiny": json.dumps(index)}, box.top)
    box.commit(
        {".npmrc": f"registry={URL}\n//a.example.test/:_authToken=${{KEY}}\naudit=false\nupdate-notifier=false\n"}
    )
    options = network(box, {"a.example.test": port}, [{"env": "KEY", "hosts": ["a.example.test"]}])
    assert box.sh("npm install -s tiny && node -p 'require(\"tiny\")'", *options, env={"KEY": REAL}).stdout == "42\n"
    assert f"GET /tiny.tar.gz HTTP/1.1 Bearer {REAL}" in (box.top / "access.log").read_text()


@pytest.fixture
def proxy(box):
    port = free_port()
    (box.top / "proxy.conf").write_text(
        f'Port {port}\nListen 127.0.0.1\nBasicAuth me pa55-w0rd\nLogFile "{box.top}/proxy.log"\nLogLevel Connect\n'
    )
    serve(box, port, SERVERS / "usr/bin/tinyproxy", "-d", "-c", "proxy.conf")
    box.env.update(HTTPS_PROXY=f"http://me:pa55%2Dw0rd@127.0.0.1:{port}", all_proxy=f"me:pa55-w0rd@127.0.0.1:{port}")
    return lambda: (box.top / "proxy.log").read_text()


def test_a_company_proxy_is_chained_and_its_password_stays_outside(box, proxy):
    plain, secure = nginx(box)
    routes = {
        "*.example.test:443": f"localhost:{secure}",
        "a.example.test:80": f"localhost:{plain}",
        "git.example.test:22": f"localhost:{sshd(box)}",
    }
    script = f"curl -sS {URL} https://b.example.test http://a.example.test; {clone_over_ssh(box)}; env"
    out = box.sh(script, *network(box, routes, inspect=["b.example.test"])).stdout
    assert out.startswith("hello\n" * 3 + "one\n") and "w0rd" not in out + box("log", "--json").stdout
    assert proxy().count("CONNECT localhost:") == 3 and f"localhost:{plain}/ HTTP" in proxy()


def test_http2_without_tls_gets_a_tunnel_through_the_proxy(box, proxy):
    nginx(box, f"listen 127.0.0.1:{(port := free_port())} http2;")
    options = network(box, {"a.example.test": f"localhost:{port}"})
    assert box.sh("nghttp http://a.example.test/", *options).stdout == "hello\n"
    assert f"CONNECT localhost:{port}" in proxy() and box.events("http", status=200)


def test_no_proxy_is_honoured_and_a_refusal_is_explained(box, proxy):
    options = network(box, {"a.example.test": f"localhost:{nginx(box)[1]}"})
    assert box.sh(f"curl -s {URL}", *options, env={"NO_PROXY": "other, localhost"}).stdout == "hello\n"
    assert "CONNECT localhost" not in proxy()
    wrong = {"HTTPS_PROXY": box.env["HTTPS_PROXY"].replace("pa55", "oops")}
    assert "proxy did not open a tunnel: HTTP/1" in box.sh(f"curl -s {URL}", *options, env=wrong, status=35).stderr


def test_an_https_proxy_is_verified_and_carries_every_kind_of_connection(box, proxy):
    plain, secure = nginx(box)
    large = os.urandom(20 << 20)
    box.write({"www/large": large}, box.top)
    port = behind_tls(box, box.env.pop("HTTPS_PROXY").rpartition(":")[2])
    box.env["all_proxy"] = f"https://{LOGIN}@localhost:{port}"
    routes = {
        "*.example.test:443": f"localhost:{secure}",
        "a.example.test:80": f"localhost:{plain}",
        "git.example.test:22": f"localhost:{sshd(box)}",
    }
    script = f"curl -sS {URL} https://b.example.test http://a.example.test; {clone_over_ssh(box)}; "
    script += f"curl -sS {URL}large | sha256sum; env"
    out = box.sh(script, *network(box, routes, inspect=["b.example.test"])).stdout
    assert out.startswith("hello\n" * 3 + "one\n" + hashlib.sha256(large).hexdigest())
    assert "w0rd" not in out + box("log", "--json").stdout
    assert proxy().count("CONNECT localhost:") == 4 and f"localhost:{plain}/ HTTP" in proxy()
    del box.env["SSL_CERT_FILE"]
    assert "name that in SSL_CERT_FILE" in box.sh("curl -s a.example.test", *network(box, routes)).stdout
