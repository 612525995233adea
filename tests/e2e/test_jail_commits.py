"""Reading the commits that were made in the jail."""

from tests.e2e.test_review import TOKEN

HISTORY = rf"""
echo 'the quick fox' >f; git add f; git commit -qm 'Add f' -m 'Because of reasons.' -m "$(seq 40)"
git switch -qc side; printf '\0' >bin; git add bin; git commit -qm "$(printf 'Odd \033]2;owned\007\n\ncommit 1234')"
git switch -q main; echo 'the slow fox' >f; echo {TOKEN} >key; git add -A; git commit -qm 'Slow down'
git merge -q --no-edit side; git branch -qd side
git mv f fox; git commit -qm Move
for n in $(seq 29); do git commit -q --allow-empty -m "Nothing $n"; done
"""


def test_commits_are_listed_and_read_one_by_one(box):
    box.sh(HISTORY)
    listed = {commit["subject"]: commit for commit in box.json("commits")}
    assert len(listed) == 34 and listed["Add f"]["message"].startswith("Add f\n\nBecause of reasons.\n\n1\n")
    assert listed["Slow down"]["held"] and len(listed["Merge branch 'side'"]["parents"]) == 2
    assert [(change["from"], change["path"]) for change in listed["Move"]["changes"]] == [("f", "fox")]
    rows = box("commits").stdout
    assert "Slow down  [held: secret]" in rows and "[merge]" in rows and "Nothing 29  [empty]" in rows
    assert "\033" not in rows and "[binary]" in rows
    one = box("commits", listed["Slow down"]["commit"][:8]).stdout
    assert "    Slow down\n" in one and "-the quick fox\n+the slow fox\n" in one and "Add f" not in one
    odd = box("commits", "HEAD~30^2").stdout
    assert "\n    commit 1234\n" in odd and "\033" not in odd
    assert "not one of the jail's new commits" in box("commits", box.git("rev-parse", "HEAD").strip(), status=1).stderr

    terminal = box.terminal("fumehood review", (80, 24))
    terminal.see("34 commits on main")
    terminal.press("l")
    terminal.see("commit 1 of 34", "Add f", "[held: secret]", "[merge]", "[empty]")
    terminal.press("Enter")
    terminal.see("Because of reasons.", "more lines", "+the quick fox")
    terminal.press("Tab", "G")
    terminal.see("     40", absent=["more lines"])
    terminal.press("q", "/")
    terminal.enter("slow d")
    terminal.press("Escape", "Enter", "|")
    terminal.see("Slow down", "-the quick fox", "+the slow fox")
    terminal.press("J")
    terminal.see("held, secret")
    terminal.press("q", "G", "Enter")
    terminal.see("commit 34 of 34", "This commit changes no file")
    terminal.press("<")
    terminal.see("Nothing 28")
    terminal.press("q", "q")
    terminal.see("Review")
    assert terminal.variable("pane_title") != "owned" and not list(box.directory().glob("quarantine/*"))
