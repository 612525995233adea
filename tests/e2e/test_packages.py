"""`packages:`, with the real apt and a repository that the test builds."""

import subprocess

import pytest

from tests import apt_repository

POSTINST = """#!/bin/sh
touch /tmp/postinst-ran /out/tree/usr/postinst-ran
update-alternatives --quiet --install /usr/bin/greeter greeter \\
    /bin/fh-greet 10
"""


@pytest.fixture
def repository(box):
    if not apt_repository.IS_AVAILABLE:
        pytest.skip(f"it needs {', '.join(apt_repository.TOOLS)}")
    box.write(
        {"lib.c": "int answer(void) { return 42; }", "main.c": "int answer(void); int main() { return answer(); }"},
        box.top,
    )
    build = "cc -shared -fPIC -Wl,-soname,libfh.so.1 -o libfh.so.1 lib.c && cc -o main main.c libfh.so.1"
    subprocess.run(build, shell=True, cwd=box.top, check=True)
    server = apt_repository.Repository(box)
    library = {"opt/fh/libfh.so.1": (box.top / "libfh.so.1").read_bytes(), "etc/ld.so.conf.d/fh.conf": "/opt/fh\n"}
    server.add("libfh1", library)
    files = {
        "bin/fh-greet": "#!/bin/sh\ncat /etc/fh.conf\n",
        "usr/bin/fh-answer": (box.top / "main").read_bytes(),
        "etc/fh.conf": "hello\n",
        "etc/debian_version": "replaced\n",
        "var/lib/fh/state": "",
        "DEBIAN/postinst": POSTINST,
    }
    server.add("fh-tool", files, "Depends: libfh1, dash\n", {"fh-answer": 0o6755})
    server.add("fh-forged", {"usr/bin/fh-forged": "one"})
    server.publish()
    yield server
    server.close()


def test_packages_come_with_their_dependencies_and_are_cached(box, repository):
    profile = box.profile("packages: [fh-tool, dash]")
    script = "greeter; fh-answer; echo $?; stat -c %a /usr/bin/fh-answer; grep -c replaced /etc/debian_version"
    script += "; ls /usr/postinst-ran /var/lib/fh 2>/dev/null; touch /usr/bin/fh-answer 2>/dev/null || echo read-only"
    expected = "hello\n42\n755\n0\nread-only\n"
    done = box.sh(script, *profile)
    assert done.stdout == expected and "dash, fh-tool: 2 unpacked" in done.stderr
    repository.requests.clear()
    assert box.sh(script, verb="resume").stdout == expected
    assert box("try", "greeter").stdout == "hello\n"
    # A mount beneath /usr makes the jail show it entry by entry.
    done = box.unshared(f"mount -t tmpfs none /usr/src && fumehood run {' '.join(profile)} -- sh -c '{script}'")
    assert done.stdout == expected, done.stderr
    assert not repository.requests
    box.commit({".fumehood.yaml": "packages: [dash, fh-tool]\nsetup: [touch ~/ran]\n"})
    box.sh("! command -v greeter && ! test -e ~/ran")


def test_packages_that_cannot_be_had_name_the_cause(box, repository):
    def error(names):
        return box("run", *box.profile(f"\npackages: {names}"), "true", status=125).stderr

    for name in "-oDebug=1", "./x.deb", "dash-", "fh-*", "fh-tool=1", "a b":
        assert f"profile.yaml:2: '{name}' is not a package's name" in error(f"['{name}']")
    text = error("[fh-too.]")
    assert "profile.yaml:2" in text and "Unable to locate package fh-too." in text and "apt-cache search" in text
    forged = repository.pool / "fh-forged.deb"
    forged.write_bytes(forged.read_bytes()[:-1] + b"x")
    assert "Hash Sum mismatch" in error("[fh-forged]")
    repository.close()
    assert "check the network" in error("[fh-tool]")
    assert not box.json("list")
