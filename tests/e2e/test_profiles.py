"""The profile command, trust, and profiles as people save them."""

import json

import pytest

REPOSITORY = "commands: {deny: [id], allow: ['git push *']}\nenv: {set: {MINE: set}}\nfiles: {hide: [notes, '!.env']}\n"
PLAIN = "commands:\n  default: ask\n  deny: [id]\nfiles:\n  gate: false\nlimits:\n  memory: 8G\n  time: 90m\n"


def test_a_repositorys_profile_counts_in_full_only_as_it_was_trusted(box):
    box.write({".fumehood.yaml": REPOSITORY, "notes": "", ".env": ""})
    script = "id; ls notes .env; echo $MINE"
    done = box.sh(script)
    assert done.stdout == "\n" and "run id" in done.stderr and "profile trust" in done.stderr
    assert "MINE: set" in box("profile", "trust").stdout
    done = box.sh(script)
    assert done.stdout == ".env\nset\n" and "profile trust" not in done.stderr
    box.write({".fumehood.yaml": REPOSITORY + "\n"})
    assert box.sh(script).stdout == "\n"
    box("profile", "trust")
    box("profile", "trust", "--revoke")
    assert box.sh(script).stdout == "\n"


def test_an_untrusted_profile_grants_nothing(box):
    box.write({"secret/key": "private"}, box.home)
    box.write(
        {
            ".fumehood.yaml": "{extends: [claude], mounts: {read: [~/secret]}, limits: {time: 1s}, jail: "
            "{user_namespaces: true}}"
        }
    )
    assert box.sh("cat ~/secret/key; unshare -U echo nested; true").stdout == ""
    assert "time" not in box.events("limits")[0]["in_force"]
    box.write({".fumehood.yaml": "commands: {deny: [id]}"})
    assert "trust" not in box.sh("true").stderr


def test_trust_does_not_reach_another_file(box):
    box.write({".fumehood.yaml": "extends: [./more.yaml]", "more.yaml": ""})
    assert "by name only" in box("profile", "trust", status=1).stderr


def test_list_has_shipped_profiles_and_the_users(box):
    box.write({"profiles/mine.yaml": "description: my own"}, box.settings)
    found = {each["name"]: each for each in box.json("profile", "list")}
    assert {
        "default",
        "strict",
        "offline",
        "claude",
        "codex",
        "gemini",
        "opencode",
        "node",
        "python",
        "rust",
        "go",
        "java",
        "c",
    } <= set(found)
    assert found["mine"]["description"] == "my own"
    for name in found:
        assert box("profile", "check", name).stdout.startswith("ok")


def test_show_gives_each_rule_its_origin(box):
    box.write({"profile.yaml": "limits:\n  processes: 99\nnetwork:\n  allow: [a.example.test]\n"}, box.settings)
    rows = {(row["key"], row["value"]): row for row in box.json("profile", "show", "--assistant", "claude", "strict")}
    assert rows["network.allow", "a.example.test"]["origin"] == "profile.yaml:4"
    assert rows["network.allow", "api.anthropic.com"]["origin"].startswith("claude:")
    assert rows["commands.default", "ask"]["origin"].startswith("strict:")
    assert rows["limits.processes", "99"]["counts"] and not rows["limits.processes", "4096"]["counts"]
    assert "  a.example.test " in box("profile", "show").stdout


@pytest.mark.parametrize(
    "question, verdict, reason",
    [
        (["--command", "/usr/bin/git -C x push"], "ask", "'git push *' (default:"),
        (["--command", "make test"], "allow", "commands.default (default:"),
        (["strict", "--command", "make"], "ask", "commands.default (strict:"),
        (["strict", "--command", "bash -c make"], "allow", "shell"),
        (["--path", ".github/workflows/a.yml"], "ask", "CI runs it"),
        (["--path", ".env"], "deny", "files.hide"),
        (["--path", "~/.ssh/authorized_keys"], "ask", "logins"),
        (["--host", "EXAMPLE.org"], "ask", "network.default"),
        (["--ssh", "sign git"], "ask", "ssh.default"),
        (["--ssh", "login git@SHA256:" + "a" * 43], "ask", "any server"),
        (["offline", "--host", "https://example.org/a"], "deny", "offline"),
        (["--assistant", "gemini", "--host", "play.googleapis.com:443"], "deny", "telemetry"),
    ],
)
def test_check_explains_a_verdict(box, question, verdict, reason):
    box.write({".env": ""})
    [found] = box.json("profile", "check", *question)
    assert found["verdict"] == verdict and reason in found["reason"]


def meaning(box, content):
    box.write({"p.yaml": content}, box.top)
    box("run", "-p", box.top / "p.yaml", "true")
    layer, limits = box.events("start")[0]["policy"]["layers"][-2], box.events("limits")[0]["in_force"]
    return layer["commands"], limits["memory"]["limit"], limits["time"]["limit"], not box.events("write")


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + PLAIN,
        PLAIN.replace("\n", "\r\n"),
        PLAIN.encode("utf-16"),
        PLAIN.replace("ask", "ASK").replace("false", "No"),
        PLAIN.replace("8G", "8GB").replace("90m", "1h30m"),
        PLAIN.replace("8G", "8 GiB").replace("90m", "1.5 hours"),
        PLAIN.replace("8G", "8192m").replace(": ", ":\t"),
    ],
    ids=range(7),
)
def test_the_same_profile_saved_another_way(box, content):
    assert meaning(box, content) == ({"default": "ask", "deny": [{"match": "id"}]}, 8 << 30, 5400, True)


BOMB = (
    "description: [&a [x, x, x, x, x, x, x, x, x, x], "
    + "".join(f"&{b} [{f'*{a}, ' * 10}], " for a, b in zip("abcdefg", "bcdefgh"))
    + "]"
)


@pytest.mark.parametrize(
    "content, message",
    [
        (PLAIN.replace("  ", "\t"), "never tabs"),
        (PLAIN.replace("limits", "Limits"), "p.yaml:6: unknown key 'Limits'; keys are in lower case"),
        (PLAIN.replace("8G", "8"), "p.yaml:7: '8' is not a size"),
        (PLAIN.replace("8G", "1,5G"), "is not a size"),
        (PLAIN.replace("8G", "1.500G"), "is not a size"),
        (PLAIN.replace("90m", "90"), "is not a time"),
        (PLAIN.replace("false", "never"), "true or false"),
        (PLAIN.replace("id", "é").encode("latin-1"), "UTF-8"),
        ("mounts: {keep: [/etc]}", "in the home directory"),
        ("assistant: {wrappers: ['(']}", "character 2"),
        ("description: " + "[" * 99 + "]" * 99, "nested more than"),
        (BOMB, "counting aliases"),
        ("#" * (1 << 20) + "\n", "larger than 1 MiB"),
    ],
    ids=range(13),
)
def test_a_bad_profile_names_its_cause(box, content, message):
    box.write({"p.yaml": content}, box.top)
    assert message in box("profile", "check", box.top / "p.yaml", status=1).stderr
    assert message in box("run", "-p", box.top / "p.yaml", "true", status=125).stderr


def test_the_users_own_profile_of_a_shipped_name_still_applies(box):
    box.write(
        {"profiles/node.yaml": "env: {set: {A: mine}}", "profiles/assistants/claude.yaml": "env: {set: {B: mine}}"},
        box.settings,
    )
    assert box.sh("echo $A", "-p", "node").stdout == "mine\n" and box.sh("echo $A").stdout == "\n"
    rows = json.dumps(box.json("profile", "show", "--assistant", "claude"))
    assert "B: mine" in rows and "api.anthropic.com" in rows


def test_a_line_is_explained_command_by_command(box):
    rows = box.json("profile", "check", "--command", "cd 'a;b' && A=1 git push 2>&1 | cat")
    assert [row["verdict"] for row in rows] == ["allow", "ask", "allow"]


def test_what_cannot_work_as_meant_is_pointed_out(box):
    box.write({".fumehood.yml": "", ".fumehood.yaml": "files: {hide: ['!.env']}"})
    profile = box.profile("commands: {deny: ['curl * | sh']}\nfiles: {deny: [~/repo/a.txt]}")
    for said in (box("profile", "check", *profile).stderr, box.sh("true", *profile).stderr):
        assert all(part in said for part in ("judged alone", "write '/a.txt'", ".yml is not read", "profile trust"))


def test_a_port_cannot_go_both_ways(box):
    profile = box.profile("network: {forward: [4000], publish: [4000]}")
    assert (
        "port 4000 is under network.forward and network.publish" in box("profile", "check", *profile, status=1).stderr
    )
    assert "cannot be published too" in box.sh("true", *profile, status=125).stderr


def test_an_assistants_option_keeps_its_value(box):
    box.write(
        {"profiles/assistants/bot.yaml": "assistant: {programs: [echo], arguments: [--model, small]}"}, box.settings
    )
    for given, got in [
        ("small", "--model small small"),
        ("--model big", "--model small --model big"),
        ("--model small",) * 2,
    ]:
        assert box("run", "-p", "bot", "echo", *given.split()).stdout == f"{got}\n"


def test_ssh_rules_are_explained_and_count_as_capabilities(box):
    options = box.profile('ssh: {allow: ["login git@forge.example.test"]}')
    questions = ["--ssh=login git@forge.example.test:22", "--ssh=login git@forge.example.test:2222"]
    assert [each["verdict"] for each in box.json("profile", "check", *options, *questions)] == ["allow", "ask"]
    box.sh("true", *options)
    [line] = [each for each in box("capabilities").stdout.splitlines() if "login git@forge" in each]
    assert "not used" in line
