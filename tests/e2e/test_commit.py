"""apply --accepted, apply --commit, and undoing a commit."""


def test_accepted_applies_only_what_is_marked(box):
    box.sh("echo two >> a.txt; echo b > b.txt; echo x > .envrc")
    assert "nothing is accepted" in box("apply", "--accepted").stderr
    box("mark", "accept", "a.txt", ".envrc")
    box("apply", "--accepted")
    assert box.git("status", "--porcelain") == " M a.txt\n?? .envrc\n"
