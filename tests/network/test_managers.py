"""The real mise, direnv and micromamba remember in the jail what the user has trusted and installed."""

import shutil
import subprocess

import pytest

from tests.network.registries import TOOLS


def install(box, name):
    source = shutil.which(name, path=f"{TOOLS}/conda/bin:/usr/local/bin:/usr/bin")
    if not source:
        pytest.skip(f"{name} is not installed; tests/network/fetch-registries needs micromamba")
    (box.home / ".local/bin").mkdir(parents=True)
    shutil.copy(source, box.home / ".local/bin")
    box.env["PATH"] = f"{box.home}/.local/bin:{box.env['PATH']}"


def outside(box, script):
    return subprocess.run(["bash", "-ec", script], cwd=box.repo, env=box.env, check=True, capture_output=True).stdout


@pytest.mark.parametrize("is_moved", [False, True])
@pytest.mark.parametrize(
    "name, files, trust, words",
    [
        ("direnv", {".envrc": "export FLAVOUR=mint"}, "allow", "exec ."),
        ("mise", {"mise.toml": "[env]\nFLAVOUR = \"{{ 'mint' }}\""}, "trust", "exec --"),
    ],
)
def test_what_was_trusted_stays_trusted(box, name, files, trust, words, is_moved):
    install(box, name)
    box.env.update({f"XDG_{kind}_HOME": f"{box.home}/{kind}" for kind in ("DATA", "STATE") if is_moved})
    box.commit(files)
    script = f"{name} {words} printenv FLAVOUR"
    assert box.sh(script, status=None).stdout == ""
    outside(box, f"{name} {trust}")
    assert box.sh(script).stdout == "mint\n"
    active = outside(
        box, f'eval "$({name} {"export" if name == "direnv" else "hook-env -s"} bash)"; fumehood run true 2>&1'
    )
    assert f"'{name} {words}'" in active.decode()


def test_a_conda_environment_is_active_and_others_can_be_activated(box):
    install(box, "micromamba")
    root = box.env["MAMBA_ROOT_PREFIX"] = f"{box.home}/mamba"
    outside(box, "for name in one two; do micromamba create --offline -qyn $name; done")
    box.write({"mamba/envs/two/etc/conda/activate.d/a.sh": "export FLAVOUR=mint"}, box.home)
    script = "echo $CONDA_PREFIX; micromamba run -n two printenv FLAVOUR"
    shown = outside(
        box, f"eval \"$(micromamba shell hook -s bash)\"; micromamba activate one; fumehood run -- sh -c '{script}'"
    )
    assert shown.decode().split() == [f"{root}/envs/one", "mint"]
