import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.harness import ROOT

BUILD = Path(os.environ.get("BUILD", ROOT / "build"))


def require(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is missing; '.ci/deps install' installs it")


def require_checkout():
    if not (ROOT / ".git").exists():
        pytest.skip("it needs a git checkout; 'make test-install' runs it in one")


def make_deb(directory, *settings):
    """Packs the program that is built already."""
    require("dpkg-shlibdeps")
    require_checkout()
    shutil.copy(BUILD / "fumehood", directory)
    subprocess.run(["make", "-s", "-o", "all", f"BUILD={directory}", *settings, "deb"], cwd=ROOT, check=True)
    (package,) = directory.glob("fumehood_*.deb")
    return package


@pytest.fixture(scope="session")
def deb(tmp_path_factory):
    return make_deb(tmp_path_factory.mktemp("deb"))
