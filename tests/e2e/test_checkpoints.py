"""Earlier states of the jail's workspace, and who wrote what."""

from tests.e2e.test_review import LINES
from tests.harness import until


def test_each_command_that_changes_something_gets_one(box):
    box.commit({"Makefile": "all:\n\ttouch x\n\ttouch y\n", ".gitignore": "*.log\n"})
    box.sh("sed -i s/one/two/ a.txt; ls; make -s; seq 3 >n; touch a.log; truncate -s 257M big")
    found = box.json("checkpoints")
    assert [(c["command"], c["paths"]) for c in found] == [
        ("sed -i s/one/two/ a.txt", ["a.txt"]),
        ("make -s", ["x", "y"]),
        ("seq 3", ["n"]),
        ("truncate -s 257M big", []),
    ]
    assert (found[-1]["too_large"], found[-1]["ignored"]) == (["big"], 1)
    assert "too large" in box("checkpoints").stdout and "ignored" in box("checkpoints").stdout


def test_a_burst_of_the_assistants_own_edits_gets_one(box):
    box.start("read line")
    box("exec", "sh", "-c", "(echo 1 >x; echo 2 >y; exec sleep 600) >/dev/null 2>&1 & echo 3 >z")
    until(lambda: sorted(path for c in box.json("checkpoints") for path in c["paths"]) == ["x", "y", "z"])
    box("stop")
    box.python("import time\nfor n in 'ab': open(n, 'w').write(n)\ntime.sleep(1.5); open('c', 'w').write('c')")
    assert [c["paths"] for c in box.json("checkpoints")] == [["a", "b"], ["c"]]


def test_quick_commands_on_one_file_each_keep_their_state(box):
    box.sh('for n in $(seq 30); do sed -i "\\$a $n" a.txt; done')
    assert len(box.json("checkpoints")) == 30
    box("rewind", 17)
    assert box.sh("tail -1 a.txt", verb="resume").stdout == "17\n"


def test_a_large_checkpoint_keeps_its_state_while_the_next_command_rewrites_it(box):
    box.write({"fill": "import sys\nfor n in range(600): open(f'f{n}', 'w').write(f'{sys.argv[1]} {n}')\n"})
    box.sh("python3 fill first; python3 fill second")
    box("rewind", str(box.json("checkpoints")[0]["id"]))
    box("apply", "--all")
    assert [box.read(f"f{n}") for n in range(600)] == [f"first {n}" for n in range(600)]


def test_the_writes_of_threads_belong_to_their_command(box):
    script = """
import threading
def write(n):
    for name in "ab":
        open(f"{name}{n}", "w").close()
for n in range(8):
    threading.Thread(target=write, args=(n,)).start()
"""
    box.write({"threads": script})
    box.sh("python3 threads; true")
    command = box.events("exec")[-1]
    assert [(event["pid"], event["command"]) for event in box.events("write")] == [
        (command["pid"], command["seq"])
    ] * 16


def test_a_rewind_can_be_taken_back(box):
    box.sh("cp a.txt b; rm a.txt; mkdir d; cp b d/c; mv d e")
    final = box("diff").stdout
    way_back = box("rewind", 1).stdout.split("rewind ")[1].split("'")[0]
    assert box.sh("ls", verb="resume").stdout == "a.txt\nb\n"
    box("rewind", 0)
    assert box.changes() == {}
    box("rewind", way_back)
    assert box("diff").stdout == final and box.git("status", "--short") == ""
    assert "no checkpoint" in box("rewind", 99, status=1).stderr


def test_a_running_jail_sees_the_rewind(box):
    client = box.start("sed -i s/one/two/ a.txt; sed -i s/two/three/ a.txt; read line; cat a.txt")
    until(lambda: len(box.json("checkpoints")) == 2)
    box("rewind", 1)
    assert client.communicate("\n")[0] == "two\n"


def test_each_hunk_names_its_command_and_each_command_has_its_diff(box):
    box.commit({"f": LINES})
    box.sh("sed -i 1s/line/top/ f; sed -i 40s/line/end/ f; sed -i 2s/line/also/ f")
    top, end = ([command["line"] for command in hunk["commands"]] for hunk in box.changes()["f"]["hunks"])
    assert (top, end) == (["sed -i 1s/line/top/ f", "sed -i 2s/line/also/ f"], ["sed -i 40s/line/end/ f"])
    own = box("diff", "--command", box.json("checkpoints")[1]["seq"]).stdout
    assert "+end 40" in own and "top" not in own
