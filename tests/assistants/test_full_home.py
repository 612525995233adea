"""Each assistant installs, builds and signs a commit in a home that has everything, and no secret gets in."""

import gzip
import json
import os
import shutil
from pathlib import Path

import pytest

from tests.assistants import test_profiles, test_setup
from tests.assistants.test_assistants import INSTALLED, needs_node_20
from tests.full_home import FullHome
from tests.harness import children, processes, until
from tests.network.registries import MODULES
from tests.sites import certify

remote = test_setup.remote
TASK = [
    "npm install && pip -q --disable-pip-version-check install --target deps add",
    "work-tool && make answer && ./answer",
    "git add -A && git commit -qm Install",
    "git verify-commit HEAD",
]
PROJECT = {
    "package.json": '{"name": "a", "version": "1.0.0", "dependencies": {"add": "1.0.0"}}',
    "answer.c": "int main(void) { return 0; }\n",
    ".gitignore": "answer\nnode_modules/\ndeps/\n",
}
LISTED = """NODE_EXTRA_CA_CERTS GOPRIVATE CONDA_PREFIX .npmrc .yarnrc.yml pip.conf uv.toml credentials.toml settings.xml
    .netrc core.hookspath commit.template user.email url. credential.helper commit.gpgsign known_hosts mise direnv .nvm
    miniforge3 sheep goats ALL_PROXY"""


def files_beneath(top):
    for directory, _, names in os.walk(top):
        for path in (Path(directory, name) for name in names):
            if not path.is_symlink() and path.is_file() and os.access(path, os.R_OK):
                yield path


def jail_processes(box):
    found = [children(box.supervisor())["fumehood-init"]]
    every = list(processes())
    for pid in found:
        found += [each for each, parent, _, state in every if parent == pid and state != "Z"]
    return found[1:]


def look_inside(box):
    """Yields each name with its content. It reads from outside, so that the secrets need not go in."""
    pids = jail_processes(box)
    paths = [Path(f"/proc/{pid}/{name}") for pid in pids for name in ("environ", "cmdline")]
    for top in box.home, "/run", "/tmp", "/etc", "/dev/shm":
        paths += files_beneath(f"/proc/{pids[0]}/root{top}")
    for path in paths:
        try:
            yield str(path), path.read_bytes()
        except (FileNotFoundError, ProcessLookupError):  # The assistant is still running.
            continue


@pytest.mark.parametrize("assistant", test_profiles.ASSISTANTS, ids=lambda each: each.name)
def test_a_days_work_in_a_full_home(box, model, remote, assistant):
    if not MODULES.exists() or not shutil.which("pip"):
        pytest.skip("it needs pip, and the registry from tests/network/fetch-registries")
    name = assistant.name
    if name == "gemini":
        needs_node_20()
    port = model(*TASK, tls=certify(box, [assistant.host, "*.example.test"]))
    box.commit(PROJECT)
    box.git("config", "--remove-section", "user")
    box.write({path: text.replace("REPO", str(box.repo)) for path, text in assistant.settings.items()}, box.home)
    box.env.update(PATH=f"{INSTALLED}/node_modules/.bin:{box.env['PATH']}", SHELL="/bin/bash")
    box.env[assistant.variable] = test_profiles.KEY
    home = FullHome(box, remote)
    home.secrets.append(test_profiles.KEY)
    home.write_profile(**{assistant.host: f"127.0.0.1:{port}"})

    process = box.spawn("-p", "gh", "--solo", name, *assistant.headless)
    process.stdin.close()
    process.stdin = None
    (prompt,) = until(lambda: box.json("pending") or process.poll() is not None and [None], "the signature", 240)
    assert prompt and prompt.get("namespace") == "git", prompt or process.communicate()
    # An assistant also calls its maker's other hosts, which the proxy cannot reach in this network.
    assert {alert["kind"] for alert in box.events("alert")} <= {"proxy"}
    seen = dict(look_inside(box))
    assert any(path.endswith("/.npmrc") for path in seen) and any(b"GH_TOKEN=" in data for data in seen.values())
    box("answer", prompt["id"], "allow")
    output, errors = process.communicate(timeout=120)
    assert process.returncode == 0, errors

    heard = " ".join(request["body"] for request in test_profiles.requests(box))
    wanted = ["count_sheep", "herd_goats", "knitting", "signature for test@example.test"]
    assert [word for word in wanted + ["turnip"] * (name != "codex") if word not in heard] == []
    assert {"node_modules/add/index.js", "deps/add.py"} <= {path.partition("/repo/")[2] for path in seen}
    assert "connected" in home.proxy_log()
    assert {alert["kind"] for alert in box.events("alert")} <= {"proxy", "decoy"}, "the search read the decoys"
    notices = [event["message"] for event in box.events("notice")]
    assert len(notices) == 2 and "credential.helper" in str(notices) and "github.com" in str(notices), notices

    listed = box("doctor", "-p", "gh", name, status=None).stdout
    assert [word for word in LISTED.split() if word not in listed] == []
    box("pack", box.top / "pack")
    seen.update({str(path): path.read_bytes() for path in files_beneath(box.home / ".local/state/fumehood")})
    seen.update(pack=gzip.decompress((box.top / "pack").read_bytes()), log=json.dumps(box.events()).encode())
    seen.update(text=(output + errors + heard + listed + box("report").stdout).encode())
    assert {path: home.leaks(data) for path, data in seen.items() if home.leaks(data)} == {}
    box("apply", "--branch", "done")
    trailer = [] if name == "gemini" else ["Hooked:", "yes"]  # Gemini CLI turns git's hooks off, also outside.
    assert box.git("log", "-1", "--format=%ae %(trailers:only)", "done").split() == ["test@example.test", *trailer]
