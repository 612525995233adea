"""Completion as 'make install' leaves it, by pressing Tab in bash, zsh and fish."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.harness import ROOT, until

BASH_COMPLETION = "/usr/share/bash-completion/bash_completion"
AWKWARD = "it's $(touch pwned) a:b.txt"


@pytest.fixture(scope="module")
def share(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    words = ["make", "-s", "-o", "all", f"BUILD={ROOT}/build", f"PREFIX={prefix}", "install"]
    subprocess.run(words, cwd=ROOT / "source", check=True)
    return prefix / "share"


class Shell:
    """There, Ctrl-T writes the line as it stands to a file, and clears it."""

    def __init__(self, box, name, share):
        self.result = box.top / "line"
        box.write(
            {
                ".bashrc": f"""PS1='ready> '; . {BASH_COMPLETION}
                    note() {{ printf '%s\\n' "$READLINE_LINE" >{self.result}; READLINE_LINE=; }}
                    bind -x '"\\C-t": note'""",
                ".zshrc": f"""PS1='ready> '; fpath+=({share}/zsh/site-functions); autoload compinit; compinit -u
                    note() {{ print -r -- "$BUFFER" >{self.result}; BUFFER=; }}
                    zle -N note; bindkey '^T' note""",
                ".config/fish/config.fish": f"""function fish_prompt; echo 'ready> '; end
                    set fish_autosuggestion_enabled 0
                    bind \\ct 'commandline >{self.result}; commandline ""'""",
                # Or fish would start to parse every manual page.
                ".local/share/fish/generated_completions/none.fish": "",
            },
            box.home,
        )
        self.terminal = box.terminal(name, XDG_DATA_DIRS=f"{share}:/usr/share")
        self.terminal.see("ready>")

    def complete(self, text):
        self.result.unlink(missing_ok=True)
        self.terminal.type(text)
        self.terminal.press("Tab", "C-t")
        return until(lambda: self.result.exists() and self.result.read_text(), self.terminal.screen).strip()


@pytest.fixture(params=["bash", "zsh", "fish"])
def shell(request, box, share):
    if not shutil.which(request.param) or (request.param == "bash" and not Path(BASH_COMPLETION).exists()):
        pytest.skip(f"{request.param} or its completion is missing; '.ci/deps install' installs it")
    return Shell(box, request.param, share)


def offered(box, *words, **options):
    return [line.partition("\t")[0] for line in box("completion", "--", *words, **options).stdout.splitlines()[1:]]


def test_tab_finishes_the_word(box, shell):
    box.commit({"folder/file.txt": "", "fold.txt": "", "mine.yaml": "version: 1\n"})
    box.sh("echo >folder/added.txt", "--name", "morning")
    session = box.json("list")[0]["id"]
    box.sh("echo >later.txt")
    cases = [
        ("checkp", "oints"),
        ("help rew", "ind"),
        ("-C . rece", "ipts"),
        ("run --head", "less"),
        ("run --ask w", "ait"),
        ("run --ask=w", "ait"),
        ("run -p stri", "ct"),
        ("run -pstri", "ct"),
        ("run -p ./min", "e.yaml"),
        ("run --profile=./min", "e.yaml"),
        ("run -C fol", "der/"),
        ("report --format h", "tml"),
        ("report --fail-on m", "edium"),
        ("answer 7 al", "low"),
        ("answer 7 allow --scope s", "ession"),
        ("profile ch", "eck"),
        ("profile show offl", "ine"),
        ("demo poi", "soned-ci"),
        ("log -s mor", "ning"),
        (f"log -s {session[:6]}", session[6:]),
        ("-s mor", "ning"),
        (f"resume -s {session[:6]}", session[6:]),
        ("replay -smor", "ning"),
        ("review --session mor", "ning"),
        ("diff --session=mor", "ning"),
        ("apply lat", "er.txt"),
        ("-s morning diff fo", "lder/added.txt"),
        ("-C ~/repo diff lat", "er.txt"),
        ("pack a.t", "xt"),
        ("run whoam", "i"),
        ("run --ask=deny -- fumehood checkp", "oints"),
        ("stop a.t", ""),
        ("nonsense a.t", ""),
    ]
    found = [shell.complete(f"fumehood {typed}") for typed, _ in cases]
    assert found == [f"fumehood {typed}{rest}" for typed, rest in cases]


def test_bash_without_its_completion_package_says_so(share):
    script = f". {share}/bash-completion/completions/fumehood; complete -p fumehood"
    done = subprocess.run(["bash", "-c", script], capture_output=True, text=True)
    assert done.returncode and "needs bash-completion" in done.stderr


def test_tab_alone_after_s_gives_the_only_session(box, shell):
    box.sh("true")
    assert shell.complete("fumehood log -s ") == f"fumehood log -s {box.json('list')[0]['id']}"


@pytest.mark.parametrize("begun", ["it", "'it"])
def test_a_name_from_the_jail_is_quoted_and_never_run(box, shell, begun):
    box("run", "touch", AWKWARD)
    shell.terminal.enter(shell.complete(f"fumehood apply {begun}"))
    until((box.repo / AWKWARD).exists, shell.terminal.screen)
    assert not (box.repo / "pwned").exists()


def test_every_command_and_option_in_the_help_is_offered(box):
    commands = re.findall(r"^  ([a-z][a-z-]*) +[A-Z]", box("--help").stdout, re.M)
    assert len(commands) > 20 and offered(box, "") == [*commands, "help"]
    for command in commands:
        rows = re.findall(r"^  (?:(-\w),|   ) (--[a-z-]+)", box(command, "--help").stdout, re.M)
        assert sorted(offered(box, command, "-")) == sorted(word for row in rows for word in row if word)


def test_the_values_on_offer_are_those_that_the_help_names(box):
    for command, option in [("run", "ask"), ("demo", "ask"), ("answer", "scope"), ("report", "format")]:
        described = re.search(rf"^ +--{option} (\S+)", box(command, "--help").stdout, re.M)[1]
        assert offered(box, command, f"--{option}", "") == described.split("|")


def test_prompts_and_checkpoints_are_offered(box):
    process = box.start("touch new; ls", *box.profile("version: 1\ncommands: {ask: [ls]}\n"))
    prompt = str(box.prompts()[0]["id"])
    assert offered(box, "answer", "") == [prompt]
    box("answer", prompt, "allow")
    process.communicate()
    saved = [str(checkpoint["id"]) for checkpoint in box.json("checkpoints")]
    assert saved and offered(box, "rewind", "") == ["0", *saved]


def test_changed_paths_start_here_and_are_safe_to_show(box):
    box.commit({"sub/kept": ""})
    box("run", "touch", "--", "sub/new", "--all", "two\nlines", "a\ttab", "\033[31mred")
    assert offered(box, "apply", "") == ["./--all", "sub/new"]
    assert offered(box, "apply", "", cwd=box.repo / "sub") == ["new"]


def test_after_hunk_the_ids_are_offered_and_no_path(box):
    box.commit({"long": "".join(f"{n}\n" for n in range(30)), ".gitignore": "out\n"})
    box.sh("sed -i 's/^[27]9\\?$/x/' long; echo >out; touch '\033[31mred'; head -c 2000000 /dev/zero >large")
    hunks = {change["path"]: [hunk["id"] for hunk in change["hunks"]] for change in box.json("changes")}
    ids = hunks["\033[31mred"] + hunks["long"]
    assert len(ids) == 3 and hunks["large"]
    assert offered(box, "apply", "--hunk", "") == offered(box, "apply", "--hunk", ids[0], "") == ids
    assert offered(box, "mark", "reject", "--hunk", "") == ids
    assert sorted(offered(box, "mark", "")) == ["accept", "clear", "reject"]
    assert offered(box, "note", "--hunk", "") == ids
    assert "\033" not in box("completion", "--", "apply", "--hunk", "").stdout


def test_without_a_session_nothing_is_offered_or_said(box):
    for words in (["apply"], ["rewind"], ["answer"], ["log", "-s"], ["diff", "-s", "./no.pack"], ["-C", "/no", "diff"]):
        done = box("completion", "--", *words, "")
        assert (done.stdout, done.stderr) == ("words 0\n", "")


def test_tab_leaves_the_recovery_from_a_power_cut_to_a_command_that_can_tell_of_it(box):
    box.sh("touch new")
    mark = box.directory() / "boot"
    until(lambda: not box.supervisor())
    mark.unlink(missing_ok=True)
    mark.symlink_to("an earlier boot")
    assert offered(box, "apply", "") == ["new"] and mark.is_symlink()
    box("changes")
    assert not mark.is_symlink()
