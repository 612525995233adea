"""What takes two users to show. These alone are started as root, if the test run was."""

import os
import subprocess

import pytest

from tests.harness import ROOT

USER, OTHER = 61234, 61235
AS_USER = {"user": USER, "group": USER, "extra_groups": []}

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can make the files of another user")


def test_root_works_and_does_not_see_what_only_root_may(box):
    box.write(
        {
            "opt/tool/public": "public\n",
            "opt/tool/key": "private\n",
            "opt/vault/key": "private\n",
            "opt/group": "private\n",
        },
        box.top,
    )
    for name, mode in ("tool/key", 0o600), ("vault", 0o700), ("group", 0o640):
        (box.top / "opt" / name).chmod(mode)
    inside = "cat /opt/tool/* /opt/vault/key /opt/group /etc/shadow; id -u; echo two >a.txt"
    script = f"mount --bind {box.top}/opt /opt; fumehood run -- sh -c '{inside}'"
    done = subprocess.run(
        ["unshare", "--mount", "sh", "-c", script], cwd=box.repo, env=box.env, capture_output=True, text=True
    )
    assert done.stdout == "public\n0\n" and "+two" in box("diff").stdout


def test_a_process_limit_that_cannot_hold_root_is_refused(box):
    assert "run as another user" in box("run", *box.profile("limits: {processes: 100}"), "true", status=125).stderr


@pytest.mark.parametrize("owner", [(OTHER, OTHER), (USER, OTHER)], ids=["owner", "group"])
def test_the_files_of_others_are_worked_on_as_copies(box, owner):
    box.commit(
        {
            "theirs/a": "a\n",
            "theirs/deep/b": "b\n",
            "theirs/c": "c\n",
            "theirs/gone": "",
            "moved/d": "d\n",
            "node_modules/x/e": "e\n",
        }
    )
    subprocess.run(["chown", "-R", f"{USER}:{USER}", box.top], check=True)
    subprocess.run(
        ["chown", "-R", "%d:%d" % owner, "a.txt", "theirs", "moved", "node_modules", ".git/objects"],
        cwd=box.repo,
        check=True,
    )
    for directory in box.top.parents:
        if ROOT in directory.parents:
            directory.chmod(0o755)
    script = """set -e; echo two >>a.txt; cd theirs; echo more >>a; chmod +x deep/b; mv c c2; rm gone
        echo new >deep/new; cd ..
git mv moved elsewhere; echo more >>node_modules/x/e; git commit -qam all; cat a.txt theirs/a"""
    done = box.sh(script, **AS_USER)
    assert done.stdout == "one\ntwo\na\nmore\n"
    assert box.read("theirs/a") == "a\n" and box("diff", "theirs/a", **AS_USER).stdout.endswith(" a\n+more\n")
    box("apply", "a.txt", **AS_USER)
    assert box.read("a.txt") == "one\ntwo\n"


@pytest.mark.parametrize(
    "groups, group, mode", [([OTHER], OTHER, 0o664), ([], USER, 0o644)], ids=["member", "stranger"]
)
def test_apply_keeps_a_group_or_says_that_it_cannot(box, groups, group, mode):
    subprocess.run(["chown", "-R", f"{USER}:{USER}", box.top], check=True)
    for directory in box.top.parents:
        if ROOT in directory.parents:
            directory.chmod(0o755)
    path, user = box.repo / "a.txt", {**AS_USER, "extra_groups": groups}
    os.chown(path, OTHER, OTHER)
    path.chmod(0o664)
    box.sh("echo two >>a.txt", **user)
    said = box("apply", "--all", **user).stderr
    assert f"its owner, {OTHER}, could not be kept" in said and ("its group" in said) == (not groups)
    assert (path.stat().st_gid, path.stat().st_mode & 0o777) == (group, mode)
    box("undo", **user)
    assert (path.stat().st_gid, path.stat().st_mode & 0o777) == (group, mode)


def test_ssh_takes_the_files_that_root_includes(box):
    box.write({"ssh/ssh_config": "Include ssh_config.d/*.conf\n", "ssh/ssh_config.d/a.conf": "Port 2222\n"}, box.top)
    subprocess.run(["chown", "-R", f"{USER}:{USER}", box.home], check=True)
    for directory in [box.top, *box.top.parents]:
        if ROOT in directory.parents:
            directory.chmod(0o755)
    drop = f"setpriv --reuid {USER} --regid {USER} --clear-groups"
    script = f"mount --bind {box.top}/ssh /etc/ssh; {drop} fumehood run ssh -G example.test"
    assert "port 2222" in subprocess.check_output(
        ["unshare", "--mount", "sh", "-c", script], cwd=box.repo, env=box.env, text=True
    )
