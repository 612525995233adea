"""What watching reads costs."""

from tests.bench.tools import interleaved, ratio, timed

WORK = {
    "grep -r over 9,000 files": "grep -r absent tree; true",
    "compiling 20 C files": "for i in $(seq 20); do cc -c -o /dev/null main.c; done",
}


def watched_reads(box):
    box.commit({f"tree/{n // 100}/{n}": "line\n" * 40 for n in range(9000)})
    box.commit({"main.c": '#include <stdio.h>\n#include <stdlib.h>\nint main(void) { return puts(getenv("A")); }\n'})
    watching = box.profile("watch: {reads: true}")
    for what, script in WORK.items():
        runs = [lambda more=more: timed(lambda: box.sh(script, "--rm", *more)) for more in (watching, [])]
        yield ratio(f"{what}: reads watched / not", *interleaved(5, *runs), None)


MEASURES = [watched_reads]
