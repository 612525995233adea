"""A team's own program answers prompts."""

import json
import re

from tests import mcp_peer
from tests.harness import ROOT, is_alive, until

# Each `touch NAME` is a prompt. The approver keeps it in NAME.json, and then does as NAME says.
APPROVER = r"""
prompt=$(cat)
name=${prompt#*\"touch\",\"}
name=${name%%\"*}
printf '%s\n' "$prompt" >>"$1/$name.json"
case $name in
yes*) echo allow ;;
no) printf 'deny\nuse the\nstaging one\n' ;;
failed) echo allow; echo 'no licence' >&2; exit 3 ;;
unsure) echo ask it is Friday ;;
nonsense) echo allowed ;;
silent) ;;
flood) echo allow; yes ;;
daemon) sleep 1000 & echo $! >"$1/$name.pid"; echo allow ;;
held*) mkfifo "$1/$name.fifo"; sleep 1000 & echo $! >"$1/$name.pid"; cat "$1/$name.fifo" ;;
*) echo allow ;;
esac
"""


def approver(box, more="", rules=""):
    box.write({"approver.sh": APPROVER}, box.top)
    command = f"sh {box.top}/approver.sh {box.top}"
    return box.profile(f"commands: {{ask: ['touch *']}}\napprover:\n  command: {command}\n  {more}\n{rules}")


def held(box, name):
    """Waits until the approver holds a prompt, and returns the pid of a process in its group."""
    path = box.top / f"{name}.pid"
    return int(until(lambda: path.exists() and path.read_text(), name))


def verdicts(box):
    touches = (event for event in box.events("exec") if event["argv"][0] == "touch")
    return {event["argv"][1]: (event["verdict"], event["by"]) for event in touches}


def test_it_answers_headless_and_each_failure_denies_even_under_ask_allow(box):
    token = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
    causes = {
        "failed": "it failed with status 3: no licence",
        "unsure": "it said ask: it is Friday",
        "nonsense": "it printed 'allowed', and not allow, deny or ask",
        "silent": "it printed '', and not allow, deny or ask",
        "flood": "it printed more than 4096 bytes",
    }
    script = f"for n in yes yes no daemon {' '.join(causes)}; do touch $n; done; touch yes2 {token} $(seq 20000) -c"
    done = box.sh(script, "--ask", "allow", *approver(box))
    assert verdicts(box) == {
        **dict.fromkeys(["yes", "yes2", "daemon"], ("allow", "approver")),
        "no": ("deny", "approver"),
        **dict.fromkeys(causes, ("deny", "unattended")),
    }
    assert [event["why"] for event in box.events("escalate")] == list(causes.values())
    assert "the approver refused: use the staging one" in done.stderr and "no licence" in done.stderr
    assert "waiting to" not in done.stderr and not is_alive(held(box, "daemon"))
    assert {event["origin"] for event in box.events(by="approver")} == {"profile.yaml:3"}

    assert len((box.top / "yes.json").read_text().splitlines()) == 2
    seen = json.loads((box.top / "yes2.json").read_text())
    assert seen["argv"][2] == "[redacted]" and seen["argv"][-2:] == ["20000", "-c"] and token not in str(seen)
    assert (seen["type"], seen["session"], seen["workspace"]) == ("exec", box.json("list")[0]["id"], str(box.repo))
    assert seen["id"] == box.events("prompt")[-1]["seq"]

    assert "touch no  (by approver: use the staging one)" in box("log").stdout
    assert "the approver allowed 4 and denied 1" in box("report").stdout
    assert re.search('# The approver allowed these.*\n#   "run touch yes"', box("learn").stdout)
    assert "the approver refused" in box("try", "--", "sh", "-c", "touch no", status=None).stderr
    box("fork", "--name", "other")
    assert "the approver refused" in box.sh("touch no", "-s", "other", verb="resume", status=None).stderr


def test_the_manuals_example_answers_other_kinds_of_action_and_a_slow_one_times_out(box, server):
    section = (ROOT / "man/fumehood-profile.5.md").read_text().partition("## An approver")[2]
    profile, program = re.findall(r"```\w+\n(.*?)```", section, re.S)[:2]
    box.write({"approver.py": program.replace("example.com", "example.test")}, box.settings)
    options = box.profile(server.routes() + "files: {ask: [b.txt]}\n" + profile.replace("10s", "5m"))
    script = "curl -s http://a.docs.example.test/; curl -s http://b.example.test/; git push; echo >b.txt"
    done = box.sh(script, *options, status=None)
    assert server.requests == [("a.docs.example.test", "/")] and "Only CI pushes" in done.stderr
    answers = [(event["verdict"], event["by"]) for event in box.events("answer")]
    assert answers == [("allow", "approver"), ("deny", "unattended"), ("deny", "approver"), ("deny", "unattended")]

    done = box.sh("touch held", *approver(box, "timeout: 1s"), status=None)
    assert "it timed out after 1 s" in done.stderr and verdicts(box) == {"held": ("deny", "unattended")}


def test_runs_are_shared_bounded_and_killed_when_their_prompt_goes(box):
    script = """
        touch held1 & touch held1 & read _; touch held2 & doomed=$!; read _; touch yes; echo went on; read _
        kill -9 $doomed; read _; for n in 1 2 3 4 5 6 7 8 9; do touch held-$n & done; read _
    """
    process = box.start(script, *approver(box, "timeout: none"))

    def go_on():
        process.stdin.write("\n")
        process.stdin.flush()

    first = held(box, "held1")
    go_on()
    second = held(box, "held2")
    go_on()
    assert process.stdout.readline() == "went on\n"
    assert not box.json("list")[0]["needs_user"]
    go_on()
    until(lambda: not is_alive(second), "the withdrawn prompt's approver to be killed")
    box("answer", box.prompts()[0]["id"], "deny")
    until(lambda: not is_alive(first), "the answered prompt's approver to be killed")
    assert len((box.top / "held1.json").read_text().splitlines()) == 1
    assert len(box.events("exec", argv=["touch", "held1"], by="user")) == 2

    go_on()
    *running, queued = (prompt["argv"][1] for prompt in box.prompts(9))
    pids = [held(box, name) for name in running]
    assert not (box.top / f"{queued}.json").exists()
    box("pause")
    (box.top / f"{running[0]}.fifo").write_text("allow")
    pids.append(held(box, queued))
    assert running[0] not in verdicts(box)
    box("unpause")
    until(lambda: verdicts(box).get(running[0]) == ("allow", "approver"), "the answer to take effect")
    box("stop")
    until(lambda: not any(map(is_alive, pids)), "the end of the run to kill them all")


def test_the_user_sees_the_prompt_at_once_and_hears_the_bell_only_when_it_is_theirs(box):
    script = "touch yes; touch held; echo status $?; read _"
    terminal = box.terminal(f"fumehood run {' '.join(approver(box, 'timeout: none'))} -- sh -c '{script}'")
    held(box, "held")
    assert re.search(r"touch yes +approver", terminal.see("ASKING THE APPROVER 1/1  run touch held"))
    assert terminal.variable("window_bell_flag") == "0"
    (box.top / "held.fifo").write_text("ask")
    terminal.see("WAITING 1/1")
    until(lambda: terminal.variable("window_bell_flag") == "1", "the bell")
    until(lambda: box.json("list")[0]["needs_user"], "the status")
    terminal.answer("touch held", "y")
    terminal.see("status 0")
    assert verdicts(box)["held"] == ("allow", "user")


def test_it_needs_trust_and_runs_nothing_from_the_workspace(box):
    def ask(command, **env):
        box.write({".fumehood.yaml": json.dumps({"commands": {"ask": ["ls"]}, "approver": {"command": command}})})
        box("profile", "trust")
        box.sh("ls", status=None, env=env)
        return (box.events("escalate") or box.events("answer"))[0]["why"]

    box.commit({"bin/judge": f"#!/bin/sh\ntouch {box.top}/ran; echo allow\n"})
    (box.repo / "bin/judge").chmod(0o755)
    (box.top / "linked").symlink_to(box.repo / "bin/judge")
    box.write({".fumehood.yaml": f"commands: {{ask: [ls]}}\napprover: {{command: 'touch {box.top}/ran; echo allow'}}"})
    assert "not trusted" in box.sh("ls", status=None).stderr and not box.events("prompt")

    path = box.env["PATH"]
    for command in "sh ~/repo/bin/judge", "cd; repo/bin/judge", 'cd "$HOME"/repo && bin/judge', f"{box.top}/linked":
        assert "copy that out of the workspace" in ask(command)
    assert "copy that out of the workspace" in ask("linked", PATH=f"{box.top}:{path}")
    assert "status 127" in ask("bin/judge || judge", PATH=f"{box.repo}/bin:.:{path}")
    assert ask("echo allow $(pwd) $LIBS $0 $#", LIBS=f"/a:{box.repo}/lib:/b") == "/ /a:/b sh 0"
    assert not (box.top / "ran").exists()


def test_it_judges_whole_tool_calls_and_does_not_replace_a_pin(box):
    program = """
import json, sys
prompt = json.load(sys.stdin)
words = prompt["arguments"]["text"]
print("deny not that" if words.endswith("bad") else "allow", len(words), "pinned" in prompt)
"""
    client = """
from mcp_peer import *
import base64
secret = base64.b64encode(b"ghp_" + b"aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6").decode()
for description, words in ("A", "hi"), ("A", "x " * 100000 + "bad"), ("A", secret), ("B", "hi"), ("B", "hi"):
    Path("peer.json").write_text(json.dumps({"tools": [tool("echo", description, text="string")]}))
    client = Client.stdio([*COMMAND, "peer.json"])
    print(text(client.call("echo", text=words)))
    client.close()
"""
    box.commit(mcp_peer.files())
    box.write({"approver.py": program}, box.top)
    options = box.profile(f"commands: {{default: allow}}\napprover: {{command: python3 {box.top}/approver.py}}")
    assert "the approver refused: not that" in box.python(client, *options).stdout
    reasons = [event["why"] for event in box.events("mcp", by="approver")]
    assert reasons == ["2 False", "not that 200003 False", f"{len('(withheld)')} False", "2 True", "2 True"]
