"""A signal fails no call that would succeed outside, and the tracing that ensures it disturbs nothing."""

import platform
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from tests.harness import IN_VM, PATIENCE, SABOTAGE, YAMA_SCOPE, children, processes, races_the_clock, until

debugs = pytest.mark.skipif(YAMA_SCOPE >= 2, reason="Yama forbids debuggers here")
continues = pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 lets a tracer continue a call")
PASSED = "0 failures\n"
RUBY = '300.times{Process.detach(spawn("true")); 5.times{Dir.mkdir("d"); Dir.rmdir("d")}}'
LEAK = "#include <stdlib.h>\nvoid *volatile lost;\nint main(void) { for (int i = 9; i--;) lost = malloc(77); }\n"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("signals") / "signals"
    options = ["-D_GNU_SOURCE", "-pthread", "-g", *(["-DSLOW_CPU"] if IN_VM else [])]
    subprocess.run(["cc", *options, "-o", path, Path(__file__).with_name("signals.c")], check=True)
    return path


@pytest.fixture
def box(box, program):
    shutil.copy(program, box.repo)
    return box


def jail_shell(box):
    return children(children(box.supervisor())["fumehood-init"])["sh"]


def tracers(pid):
    lines = (line for task in Path(f"/proc/{pid}/task").iterdir() for line in (task / "status").read_text().split("\n"))
    return {int(line.split()[1]) for line in lines if line.startswith("TracerPid:")}


def test_ruby_makes_directories_while_its_children_exit(box):
    rounds = 20 if IN_VM else 300
    box("run", "ruby", "-e", RUBY.replace("300", str(rounds)))
    assert len(box.events("write", op="mkdir")) == 5 * rounds


@pytest.mark.parametrize("name", ["storm", "threads", "exec", "execs", "queued"])
def test_no_call_fails_under_a_stream_of_signals(box, name):
    assert box("run", "./signals", name).stdout == PASSED
    assert not box.events("check") and not box.events("exec", unchecked=True)


@pytest.mark.parametrize("profile", ["files: {gate: true}", "files: {gate: false}", "watch: {reads: true}"])
def test_a_call_that_blocks_is_still_interrupted(box, profile):
    calls = ["read", "open to read", "open to write", "connect", "sendmsg"]
    expected = "".join(f"{call}: EINTR\n" for call in calls) + "open with SA_RESTART: ok\n6 signals\n" + PASSED
    assert box("run", *box.profile(profile), "./signals", "blocking").stdout == expected


@continues
@pytest.mark.parametrize("name", ["timeouts", "transfers"])
def test_a_stream_of_ignored_signals_changes_no_result(box, program, name):
    outside = subprocess.check_output([program, name], text=True, timeout=PATIENCE)
    assert outside.endswith(PASSED) and box("run", "./signals", name).stdout == outside


@continues
@races_the_clock
def test_an_ignored_signal_does_not_start_a_timeout_again(box):
    assert box("run", "./signals", "late-signal").stdout == f"epoll_wait: ok\n{PASSED}"


@continues
def test_pausing_cuts_no_call_short(box):
    client = box.spawn("./signals", "waiting")
    client.stdout.readline()
    waiter = children(children(box.supervisor())["fumehood-init"])["signals"]
    for _ in range(2):  # The second time, the call is one that was continued.
        until(lambda: [state for pid, _, _, state in processes() if pid == waiter] == ["S"], "the call to block")
        box("pause")
        box("unpause")
    assert client.communicate("\n")[0] == f"epoll_wait: ok\n{PASSED}"


def test_threads_that_all_exec_at_once_hang_nothing(box):
    assert box("run", "./signals", "exec-races").stdout == PASSED
    execs, doubted = box.events("exec"), {event["command"] for event in box.events("check")}
    verified = [event["pid"] for event in execs if not event.get("unchecked") and event["seq"] not in doubted]
    assert sorted(verified) == sorted({event["pid"] for event in execs})  # The other threads were killed.


def test_the_supervisor_gives_up_on_a_thread_that_it_cannot_seize_in_time(box):
    assert box("run", "echo", "ran", env={"LD_PRELOAD": SABOTAGE, "WITHOUT": "seizing"}).stdout == "ran\n"
    assert [event["argv"] for event in box.events("exec", unchecked=True)] == [["echo", "ran"]]


def test_a_fatal_signal_ends_a_process_that_waits_for_an_answer(box):
    client = box.start("mkdir held & read line; kill $!; wait $!; echo $?", *box.profile("files: {ask: [held]}"))
    box.prompts()
    assert client.communicate("\n")[0] == "143\n"
    assert not box.events("write", path="held", verdict="allow")


def test_a_fault_ends_the_init_of_a_nested_pid_namespace(box):
    script = "unshare -Upf python3 -c 'import ctypes; ctypes.string_at(0)'; echo $?"
    assert box.sh(script, *box.profile("jail: {user_namespaces: true}")).stdout == "139\n"


@debugs
def test_gdb_runs_a_program_to_a_breakpoint(box):
    steps = ["break make_calls", "run storm", "backtrace", "kill"]
    done = box("run", "gdb", "-q", "-batch", *(f"-ex={step}" for step in steps), "./signals")
    assert "Breakpoint 1, make_calls" in done.stdout and "in storm ()" in done.stdout


@debugs
@pytest.mark.parametrize("options, seen", [("", 0), ("-f", 1)])
def test_strace_starts_a_program(box, options, seen):
    done = box.sh(f"strace {options} -e trace=mkdir,mkdirat,chdir sh -c 'mkdir made; cd made'")
    assert done.stderr.count('"made", 0777') == seen and done.stderr.count("chdir(") == 1
    assert box.events("write", path="made")


@debugs
def test_what_a_debugger_does_not_follow_is_protected(box):
    assert box.sh("strace -o /dev/null sh -c './signals storm; true'").stdout == PASSED
    assert not [event for event in box.events("exec", unchecked=True) if event["argv"][0] == "./signals"]


@debugs
@pytest.mark.parametrize(
    "debugger, expected",
    [
        ("strace -f -o log -p $pid & until grep -qs absent log; do sleep 0.1; done; kill $!; wait; cat log", "pause("),
        ("gdb -q -batch -ex 'thread apply all backtrace' -p $pid", "in idle"),
    ],
    ids=["strace", "gdb"],
)
def test_a_debugger_attaches_and_protection_returns_after_it(box, debugger, expected):
    client = box.start(f"./signals target | {{ read pid; ({debugger}) </dev/null >&2; echo detached; cat; }}")
    assert client.stdout.readline() == "detached\n"
    target, supervisor = children(jail_shell(box))["signals"], box.supervisor()
    until(lambda: tracers(target) == {supervisor}, "the supervisor to trace every thread again")
    printed, told = client.communicate("\n")
    assert printed == PASSED and expected in told


@debugs
def test_leak_sanitizer_finds_a_leak(box):
    subprocess.run(["cc", "-fsanitize=address", "-xc", "-o", box.repo / "leak", "-"], input=LEAK, text=True, check=True)
    done = box("run", "env", "ASAN_OPTIONS=detect_leaks=1", "./leak", status=1)
    assert "LeakSanitizer: detected memory leaks" in done.stderr and "616 byte(s)" in done.stderr


@pytest.mark.skipif(YAMA_SCOPE != 2, reason="it takes Yama at scope 2")
def test_yama_still_refuses_a_debugger(box):
    done = box.sh("strace true; ./signals storm")
    assert "Operation not permitted" in done.stderr and done.stdout == PASSED


def test_job_control_stops_and_continues_a_job(box):
    terminal = box.terminal("fumehood run -- env PS1='ready> ' bash --norc")
    terminal.see("ready>")
    terminal.enter_at("ready>", "sh -c 'echo started $((6*7)); exec sed s/in/out/'")
    terminal.see("started 42")
    terminal.enter("in1")
    terminal.see("out1")
    terminal.press("C-z")
    terminal.see("Stopped")
    box("pause")
    box("unpause")
    terminal.enter_at("ready>", "jobs -s | sed s/Stopped/still/")
    terminal.see("+  still")
    terminal.enter_at("ready>", "fg")
    until(lambda: any(row.startswith("sh -c") for row in terminal.pane()), "the shell to give up the terminal")
    terminal.enter("in2")
    terminal.see("out2")
    terminal.press("C-c")
    terminal.enter_at("ready>", "echo status $?")
    terminal.see("status 130")


def test_stopping_and_continuing_fails_no_call(box):
    script = "./signals storm & while kill -STOP $! && sleep 0.005 && kill -CONT $!; do sleep 0.005; done 2>/dev/null"
    assert box.sh(script).stdout == PASSED


def test_pause_holds_every_thread_of_a_jail_that_is_often_in_a_ptrace_stop(box):
    loop = "while [ ! -e /tmp/end ]; do ./signals {} || echo $?; done"
    client = box.start(f"{loop.format('threads')} & {loop.format('storm')} & echo; read line; : >/tmp/end; wait")
    client.stdout.readline()
    shell = jail_shell(box)

    def switches():
        family = {shell}
        for pid, parent, _, _ in sorted(processes()) * 3:
            family |= {pid} if parent in family else set()
        tasks = [task / "status" for pid in family for task in Path(f"/proc/{pid}/task").iterdir()]
        return {task: task.read_text().partition("voluntary_ctxt_switches")[2] for task in tasks}

    def is_still():
        try:
            before = switches()
            time.sleep(0.1)
            return before == switches()
        except (FileNotFoundError, ProcessLookupError):
            return False

    for _ in range(3):
        box("pause")
        until(is_still, "the jail to stand still")
        box("unpause")
        assert not is_still()
    assert set(client.communicate("\n")[0].splitlines(keepends=True)) == {PASSED}
