"""What 'make install' and 'make uninstall' do, and the flags that the compiler gets."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.harness import ROOT, snapshot
from tests.install.conftest import HELPERS

SOURCE = ROOT / "source"


def output(*words, **options):
    return subprocess.run(words, cwd=SOURCE, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def make(*words):
    return output("make", "-s", "-o", "all", f"BUILD={ROOT}/build", *words, umask=0o077)


def compile_line(*settings):
    lines = output("make", "-n", "BUILD=unmade", *settings, "unmade/tui/main.o").splitlines()
    return next(line for line in lines if " -c " in line).split()


def test_install_stages_everything_and_uninstall_takes_only_that(box):
    stage = box.top / "a stage"
    prefix = stage / "opt/hood"
    make(f"DESTDIR={stage}", "PREFIX=/opt/hood", "install")
    assert set(snapshot(prefix)) == {
        "bin/fumehood",
        *(f"libexec/{name}" for name in HELPERS),
        "share/doc/fumehood/CHANGELOG.md",
        "share/bash-completion/completions/fumehood",
        "share/zsh/site-functions/_fumehood",
        "share/fish/vendor_completions.d/fumehood.fish",
        "share/doc/fumehood/guide.md",
        *(f"share/doc/fumehood/{page.name}" for page in SOURCE.glob("man/*.[0-9].md")),
        *(f"share/man/man{page.stem[-1]}/{page.stem}" for page in SOURCE.glob("man/*.[0-9].md")),
        *(f"share/fumehood/{top}/{name}" for top in ("profiles", "themes") for name in snapshot(SOURCE / top)),
    }
    assert {path.stat().st_mode & 0o777 for path in prefix.rglob("*")} == {0o644, 0o755}
    assert str(prefix) in output(prefix / "bin/fumehood", "profile", "list", "--json", env=box.env)
    assert output(prefix / "bin/fumehood", "run", "-C", box.repo, "echo", "ran", env=box.env, input="") == "ran\n"
    box.write({"bin/other": "", "share/man/man1/other.1": ""}, prefix)
    make(f"DESTDIR={stage}", "PREFIX=/opt/hood", "uninstall")
    assert set(snapshot(stage)) == {"opt/hood/bin/other", "opt/hood/share/man/man1/other.1"}


@pytest.mark.parametrize("name", ["fumehood", *HELPERS])
def test_each_executable_is_hardened(name):
    headers = output("readelf", "--wide", "--segments", "--dynamic", "--dyn-syms", ROOT / "build" / name)
    assert [mark for mark in ("NOW PIE", "GNU_RELRO", "__stack_chk_fail") if mark not in headers] == []
    assert "RWE" not in headers
    assert "printf_chk" in headers or "__asan_init" in headers


@pytest.mark.parametrize(
    "compiler, wanted",
    [
        ("x86_64-linux-gnu-gcc", {"-fstack-clash-protection", "-fcf-protection"}),
        ("aarch64-linux-gnu-gcc", {"-fstack-clash-protection", "-mbranch-protection=standard"}),
        ("clang --target=x86_64-linux-gnu", {"-fstack-clash-protection", "-fcf-protection"}),
        ("clang --target=aarch64-linux-gnu", {"-mbranch-protection=standard"}),
    ],
)
def test_the_users_cflags_keep_the_hardening(compiler, wanted):
    if not shutil.which(compiler.split()[0]):
        pytest.skip(f"{compiler.split()[0]} is not installed")
    flags = set(compile_line(f"CC={compiler}", "CFLAGS=-O3"))
    assert wanted | {"-O3", "-fPIE", "-fstack-protector-strong"} <= flags
    assert not {"-fcf-protection", "-mbranch-protection=standard"} <= flags


@pytest.mark.parametrize(
    "setting, levels",
    [
        ("CFLAGS=-O3", ["2"]),
        ("CFLAGS=-O0", []),
        ("CFLAGS=-O1 -fsanitize=address,undefined", []),
        ("CPPFLAGS=-D_FORTIFY_SOURCE=3", ["3"]),
    ],
)
def test_fortifying_is_on_where_it_can_be(setting, levels):
    if "_FORTIFY_SOURCE" in output("cc", "-O2", "-dM", "-E", "-x", "c", "/dev/null"):
        pytest.skip("this compiler fortifies by itself")
    assert [word[-1] for word in compile_line(setting) if word.startswith("-D_FORTIFY_SOURCE")] == levels


@pytest.mark.parametrize("target", ["x86_64-linux-gnu", "aarch64-linux-gnu"])
def test_clang_has_no_warning_about_any_source(target):
    """The C library's and the kernel's headers are the target's, and the other libraries' are this machine's."""
    native = output("cc", "-dumpmachine").strip()
    headers = "/usr/include" if target == native else f"/usr/{target}/include"
    if not shutil.which("clang") or not Path(headers, "stdio.h").exists():
        pytest.skip(f"it needs clang and {headers}; '.ci/deps install' installs them")
    line = compile_line(f"CC=clang --target={target}")
    more = [] if target == native else ["-isystem", headers, "-idirafter", f"/usr/include/{native}"]
    sources = [*SOURCE.glob("core/**/*.c"), *SOURCE.glob("tui/**/*.c")]
    assert len(sources) > 100
    output(*line[: line.index("-MMD")], *more, "-Werror", "-fsyntax-only", *sources)
