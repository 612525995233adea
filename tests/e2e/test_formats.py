"""What a release stored opens, whole, in every later one. The samples are never changed."""

import json
import shutil

from tests.harness import ROOT, snapshot

SAMPLES = ROOT / "tests/formats/1"


def test_a_session_of_format_1(box):
    """It edited a.txt and exported that, made b.txt and c.txt, marked b.txt, and remembered an answer."""
    directory = box.home / ".local/state/fumehood/sessions/0ae9de4a"
    shutil.copytree(SAMPLES / "session", directory)
    description = json.loads((directory / "session.json").read_text())
    (directory / "session.json").write_text(json.dumps({**description, "workspace": str(box.repo)}))
    box.write({"a.txt": "one\ntwo\n"})

    assert [(s["name"], s["state"], s["changes"]) for s in box.json("list")] == [("sample", "ended", 2)]
    assert box.changes()["b.txt"]["hunks"][0]["commands"][0]["line"] == "seq 3"
    assert [rule["match"] for rule in box.json("rules")] == ["git push"]
    assert len(box.json("checkpoints")) == 3 and box.events("exec", by="user", verdict="deny")
    box.terminal("fumehood review").see("1 accepted, 1 undecided")
    box("undo")
    assert box.read("a.txt") == "one\n"
    box("rewind", 2)
    assert box.sh("cat a.txt ~/note; ls", verb="resume").stdout == "one\ntwo\nkept\na.txt\nb.txt\n"
    box("apply", "--all")
    assert snapshot(box.repo) == {"a.txt": ("file", b"one\ntwo\n"), "b.txt": ("file", b"1\n2\n3\n")}


def test_a_pack_of_format_1(box):
    """It printed a word, edited a.txt, made b.txt, was denied a push, and has a note."""
    pack = ["-s", SAMPLES / "sample.pack"]
    (found,) = box.json("verify", *pack)
    assert found["intact"] and not found["remarks"]
    assert "a sample note" in box("report", *pack).stdout and len(box.json("checkpoints", *pack)) == 2
    box.terminal(f"fumehood replay -s {pack[1]}").see("│recorded", "2 files", "1 denied", "ended")
    box("apply", "--all", "-C", box.repo, *pack)
    assert snapshot(box.repo) == {"a.txt": ("file", b"one\ntwo\n"), "b.txt": ("file", b"1\n2\n3\n")}


def test_a_profile_of_format_1(box):
    done = box.sh("echo $CI; id", "-p", SAMPLES / "profile.yaml", status=126)
    assert done.stdout == "1\n" and "it is a sample" in done.stderr


def test_settings_and_a_theme_of_format_1(box):
    shutil.copytree(SAMPLES / "settings", box.settings)
    box.terminal("fumehood run cat").see("╔", "ctrl-a then")
