"""The manual: its generated pages, its links, and the examples in the guide."""

import re
import subprocess

import pytest

from tests.harness import PATIENCE, ROOT

MANUAL = ROOT / "man"
END_OF_OUTPUT = "=== end of output, status "


@pytest.mark.parametrize("page", sorted(path.name for path in MANUAL.glob("*.[0-9].md")))
def test_a_generated_page_is_valid_and_fits_80_columns(page):
    roff = subprocess.check_output([MANUAL / "to-roff", MANUAL / page])
    done = subprocess.run(["mandoc", "-W", "warning", "-T", "utf8"], input=roff, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    text = re.sub(".\b", "", done.stdout.decode())
    assert re.search(rf"^NAME\n +{page.split('.')[0]} - \w", text, re.M)
    assert [line for line in text.splitlines() if len(line) > 80] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_resolves_and_the_index_lists_every_page():
    for page in MANUAL.glob("*.md"):
        for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
            target = MANUAL / name if name else page
            assert target.exists() and (not anchor or anchor in anchors(target)), (page.name, name, anchor)
        assert page.name == "README.md" or f"]({page.name})" in (MANUAL / "README.md").read_text()


def test_the_map_of_the_code_names_files_that_exist():
    core = ROOT / "source/core"
    text = (core / "README.md").read_text()
    paths = [core / name for name in re.findall(r"\]\(([^)#]+)", text) if not name.startswith("../tests")]
    for directory, names in re.findall(r"^\| `(\w+)` \|.*\| (`.*`) \|$", text, re.M):
        paths += [core / directory / name for name in re.findall(r"`(.+?)`", names)]
    assert len(paths) > 40 and [path for path in paths if not path.exists()] == []


def guide_examples():
    """Each command in the guide's console blocks, with the output that is shown for it."""
    blocks = "".join(re.findall(r"^```console\n(.*?)^```", (MANUAL / "guide.md").read_text(), re.M | re.S))
    examples = re.findall(r"^\$ (.*\n(?:> .*\n)*)((?:(?!\$ ).*\n)*)", blocks, re.M)
    return [(command.replace("\n> ", "\n"), shown) for command, shown in examples]


def output_pattern(shown):
    """A line that is only '...' stands for any number of lines. Elsewhere '...' stands for part of one line."""
    return "".join(
        r"(?:.*\n)*" if line == "...\n" else ".*".join(map(re.escape, line.split("...")))
        for line in shown.splitlines(keepends=True)
    )


def test_the_guides_examples_print_what_it_shows(box):
    box.let_ssh_keygen_run()
    box.write({".gitconfig": "[user]\nname = Ada\nemail = ada@example.org\n"}, box.home)

    examples = guide_examples()
    assert len(examples) > 30
    script = "".join(f'{command}echo "{END_OF_OUTPUT}$?"\n' for command, _ in examples)
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    done = subprocess.run(["bash", "-c", script], cwd=box.home, env=box.env, timeout=4 * PATIENCE, **options)
    results = re.findall(rf"(.*?){END_OF_OUTPUT}(\d+)\n", done.stdout, re.S)
    for (command, shown), (output, status) in zip(examples, results, strict=True):
        assert re.fullmatch(output_pattern(shown), output), f"$ {command}{output}"
        assert status == ("1" if "No such file" in shown else "0"), f"$ {command}{output}"
