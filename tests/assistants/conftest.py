import subprocess
import sys

import pytest

from tests.harness import ROOT


@pytest.fixture
def model(box):
    started = []

    def start(*commands, tls=None):
        (box.top / "script").write_text("\n".join(commands))
        words = ["--port", "0", "--script", box.top / "script", "--log", box.top / "model.log"]
        words += ["--tls-cert", tls[0], "--tls-key", tls[1]] if tls else []
        started.append(
            subprocess.Popen([sys.executable, ROOT / "tests/assistants/mock-model", *words], stdout=subprocess.PIPE)
        )
        return int(started[-1].stdout.readline())

    yield start
    for process in started:
        process.kill()
        process.communicate()
