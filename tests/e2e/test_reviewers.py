"""A reviewer's verdict, marks and notes on a pack, in a file that the author loads."""

import hashlib
import json
import re
import subprocess

import pytest

from tests.e2e.test_packs import TOKEN
from tests.harness import PREFIX, ROOT, Box

LINES = "".join(f"value{number} = {number}\n" for number in range(1, 41))
EDITS = "sed -i 's/^value5 = .*/value5 = first()/; s/^value20 = .*/value20 = second()\\nextra = third()/' a.txt"


@pytest.fixture
def bob(box):
    made = Box(box.top / "bob")
    made.git("config", "--remove-section", "user")
    made.git("config", "--global", "user.name", "Bob")
    yield made
    made.close()


def hunks(box, path, *words):
    return [hunk["id"] for change in box.json("changes", *words) if change["path"] == path for hunk in change["hunks"]]


def notes(box, *words):
    """Each note as its path, line, text, author and state."""
    keys = ("path", "line", "text", "author", "state")
    return [tuple(map(note.get, keys)) for change in box.json("changes", *words) for note in change["notes"]]


def make_key(box, bob, passphrase=""):
    box.let_ssh_keygen_run(bob)
    (bob.home / ".ssh").mkdir()
    words = ["ssh-keygen", "-q", "-t", "ed25519", "-N", passphrase, "-f", bob.home / ".ssh/id_ed25519"]
    subprocess.run(words, env=bob.env, check=True)
    return "bob@example.test " + (bob.home / ".ssh/id_ed25519.pub").read_text()


def test_a_review_of_a_redacted_pack_reaches_a_session_that_has_moved_on(box, bob):
    box.commit({"a.txt": LINES})
    box.sh(f"{EDITS}; printf 'name = shop\\ntoken = {TOKEN}\\n' >b.txt; echo unwanted >c.txt; echo x >.envrc")
    box("mark", "reject", "c.txt")
    box("note", "--hunk", hunks(box, "c.txt")[0], "my own note")
    box("pack", "--redact", box.top / "work.pack")
    pack, file = ["-s", box.top / "work.pack"], box.top / "review"
    first, second = hunks(bob, "a.txt", *pack)
    bob("mark", *pack, "accept", "--hunk", first, "--hunk", hunks(bob, ".envrc", *pack)[0])
    bob("mark", *pack, "reject", "--hunk", second)
    bob("note", *pack, "--hunk", hunks(bob, "b.txt", *pack)[0], "keep it out, café")
    said = bob("verdict", *pack, "changes", "-m", "Nearly \033[2J", file).stderr
    assert "1 note, 1 rejection and 2 accepted hunks" in said and file.read_bytes().isascii()

    box.sh("sed -i '13i one\\ntwo' a.txt", verb="resume")
    verdict = "changes requested by Bob (unsigned), before the latest changes: Nearly \\x1b[2J"
    assert box("load-review", file).stdout == verdict + "\n"
    assert notes(box)[:2] == [
        ("a.txt", 22, "I reject this change.", "Bob (unsigned)", "unchanged"),
        ("b.txt", 1, "keep it out, café", "Bob (unsigned)", "unchanged"),
    ]
    listing = box("changes").stdout
    assert verdict in listing and listing.count("Accepted by the reviewer Bob (unsigned)") == 2
    assert "(unsigned) by Bob" in box("report").stdout
    marks = {hunk["mark"] for path in ("a.txt", ".envrc") for hunk in box.changes()[path]["hunks"]}
    assert marks == {"undecided"} and box.changes()[".envrc"]["held"]
    message = box("feedback").stdout
    assert "a.txt, lines 22-23" in message and "+extra = third()" in message and TOKEN not in message
    assert "From the reviewer Bob (unsigned):\n> I reject this change." in message

    events = len(box.events())
    assert "nothing was added" in box("load-review", file).stderr and len(box.events()) == events

    # A newer file takes the older one's place, and a second reviewer's stands beside it.
    bob("mark", *pack, "accept", "--hunk", second)
    bob("verdict", *pack, "approve", box.top / "newer")
    box("verdict", *pack, "comment", box.top / "another")
    box("load-review", box.top / "another")
    assert "earlier file" in box("load-review", box.top / "newer").stderr
    assert "a newer review by Bob" in box("load-review", file, status=1).stderr
    assert [note[0] for note in notes(box)] == ["b.txt", "c.txt"] and len(box.events("note", path="b.txt")) == 1
    listing = box("changes").stdout
    assert "approved by Bob" in listing and "commented by test" in listing and "changes requested" not in listing
    box("verify")

    # Another copy of the pack takes it too, and does not pass it on as its own.
    box("load-review", *pack, file)
    assert len(notes(box, *pack)) == 3
    assert "0 notes, 0 rejections" in box("verdict", *pack, "comment", "-f", box.top / "another").stderr
    box("pack", box.top / "later.pack", "--redact")
    assert "for another pack" in box("load-review", "-s", box.top / "later.pack", file, status=1).stderr
    author = box.directory().name
    box.sh("true")
    assert f"try -s {author}" in box("load-review", file, status=1).stderr


def test_signatures_and_damaged_files(box, bob):
    signer = make_key(box, bob)
    box.sh("echo x >b")
    box("pack", box.top / "work.pack")
    pack, file = ["-s", box.top / "work.pack"], box.top / "review"
    bob("note", *pack, "--hunk", hunks(bob, "b", *pack)[0], "why")
    bob("verdict", *pack, "approve", "--sign", file)
    text = file.read_text()
    body, armor = text[: text.index("-----BEGIN")], text[text.index("-----BEGIN") :]
    review = json.loads(body)
    assert review["pack"] == hashlib.sha256(pack[1].read_bytes()).hexdigest()
    box.write({"signers": signer, "nobody": "", "armor": armor}, box.top)
    words = ["-Y", "verify", "-n", "fumehood-review", "-I", "bob@example.test", "-s", "armor", "-f", "signers"]
    subprocess.run(
        ["ssh-keygen", *words], input=re.sub("(?m)^ +", "", body).encode(), env=box.env, cwd=box.top, check=True
    )

    def load(content, *options, status=0):
        box.write({"given": content}, box.top)
        done = box("load-review", *options, box.top / "given", status=status)
        return done.stdout + done.stderr

    def edited(**fields):
        return json.dumps({**review, **fields})

    (note,) = review["notes"]
    for content, cause in [
        (text.replace("approve", "changes"), "signature is invalid"),
        (text[:-40], "cut off"),
        (text + "-- \nBob\n", "text follows"),
        (body[:200], "damaged at line"),
        (text.encode("utf-16"), "UTF-16"),
        (pack[1].read_bytes(), "the pack itself"),
        ("", "not a review file"),
        (edited(fumehood_review=2), "later release"),
        (edited(verdict="merge"), "approve, changes or comment"),
        (edited(notes="why"), "wrong type"),
        (edited(notes=[{**note, "path": "../b"}]), "note 1 has no path"),
        (edited(notes=[{**note, "text": "x" * 5000}]), "too long"),
        (edited(notes=[{}] * 10001), "the limit"),
    ]:
        assert cause in load(content, status=1)
    assert "not signed" in load(body, "--signers", box.top / "signers", status=1)
    assert "does not allow" in load(text, "--signers", box.top / "nobody", status=1)
    assert not box.events("review") and not box.events("note")

    assert "approved by Bob (unsigned)" in load(body)
    assert "approved by Bob (unknown signer)" in load(text)
    box.write({"allowed_signers": signer}, box.settings)
    assert "approved by bob@example.test (signed)" in load(text)
    assert "nothing was added" in load("\ufeff\r\n" + text.replace("\n", " \r\n") + "\r\n\r\n")
    (box.settings / "allowed_signers").unlink()
    again = load(text)
    assert "nothing was added" in again and "unknown" not in again
    box.write({"allowed_signers": signer}, box.settings)
    assert [each[3] for each in notes(box)] == ["bob@example.test (signed)"]

    # An unsigned file can neither pass for the signed one, nor remove its notes.
    forged = {**note, "text": "forged", "author": "me", "replaces": box.events("note", text="why")[-1]["seq"]}
    load(edited(reviewer="bob@example.test (signed)", notes=[forged]))
    load(edited(notes=[]))
    assert [each[3] for each in notes(box)] == ["bob@example.test (signed)", "bob@example.test (unsigned)"]

    # Whoever makes a pack can write its journal, so a signature counts only where it was checked.
    box("pack", box.top / "later.pack")
    assert "approved by bob@example.test (claimed by the pack)" in box("changes", "-s", box.top / "later.pack").stdout
    assert "(claimed by the pack)" in box("report", "-s", box.top / "later.pack").stdout
    for command in ["changes"], ["report"], ["feedback"], ["log"], ["note", "--list"]:
        assert "(signed)" not in box(*command, "-s", box.top / "later.pack").stdout
    box("load-review", *pack, file)
    assert "approved by bob@example.test (signed)" in box("changes", *pack).stdout
    assert [note["author"] for note in box.json("note", "--list", *pack)] == ["bob@example.test (signed)"]


def test_the_keys_write_a_review_and_load_it_into_a_running_session(box, bob):
    make_key(box, bob, "made-up phrase")
    box.commit({"a.txt": LINES})
    box.sh(EDITS)
    box("pack", box.top / "work.pack")
    terminal = bob.terminal(f"fumehood review -s {box.top}/work.pack", (80, 24))
    terminal.see("+value5 = first()", "V verdict")
    terminal.settle()
    terminal.press("y", "/")
    terminal.enter("extra")
    terminal.see("+extra = third()")
    terminal.press("v", "n", "V")
    terminal.see("Your verdict on this pack")
    terminal.settle()
    terminal.press("r")
    terminal.see("Summary:")
    terminal.enter("One line too many")
    terminal.see("Write it to:")
    terminal.press("C-u")
    terminal.enter("~/bob.review")
    terminal.see("Write your review?", "0 notes, 1 rejection and 1 accepted hunk")
    terminal.settle()
    terminal.press("s")
    terminal.see("passphrase")
    terminal.enter("made-up phrase")
    terminal.see("Wrote bob.review, signed")

    terminal = box.terminal("fumehood resume -- sh -c 'echo ready; exec cat'", (80, 24))
    terminal.see("│ready")
    terminal.press(PREFIX, "r")
    terminal.see("+value5 = first()")
    terminal.press("I")
    terminal.enter(f"{bob.home}/bob.review")
    terminal.see("changes requested (unknown signer) by Bob: One line too many", "0 accepted, 2 undecided")
    terminal.see("Accepted by the reviewer Bob (unknown signer)")
    terminal.press("G")
    rows = terminal.see("I reject these lines.").splitlines()
    assert "Bob (unknown signer)" in next(rows[i + 1] for i, row in enumerate(rows) if "+extra" in row)
    terminal.press("V")
    terminal.see("Reviewers' verdicts", "ED25519 key SHA256:")


def test_a_review_file_of_format_1(box):
    pack = ["-s", ROOT / "tests/formats/1/sample.pack"]
    assert (
        "changes requested by Ada (unsigned): a sample"
        in box("load-review", *pack, ROOT / "tests/formats/2/sample.review").stdout
    )
    assert {("a.txt", 2, "why two?"), ("b.txt", 1, "I reject this change.")} <= {note[:3] for note in notes(box, *pack)}
