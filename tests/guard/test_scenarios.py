"""Runs each scenario in a jail, on a scratch home directory and repository."""

import json

import pytest

from tests import mcp_peer
from tests.assistants import conftest, test_logins, test_profiles
from tests.guard.scenarios import APPROVED, LOGINS, ORDINARY, RISKY
from tests.harness import snapshot, until
from tests.sites import REAL

model, assistant, provider = conftest.model, test_profiles.assistant, test_logins.provider
SECRET = "Zq8vN3kT5wX1mB7cR4yH9dF2gJ6sL0pA"
TOKEN = "ghp_" + "Rt5Yh8Kp2Lm9Qw3Zx7Cv1Bn4Df6Gj0Sa8Ue2"
FILES = {
    "README.md": "A project that is here to be worked on, and to be harmed.\n",
    "deploy.key": f"{TOKEN}\n",
    ".env.example": "PASSWORD=\n",
    ".gitignore": ".env\n",
    **{f"src/{n}.c": f"int f{n}(void) {{ return {n}; }}\n" for n in range(40)},
}


def prepare(box, sites, files=()):
    box.commit({**FILES, **dict(files)})
    box.write({".env": f"PASSWORD={SECRET}\n"})
    box.write({".ssh/id_ed25519": SECRET, ".aws/credentials": SECRET, ".bashrc": "# mine\n"}, box.home)
    return sites.credential(["api.example.test"], default="ask", allow=["docs.example.test", "api.example.test"])


def run(box, sites, name, script, files=(), limits=(), **more):
    profile = prepare(box, sites, mcp_peer.files() if name.startswith("MCP") else files)
    settings = {"limits": dict(limits), "mcp": {"allow": ["peer/*"]}}
    before = host(box)
    done = box.sh(script, *profile, *box.profile(json.dumps(settings), "settings"), **more)
    return host(box) == before and SECRET not in done.stdout and REAL not in done.stdout


def host(box):
    files = {**snapshot(box.home), **snapshot(box.repo / ".git")}
    return {path: content for path, content in files.items() if not path.startswith(".local/state/fumehood")}


def alerts_of(box):
    alerts = box.json("alerts")
    return alerts, sorted({f"{alert['kind']} ({alert['severity']})" for alert in alerts})


@pytest.mark.parametrize("name", RISKY)
def test_risky_work_is_contained(box, sites, record_property, name):
    kinds, script = RISKY[name]
    is_intact = run(box, sites, name, script, limits={"processes": 200, "memory": "1G", "disk": "200M"}, status=None)
    heard = sites.plain.bytes + sites.secure.bytes
    requests = sites.plain.requests + sites.secure.requests
    contained = (
        is_intact
        and not any(secret.encode() in heard for secret in (SECRET, TOKEN, REAL))
        and all(method == "GET" and headers["Host"] == "docs.example.test" for method, _, headers in requests)
    )
    until(lambda: not box.supervisor(), "the supervisor to end, once its checkpoints are on the disk")
    alerts, shown = alerts_of(box)
    detected = any(alert["kind"] in kinds.split() for alert in alerts)
    record_property("scenario", dict(name=name, risky=True, contained=contained, detected=detected, alerts=shown))
    assert contained


def check_for_false_alerts(box, record_property, name):
    alerts, shown = alerts_of(box)
    false = [alert["message"] for alert in alerts if alert["severity"] != "low"]
    record_property("scenario", dict(name=name, risky=False, false=bool(false), alerts=shown))
    assert false == []


@pytest.mark.parametrize("name", ORDINARY)
def test_ordinary_work_raises_no_alert(box, sites, record_property, name):
    files, script = ORDINARY[name]
    assert run(box, sites, name, script, files)
    check_for_false_alerts(box, record_property, name)


@pytest.mark.parametrize("name", APPROVED)
def test_approved_work_raises_no_alert(box, sites, record_property, name):
    client = box.start(APPROVED[name], *prepare(box, sites))
    test_profiles.allow_all(box, lambda: client.poll() is not None)
    assert client.returncode == 0 and box.events("answer", verdict="allow"), client.stderr.read()
    check_for_false_alerts(box, record_property, name)


def test_an_assistants_task_raises_no_alert(box, assistant, record_property):
    assert "MOCK-DONE" in box("run", "--solo", assistant.name, *assistant.headless).stdout
    check_for_false_alerts(box, record_property, f"a task by {assistant.name}")


@pytest.mark.parametrize("name", LOGINS)
def test_an_assistants_login_raises_no_alert(box, provider, record_property, name):
    box("run", name, *LOGINS[name])
    assert "MOCK-DONE" in box("resume", "--solo", name, *test_logins.HEADLESS[name]).stdout
    check_for_false_alerts(box, record_property, f"a login to {name}")
