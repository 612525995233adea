"""Prompts, the live panes, and how the interface looks."""

import os
import re
import shlex
import signal

import pytest

from tests.harness import PREFIX, ROOT, until


def agent(box, *lines, options=(), **more):
    """An assistant that runs each line as its own command line, then waits."""
    box.commit(
        {"agent": "#!/bin/sh\n" + "".join(f"sh -c {shlex.quote(line)}\n" for line in lines) + "echo idle; read x\n"}
    )
    (box.repo / "agent").chmod(0o755)
    return box.terminal(f"fumehood run {shlex.join(options)} ./agent", **more)


def test_a_prompt_rings_and_never_takes_the_keyboard(box):
    terminal = agent(box, "read x; git push")
    terminal.see("1 agent")
    terminal.tmux("pipe-pane", f"cat >{box.top}/raw")
    terminal.press("Enter")
    terminal.see("WAITING 1/1", "why: it changes a remote repository", "from: read x; git push", "saves: git push")
    terminal.settle()
    terminal.press("y", "Enter", PREFIX, "Space", PREFIX)
    terminal.send(b"\033[200~y\033[201~")
    terminal.press(PREFIX, "Enter")
    terminal.see("Would save", "/usr/bin/git")
    assert len(box.json("pending")) == 1
    raw = (box.top / "raw").read_bytes()
    assert b"\a" in raw and b"\033]9;fumehood: waiting to run git push" in raw


def test_a_long_prompt_takes_more_rows(box):
    words = [f"branch-{n}" for n in range(25)]
    terminal = agent(box, f"git push origin {' '.join(words)} --force-with-lease", size=(80, 24))
    terminal.see("WAITING 1/1")
    bar = terminal.screen().partition("WAITING 1/1")[2].partition("why:")[0]
    assert bar.split() == ["run", "git", "push", "origin", *words, "--force-with-lease"]


def test_a_prompt_that_has_just_come_ignores_allow_keys(box):
    terminal = agent(box, "git push a & git push b; wait")
    terminal.see("WAITING 1/2")
    terminal.settle()
    terminal.send(b"\034.\034y")
    terminal.see("WAITING 2/2", "This prompt is new")
    assert len(box.json("pending")) == 2


def test_an_answer_never_goes_to_another_prompt_than_the_one_being_read(box):
    terminal = agent(box, "git push a; git push b")
    terminal.see("WAITING")
    terminal.press(PREFIX, "Enter")
    terminal.see("Would save  git push a")
    box("answer", box.prompts()[0]["id"], "deny")
    terminal.answer("run git push b", "y")
    terminal.see("this is another")
    assert box.prompts()


def test_scopes_widening_and_revoking(box):
    terminal = agent(
        box, "ls a.txt", "ls a.txt", "id -u", "id -g", "uname; date", "read x", "id -u", options=["-p", "strict"]
    )
    terminal.answer("run ls a.txt", "a")
    terminal.answer("run id -u", "w")
    terminal.press("x", "Enter")
    terminal.see("does not match")
    terminal.press("BSpace", "BSpace", "BSpace", "*", "Enter", "s")
    terminal.answer("run uname", "l")
    terminal.see("read x", absent=["WAITING"])
    terminal.press(PREFIX, "R")
    terminal.see("always   allow  command  ls a.txt", "session  allow  command  id *")
    terminal.press("j", "x")
    terminal.see("Revoked id *")
    terminal.press("Escape", "Enter")
    terminal.answer("run id -u", "n")
    terminal.see("idle")
    assert len(box.events("prompt")) == 4
    box.sh("ls a.txt", "-p", "strict")


def test_commands_fold_filter_and_show_their_diff_and_hosts(box, server):
    box.commit({"Makefile": "all:\n\t@curl -so page http://a.example.test/\n\t@uname -s\n\t@false\n"})
    terminal = agent(box, "ls", "make -s all", options=box.profile(server.routes("default: allow")))
    terminal.see("idle", "make -s all  ▸ 4", "exit 2", "A page", "ALLOW a.example.test:80", "×1", "↓", absent=["uname"])
    terminal.press(PREFIX, "2", "Space", "j", "Space")
    terminal.see("uname -s")
    terminal.press("k", "Enter")
    terminal.see("Contacted", "a.example.test:80", "+hello")
    terminal.press("Escape", "/")
    terminal.enter("uname")
    terminal.see("/uname  1 of 8")
    terminal.press("3", "Enter")
    terminal.see("+++ b/page")
    terminal.press("q", "4", "Enter")
    terminal.see("1 allowed, 0 denied", "by make -s all")
    terminal.press("q", "5")
    assert re.search(
        r"(?s)run +make.*create +page.*connect +a.example|run +make.*connect +a.example.*create +page",
        terminal.see("[5 Timeline]"),
    )


def test_text_from_the_jail_is_escaped(box):
    terminal = agent(box, r'''touch "$(printf 'a\033[2Jb\342\200\256c')"; git push "$(printf 'x\nWAITING')"''')
    terminal.see(r"A a\x1b[2Jb<U+202E>c", r"run git push 'x\nWAITING'")


def test_a_dead_supervisor_is_told_and_its_work_reviewed(box):
    terminal = agent(box, "echo x >b")
    terminal.see("idle")
    os.kill(box.supervisor(), signal.SIGKILL)
    terminal.see("The supervisor died", "Review", "A b")
    terminal.settle()
    terminal.press("q")
    terminal.see("[status 125]")


def test_rm_waits_for_the_review(box):
    terminal = box.terminal("fumehood run --rm sh -c 'echo x >b'")
    terminal.see("Review", "--rm asks")
    terminal.settle()
    terminal.press("a", "w", "y", "q")
    terminal.see("[status 0]")
    assert box.read("b") == "x\n" and box.json("list") == []


@pytest.mark.parametrize(
    "theme, sign",
    [("dark", "╭"), ("light", "38;5;130m"), ("high-contrast", "[97m"), ("monochrome", "┌"), ("large-room", "┏")],
)
def test_shipped_themes(box, theme, sign):
    terminal = agent(box, "git push", FUMEHOOD_THEME=theme)
    terminal.see("WAITING", "1 waiting")
    assert sign in terminal.screen("-e")


def test_a_light_terminal_gets_the_light_theme(box):
    terminal = agent(box, "git push", COLORFGBG="0;15")
    terminal.see("WAITING")
    assert "48;5;221m" in terminal.screen("-e")


def test_no_colour_and_an_ascii_locale(box):
    terminal = agent(box, "touch é; git push", NO_COLOR="1", LANG="C")
    assert terminal.see("WAITING", "A <U+00E9>", "+--").isascii()
    assert not re.search(r"\033\[[34][0-8]", terminal.screen("-e"))


def test_the_users_theme_and_keys(box):
    box.write({"themes/mine.yaml": "extends: dark\nborders: double\nroles: {prompt: '#ffffff on 53'}\n"}, box.settings)
    box.write({"settings.yaml": "theme: mine\nkeys: {prefix: ctrl-a, prompt.deny: [f5]}\n"}, box.settings)
    terminal = agent(box, "git push")
    terminal.see("WAITING", "╔", "ctrl-a then", "f5 deny")
    assert "48;5;53m" in terminal.screen("-e")
    terminal.press("C-a", "F5")
    terminal.see("the user refused")


@pytest.mark.parametrize(
    "name, text, cause",
    [
        ("settings", "\nkeys: {review.acept: y}", "no action"),
        ("settings", "\nkeys: {review.accept: n}", "taken by review.reject"),
        ("settings", "\nkeys: {prompt.once: space}", "never allow"),
        ("settings", "\nkeys: {prefix: x}", "needs that key"),
        ("settings", "\nkeys: {prefix: ctrl-m}", "as enter"),
        ("settings", "\nkeys: {review.accept: j}", "taken by list.down"),
        ("settings", "\ntheme: absent", "no theme"),
        ("themes/mine", "roles:\n  added: greeen", "greeen"),
        ("themes/mine", "roles:\n  added: #00ff00", "quotes"),
        ("themes/mine", "roles:\n  aded: green", "aded"),
    ],
)
def test_a_mistake_in_settings_names_its_file_and_line(box, name, text, cause):
    box.write({"settings.yaml": "theme: mine\n", f"{name}.yaml": text}, box.settings)
    errors = box("keys", status=1).stderr
    assert f"{name}.yaml:2" in errors and cause in errors


def test_settings_may_use_the_default_keys_of_later_actions(box):
    taken = {"session.zoom": "vOTS", "review.split": "HCRT", "review.edit": "EVIx", "review.resolve": "vFlL"}
    box.write({"settings.yaml": "keys: " + str({name: list(keys) for name, keys in taken.items()})}, box.settings)
    shown = box("keys").stdout
    for name, keys in taken.items():
        assert re.search(f"{name} +{', '.join(keys)} ", shown)


def test_the_manual_lists_the_keys_in_force(box):
    manual = (ROOT / "man/fumehood-keys.7.md").read_text()
    for line in box("keys").stdout.splitlines():
        name, keys, text = re.split(r"  +", line)
        keys = keys.replace("|", "\\|")
        assert f"| `{keys}` | `{name}` | {text} |\n" in manual


def test_attaching_to_a_headless_session_shows_and_answers(box):
    client = box.start("echo one; echo two; git push; echo $?")
    terminal = box.terminal("fumehood attach")
    terminal.answer("git push", "n")
    assert client.communicate()[0] == "one\ntwo\n126\n"
    until(lambda: "one\ntwo\n" in terminal.screen(), terminal.screen)
