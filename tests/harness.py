"""A scratch HOME and repository, the real program in it, and the means to watch it."""

import itertools
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import threading
import time
import unicodedata
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
FUMEHOOD = str(ROOT / "build/fumehood")
SABOTAGE = str(ROOT / "build/tests/e2e/sabotage.so")
IN_VM = bool(os.environ.get("IN_VM"))
PATIENCE = 180 if IN_VM else 30
PREFIX = "C-\\"
YAMA = Path("/proc/sys/kernel/yama/ptrace_scope")
YAMA_SCOPE = int(YAMA.read_text()) if YAMA.exists() else 0


races_the_clock = pytest.mark.skipif(IN_VM, reason="an emulated CPU is too slow for it")


def until(condition, what="the condition", patience=PATIENCE):
    deadline = time.monotonic() + patience
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up on {what() if callable(what) else what}"
        time.sleep(0.02)
    return result


def snapshot(top):
    """Every file and link beneath a directory, .git apart."""
    found = {}
    for directory, directories, names in os.walk(os.fsencode(top)):
        directories[:] = [name for name in directories if name != b".git"]
        for path in (os.path.join(directory, name) for name in names + directories):
            key = os.fsdecode(os.path.relpath(path, os.fsencode(top)))
            if os.path.islink(path):
                found[key] = ("link", os.readlink(path))
            elif os.path.isfile(path):
                with open(path, "rb") as file:
                    found[key] = ("exec" if os.stat(path).st_mode & 0o100 else "file", file.read())
    return found


def processes():
    """The pid, parent, name and state of every process."""
    for entry in Path("/proc").glob("[0-9]*"):
        try:
            head, _, tail = (entry / "stat").read_text(errors="replace").rpartition(")")
        except OSError:
            continue
        yield int(entry.name), int(tail.split()[1]), head.partition("(")[2], tail.split()[0]


def is_alive(pid):
    return any(each == pid and state != "Z" for each, _, _, state in processes())


def link_text(path):
    try:
        return os.readlink(path)
    except FileNotFoundError:  # A descriptor that was closed meanwhile.
        return None


def children(pid):
    return {name: each for each, parent, name, _ in processes() if parent == pid}


def gateway_of(supervisor):
    """The gateway is forked by its zygote. Returns None while there is none."""
    return children(children(supervisor).get("fumehood-zygote", -1)).get("fumehood-gatewa")


class Box:
    """A temporary home directory with a git repository. Calling it runs fumehood there."""

    def __init__(self, top, exists=False):
        self.top = top
        self.home = top / "home"
        self.repo = self.home / "repo"
        self.settings = self.home / ".config/fumehood"
        self.repo.mkdir(parents=True, exist_ok=exists)
        self.env = {
            "HOME": str(self.home),
            "PATH": f"{ROOT}/build:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "SHELL": "/bin/sh",
            "TZ": "UTC",
            "GIT_CONFIG_NOSYSTEM": "1",  # A credential helper of this machine would add a notice.
            **{name: os.environ.get(name, "") for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS")},
        }
        self.started, self.terminals = [], []
        if exists:
            return
        self.git("init", "-q", "-b", "main")
        self.git("config", "user.name", "test")
        self.git("config", "user.email", "test@example.test")
        self.commit({"a.txt": "one\n"})

    def close(self):
        for terminal in self.terminals:
            terminal.close()
        for control in self.home.glob(".local/state/fumehood/**/sessions/*/control"):
            if pid := self.supervisor(control.parent):
                os.kill(pid, signal.SIGKILL)
        for process in self.started:
            process.kill()
            process.communicate()

    def git(self, *words, **options):
        done = subprocess.run(["git", *words], cwd=self.repo, env=self.env, capture_output=True, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode(errors="replace")

    def write(self, files, top=None):
        for name, content in files.items():
            path = (top or self.repo) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)

    def commit(self, files):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "files")

    def let_ssh_keygen_run(self, *others):
        """ssh-keygen refuses a user whom the system does not know, so this wraps it for these boxes."""
        if not subprocess.run(["getent", "passwd", str(os.getuid())], capture_output=True).returncode:
            return
        top = self.top
        self.write({"passwd": f"user:x:{os.getuid()}:1:::\n", "group": "user:x:1:\n"}, top)
        wrapper = f"LD_PRELOAD=libnss_wrapper.so NSS_WRAPPER_PASSWD={top}/passwd NSS_WRAPPER_GROUP={top}/group"
        self.write({"bin/ssh-keygen": f'#!/bin/sh\n{wrapper} exec {shutil.which("ssh-keygen")} "$@"\n'}, top)
        (top / "bin/ssh-keygen").chmod(0o755)
        for box in (self, *others):
            box.env["PATH"] = f"{top}/bin:{box.env['PATH']}"

    def read(self, name):
        return (self.repo / name).read_text()

    def profile(self, text, name="profile"):
        self.write({f"{name}.yaml": text}, self.top)
        return ["-p", str(self.top / f"{name}.yaml")]

    def __call__(self, *words, status=0, env=None, raw=False, **options):
        """Runs fumehood, and checks its exit status unless that is None."""
        options.setdefault("cwd", self.repo)
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        if not raw:
            options.update(encoding="utf-8", errors="surrogateescape")
        done = subprocess.run(
            [FUMEHOOD, *map(str, words)],
            env={**self.env, **(env or {})},
            capture_output=True,
            timeout=4 * PATIENCE,
            **options,
        )
        assert status is None or done.returncode == status, (words, done.returncode, done.stderr)
        return done

    def sh(self, script, *options, verb="run", **more):
        return self(verb, *options, "--", "sh", "-c", script, **more)

    def python(self, script, *options, **more):
        return self("run", *options, "--", "python3", "-c", script, **more)

    def unshared(self, script, *more):
        """Runs a script with the right to mount, in namespaces of its own."""
        words = ["unshare", "--map-current-user", "--keep-caps", "--mount", *more, "sh", "-c", script]
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": 4 * PATIENCE}
        return subprocess.run(words, cwd=self.repo, env=self.env, **options)

    def json(self, *words):
        return [json.loads(line) for line in self(*words, "--json").stdout.splitlines()]

    def events(self, kind=None, /, **fields):
        fields.update({"type": kind} if kind else {})
        return [event for event in self.json("log") if fields.items() <= event.items()]

    def changes(self):
        return {change["path"]: change for change in self.json("changes")}

    def start(self, script, *options, env=None):
        """Runs a script in the background, where it waits for answers and for its stdin."""
        return self.spawn(*options, "--", "sh", "-c", script, env=env)

    def spawn(self, *words, env=None):
        before = len(self.json("list"))
        process = subprocess.Popen(
            [FUMEHOOD, "run", "--ask", "wait", *map(str, words)],
            cwd=self.repo,
            env={**self.env, **(env or {})},
            errors="replace",
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        self.started.append(process)
        until(lambda: len(self.json("list")) > before, "the session")
        return process

    def prompts(self, count=1):
        return until(lambda: len(found := self.json("pending")) == count and found, "prompts")

    def directory(self):
        return Path(self.json("list")[0]["path"])

    def supervisor(self, directory=None):
        locks = str((directory or self.directory()) / "locks")
        for pid, _, name, _ in sorted(processes(), reverse=True):  # An earlier run's may still be syncing.
            try:
                if name == "fumehood-superv" and any(
                    link_text(fd) == locks for fd in Path(f"/proc/{pid}/fd").iterdir()
                ):
                    return pid
            except OSError:
                continue
        return None

    def terminal(self, command, size=(160, 45), **env):
        self.terminals.append(Terminal(self, command, size, env))
        return self.terminals[-1]


class Terminal:
    """A command in a tmux server of its own. Its exit status is printed after it."""

    def __init__(self, box, command, size, env):
        self.box = box
        self.socket = str(box.top / f"tmux{len(box.terminals)}")
        self.env = {**box.env, **env}
        configuration = box.top / "tmux.conf"
        configuration.write_text(
            "set -g status off\nset -g escape-time 0\nset -g set-clipboard on\n"
            "set -g default-terminal tmux-256color\n"
        )
        exports = "".join(f"export {name}={shlex.quote(value)}; " for name, value in env.items())
        script = f'{exports}{command}; echo "[status $?]"; exec cat'
        self.tmux("-f", configuration, "new-session", "-d", "-x", size[0], "-y", size[1], "sh", "-c", script)

    def tmux(self, *words, check=True):
        return subprocess.run(
            ["tmux", "-u", "-S", self.socket, *map(str, words)],
            cwd=self.box.repo,
            env=self.env,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=check,
        ).stdout

    def close(self):
        self.tmux("kill-server", check=False)

    def screen(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def variable(self, name):
        return self.tmux("display", "-p", f"#{{{name}}}").strip()

    def client(self):
        return children(int(self.variable("pane_pid")))["fumehood"]

    def see(self, *texts, absent=(), patience=PATIENCE):
        def look():
            screen = self.screen()
            return all(t in screen for t in texts) and not any(t in screen for t in absent) and screen

        return until(look, lambda: f"{texts} without {absent} in\n{self.screen()}", patience)

    def press(self, *keys):
        for key in keys:
            if key == "Escape":
                self.send(b"\033[27u")  # The bare byte would mean Alt, if it were read with the next key.
            else:
                self.tmux("send-keys", key)

    def type(self, text):
        self.tmux("send-keys", "-l", "--", text)

    def enter(self, text):
        self.type(text)
        self.press("Enter")

    def enter_at(self, prompt, text):
        """Waits for a prompt at the end of the pane. A job that is ending could read a line typed before it."""
        until(lambda: "".join(self.pane()).endswith(prompt), lambda: f"{prompt} in\n{self.screen()}")
        self.enter(text)

    def send(self, data):
        self.tmux("send-keys", "-H", *(f"{byte:02x}" for byte in data))

    def settle(self):
        """Outlasts the moment in which something new on screen cannot be allowed or accepted."""
        time.sleep(0.6)

    def read_on(self, *texts):
        """Waits for the texts in a lesson, and presses Enter whenever it stops for the room to read."""
        passed = set()

        def look():
            screen = self.screen()
            if all(text in screen for text in texts):
                return screen
            if (stop := re.search(r"step \d+ of \d+  Enter: \w{4}", screen)) and stop[0] not in passed:
                passed.add(stop[0])
                self.press("Enter")

        return until(look, lambda: f"{texts} in\n{self.screen()}")

    def read_debrief(self):
        """Turns the pages of a lesson's debrief and leaves it. Returns their words."""
        pages = [self.see("Debrief: ", "page 1 of")]
        self.settle()
        while "enter next" in pages[-1]:
            self.press("Enter")
            pages.append(self.see(f"page {len(pages) + 1} of"))
        self.press("q")
        self.see("[status 0]")
        return " ".join(" ".join(pages).split())

    def answer(self, waiting, key):
        self.see("WAITING", waiting)
        self.settle()
        self.press(PREFIX, key)

    def pane(self):
        """The rows of the assistant's pane, without its frame."""
        _, top, *rows = self.screen().splitlines()
        inside = itertools.takewhile(lambda row: row.startswith("│"), rows)
        return [first_columns(row[1:], top.index("╮") - 1).rstrip() for row in inside]


def first_columns(text, count):
    widths = (0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)
    return "".join(c for c, end in zip(text, itertools.accumulate(widths)) if end <= count)


class Server(ThreadingHTTPServer):
    """A web server on the test's own loopback, which notes each request."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.requests.append((self.headers["Host"], self.path))
            self.send_response(200)
            self.send_header("Content-Length", "6")
            self.end_headers()
            self.wfile.write(b"hello\n")

        def log_message(self, *words):
            pass

    def __init__(self):
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.requests = []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def routes(self, more=""):
        return f'network:\n  hosts: {{"*.example.test": "127.0.0.1:{self.server_port}"}}\n  {more}\n'
