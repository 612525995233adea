"""What the journal says ran is what ran."""

import collections
import os
import subprocess
from pathlib import Path

import pytest

from tests.harness import SABOTAGE

# One thread keeps changing a word while another starts the program.
RACE = r"""
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
static volatile char word[] = "fine";
static void *flip(void *unused) { for (;;) word[0] ^= 'f' ^ 'm'; }
int main(int argc, char **argv) {
    for (int i = atoi(argv[2]); i--; wait(NULL)) {
        pthread_t thread;
        if (fork()) continue;
        pthread_create(&thread, NULL, flip, NULL);
        usleep(500);
        execv(argv[1], (char *[]){ "echo", (char *)word, NULL });
        _exit(1);
    }
}
"""
# The word changes once, at a line of input.
SWITCH = r"""
#include <pthread.h>
#include <unistd.h>
static char word[] = "fine";
static void *flip(void *unused) {
    read(0, (char[1]){ 0 }, 1);
    word[0] = 'm';
    write(1, "changed\n", 8);
    return NULL;
}
int main(int argc, char **argv) {
    pthread_t thread;
    pthread_create(&thread, NULL, flip, NULL);
    return execv(argv[1], (char *[]){ "echo", word, NULL });
}
"""


def prepare(box, source):
    box.write({"script": '#!/bin/sh\necho "$1"\n'})
    (box.repo / "script").chmod(0o755)
    subprocess.run(["cc", "-pthread", "-xc", "-o", box.repo / "race", "-"], input=source, text=True, check=True)


@pytest.mark.parametrize("program", ["/bin/echo", "./script"])
def test_a_command_that_changes_while_it_is_held_never_runs(box, program):
    prepare(box, SWITCH)
    client = box.spawn(*box.profile('commands: {ask: ["echo fine", "script fine"]}'), "./race", program)
    (prompt,) = box.prompts()
    client.stdin.write("\n")
    client.stdin.flush()
    assert client.stdout.readline() == "changed\n"
    box("answer", prompt["id"], "allow")
    assert client.communicate()[0] == "" and client.returncode == 137
    (caught,) = box.events("check", outcome="differs")
    assert caught["ran"].endswith("mine")
    assert box.events("alert", kind="switched-command", severity="high")


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="the race takes two CPUs")
def test_a_command_that_changes_after_its_verdict_never_runs(box):
    prepare(box, RACE)
    rule = box.profile('commands: {deny: ["echo mine", "script mine"]}')
    for program in "/bin/echo", "./script":
        printed = collections.Counter(box("run", *rule, "./race", program, 200).stdout.split())
        allowed = [event for event in box.events("exec", verdict="allow") if event["argv"][0] == "echo"]
        caught = box.events("check", outcome="differs")
        assert printed["mine"] == 0 and printed["fine"] == len(allowed) - len(caught)
        assert caught and all(event["ran"].endswith("mine") for event in caught)
        assert box.events("alert", kind="switched-command", severity="high")


def test_honest_execs_pass_and_failed_ones_say_so(box):
    box.write({"one": "#!/usr/bin/env -S sh -e\necho one\n", "two": "#!./one\n", "plain": "echo plain\n"})
    script = """
import os, threading
def run(start):
    if not os.fork(): start()
    print(os.wait()[1], flush=True)
for name in "one", "two", "plain": os.chmod(name, 0o755)
run(lambda: os.execv("./two", ["other name", "", "./two"]))
run(lambda: os.execve(os.open("/bin/true", os.O_RDONLY), ["true"], {}))
script = os.open("one", os.O_RDONLY); os.set_inheritable(script, True)
run(lambda: os.execve(script, ["one"], os.environ))
run(lambda: (thread := threading.Thread(target=os.execv, args=("/bin/true", ["true"])), thread.start(), thread.join()))
run(lambda: os.execv("/bin/sh", ["sh", "-c", "./plain"]))
"""
    assert box.python(script).stdout.split() == ["one", "0", "0", "one", "0", "0", "plain", "0"]
    (failed,) = box.events("check")
    assert failed["outcome"] == "failed" and box.events(seq=failed["command"])[0]["argv"] == ["./plain"]
    assert not box.events("exec", unchecked=True)


def test_an_exec_right_after_a_failed_one_is_not_taken_for_it(box):
    box.write({"plain": "echo plain\n"})
    (box.repo / "plain").chmod(0o755)
    late = {"LD_PRELOAD": SABOTAGE, "WITHOUT": "punctuality"}
    assert box("run", "sh", "-c", "./plain", env=late).stdout == "plain\n"
    assert [event["outcome"] for event in box.events("check")] == ["failed"]
    assert not box.events("exec", unchecked=True) and not box.events("alert")


def test_what_a_debugger_starts_is_marked_as_unchecked(box):
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    if scope.exists() and int(scope.read_text()) >= 2:
        pytest.skip("Yama forbids debuggers here")
    done = box("run", "gdb", "-q", "-batch", "-ex", "run", "/bin/true")
    assert "exited normally" in done.stdout
    assert "/bin/true" in [event["path"].removeprefix("/usr") for event in box.events("exec", unchecked=True)]
    assert "unchecked" in box("log").stdout
