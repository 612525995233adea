"""`setup:` and its cache, global installs, and hints at what cannot work in a jail."""

import shutil
import struct
import subprocess
import zipfile

import pytest

from tests.harness import until

INSTALL = "mkdir -p deps/lib ~/tool ~/.cache/pip/new; cat input > deps/lib/copy; date +%N | tee ~/tool/stamp"
STATE = "cat deps/lib/copy ~/tool/stamp a.txt; ls ~/.cache/pip deps"


def ran(done):
    return "set-up 1 of" in done.stderr


def test_set_up_is_cached_until_what_it_depends_on_changes(box):
    box.commit({".gitignore": "deps/\n", "input": "first\n", "other": "1"})
    (box.home / ".cache/pip").mkdir(parents=True)
    profile = box.profile(f"setup: ['{INSTALL}; cat', 'echo set >> a.txt; setsid sleep 1000 &']")
    first = box.sh(f"{STATE}; cat; pgrep sleep; touch deps/own ~/own", *profile, input="piped\n")
    state = first.stdout.removesuffix("piped\n")
    assert ran(first) and state.startswith("first\n") and first.stdout.endswith("new\n\ndeps:\nlib\npiped\n")
    assert box.events("exec", argv=["cat", "input"])

    box.commit({"other": "2", "new": "", "input": "first\n"})
    second = box.sh(f"{STATE}; ! test -e ~/own", *profile)
    assert not ran(second) and second.stdout == state, second.stderr
    assert list(box.changes()) == ["a.txt"] and "1 file   (cached set-up)" in box("checkpoints").stdout
    assert box("try", "cat", "deps/lib/copy").stdout == "first\n"
    box.write({"deps/lib/copy": "the host's\n"})
    rename = "import os; os.rename('deps/lib', 'deps/moved'); os.chdir(os.environ['HOME']); os.rename('tool', 'moved')"
    resumed = box.sh(f'{STATE}; python3 -c "{rename}"', verb="resume")
    assert not ran(resumed) and resumed.stdout == state
    shutil.rmtree(box.repo / "deps")

    # It read the first, the second is a lock file, and it changed the last two.
    for files in {"input": "second\n"}, {"sub/yarn.lock": ""}, {"a.txt": "two\n"}, {"deps/host": ""}:
        box.write(files)
        assert ran(box("run", "--rm", *profile, "true")), files
    box.write({"package.json": "{}"})
    assert ran(again := box.sh("cat deps/lib/copy", "--setup", "again", *profile)) and again.stdout == "second\n"
    assert not ran(box("run", "--rm", *profile, "true"))
    box.write({"package.json": "{ }"})
    assert ran(box("resume", "true"))
    # The newest three are kept, and the one that the second session still uses.
    until(lambda: len(list(box.home.glob(".local/state/fumehood/setup/*"))) == 4, "the old results to go")


def test_a_set_up_that_fails_or_is_stopped_is_not_cached(box):
    profile = box.profile("setup: ['touch ~/half; echo it broke; exit 3', 'touch never']")
    done = box("run", *profile, "echo", "started", status=125)
    assert not done.stdout and "it broke\n" in done.stderr and "exit 3' failed with status 3" in done.stderr
    assert ran(box("resume", status=125)) and not box.changes()
    assert box("resume", "--setup", "skip").stdout == "started\n"
    box.terminal(f"fumehood run {' '.join(profile)} true").see("\nit broke", "status 3", "[status 125]")

    profile = box.profile("setup: ['trap \"exit 0\" TERM; ls & wait']\ncommands: {ask: ['ls *']}")
    stopped = box.start("echo started", *profile)
    box.prompts()
    assert "set-up commands are running" in box("exec", "true", status=125).stderr
    box("stop")
    assert not stopped.communicate()[0]
    answered = box.start("echo started", *profile)
    box("answer", box.prompts()[0]["id"], "allow")
    assert answered.communicate()[0] == "started\n"


def test_nothing_of_one_run_is_cached(box):
    box.write({".npmrc": "fund=false\n"}, box.home)
    box.env["SERVICE_KEY"] = "made-up-key-0123456789abcdef"
    credentials = "credentials: [{env: SERVICE_KEY, hosts: [api.example.test]}]\n"
    for command in "echo $SERVICE_KEY > ~/key", "cp $SSL_CERT_FILE ~/ca", "echo audit=false >> ~/.npmrc":
        assert "is not cached" in box("run", *box.profile(f"{credentials}setup: ['{command}']"), "true").stderr
    assert box.sh("cat ~/.npmrc", verb="resume").stdout == "fund=false\naudit=false\n"


def test_global_installs_are_on_the_path_and_survive_a_resume(box):
    if not shutil.which("npm") or subprocess.run(["/usr/bin/python3", "-c", "import pip"], env=box.env).returncode:
        pytest.skip("it needs npm and python3-pip")
    with zipfile.ZipFile(box.repo / "tool-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tool.py", "import own\ndef main(): print(own.NAME)")
        wheel.writestr("tool-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tool\nVersion: 1\n")
        wheel.writestr("tool-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("tool-1.dist-info/entry_points.txt", "[console_scripts]\npy-tool = tool:main\n")
        wheel.writestr("tool-1.dist-info/RECORD", "")
    box.write({"js/package.json": '{"name": "js-tool", "version": "1.0.0", "bin": "run"}'})
    box.write({"js/run": "#!/bin/sh\necho npm\n"})
    # As after `pip install --user` and `npm config set prefix` outside, both read-only in the jail.
    site = subprocess.check_output(["/usr/bin/python3", "-m", "site", "--user-site"], env=box.env, text=True)
    box.write({f"{site.strip()}/own.py": "NAME = 'pip'", ".local/bin/x": "", ".npmrc": "prefix=~/.local\n"}, box.home)
    box.env["PATH"] += f":{box.home}/.local/bin"
    box.write({".nvm/nvm.sh": ""}, box.home)
    # nvm accepts a prefix only if cutting names off its end gives nvm's directory.
    assert box.sh("echo $npm_config_prefix").stdout.startswith(f"{box.home}/.nvm/")
    box.sh("npm i -g --offline --install-links ./js && python3 -m pip install --user --no-index tool-*.whl")
    assert box.sh("js-tool; py-tool", verb="resume").stdout == "npm\npip\n"


def test_what_cannot_work_gets_a_hint(box):
    machine = {"x86_64": 3, "aarch64": 40}[subprocess.check_output(["uname", "-m"], text=True).strip()]
    box.write({"old": b"\x7fELF\1\1\1".ljust(16, b"\0") + struct.pack("<HH", 2, machine) + bytes(32)})
    (box.repo / "old").chmod(0o755)
    done = box.sh("apt-get -y install aa bb; sudo apt install cc; ./old; unshare -U true", status=None)
    assert "'packages: [cc]'" in done.stderr and "old is a 32-bit program" in done.stderr
    assert "'packages: [aa, bb]'" in done.stderr or not shutil.which("apt-get")
    assert "jail.user_namespaces" in box("alerts", status=None).stdout


def test_variables_settings_and_synced_inputs_run_the_set_up_again(box):
    box.commit({".gitignore": "deps/\n", "input": "first\n", "other": "1"})
    npmrc = "//q.example.test/:_auth=bWU6cHc=\n//r.example.test/:_authToken=regT0kenQ7w2Zx9Lm4Bv"
    box.write({".npmrc": f"{npmrc}1\n"}, box.home)
    profile = box.profile("setup: ['mkdir -p deps; cat input > deps/copy']")
    assert ran(box("run", *profile, "true", env={"NODE_ENV": "production"}))
    assert ran(box("run", *profile, "true"))
    box.write({".npmrc": f"{npmrc}2\n"}, box.home)
    assert not ran(box("run", *profile, "true", env={"NO_COLOR": "1"}))
    assert "comes from the cache" in box("log").stdout
    for text in "second\n", "third\n":
        box.write({"input": text})
        assert box("resume", "cat", "deps/copy").stdout == text
        box.write({"other": text})
        assert not ran(box("resume", "true"))
    box.write({".npmrc": f"{npmrc}2\nomit=dev\n"}, box.home)
    assert ran(box("resume", "true"))
