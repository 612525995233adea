"""A user, Claude Code and a colleague all work on one Vite project, whose dev server runs in the jail."""

import json
import shutil
import subprocess

from tests.assistants.test_assistants import INSTALLED, SLOW, ask, claude, jailed
from tests.harness import PREFIX, until

PORT = 5173
SETTINGS = "".join(f"export const setting{number} = {number};\n" for number in range(1, 21))
PROJECT = {
    ".gitignore": "node_modules\n",
    "package.json": json.dumps({"name": "shop", "private": True, "type": "module"}),
    "index.html": '<div id="app"></div>\n<script type="module" src="/src/main.js"></script>\n',
    "src/main.js": 'import { title } from "./title.js";\ndocument.querySelector("#app").textContent = title;\n',
    "src/title.js": 'export const title = "Shop";\n',
    "src/settings.js": SETTINGS,
}
MORNING = [
    f"setsid node node_modules/vite/bin/vite.js --host 127.0.0.1 --port {PORT} --strictPort >/tmp/vite.log 2>&1 &",
    "echo 'export const cart = [];' >src/cart.js && git add src/cart.js && git commit -qm 'Add the cart'",
    "sed -i 's/setting2 = 2/setting2 = 200/; s/setting19 = 19/setting19 = 1900/' src/settings.js",
]
AFTERNOON = "echo 'export const pay = true;' >src/pay.js && git add -A && git commit -qm 'Add payment'"


def install_vite(box):
    """Copies Vite, and those of its dependencies that npm has installed for this platform."""
    wanted = ["vite"]
    while wanted:
        name = wanted.pop()
        source, target = INSTALLED / "node_modules" / name, box.repo / "node_modules" / name
        if source.exists() and not target.exists():
            shutil.copytree(source, target, symlinks=True)
            manifest = json.loads((source / "package.json").read_text())
            wanted += [*manifest.get("dependencies", ()), *manifest.get("optionalDependencies", ())]


def wait_for_module(box, path, text):
    def served():
        words = ["curl", "-s", "--max-time", "20", f"http://127.0.0.1:{PORT}/{path}"]
        return subprocess.run(words, env=box.env, capture_output=True, text=True).stdout

    until(lambda: text in served(), lambda: f"{text} in {path}, and got {served()}")


def push_as_colleague(box, files):
    clone = box.top / "colleague"
    box.git("clone", "-q", box.top / "origin", clone)
    box.write(files, clone)
    box.git("-C", clone, "add", "-A")
    box.git("-C", clone, "-c", "user.name=colleague", "-c", "user.email=c@example.test", "commit", "-qm", "Add search")
    box.git("-C", clone, "push", "-q")


def test_a_working_day(box, model):
    box.commit(PROJECT)
    install_vite(box)
    box.git("clone", "-q", "--bare", ".", box.top / "origin")
    box.git("remote", "add", "origin", box.top / "origin")
    terminal = jailed(box, claude, model(*MORNING), {"default": "deny"})

    # The assistant starts the dev server, commits, and leaves two hunks uncommitted.
    ask(terminal, "go ahead")
    terminal.see("MOCK-DONE", patience=SLOW)
    until(lambda: box.events("listen", port=PORT), "the dev server")
    box("publish", PORT)
    wait_for_module(box, "src/cart.js", "cart = []")
    wait_for_module(box, "src/title.js", '"Shop"')

    # Vite has that module cached by now, so only its watcher can make it serve the save.
    box.write({"src/title.js": 'export const title = "Corner shop";\n'})
    wait_for_module(box, "src/title.js", '"Corner shop"')

    # The user takes one of the two hunks.
    terminal.press(PREFIX, "r")
    terminal.see("Review", "2 files", "other work: 1 commit on main: Add the cart")
    terminal.press("J")
    terminal.see("+export const setting2 = 200;")
    terminal.settle()
    terminal.press("y", "w")
    terminal.see("Apply 1 file", "src/settings.js  1 of 2 hunks")
    terminal.press("y")
    terminal.see("Applied 1 file")
    terminal.press("Escape")
    assert box.read("src/settings.js") == SETTINGS.replace("setting2 = 2", "setting2 = 200")

    # The user commits, pulls, and syncs.
    box.git("commit", "-qam", "Rename the shop")
    push_as_colleague(box, {"src/search.js": "export const search = true;\n"})
    box.git("pull", "-q", "--rebase", "origin", "main")
    terminal.see("behind (ctrl-\\ S syncs): the workspace has new commits")
    terminal.press(PREFIX, "S")
    terminal.see("rebased 1 commit", absent=["S syncs"])
    wait_for_module(box, "src/search.js", "search = true")

    # The assistant commits again.
    with (box.top / "script").open("a") as script:
        script.write(f"\n{AFTERNOON}")
    ask(terminal, "now the payment")
    until(lambda: terminal.screen().count("MOCK-DONE") == 2, terminal.screen, SLOW)

    # The user exports its commits, and merges them.
    terminal.press(PREFIX, "r")
    terminal.see("other work: 2 commits on main: Add payment")
    terminal.press("o", "Enter")
    terminal.see("commit 1 of 2", "Add the cart")
    terminal.press("Enter")
    terminal.see("+export const cart = [];")
    terminal.press(">")
    terminal.see("commit 2 of 2", "+export const pay = true;")
    terminal.press("w")
    terminal.enter("checkout")
    terminal.see("Make the branch checkout")
    terminal.press("y")
    terminal.see("Made the branch checkout, with 2 new commits")
    box.git("merge", "-q", "--ff-only", "checkout")

    subjects = box.git("log", "-4", "--format=%s").splitlines()
    assert subjects == ["Add payment", "Add the cart", "Rename the shop", "Add search"]
    assert box.git("status", "--short", "--ignored") == "!! node_modules/\n"
    assert "Corner shop" in box.read("src/title.js") and "search = true" in box.read("src/search.js")
    assert "cart = []" in box.read("src/cart.js") and "pay = true" in box.read("src/pay.js")
    assert box.read("src/settings.js") == SETTINGS.replace("= 2;", "= 200;").replace("= 19;", "= 1900;")
    terminal.see("Review", "0 files", absent=["behind", "other work"])
    wait_for_module(box, "src/pay.js", "pay = true")
