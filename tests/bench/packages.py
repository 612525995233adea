"""A start whose packages and set-up are cached."""

from tests import apt_repository
from tests.bench.speed import Rivals
from tests.bench.tools import interleaved, ratio
from tests.harness import FUMEHOOD

PROFILE = """
packages: [fh-tool]
setup: ["cat package-lock.json > ~/lock; mkdir deps; cd deps; seq 20000 | xargs touch"]
"""


def second_start(box):
    repository = apt_repository.Repository(box)
    repository.add("fh-tool", {"usr/bin/fh-tool": "#!/bin/sh\n"})
    repository.publish()
    box.commit({".gitignore": "deps/\n", "package-lock.json": "x" * 500_000})
    profile, rivals = box.profile(PROFILE), Rivals(box)
    box.sh("fh-tool", *profile)
    repository.close()
    assert "set-up 1 of" not in box.sh("fh-tool && test -e deps/20000", *profile).stderr
    times = interleaved(21, lambda: rivals.time(FUMEHOOD, "run", *profile, "true"), lambda: rivals.fumehood("true"))
    yield ratio("second start with packages and set-up / later start", *times, 1.3)


MEASURES = [second_start]
