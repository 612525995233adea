"""Lookups against a real name server, the user's names for localhost, and ping."""

import json
import shlex
import shutil

import pytest

from tests.harness import until

TOKEN = "ghp_" + "Zx9Kq2Lm7Np4Rs8Tv1Wy5Ab3Cd6Ef0GhJk2M"
LONG = ["a" * 200, "b" * 200, "c" * 200]
RECORDS = f"""
port=53
listen-address=127.0.0.1
bind-interfaces
no-resolv
no-hosts
pid-file=
log-queries
local=/test/
srv-host=_mongodb._tcp.cluster.db.test,shard.db.test,27017,1,2
host-record=shard.db.test,192.0.2.7
txt-record=cluster.db.test,"replicaSet=rs0"
txt-record=long.db.test,{",".join(LONG)}
mx-host=db.test,mail.db.test,5
txt-record=other.test,"other"
"""


def need(*programs):
    for program in programs:
        if not shutil.which(program, path="/usr/bin:/usr/sbin"):
            pytest.skip(f"{program} is not installed")


def with_name_server(box, script, *options):
    """Runs a session in a network namespace whose resolver is dnsmasq. Returns its result and the server's log."""
    need("dnsmasq", "dig")
    session = shlex.join(["fumehood", "run", *options, "--", "sh", "-c", script])
    inside = f"""ip link set lo up; cd; /usr/sbin/dnsmasq --no-daemon -C dnsmasq.conf 2>dnsmasq.log & server=$!
        until grep -qs started dnsmasq.log; do kill -0 $server || exit; sleep .02; done
        cd repo; setpriv --inh-caps=-all --ambient-caps=-all {session}; kill $server"""
    box.write({"dnsmasq.conf": RECORDS, "resolv.conf": "nameserver 127.0.0.1\n", "inside": inside}, box.home)
    done = box.unshared("mount --bind ~/resolv.conf /etc/resolv.conf && unshare --net sh ~/inside")
    return done, (box.home / "dnsmasq.log").read_text()


def test_records_are_looked_up_only_after_a_verdict(box):
    encoded = "4d616e792068616e6473206d616b65206c69676874"
    script = f"""dig +short _mongodb._tcp.cluster.db.test SRV cluster.db.test TXT db.test MX long.db.test TXT
        dig +short +tcp shard.db.test; dig gone.db.test TXT | grep -o NXDOMAIN; dig other.test TXT | grep -o REFUSED
        dig +short _http._tcp.db.test SRV {encoded}.db.test TXT"""
    done, log = with_name_server(box, script, *box.profile("network: {allow: ['*.db.test:27017', db.test]}"))
    lines = done.stdout.splitlines()
    assert lines[:3] == ["1 2 27017 shard.db.test.", '"replicaSet=rs0"', "5 mail.db.test."], (done.stderr, log)
    assert lines[3] == " ".join(map(json.dumps, LONG)) and lines[4].startswith("198.18.")
    assert lines[5:] == ["NXDOMAIN", "REFUSED"] and "not allowed to look up TXT other.test" in done.stderr
    assert "query[SRV] _mongodb" in log and not any(word in log for word in ("] other.test", "query[A]", "_http"))
    (srv,) = box.events("connect", protocol="dns", method="SRV", verdict="allow")
    assert (srv["host"], srv["path"]) == ("cluster.db.test", "_mongodb._tcp.cluster.db.test")
    assert box.events("exec", seq=srv["command"])[0]["argv"][0] == "dig"
    assert len(box.events("connect", path="long.db.test")) == 1 and box.events("alert", kind="dns-data")


def test_a_secret_in_a_name_stays_in(box):
    box.write({"name": f"{TOKEN[:20]}.{TOKEN[20:]}.db.test TXT\n"})
    options = box.profile("{network: {default: allow}, alerts: {high: log}}")
    done, log = with_name_server(box, "dig -f name | grep -o REFUSED", *options)
    assert done.stdout == "REFUSED\n" and "query[" not in log, done.stderr
    assert box.events("connect", verdict="deny", host="db.test", leak="GitHub token")
    assert box.events("alert", kind="leak") and TOKEN[20:].lower() not in box("log", "--json").stdout.lower()


def test_a_prompt_names_the_lookup_and_offers_only_its_port(box):
    need("dig")
    process = box.start("dig +time=99 _x._tcp.a.test SRV >/dev/null; curl -s a.test")
    (prompt,) = box.prompts()
    assert prompt["patterns"] == ["a.test:53"] and "look up SRV _x._tcp.a.test" in box("pending").stdout
    box("answer", prompt["id"], "deny")
    until(lambda: [each["patterns"] for each in box.json("pending")] == [["a.test:80"]])
    process.kill()


def test_the_users_names_for_localhost_are_the_jails_own(box):
    hosts = "127.0.0.1 localhost App.test routed.test # no.test\n::1 six.test\n10.0.0.1 far.test"
    box.write({"hosts": hosts}, box.home)
    options = " ".join(box.profile("network: {hosts: {'routed.test:81': '127.0.0.1:9'}}"))
    names = "app.test six.test a.localhost routed.test no.test far.test"
    session = f"fumehood run {options} -- getent hosts {names}"
    done = box.unshared(f"mount --bind ~/hosts /etc/hosts && setpriv --inh-caps=-all --ambient-caps=-all {session}")
    found = [line.split()[0][:7] for line in done.stdout.splitlines()]
    assert found == ["127.0.0", "::1", "127.0.0"] + ["198.18."] * 3, done.stderr


def test_ping_reaches_only_localhost(box):
    need("ping")
    done = box.sh("for host in 127.0.0.1 a.test; do ping -nc1 -W1 $host >/dev/null; echo $?; done")
    assert done.stdout == "0\n1\n" and "ping reaches only localhost" in done.stderr, done.stderr
    assert box.events("connect", host="a.test", protocol="icmp", verdict="deny")


COMPANY = """
import json, re, subprocess, sys, threading
from http.server import HTTPServer, SimpleHTTPRequestHandler
server = HTTPServer(("10.9.0.1", 2222), SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
def start(*words):
    return subprocess.Popen(["fumehood", *words], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
def output(*words):
    return start(*words).communicate()[0]
fetch = ["--", "curl", "-s", "http://git.corp.test:2222/page"]
refused = output("run", "--ask", "allow", *fetch)
assert "served" not in refused, refused
open(sys.argv[1], "w").write(re.search("network: {.*}", refused)[0])
assert "served" in output("run", "-p", sys.argv[1], *fetch)
asked = start("run", "--ask", "wait", *fetch)
for pattern in "git.corp.test:2222", "10.9.0.1:2222":
    while pattern not in (prompt := output("pending", "--json")):
        assert asked.poll() is None, asked.stdout.read()
    print(output("pending"), output("answer", str(json.loads(prompt)["id"]), "allow", "--scope", "always"))
assert "served" in asked.communicate()[0] and "served" in output("run", *fetch)
"""


def test_a_company_host_on_a_private_address(box):
    need("ip")
    box.write({"hosts": "127.0.0.1 localhost\n10.9.0.1 git.corp.test\n", "company.py": COMPANY}, box.home)
    box.commit({"page": "served"})
    done = box.unshared(
        "ip link set lo up && ip address add 10.9.0.1/32 dev lo && mount --bind ~/hosts /etc/hosts && "
        "exec setpriv --inh-caps=-all --ambient-caps=-all python3 ~/company.py ~/line.yaml",
        "--net",
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "git.corp.test is allowed, but has this private address" in done.stdout
