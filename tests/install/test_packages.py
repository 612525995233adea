"""What 'make deb' and 'make dist' write. Nothing here installs them."""

import re
import subprocess
import tarfile

from tests.harness import ROOT
from tests.install.conftest import BUILD, HELPERS, copy_executables, make_deb, require, require_checkout


def output(*words):
    done = subprocess.run(words, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_lintian_finds_no_error(deb):
    require("lintian")
    assert not re.findall("^E: .*", output("lintian", "--fail-on", "error", deb), re.M)


def test_the_deb_has_everything_and_no_conffile(deb):
    rows = [line.split() for line in output("dpkg-deb", "--contents", deb).splitlines()]
    data = [*ROOT.glob("profiles/**/*.yaml"), *ROOT.glob("themes/*.yaml")]
    assert {row[1] for row in rows} == {"root/root"}
    assert {row[5].split("/")[1] for row in rows} == {"", "usr"}
    assert {row[5] for row in rows} >= {
        "./usr/bin/fumehood",
        *(f"./usr/libexec/{name}" for name in HELPERS),
        "./usr/share/doc/fumehood/CHANGELOG.md.gz",
        "./usr/share/bash-completion/completions/fumehood",
        "./usr/share/zsh/vendor-completions/_fumehood",
        "./usr/share/fish/vendor_completions.d/fumehood.fish",
        "./usr/share/fumehood/profiles/apparmor/fumehood",
        "./usr/share/doc/fumehood/guide.md",
        *(f"./usr/share/man/man{page.stem[-1]}/{page.stem}.gz" for page in ROOT.glob("man/*.[0-9].md")),
        *(f"./usr/share/fumehood/{path.relative_to(ROOT)}" for path in data),
    }
    assert "fumehood " + output("dpkg-deb", "--field", deb, "Version") == output(BUILD / "fumehood", "--version")


def test_the_deb_depends_on_the_libraries_that_it_links(deb):
    depends = output("dpkg-deb", "--field", deb, "Depends")
    for name in "libgit2", "libarchive", "libssl", "libsqlite3":
        assert name in depends


def test_the_deb_is_the_same_each_time(deb, tmp_path):
    assert make_deb(tmp_path).read_bytes() == deb.read_bytes()


def test_dist_has_the_last_commit_and_packs_itself(tmp_path):
    require("dpkg-shlibdeps")
    require_checkout()
    output("make", f"BUILD={tmp_path}", "dist")
    top = "fumehood-" + output(BUILD / "fumehood", "--version").split()[1]
    with tarfile.open(tmp_path / f"{top}.tar.gz") as archive:
        files = {member.name for member in archive if not member.isdir()}
    assert files == {f"{top}/{name}" for name in output("git", "ls-tree", "-rz", "--name-only", "@").split("\0")[:-1]}
    output("tar", "-C", tmp_path, "-xf", tmp_path / f"{top}.tar.gz")
    copy_executables(tmp_path / top / "build")
    output("make", "-C", tmp_path / top, "-o", "all", "BUILD=build", "deb")
    assert len(list((tmp_path / top).glob("build/*.deb"))) == 1
