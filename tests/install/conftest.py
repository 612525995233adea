import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.harness import ROOT

BUILD = Path(os.environ.get("BUILD", ROOT / "build"))
HELPERS = [f"fumehood-{name}" for name in ("broker", "gateway", "init", "packages", "supervisor", "workspace")]


def require(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is missing; '.ci/deps install' installs it")


def require_checkout():
    if not (ROOT / ".git").exists():
        pytest.skip("it needs a git checkout; 'make test-install' runs it in one")


def copy_executables(directory):
    directory.mkdir(exist_ok=True)
    for name in "fumehood", *HELPERS:
        shutil.copy(BUILD / name, directory)


def make_deb(directory, *settings):
    """Packs the executables that are built already."""
    require("dpkg-shlibdeps")
    require_checkout()
    copy_executables(directory)
    subprocess.run(["make", "-s", "-o", "all", f"BUILD={directory}", *settings, "deb"], cwd=ROOT, check=True)
    (package,) = directory.glob("fumehood_*.deb")
    return package


@pytest.fixture(scope="session")
def deb(tmp_path_factory):
    return make_deb(tmp_path_factory.mktemp("deb"))
