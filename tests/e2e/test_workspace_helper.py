"""The workspace helper and the supervisor end together."""

import os
import signal

import pytest

from tests.harness import children, is_alive, until


def start(box, *options):
    """Returns the client, and the pids of the supervisor, the helper's processes and the follower."""
    client = box.start("echo ready; read line; touch late", *options)
    assert client.stdout.readline() == "ready\n"

    def lineage():
        pids = [box.supervisor()]
        while helper := children(pids[-1]).get("fumehood-worksp"):
            pids.append(helper)
        follower = children(pids[-1]).get("fumehood-sync")
        return follower and [*pids, follower]

    return client, until(lineage, "the follower")


def test_the_jail_is_stopped_if_the_helper_dies(box):
    client, (_, helper, _) = start(box)
    os.kill(helper, signal.SIGKILL)
    assert client.wait() == 125
    assert "the workspace helper (fumehood-workspace) died" in client.stderr.read()
    assert not box.changes()


def test_the_session_falls_behind_if_the_follower_dies(box):
    client, (_, _, follower) = start(box)
    os.kill(follower, signal.SIGKILL)
    until(lambda: "follows the workspace has died" in box("log").stdout, "the notice")
    client.communicate("\n")
    assert client.returncode == 0


@pytest.mark.parametrize("options", [(), ("--rm",)])
def test_the_helper_dies_with_the_supervisor(box, options):
    _, (supervisor, *helpers) = start(box, *options)
    os.kill(supervisor, signal.SIGKILL)
    until(lambda: not any(map(is_alive, helpers)), "the end of the helpers")
