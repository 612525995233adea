"""The user's tools, caches and settings reach the jail, and their tokens do not."""

import json
import os
import re
import shutil
import subprocess

import pytest

from tests.harness import YAMA_SCOPE, snapshot, until

TOKEN = "ghp_" + "a1B2c3D4e5f6G7h8i9J0k1L2m3N4o5P6q7R8"


def install(box, programs, links=None, top=None):
    top = top or box.home
    box.write({name: f"#!/bin/sh\n{text}\n" for name, text in programs.items()}, top)
    for name in programs:
        (top / name).chmod(0o755)
    for name, target in (links or {}).items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        os.symlink(target, top / name)


def on_path(box, *directories):
    box.env["PATH"] = ":".join([*(str(box.home / directory) for directory in directories), box.env["PATH"]])


def test_tools_under_home_are_found_without_the_tokens_beside_them(box):
    node = ".nvm/versions/node/v20"
    install(
        box,
        {
            f"{node}/lib/node_modules/tool/cli.js": 'cat "$(dirname "$(realpath "$0")")/../helper/data"',
            ".pyenv/shims/snake": "exec ~/.pyenv/versions/3/bin/snake",
            ".pyenv/versions/3/bin/snake": "echo pyenv",
            ".cargo/bin/crab": "cat ~/.rustup/settings.toml",
            ".local/share/helper/versions/2.1": "echo local",
            ".local/share/pipx/venvs/black/bin/black": 'cat "$(dirname "$(realpath "$0")")/../lib/data"',
            ".local/share/mise/installs/x/1/bin/x": "echo mise",
            ".local/share/mise/shims/x": "exec ~/.local/share/mise/installs/x/1/bin/x",
            "bin/mine": "echo mine",
        },
        {
            f"{node}/bin/tool": "../lib/node_modules/tool/cli.js",
            ".local/share/helper/current": "versions/2.1",
            ".local/bin/helper": f"{box.home}/.local/share/helper/current",
            ".local/bin/black": "../share/pipx/venvs/black/bin/black",
        },
    )
    tokens = [
        f"{node}/etc/npmrc",
        ".cargo/credentials.toml",
        ".local/share/keyrings/login",
        ".local/share/helper/auth",
        "bin/.env",
        "lib/key",
        ".netrc",
    ]
    box.write({name: TOKEN for name in tokens}, box.home)
    box.write(
        {
            f"{node}/lib/node_modules/helper/data": "nvm\n",
            ".rustup/settings.toml": "rustup\n",
            ".local/share/pipx/venvs/black/lib/data": "pipx\n",
        },
        box.home,
    )
    on_path(
        box,
        f"{node}/bin",
        ".pyenv/shims",
        ".cargo/bin",
        ".local/bin",
        ".local/share/mise/shims",
        "bin",
        "",
        ".local/share",
        "..",
    )
    box.env["CARGO_HOME"] = str(box.home / ".cargo")
    script = "tool; snake; crab; helper; black; x; mine; grep -rs ghp_a1B2 ~/..; true"
    assert box.sh(script).stdout.split() == ["nvm", "pyenv", "rustup", "local", "pipx", "mise", "mine"]
    assert box.sh(script, verb="resume").stdout.split()[-1] == "mine"
    assert box.sh("mine", *box.profile("mounts: {path: false}"), status=127)


def test_homebrew_and_nix_like_layouts_work(box):
    install(
        box,
        {"brew/Cellar/jq/1/bin/jay": "cat $(dirname $0)/../opt/lib/data", "store/abc-hello/bin/hi": "echo nix"},
        {
            "brew/bin/jay": "../Cellar/jq/1/bin/jay",
            "brew/opt/lib": "../Cellar/lib/2",
            "store/profile/bin/hi": f"{box.top}/store/abc-hello/bin/hi",
            "home/.nix-profile": "../store/profile",
        },
        box.top,
    )
    box.write({"brew/Cellar/lib/2/data": "brew\n", "brew/var/db": TOKEN}, box.top)
    on_path(box, box.top / "brew/bin", ".nix-profile/bin")
    assert box.sh(f"jay; hi; ls {box.top}/brew").stdout.split() == ["brew", "nix", "Cellar", "bin", "opt"]


def test_home_may_be_reached_through_a_link(box):
    os.symlink(box.top, box.top / "alias")
    alias = box.top / "alias/home"
    install(box, {".local/bin/tool": f"exec {alias}/.local/lib/real", ".local/lib/real": "echo found"})
    box.env.update(HOME=str(alias), PATH=f"{alias}/.local/bin:{box.env['PATH']}")
    assert box.sh("tool; touch ~/x", cwd=alias / "repo").stdout == "found\n"


def test_a_repository_cannot_choose_what_is_granted(box):
    box.write({".aws/credentials": TOKEN}, box.home)
    install(box, {}, {"bin": "../.aws", ".venv": "../.aws"}, box.repo)
    box.git("config", "core.excludesFile", "~/.aws/credentials")
    on_path(box, "repo/bin")
    assert box.sh("grep -Rs ghp_a1B2 ~ bin .venv; true", env={"VIRTUAL_ENV": str(box.repo / ".venv")}).stdout == ""


def test_the_command_is_found_wherever_it_is(box):
    install(box, {"elsewhere/tool": "ls $(dirname $0)"})
    box.write({"elsewhere/private": ""}, box.home)
    assert box("run", box.home / "elsewhere/tool").stdout == "tool\n"


def test_a_cache_starts_warm_and_its_writes_are_thrown_away(box):
    box.write({".cache/uv/wheel": "warm\n", "cache/a/b": "", "cache/token": TOKEN}, box.home)
    before = snapshot(box.home / ".cache")
    options = box.profile("mounts: {scratch: [~/cache], hide: [~/cache/token]}")
    script = "cd ~/.cache/uv; ls; flock lock sh -c 'echo more >>wheel'; cat wheel; rm -r ~/cache/a; ls ~/cache"
    assert box.sh(script, *options).stdout == box.sh(script, verb="resume").stdout == "wheel\nwarm\nmore\n"
    assert snapshot(box.home / ".cache") == before and (box.home / "cache/a/b").exists()
    assert box.changes() == {} and not (box.directory() / "scratch").exists()


def test_a_line_is_added_to_the_users_settings_once(box):
    box.write({".config/pnpm/rc": "color=false\n"}, box.home)
    for verb in "run", "resume":
        assert box.sh("cat ~/.config/pnpm/rc", verb=verb).stdout == "store-dir=~/.local/share/pnpm/store\ncolor=false\n"


def test_what_is_kept_lasts_for_its_workspace_alone(box):
    box.write({".example/hosts": "the host's\n"}, box.home)
    (box.home / "other").mkdir()
    options = box.profile("mounts: {keep: [~/.example, ~/.state.json, {path: ~/.example/login.json, shared: true}]}")
    box.sh(
        "ls ~/.example; cd; for f in .example/a .state.json .example/login.json; do echo $f >t; mv t $f; done",
        "--rm",
        *options,
    )
    show = "cd; cat .example/* .state.json; true"
    assert box.sh(show, *options).stdout.split() == [".example/a", ".example/login.json", ".state.json"]
    assert box.sh(show, "-C", box.home / "other", *options).stdout.split() == [".example/login.json"]
    box.sh("rm ~/.example/login.json", *options)
    assert box.sh(show, "-C", box.home / "other", *options).stdout == ""
    assert os.listdir(box.home / ".example") == ["hosts"]


def test_a_refreshed_login_reaches_a_running_session(box):
    options = box.profile("mounts: {keep: [{path: ~/.login.json, shared: true}]}")
    client = box.start("until cat ~/.login.json 2>/dev/null; do sleep 0.1; done", *options)
    box.sh("echo fresh >~/.login.json", *options)
    assert client.communicate()[0] == "fresh\n"


def test_a_link_in_place_of_a_kept_file_is_not_followed(box):
    box.write({"secret": TOKEN}, box.top)
    options = box.profile("mounts: {keep: [~/.state.json, ~/.d/x.json]}")
    box.sh(f"ln -s {box.top}/secret ~/.state.json; ln -s {box.top} ~/.d", *options)
    assert TOKEN not in box.sh("cat ~/.state.json; true", *options).stdout


def test_settings_come_from_a_link_farm_without_their_secrets(box):
    settings = {"theme": "dark", "env": {"GH": TOKEN}}
    npmrc = f"registry=https://me:pw12345678@npm.example.test/\n//npm.example.test/:_authToken={TOKEN}\n"
    box.write(
        {
            "dotfiles/claude/settings.json": json.dumps(settings),
            "dotfiles/claude/skills/a/SKILL.md": "skill\n",
            "dotfiles/npmrc": npmrc,
            "dotfiles/claude/.credentials.json": TOKEN,
        },
        box.home,
    )
    install(
        box,
        {"dotfiles/claude/hooks/go": "echo hook"},
        {".claude": "dotfiles/claude", ".npmrc": "dotfiles/npmrc", ".gitconfig": "missing"},
    )
    before = snapshot(box.home / "dotfiles")
    done = box.sh(
        "cd; cat .npmrc .claude/skills/a/*; .claude/hooks/go; cat .claude/settings.json; "
        "echo >.claude/settings.json; grep -r ghp_a1B2 .; true",
        "-p",
        "claude",
    )
    *lines, text = done.stdout.splitlines()
    assert [re.sub("placeholder[0-9a-f]+", "X", line) for line in lines if line] == [
        "registry=https://me:X@npm.example.test/",
        "//npm.example.test/:_authToken=X",
        "skill",
        "hook",
    ]
    assert (
        json.loads(text)["theme"] == "dark" and TOKEN not in text and "without its secret (GitHub token)" in done.stderr
    )
    assert snapshot(box.home / "dotfiles") == before


def test_git_has_the_users_identity_and_aliases_and_commits(box):
    box.git("config", "--remove-section", "user")
    box.git("config", "commit.gpgsign", "true")
    config = f"""
[user]
 name = Test "User"
 email = home@example.test
 signingkey = ABC
[commit]
 gpgsign = true
[core]
 hooksPath = ~/hooks
 fsmonitor = ~/watcher
 excludesFile = ~/ignored
[credential]
 helper = !echo password={TOKEN}
[include]
 path = ~/aliases
[includeIf "gitdir:{box.repo}/"]
 path = work
"""
    box.write(
        {
            ".gitconfig": config,
            "aliases": '[alias]\n last = "log -1 --format=\\"%an %ae\\""\n',
            "work": "[user]\nemail = work@example.test\n",
            "ignored": "*.swp\n",
        },
        box.home,
    )
    done = box.sh(
        "touch a.swp b; git add -A; git commit -qm b; git last; git ls-files; git config -l | grep ghp_; true"
    )
    assert done.stdout.splitlines() == ["Test User work@example.test", "a.txt", "b"]


def test_a_change_to_git_settings_reaches_the_next_session(box):
    def email():
        return box.sh("git config --global user.email", "--rm").stdout.strip()

    box.write({".gitconfig": "[user]\nemail = a@example.test\n[include]\npath = ~/later\n"}, box.home)
    assert [email(), email()] == ["a@example.test"] * 2
    box.write({"later": "[user]\nemail = b@example.test\n"}, box.home)
    assert email() == "b@example.test"
    box.write({"later": "[user]\nemail = c@example.test\n"}, box.home)
    assert email() == "c@example.test"
    (box.home / "later").unlink()
    assert email() == "a@example.test"


@pytest.mark.skipif(not shutil.which("ssh"), reason="ssh is not installed")
def test_ssh_starts(box):
    assert "hostname example.test" in box("run", "ssh", "-G", "example.test").stdout


def test_what_programs_expect_of_a_system_works(box):
    script = """
import multiprocessing, multiprocessing.shared_memory, os, pty, socket
memory = multiprocessing.shared_memory.SharedMemory(create=True, size=99); memory.unlink()
with multiprocessing.Pool(2) as pool: assert pool.map(abs, [-1, -2]) == [1, 2]
a, b = socket.socketpair(); socket.send_fds(a, [b"x"], [1]); os.write(socket.recv_fds(b, 1, 1)[1][0], b"pair ")
open("/dev/stdout", "w").write(open("/dev/stdin").read())
assert pty.spawn(["tty", "-s"]) == 0
"""
    assert box.python(script, input="std").stdout == "pair std"


@pytest.mark.skipif(not shutil.which("gdb"), reason="gdb is not installed")
def test_a_debugger_and_sanitizers_work(box):
    if YAMA_SCOPE > 1:
        pytest.skip("Yama forbids debuggers here")
    box.commit({"a.c": "#include <stdlib.h>\nint main(void) { return ((char *)malloc(1))[1]; }\n"})
    done = box.sh(
        "cc -g a.c -o plain; gdb -batch -ex 'b main' -ex r plain; cc -fsanitize=address a.c; ./a.out", status=1
    )
    assert "Breakpoint 1, main" in done.stdout and "heap-buffer-overflow" in done.stderr


def test_a_nested_overlay_can_keep_its_upper_layer_in_home(box):
    script = (
        "cd; mkdir l u w m; mount -t overlay -o userxattr,lowerdir=l,upperdir=u,workdir=w o m; echo x >m/f; cat u/f"
    )
    options = box.profile("jail: {user_namespaces: true}")
    assert box("run", *options, "unshare", "-Urm", "sh", "-ec", script).stdout == "x\n"


def test_user_namespaces_can_be_granted(box):
    box.write({"tools/note": "granted\n"}, box.top)
    options = box.profile(
        f"{{jail: {{user_namespaces: true}}, mounts: {{read: [{box.top}/tools]}}, commands: {{deny: [id]}}}}"
    )
    script = (
        "mount -t tmpfs t /tmp; cp /bin/echo /tmp; /tmp/echo nested; id; "
        f"mount -o remount,rw {box.top}/tools; umount {box.top}/tools; echo x >{box.top}/tools/note; echo two >a.txt"
    )
    done = box("run", *options, "unshare", "-Urm", "sh", "-c", script)
    assert done.stdout == "nested\n" and "not allowed to run id" in done.stderr
    assert (
        (box.top / "tools/note").read_text() == "granted\n"
        and box.read("a.txt") == "one\n"
        and list(box.changes()) == ["a.txt"]
    )


def test_a_registry_is_asked_about_once(box, server):
    routes = f"network: {{hosts: {{'*': '127.0.0.1:{server.server_port}'}}}}"
    client = box.start(
        "for host in pypi.org files.pythonhosted.org pypi.org; do curl -s http://$host; done", *box.profile(routes)
    )
    prompt = box.prompts()[0]
    assert prompt["registry"] == "PyPI" and prompt["patterns"] == ["pypi.org", "files.pythonhosted.org"]
    box("answer", prompt["id"], "allow")
    assert client.communicate()[0] == "hello\n" * 3 and len(box.events("prompt")) == 1


ASSISTANT = """
assistant:
  programs: [helper]
  arguments: [--in-jail]
  solo_arguments: [--no-prompts]
  solo_env: {QUIET: "1"}
  settings: {~/.helper.json: '{"trusted": ["${workspace}"]}'}
  wrappers: ['true; eval (?<quoted>.*)']
  housekeeping: [uname *]
  own_files: [/.helper/]
  refuse: [updates.example.test]
network: {placeholders: 11.0.0.0/15}
"""
HELPER = """#!/usr/bin/python3
import os, socket, subprocess, sys
print(sys.argv[1:], os.environ.get("QUIET"), open(os.path.expanduser("~/.helper.json")).read(), end="", flush=True)
subprocess.run(["uname", "-s"]); os.makedirs(".helper", exist_ok=True); open(".helper/state", "w")
print(socket.gethostbyname("updates.example.test"), socket.create_connection(("updates.example.test", 80)) and "")
subprocess.run(["sh", "-c", "true; eval 'uname -m'"])
"""


@pytest.mark.parametrize("solo", [False, True])
def test_an_assistant_takes_one_file(box, solo):
    box.write({"profiles/assistants/helper.yaml": ASSISTANT}, box.settings)
    box.write({"bin/helper": HELPER}, box.home)
    (box.home / "bin/helper").chmod(0o755)
    on_path(box, "bin")
    client = box.spawn("-p", "strict", *["--solo"] * solo, "helper", "go")
    prompt = box.prompts()[0]
    assert prompt["argv"] == ["uname", "-m"]
    box("answer", prompt["id"], "deny")
    first, *rest = client.communicate()[0].splitlines()
    arguments = "'--no-prompts', 'go'] 1" if solo else "'go'] None"
    assert first == f"['--in-jail', {arguments} " + json.dumps({"trusted": [str(box.repo)]}, separators=(",", ":"))
    assert rest == ["Linux", "11.0.0.2 "] and len(box.events("prompt")) == 1
    assert box.events("exec", label="uname -m") and box.events("exec", housekeeping=True)[0]["argv"] == ["uname", "-s"]
    until(lambda: box.events("connect", host="updates.example.test", verdict="deny", by="rule"))
    terminal = box.terminal("fumehood")
    terminal.see("Sessions")
    terminal.press("n")
    terminal.see("Run helper")


def test_solo_is_a_setting_and_survives_resume(box):
    box.write({"profiles/assistants/printenv.yaml": "assistant: {solo_env: {QUIET: '1'}}"}, box.settings)

    def is_solo(*words):
        return "QUIET=1" in box(*words).stdout

    assert is_solo("run", "--solo", "printenv") and is_solo("resume")
    assert not is_solo("resume", "--no-solo") and not is_solo("resume", "env") and is_solo("resume", "printenv")
    box.commit({".fumehood.yaml": "assistant: {solo: true}"})
    assert not is_solo("run", "printenv")
    box("profile", "trust")
    assert is_solo("run", "printenv") and box.events("start")[0]["solo"]
    assert not is_solo("run", "--no-solo", "printenv") and not is_solo("run", "env")
    assert "profile.yaml:1: unknown value" in box("run", *box.profile("assistant: {solo: 2}"), "env", status=125).stderr


def test_a_command_that_suspends_itself_is_continued(box):
    script = "import os, signal as s; s.pthread_sigmask(s.SIG_BLOCK, [s.SIGCONT]); os.kill(0, s.SIGTSTP); "
    assert box.python(script + "print(s.sigtimedwait([s.SIGCONT], 60) is not None)").stdout == "True\n"


def test_solo_needs_an_assistant(box):
    assert "--solo needs" in box("run", "--solo", "true", status=125).stderr


def test_odd_and_long_paths_work(box):
    odd = box.top / ("a b,c:d\\e\n\udcff" + "/" + "/".join(["x" * 200] * 8))
    box.home, box.repo = odd / "home", odd / "home/repo"
    install(box, {".local/bin/tool": "cat ~/.cache/uv/warm"})
    box.write({"a.txt": "one\n", ".env": "A=1", "../.cache/uv/warm": "warm\n"})
    box.env["HOME"] = str(box.home)
    assert box("run", "-p", "claude", box.home / ".local/bin/tool").stdout == "warm\n"
    assert subprocess.run(["test", "-d", box.home / ".local/state/fumehood"]).returncode == 0
    assert box.sh("ls -A; echo two >a.txt").stdout == "a.txt\n" and "+two" in box("diff").stdout


def test_a_copy_that_is_too_deep_gets_a_notice(box):
    box.write({"notes/top": "top\n", "notes/1/2/3/4/5/6/7/8/deep": "deep\n"}, box.home)
    done = box.sh("find ~/notes -type f -exec cat {} +", *box.profile("version: 1\nmounts: {copy: [~/notes]}"))
    assert done.stdout == "top\n" and "8/deep is left out" in done.stderr
