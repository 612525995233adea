"""The assistant's pane as a terminal."""

import os
import re
import shlex
import shutil
import signal

import pytest

from tests.harness import PREFIX, until, races_the_clock

# Prints its argument, then notes every byte that it gets in a file.
LISTENER = """
import os, sys, tty
tty.setraw(0)
os.write(1, sys.argv[1].encode().decode("unicode_escape").encode("latin-1") + b"listening")
while True:
    data = os.read(0, 4096)
    with open("heard", "ab") as file: file.write(data)
"""


def listen(box, output, **env):
    box.commit({"listen.py": LISTENER})
    terminal = box.terminal(f"fumehood run python3 listen.py {shlex.quote(output)}", **env)
    terminal.see("listening")
    return terminal


def hear(box, expected):
    path = box.directory() / "upper/heard"
    until(
        lambda: path.exists() and path.read_bytes() == expected,
        lambda: f"{expected}: {path.exists() and path.read_bytes()}",
        10,
    )


def shell(box, size=(160, 45), **env):
    terminal = box.terminal("fumehood run env PS1='prompt> ' bash --norc", size, **env)
    terminal.see("prompt>")
    return terminal


def test_colours_and_attributes_arrive(box):
    output = r"\033[38;2;1;22;233mtrue\033[0;2mdim\033[22;1;3;48:5:200mmix\033[m"
    styled = listen(box, output, COLORTERM="truecolor").screen("-e")
    for style, text in ("38;2;1;22;233", "true"), ("(0;)?2", "dim"), ("48;5;200", "mix"):
        assert re.search(rf"\x1b\[{style}m(\x1b\[\d+m)*{text}", styled), styled


def test_colours_fit_a_poorer_terminal(box):
    assert "38;5;196m" in listen(box, r"\033[38;2;255;0;0mred").screen("-e")


def test_wide_and_combining_characters_keep_their_columns(box):
    terminal = listen(box, r"日本🦀🫠e\xcc\x81\033[6n")
    hear(box, b"\033[1;10R")
    assert terminal.pane()[0].startswith("日本🦀🫠e\u0301listening")


def test_queries_are_answered_once_even_with_two_terminals(box):
    listen(box, r"\033[c\033[?2026$p\033[?u\033]11;?\007\033[5n")
    box.terminal("fumehood attach").see("listening")
    hear(box, b"\033[?62;22c\033[?2026;2$y\033[?0u\033]11;rgb:0000/0000/0000\033\\\033[0n")


@pytest.mark.parametrize(
    "modes, expected",
    [
        ("", b"\n\033[A\003\033\034"),
        (r"\033[>1u\033[?1h", b"\033[13;2u\033OA\033[99;5u\033[27u\033[92;5u"),
        (r"\033[>4;2m", b"\033[27;2;13~\033[A\003\033\034"),
    ],
)
def test_keys_are_sent_as_the_program_asked(box, modes, expected):
    terminal = listen(box, modes)
    terminal.send(b"\033[13;2u")
    terminal.press("Up", "C-c", "Escape", PREFIX, PREFIX)
    hear(box, expected)


def test_a_paste_is_bracketed_and_holds_no_keys(box):
    terminal = listen(box, r"\033[?2004h")
    terminal.send(b"\033[200~a\rb\034d\033[201~")
    hear(box, b"\033[200~a\rb\034d\033[201~")


def test_the_mouse_is_in_the_panes_own_coordinates(box):
    listen(box, r"\033[?1000;1002;1006h").send(b"\033[<0;12;7M\033[<0;12;7m\033[<64;12;7M")
    hear(box, b"\033[<0;11;5M\033[<0;11;5m\033[<64;11;5M")


def test_nothing_reaches_the_outer_terminal(box):
    terminal = shell(box)
    terminal.tmux("pipe-pane", f"cat >{box.top}/raw")
    terminal.enter(
        r"printf '\e]2;EVIL\a\e]52;c;EVIL\a\ePtmux;EVIL\e\\\e_EVIL\e\\\e[21t\x9d2;x\x9c' | tr EVIL vile; echo $((6*7))"
    )
    terminal.enter(r"head -c 3000000 /dev/urandom; printf '\030\ec'; echo $((7*7))done")
    terminal.see("49done", "1 env")
    raw = (box.top / "raw").read_bytes()
    assert raw and not re.search(rb"\x1b[\]P_^]|\x1b\[\d*t|vile\x07", raw)
    raw.decode()


def test_job_control_and_resizing(box):
    terminal = shell(box)
    terminal.enter("sleep 600")
    until(lambda: box.events("exec", argv=["sleep", "600"]))
    terminal.press("C-z")
    terminal.see("Stopped")
    terminal.enter_at("prompt>", "fg")
    until(lambda: terminal.pane().count("sleep 600") == 1)
    terminal.press(PREFIX, "p")
    terminal.see("PAUSED")
    terminal.press(PREFIX, "p")
    terminal.see("running")
    terminal.press("C-c")
    until(lambda: box.events("exit", pid=box.events("exec", argv=["sleep", "600"])[0]["pid"]))
    terminal.see("^C")
    assert terminal.screen().count("Stopped") == 1
    terminal.tmux("resize-window", "-x", 40, "-y", 10)
    terminal.see("Needs 60x16")
    terminal.tmux("resize-window", "-x", 80, "-y", 24)
    terminal.see("prompt>")
    terminal.enter("stty size")
    terminal.see("13 78")
    terminal.press(PREFIX, "z")
    terminal.enter("stty size")
    terminal.see("19 78")


def test_vim_looks_as_it_does_in_tmux(box):
    if not (vim := shutil.which("vim") or shutil.which("vim.tiny")):
        pytest.skip("vim is not installed")
    box.commit({"f": "".join(f"{n}\t日本 {'x' * n}\n" for n in range(100))})
    command = f"{vim} -u NONE -N -n f"
    inside, bare = box.terminal(f"fumehood run {command}", (80, 24)), box.terminal(
        command, (78, 13), TERM="xterm-256color"
    )
    for terminal, frame in (inside, 1), (bare, 0):
        terminal.see("日本")
        terminal.press("C-f", "C-f", *"ddOnew")
        terminal.see("new")
        until(lambda: int(terminal.variable("cursor_x")) == frame + 3, "the typing")
        terminal.send(b"\033")
        until(lambda: int(terminal.variable("cursor_x")) == frame + 2, "the end of inserting")
        terminal.press(*"80G", "C-y", "C-y", *"x:sp", "Enter")
    bare.see(":sp")
    until(lambda: inside.pane() == bare.screen().splitlines(), lambda: inside.screen() + bare.screen())


def test_scrollback_searches_and_copies(box):
    terminal = shell(box)
    terminal.enter("seq -f 'row %g.' 500")
    terminal.see("row 500.")
    terminal.send(b"\033[<64;12;7M")
    terminal.see("scrollback 3/", absent=["row 500."])
    terminal.type("x")
    terminal.see("prompt> x")
    terminal.press(PREFIX, "[", "/")
    terminal.enter("row 77.")
    terminal.see("row 78.")
    terminal.press("v", "j", "y")
    terminal.see("row 500.", "clipboard")
    assert terminal.tmux("show-buffer") == "row 77.\nrow 78."
    terminal.send(b"\033[<0;2;3M\033[<32;4;3M\033[<0;4;3m")
    until(lambda: terminal.tmux("show-buffer") == "row")


@pytest.mark.parametrize("wrap", ["cat", "fold -w 78"])
def test_a_login_link_is_copied_whole(box, wrap):
    link = "https://login.example.test/authorize?" + "&".join(f"key{n}=value{n}" for n in range(20))
    terminal = box.terminal(f"fumehood run sh -c \"echo '{link}' | {wrap}; echo Paste the code; read x\"", (80, 24))
    terminal.see("Paste the code")
    terminal.press(PREFIX, "u", "Enter")
    terminal.see("clipboard")
    assert terminal.tmux("show-buffer") == link


def test_detach_attach_and_a_second_terminal(box):
    first = shell(box)
    first.enter("echo $((6*7))")
    first.see("42")
    before = first.pane()
    first.press(PREFIX, "d")
    first.see("detached", "[status 0]")
    second = box.terminal("fumehood attach")
    until(lambda: "prompt>" in second.screen() and second.pane() == before)
    third = box.terminal("fumehood attach", (80, 24))
    third.see("prompt>")
    third.enter("stty size")
    second.see("13 78", "another terminal")
    second.enter("exit 5")
    for terminal in second, third:
        terminal.see("[status 5]")


@pytest.mark.parametrize("end", ["close", "kill"])
def test_losing_the_interface_loses_nothing(box, end):
    first = shell(box)
    first.enter("echo kept >b; git push")
    first.see("WAITING")
    first.close() if end == "close" else os.kill(first.client(), signal.SIGKILL)
    box.terminal("fumehood attach").see("echo kept", "WAITING", "A b")


def test_a_stalled_client_stalls_nothing_and_catches_up(box):
    terminal = box.terminal(
        "fumehood run sh -c 'echo ready; until [ -e go ]; do sleep 0.1; done; seq 1000000; : >done; read x'"
    )
    terminal.see("ready")
    os.kill(terminal.client(), signal.SIGSTOP)
    box("exec", "touch", "go")
    until(lambda: "done" in box.changes())
    os.kill(terminal.client(), signal.SIGCONT)
    terminal.see("1000000\x20", "999990")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGABRT])
def test_the_terminal_is_restored(box, number):
    terminal = shell(box, ASAN_OPTIONS="handle_abort=0")
    os.kill(terminal.client(), number)
    terminal.see("[status")
    assert [terminal.variable(name) for name in ("alternate_on", "mouse_any_flag", "cursor_flag")] == ["0", "0", "1"]
    terminal.type("echoed")
    terminal.see("echoed")


def test_last_words_outlast_the_screen(box):
    box.terminal("fumehood run no-such-program").see("cannot run no-such-program", "[status 127]")


def test_the_users_own_shell_is_in_the_same_jail(box):
    terminal = shell(box)
    terminal.enter("echo shared >/tmp/x; echo $((6*7))")
    terminal.see("42")
    terminal.press(PREFIX, "!")
    terminal.see("[6 Your shell]")
    terminal.enter("cat /tmp/x; tty")
    terminal.see("shared", "/dev/pts/1", absent=["│prompt>"])
    terminal.enter("exit")
    terminal.see("│prompt>", absent=["Your shell"])
    box.terminal("fumehood exec cat /tmp/x").see("shared", "[status 0]")
    terminal.press(PREFIX, "X")
    terminal.see("[status 129]")


@races_the_clock
def test_a_synchronised_frame_is_never_seen_half_drawn(box):
    frame = r"printf '\033[?2026h\033[HHALF'; sleep 0.02; printf '\033[Hwhole %s\033[?2026l' $n; sleep 0.1"
    box.commit({"frames": f"read x; for n in 1 2 3 4 5; do {frame}; done; read x"})
    terminal = box.terminal("fumehood run sh frames")
    terminal.see("1 sh")
    terminal.tmux("pipe-pane", f"cat >{box.top}/raw")
    terminal.press("Enter")
    terminal.see("whole 5")
    assert (box.top / "raw").read_bytes().count(b"HALF") < 3  # A frame that takes over 150 ms is shown as it is.
