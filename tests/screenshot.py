"""Runs the workbench or the dashboard in tmux, and prints its screen as SVG. `make screenshot` saves both."""

import html
import json
import re
import shlex
import sys
import tempfile
from pathlib import Path

from tests.conftest import Sites
from tests.harness import PREFIX, Box

COLUMNS, ROWS, CELL_WIDTH, CELL_HEIGHT = 136, 34, 8.4, 17
FOREGROUND, BACKGROUND = "#d8dee9", "#1b1f27"
PALETTE = ["#1b1f27", "#f07178", "#a3d977", "#f2cc60", "#73b8ff", "#d2a6ff", "#6fd3e0", "#d8dee9", "#5c6575"]


# It stands in for an assistant: it sends its task to a local model, and then shows and runs each step.
AGENT = r"""#!/bin/sh
printf '\033[1m> %s\033[m\n\n' "$1"
curl -so /dev/null -d '{"messages":[{"role":"user","content":"'"$1"'"}]}' https://a.example.test/v1/messages
shift
for step; do
    printf '\033[32m●\033[m %s\n' "$step"
    sh -c "$step"
done
"""
RETRY = "sed -i 's/^send$/send || send || send/' upload.sh"
SERVE = "python3 -m http.server 5173"
SESSIONS = {
    "changelog": ("Write the release notes", "echo '# 1.2' >CHANGES.md"),
    "release": ("Tag 1.2 and push it", "echo 1.2 >VERSION", "git push"),
    "docs-site": ("Preview the manual", "echo Manual >index.html", f"{SERVE} & while echo .; do sleep 0.3; done"),
    "backoff": ("Back off between uploads", "sed -i 's/^send$/send || sleep 5/' upload.sh", "read reply"),
    "retry": ("Retry failed uploads", RETRY, "git --no-pager diff -U1", "read reply"),
}


def show_workbench(box):
    terminal = box.terminal("fumehood demo", (COLUMNS, ROWS))
    terminal.see("Press Enter")
    terminal.press("Enter")
    terminal.answer("docs.example.test", "y")
    terminal.read_on("let it go on")
    terminal.press("Enter")
    terminal.see("WAITING", "git push", "2 files", "cpu", absent=["00:00"])
    return terminal


def show_dashboard(box):
    sites = Sites(box)
    box.commit({"upload.sh": "#!/bin/sh\n. ./network.sh\nsend\n", "bin/agent": AGENT})
    (box.repo / "bin/agent").chmod(0o755)
    box.commit({})
    options = sites.profile(inspect=["*"], allow=["a.example.test"])
    options += box.profile("watch: {conversation_text: true}", "text")
    for number, (name, words) in enumerate(SESSIONS.items(), 2):
        usage = {"input_tokens": 7130 * number, "output_tokens": 410}
        sites.secure.canned["/v1/messages"] = json.dumps({"content": [], "usage": usage}).encode()
        words = ["run", "--name", name, *options, "bin/agent", *words]
        if name == "changelog":
            box(*words)
            continue
        terminal = box.terminal(shlex.join(["fumehood", *words]))
        terminal.see("● " + words[-1][:12])
        terminal.press(PREFIX, "d")
    box("publish", "-s", "docs-site", 5173)
    terminal = box.terminal("fumehood", (COLUMNS, ROWS))
    terminal.see("conflict", "working", ":5173", "3 need you", "+send ||", "git push", "Write the")
    return terminal


def capture():
    with tempfile.TemporaryDirectory() as top:
        box = Box(Path(top))
        try:
            return {"workbench": show_workbench, "dashboard": show_dashboard}[sys.argv[1]](box).screen("-e", "-N")
        finally:
            box.close()


def restyle(style, codes):
    for code in map(int, codes.split(";")):
        if code == 0:
            style.clear()
        elif code in (1, 2, 7):
            style[{1: "bold", 2: "dim", 7: "reverse"}[code]] = True
        elif code >= 30:
            colour = None if code % 10 == 9 else PALETTE[8 if code == 90 else code % 10]
            style["behind" if code // 10 in (4, 10) else "ink"] = colour


def draw(text, style, column, row):
    x, y = (column + 1) * CELL_WIDTH, (row + 0.5) * CELL_HEIGHT
    if style.get("reverse"):
        style = {**style, "ink": style.get("behind") or BACKGROUND, "behind": style.get("ink") or FOREGROUND}
    if text and style.get("behind"):
        size = f'width="{len(text) * CELL_WIDTH + 0.5:.1f}" height="{CELL_HEIGHT + 0.5}"'
        yield f'<rect x="{x:.1f}" y="{y}" {size} fill="{style["behind"]}"/>'
    looks = ' font-weight="bold"' * style.get("bold", 0) + ' opacity=".6"' * style.get("dim", 0)
    # Each word is placed by itself, so that the columns hold whatever the font.
    for word in re.finditer(r"[!-~]+|─+|\S", text):
        place = f'x="{x + word.start() * CELL_WIDTH:.1f}" y="{y + 13}" textLength="{len(word[0]) * CELL_WIDTH:.1f}"'
        yield f'<text {place} fill="{style.get("ink") or FOREGROUND}"{looks}>{html.escape(word[0])}</text>'


def main():
    size = f'width="{(COLUMNS + 2) * CELL_WIDTH:.0f}" height="{(ROWS + 1) * CELL_HEIGHT}"'
    font = 'font-family="DejaVu Sans Mono,Menlo,Consolas,monospace" font-size="14"'
    print(f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>')
    print(f'<rect {size} rx="6" fill="{BACKGROUND}"/>')
    style = {}
    for row, line in enumerate(capture().splitlines()):
        column = 0
        for codes, text in re.findall(r"(?:\033\[([\d;]+)m)?([^\033]*)", line):
            if codes:
                restyle(style, codes)
            print(*draw(text, style, column, row), sep="", end="")
            column += len(text)
        print()
    print("</svg>")


main()
