import os
import signal
import subprocess
import zlib

import pytest

from tests.harness import PATIENCE, Box, Server
from tests.sites import REAL, Site, certify, network


def pytest_addoption(parser):
    parser.addoption("--share", default="1/1", metavar="N/COUNT", help="run only the Nth of COUNT parts of the tests")


def pytest_collection_modifyitems(config, items):
    """A test's name decides its part, so that a second run of those that failed finds them in the same one."""
    number, count = map(int, config.getoption("share").split("/"))
    items[:] = [item for item in items if zlib.crc32(item.nodeid.encode()) % count == number - 1]


@pytest.fixture(autouse=True)
def deadline(request):
    """Fails a test that hangs, and shows what each process waits for."""

    def give_up(*_):
        words = ["ps", "-U", str(os.getuid()), "--forest", "-o", "pid,stat,etime,wchan:24,args"]
        pytest.fail("the test hangs, with these processes:\n" + subprocess.check_output(words, text=True))

    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(PATIENCE * (8 if request.path.parent.name == "e2e" else 60))
    yield
    signal.alarm(0)


@pytest.fixture
def box(tmp_path_factory):
    made = Box(tmp_path_factory.mktemp("b"))
    yield made
    made.close()


@pytest.fixture
def server():
    made = Server()
    yield made
    made.close()


class Sites:
    """Every name under example.test, on its ports 80 and 443."""

    def __init__(self, box):
        self.box, self.plain, self.secure = box, Site(), Site(certify(box))

    def profile(self, credentials=(), **keys):
        routes = {"*.example.test:80": self.plain.server_port, "*.example.test:443": self.secure.server_port}
        return network(self.box, routes, credentials, **keys)

    def credential(self, hosts=("a.example.test",), **keys):
        source = {name: keys.pop(name) for name in ("file", "command", "refresh") if name in keys}
        self.box.env["KEY"] = REAL
        return self.profile([{"env": "KEY", "hosts": list(hosts), **source}], **keys)


@pytest.fixture
def sites(box):
    made = Sites(box)
    yield made
    made.plain.close()
    made.secure.close()
