import pytest

from tests.harness import Box, Server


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
