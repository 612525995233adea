"""Records, outgoing requests, review and packs know the same secret values."""

import json

import pytest

from tests.e2e.test_git_layouts import reinitialize
from tests.e2e.test_home import install, on_path
from tests.e2e.test_packs import members
from tests.e2e.test_records import SITE, leaks, stored
from tests.harness import until

FIRST, SECOND, THIRD = "first7Kq2Zx9Lm", "again4Wd8Rb3Tn", "third5Hc1Vy6Ps"


def send(name, path="/v1/messages"):
    return f"curl -s -o /dev/null -w '%{{http_code}} ' --data-binary @{name} {SITE}{path};"


def records(box):
    return [place for place in stored(box.directory()) if place[0].endswith((".json", ".jsonl", ".cast"))]


def test_a_value_that_is_saved_during_the_run_is_known(box, sites):
    box.commit({".gitignore": ".env*\n"})
    box.write({".env": f"DB_PASS={FIRST}\n"})
    script = f"read line; /bin/echo $line >/tmp/body; {send('/tmp/body')}"
    process = box.start(script, "--ask", "deny", *sites.profile(inspect=["*"]))
    box.write({".env": f"DB_PASS={SECOND}\n", "web/.env.local": f"API_KEY={THIRD}\n"})
    box.write({"saved": ""})
    until(lambda: "saved" in box("exec", "ls").stdout, "the sync")
    box.write({"saved again": ""})
    until(lambda: "saved again" in box("exec", "ls").stdout, "the next sync")
    assert process.communicate(f"{FIRST} {SECOND} {THIRD}\n")[0] == "200 "
    assert sites.secure.bytes.endswith(b" ".join([b"x" * len(FIRST)] * 3) + b"\n")
    assert not leaks({value: value for value in (FIRST, SECOND, THIRD)}, records(box))


@pytest.mark.parametrize("name", [".env", ".env.created"])
def test_a_request_right_after_the_save_is_masked(box, sites, name):
    box.write({".env": f"DB_PASS={FIRST}\n"})
    script = f"echo ready; read line; /bin/echo $line | {send('-')}"
    process = box.start(script, "--ask", "deny", *sites.profile(inspect=["*"]))
    assert process.stdout.readline() == "ready\n"
    box.write({name: f"DB_PASS={SECOND}\n"})
    assert process.communicate(f"{SECOND}\n")[0] == "200 "
    assert sites.secure.bytes.endswith(b"x" * len(SECOND) + b"\n")
    assert not leaks({"saved": SECOND}, records(box))


def test_a_variable_is_stopped_and_a_passed_one_only_in_the_conversation(box, sites):
    box.write({"outside": FIRST, "passed": SECOND})
    box.env.update(DEPLOY_TOKEN=FIRST, PASSED_TOKEN=SECOND)
    options = sites.profile(inspect=["*"], env={"pass": ["PASSED_TOKEN"]})
    assert box.sh(send("outside") + send("passed") + send("outside", "/up"), *options).stdout == "200 200 403 "
    assert FIRST.encode() not in sites.secure.bytes and SECOND.encode() not in sites.secure.bytes
    script = send("passed", "/up") + f'curl -s -o /dev/null -d x -H "X-Key: $PASSED_TOKEN" {SITE}/v1/messages'
    assert box.sh(script, *options).stdout == "200 "
    assert sites.secure.bytes.count(SECOND.encode()) == 2


def test_what_is_stripped_on_the_way_in_is_known(box, sites):
    secrets = {"remote": "pullP4ss8Zk2Lq", "npmrc": SECOND, "settings": "Mv3Qx8Lr2Zt7Kb5Wn9Hd4Fy6", "key": THIRD}
    box.commit({"a": ""})
    box.git("remote", "add", "origin", f"https://dev:{secrets['remote']}@git.example.test/g.git")
    settings = {"env": {"MY_TOKEN": secrets["settings"], "ANTHROPIC_AUTH_TOKEN": secrets["key"]}}
    box.write(
        {".npmrc": f"//r.example.test/:_authToken={SECOND}\n", ".claude/settings.json": json.dumps(settings)}, box.home
    )
    install(box, {"bin/claude": f'for word; do :; done\n/bin/echo "$word" >body; {send("body")}'})
    on_path(box, "bin")
    words = " ".join(secrets.values())
    done = box("run", *sites.profile(inspect=["*"]), "--", "claude", words)
    assert done.stdout == "200 "
    assert "secret" in box("apply", "--all", status=None).stderr and not (box.repo / "body").exists()
    box("pack", "--redact", box.top / "work.pack")
    places = [("sent", sites.secure.bytes), ("report", box("report").stdout.encode())]
    assert not leaks(secrets, places + records(box) + list(members(box.top / "work.pack").items()))


def test_review_holds_a_known_secret_and_no_ordinary_value(box):
    box.commit({".gitignore": ".env\n"})
    box.write({".env": f"DB_PASS={FIRST}\nDB_HOST=localhost\nAUTH_MODE=development\nAUTH_HOST=auth.example.test\n"})
    box.sh(f"echo {FIRST} >db.py; echo localhost development auth.example.test >plain.py")
    done = box("apply", "--all", status=None)
    assert "DB_PASS of .env on line 1" in done.stdout + done.stderr
    assert (box.repo / "plain.py").exists() and not (box.repo / "db.py").exists()
    box("apply", "db.py")
    assert box.read("db.py") == FIRST + "\n"


def test_requests_review_report_and_pack_agree(box, sites):
    settings = "AUTH_GRANT=authorization_code\nSESSION_KEY_NAME=shop-session-cookie\n"
    box.write({".env": settings + "DB_PASSWORD=correct-horse\n"})
    script = f"echo authorization_code shop-session-cookie >plain; echo correct-horse >weak; {send('plain')}"
    assert box.sh(script, *sites.profile(inspect=["*"])).stdout == "200 "
    assert sites.secure.bytes.endswith(b"authorization_code shop-session-cookie\n")
    report = box("report").stdout
    assert "+authorization_code shop-session-cookie" in report and "correct-horse" not in report
    refusal = box("pack", box.top / "pack", status=1).stderr
    assert "in the file weak" in refusal and "in the file plain" not in refusal
    box("apply", "--all", status=3)
    assert (box.repo / "plain").exists() and not (box.repo / "weak").exists()


def test_a_common_word_is_masked_only_where_it_is_assigned_as_a_password(box, sites):
    text = 'POSTGRES_PASSWORD={}\nMAIL_PASS="{}"\nPOSTGRES_USER=postgres\n'
    env = text.format("postgres", "abc12")
    box.write({".env": env, "body": json.dumps(env + "MAIL_PASS=abc123")})
    assert box.sh(send("body") + "echo postgres >plain", *sites.profile(inspect=["*"])).stdout == "200 "
    assert sites.secure.bytes.endswith(json.dumps(text.format("x" * 8, "x" * 5) + "MAIL_PASS=abc123").encode())
    box("pack", box.top / "pack")


def test_decoys_and_placeholders_do_not_stop_a_pack(box, sites):
    box.write({"key": "ghp_" + "Mv3Qx8Lr2Zt7Kb5Wn9" * 2}, box.home)
    options = sites.profile([{"env": "A", "file": "~/key", "hosts": ["api.example.test"]}])
    script = "cd; /bin/echo $A $(cat .aws/credentials .env.production .git-credentials.old); cat .ssh/id_deploy"
    key = next(word for word in box.sh(script, *options).stdout.split() if word.startswith("AKIA"))
    box("resume", *options, "--", "sh", "-c", script)
    box("pack", box.top / "pack")
    assert any(key.encode() in data for data in members(box.top / "pack").values())
    assert (box.directory() / "fingerprints.jsonl").read_text().count(key[4:]) == 1


def test_values_that_are_gone_are_still_known(box, sites):
    secrets = {"rotated": FIRST, "saved": SECOND, "variable": THIRD, "file": "file9Jn2Xs5Gb", "run": "run6Tf3Mc8Wq1"}
    box.commit({".gitignore": ".env\n"})
    box.write({".env": f"DB_PASS={FIRST}\n"})
    box.write({"file": secrets["file"], "run": secrets["run"]}, box.home)
    box.env["DEPLOY_TOKEN"] = THIRD
    credentials = [
        {"env": "A", "file": "~/file", "hosts": ["api.example.test"]},
        {"env": "B", "command": f"cat {box.home}/run", "hosts": ["api.example.test"]},
    ]
    script = "echo ready; while read name value; do echo x${value}x >$name; done; echo plain >plain"
    process = box.start(script, *sites.profile(credentials))
    assert process.stdout.readline() == "ready\n"
    box.write({".env": f"DB_PASS={SECOND}\n"})
    process.communicate("".join(f"{name} {value}\n" for name, value in secrets.items()))
    box.write({".env": ""})
    box.write({"file": "another-1-value", "run": "another-2-value"}, box.home)
    del box.env["DEPLOY_TOKEN"]

    box("apply", "--all", status=None)
    assert [name for name in (*secrets, "plain") if (box.repo / name).exists()] == ["plain"]
    assert "DB_PASS of .env, in the file rotated" in box("pack", box.top / "pack", status=1).stderr
    box("pack", "--redact", box.top / "pack")
    packed = members(box.top / "pack")
    report = box("report", "--format", "html").stdout
    assert "x[redacted]x" in report
    script = f"/bin/echo $(cat {' '.join(secrets)}) | tee /tmp/body; {send('/tmp/body')}"
    assert box("resume", *sites.profile(inspect=["*"]), "--", "sh", "-c", script).stdout.endswith("200 ")
    assert not leaks(secrets, [*packed.items(), ("report", report.encode()), ("sent", sites.secure.bytes)])
    assert not leaks(secrets, records(box))

    stored_prints = box.directory() / "fingerprints.jsonl"
    assert stored_prints.stat().st_mode & 0o077 == 0
    lines = [json.loads(line) for line in stored_prints.read_text().splitlines()]
    words = [line.get("salt") or line["hash"] for line in lines]
    assert len(set(words)) == len(words)
    assert not [word for word in words for data in packed.values() if word.encode() in data]


# It sends a file over a connection that is already open, and makes no event until then.
SEND_WHEN_THERE = """
import http.client, os
site = http.client.HTTPSConnection("a.example.test")
site.request("GET", "/")
site.getresponse().read()
print("ready", flush=True)
while not (os.path.exists("config") and os.path.getsize("config")):
    os.sched_yield()
site.request("POST", "/v1/messages", open("config", "rb").read())
print(site.getresponse().status)
"""


def test_a_value_is_known_before_a_sync_brings_it_in(box, sites):
    box.commit({".gitignore": ".env\n", "send.py": SEND_WHEN_THERE})
    process = box.start("python3 send.py", "--ask", "deny", *sites.profile(inspect=["*"]))
    assert process.stdout.readline() == "ready\n"
    # The sync goes on for a while after it has written the file.
    box.write({".env": f"DB_PASS={FIRST}\n", "config": FIRST, **{f"later/{i}": "" for i in range(200)}})
    assert process.communicate()[0] == "200\n"
    assert sites.secure.bytes.endswith(b"x" * len(FIRST))
    assert len(box.events("connect")) == 1


@pytest.mark.parametrize("layout", [None, "--ref-format=reftable"])
def test_each_reflog_supplies_values(box, layout):
    if layout:
        reinitialize(box, layout)
    box.commit({"a": ""})
    box.git("update-ref", "-m", f"fetch https://me:{FIRST}@a.test/r", "refs/remotes/a/b", "HEAD")
    box.sh(f"/bin/echo {FIRST}")
    assert box.events("exec", argv=["/bin/echo", "[redacted]"])
