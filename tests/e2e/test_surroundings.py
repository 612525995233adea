"""What a project needs from around its workspace comes along, or is told with a step that works."""

import pytest

from tests.e2e.test_home import TOKEN, install
from tests.e2e.test_registry_tokens import CURL, OTHER, given
from tests.e2e.test_registry_tokens import TOKEN as NPM_TOKEN
from tests.harness import PREFIX


@pytest.mark.parametrize("in_home", [True, False])
def test_files_in_parent_directories_come_along(box, in_home):
    work = (box.home if in_home else box.top) / "work"
    box.write({"CLAUDE.md": "@style.md\n", "style.md": "style\n", ".editorconfig": "editor\n", "notes.md": "no"}, work)
    box.write({".config/ruff/ruff.toml": "ruff\n", "private.md": "private\n"}, box.home)
    box.repo = box.repo.rename(work / "c")
    done = box.sh("cat ../*.md ../.editorconfig ~/.config/ruff/ruff.toml", "-p", "claude")
    assert done.stdout.split() == ["@style.md", "style", "editor", "ruff"] and not box.changes()
    (work / ".git").mkdir()
    (work / "CLAUDE.local.md").symlink_to(box.home / "private.md")
    done = box.sh("cat ../*.md", "-p", "claude")
    assert done.stdout == "@style.md\n" and "a repository cannot grant your files" in done.stderr


@pytest.mark.parametrize("own", ["", f"fund=false\n@co:registry=https://old.test/\n_authToken={OTHER}\n"])
def test_an_untracked_npmrc_is_merged_with_a_placeholder(box, sites, own):
    box.write({".npmrc": own} if own else {}, box.home)
    url = "//r.example.test/a/"
    npmrc = (
        f"registry=https:{url}\n@co:registry=https:{url}\n{url}:_authToken={NPM_TOKEN}\n{url}b/:_authToken=${{KEY}}\n"
    )
    box.write({".npmrc": npmrc, "web/.npmrc": "fund=false\n"})
    get = (
        f'for t in $(sed -n "s/.*_authToken=//p" ~/.npmrc) $KEY; do {CURL} -H "Authorization: $t" https:{url}b/p; done'
    )
    done = box.sh(f"cat ~/.npmrc; test ! -e .npmrc && {get}", *sites.profile(), env={"KEY": OTHER + "2"})
    assert f"@co:registry=https:{url}" in done.stdout and "old.test" not in done.stdout
    assert ("fund=false" in done.stdout) == bool(own) and "web/.npmrc is left out" in done.stderr
    sent = [each[2] for each in given(sites.secure)]
    assert NPM_TOKEN in sent and OTHER not in str(sent)
    assert NPM_TOKEN not in done.stdout + done.stderr + box("log", "--json").stdout and not box.changes()


def test_hooks_get_the_scripts_that_they_name(box):
    files = {"lib.sh": '. "$HOME/dotfiles/more.sh"\n', "more.sh": "echo hooked\n", "token.sh": "", "other.sh": ""}
    box.write(files, box.home / "dotfiles")
    install(box, {"dotfiles/hooks/pre-commit": '. "$(dirname "$0")/../lib.sh"; : "${0%/*}/../token.sh"'})
    box.git("config", "--global", "core.hooksPath", "~/dotfiles/hooks")
    done = box.sh("git commit -q --allow-empty -m a 2>&1; ls ~/dotfiles")
    assert done.stdout.split() == ["hooked", "hooks", "lib.sh", "more.sh"] and "token.sh in" in done.stderr


def test_libraries_on_search_paths_come_along(box):
    site = "lib/python3.11/site-packages"
    box.write({f"{name}/m.py": f"{name}\n" for name in ("a", "b", "c", "d")} | {"a/.env": TOKEN}, box.home)
    finder = f"MAPPING: dict[str, str] = {{'b': '{box.home}/b'}}\n"
    box.write({"a.pth": f"{box.home}/a\n", "__editable___b_finder.py": finder}, box.home / "venv" / site)
    box.write({f".venv/{site}/d.pth": f"{box.home}/d\n"})
    env = {"VIRTUAL_ENV": f"{box.home}/venv", "PYTHONPATH": f"{box.home}/c"}
    script = "cat ~/?/m.py ~/a/.env 2>&-; true"
    done = box.sh(script, env=env)
    assert done.stdout == "a\nb\n" and f"{box.home}/d in d.pth is left out" in done.stderr
    assert "add to env.pass in ~/.config/fumehood/profile.yaml" in done.stderr
    box.write({".config/fumehood/profile.yaml": "env: {pass: [PYTHONPATH]}\nmounts: {read: [~/d]}\n"}, box.home)
    assert box.sh(script, env=env).stdout == "a\nb\nc\nd\n"


def test_doctor_lists_other_logins_and_symlinks(box):
    box.write({".pgpass": TOKEN, ".kube/config": TOKEN, "data/a": ""}, box.home)
    assert "left out" not in box.sh("true").stderr
    (box.repo / "data").symlink_to(box.home / "data")
    box.git("add", "data")
    listed = box("doctor", "sh", status=None).stdout
    for text in ".pgpass is left out", ".kube/config is left out", "the target of the symlink data is left out":
        assert text in listed


def test_a_long_notice_is_shown_whole(box):
    terminal = box.terminal("fumehood run sh", (80, 24), DATABASE_URL="x")
    terminal.see("DATABASE_URL is left out", "profile.yaml")
    box.write({f"{'a' * 40}/{'b' * 20}-end/file": ""}, box.home)
    terminal.press(PREFIX, "O")
    terminal.press("Enter")
    terminal.see("forward PORT")
    terminal.enter(f"read ~/{'a' * 40}/{'b' * 20}-end")
    terminal.see("Widen this session?")
    terminal.settle()
    terminal.press("y")
    terminal.see("Granted. For every session", "-end", absent=["Widen this session?"])
