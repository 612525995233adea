"""Records, outgoing requests, review and packs know the same secret values."""

import json

from tests.e2e.test_home import install, on_path
from tests.e2e.test_packs import members
from tests.e2e.test_records import SITE, leaks, stored
from tests.harness import until

FIRST, SECOND, THIRD = "first7Kq2Zx9Lm", "again4Wd8Rb3Tn", "third5Hc1Vy6Ps"


def send(name, path="/v1/messages"):
    return f"curl -s -o /dev/null -w '%{{http_code}} ' --data-binary @{name} {SITE}{path};"


def records(box):
    return [place for place in stored(box.folder()) if place[0].endswith((".json", ".jsonl", ".cast"))]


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


def test_a_request_right_after_the_save_is_masked(box, sites):
    box.write({".env": f"DB_PASS={FIRST}\n"})
    script = f"echo ready; read line; echo $line | {send('-')}"
    process = box.start(script, "--ask", "deny", *sites.profile(inspect=["*"]))
    assert process.stdout.readline() == "ready\n"
    box.write({".env": f"DB_PASS={SECOND}\n"})
    assert process.communicate(f"{SECOND}\n")[0] == "200 "
    assert sites.secure.bytes.endswith(b"x" * len(SECOND) + b"\n")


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
