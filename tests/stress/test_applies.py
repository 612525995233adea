"""Many sessions apply, undo and are killed on one workspace at once."""

import random
from concurrent.futures import ThreadPoolExecutor

from tests.harness import SABOTAGE, snapshot

SESSIONS = 6
ROUNDS = 25
FILES = [f"d{n % 2}/f{n}" for n in range(4)]


def test_no_apply_is_lost_or_left_in_part(box):
    box.commit(dict.fromkeys(FILES, "".join(f"{n}\n" for n in range(SESSIONS * 10))))
    for n in range(SESSIONS):
        box.sh(f"sed -i '{n * 10 + 1}s/$/ s{n}/' d?/f?", "--name", f"s{n}")
    followers = [box.start("read x; cat d?/f?", "--name", f"follower{n}") for n in range(2)]

    def act(n, seed):
        chance = random.Random(seed * SESSIONS + n)
        words = chance.choice((("apply", "--all"), ("apply", "--all"), ("undo",)))
        fault = {"LD_PRELOAD": SABOTAGE, "FAULT": f"{chance.randrange(1, 80)},kill"} if chance.random() < 0.3 else {}
        assert box(*words, "-s", f"s{n}", env=fault, status=None).returncode in (0, 1, -9)

    with ThreadPoolExecutor(SESSIONS) as pool:
        for seed in range(ROUNDS):
            list(pool.map(act, range(SESSIONS), [seed] * SESSIONS))
            box("sync", "-s", "follower0")
            assert sorted(snapshot(box.repo)) == sorted([*FILES, "a.txt"])
            assert len({box.read(name) for name in FILES}) == 1
            for n in range(SESSIONS):
                assert (f" s{n}\n" in box.read(FILES[0])) != bool(box.json("changes", "-s", f"s{n}"))
        list(pool.map(lambda n: box("apply", "--all", "-s", f"s{n}", status=None), range(SESSIONS)))
    assert all(f" s{n}\n" in box.read(name) for n in range(SESSIONS) for name in FILES)
    for n, follower in enumerate(followers):
        box("sync", "-s", f"follower{n}")
        assert follower.communicate("\n")[0] == "".join(map(box.read, sorted(FILES)))
