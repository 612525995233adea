"""The shortest cases of ways in which a sync, a rewind or an undo could lose or revert a line."""

import re

import pytest

LINES = "".join(f"line {number}\n" for number in range(1, 21))


@pytest.fixture
def session(box):
    box.commit({"f": LINES})
    box.sh("true")
    return box


def jail(box, script):
    return box.sh(script, verb="resume").stdout


def save(box, old, new, name="f"):
    assert old in box.read(name)
    box.write({name: box.read(name).replace(old, new, 1)})


def changed_lines(box):
    return re.findall(r"^[-+](?![-+]).*", box("diff").stdout, re.M)


def last_checkpoint(box):
    return len(box.json("checkpoints"))


def test_renaming_a_file_that_the_user_edited_is_not_held(session):
    save(session, "line 2\n", "user\n")
    jail(session, "mv f g")
    assert [(each["status"], each["held"]) for each in session.json("changes")] == [("renamed", False)]


def test_a_rename_that_puts_back_the_users_lines_is_held(session):
    save(session, "line 2\n", "user\n")
    jail(session, "git checkout -q f; mv f g")
    assert [each["flags"] for each in session.json("changes")] == [["host-changed"]]


def test_writing_back_an_edited_copy_of_a_file_that_the_user_deleted_is_held(session):
    (session.repo / "f").unlink()
    jail(session, "git show HEAD:f | sed s/'line 9'/jail/ >f")
    assert session.changes()["f"]["held"]
    jail(session, "echo unrelated >f")
    assert not session.changes()["f"]["held"]


def test_undo_after_a_sync_does_not_pass_the_users_lines_off_as_the_jails(session):
    jail(session, "echo jail >>f")
    save(session, "line 2\n", "user\n")
    session("apply", "--all")
    session("sync")
    session("undo")
    assert changed_lines(session) == ["+jail"]


def test_undo_does_not_bring_back_a_line_that_was_synced_and_then_removed(session):
    jail(session, "echo jail >>f")
    session("apply", "--all")
    save(session, "line 2\n", "user\n")
    session("sync")
    save(session, "user\n", "line 2\n")
    session("undo")
    assert changed_lines(session) == ["+jail"]
    assert jail(session, "cat f") == LINES + "jail\n"


def test_the_users_line_returns_after_a_rewind_past_an_export_next_to_it(session):
    save(session, "line 2\n", "user\n")
    jail(session, "sed -i 's/^line 3$/jail/' f")
    session("apply", "--all")
    session("rewind", 0)
    assert "user\n" in jail(session, "cat f")


def test_a_rewind_past_an_undo_keeps_the_jails_line(session):
    jail(session, "echo jail >>f")
    checkpoint = last_checkpoint(session)
    save(session, "line 2\n", "first\n")
    session("apply", "--all")
    session("sync")
    session("undo")
    save(session, "line 8\n", "second\n")
    session("sync")
    session("rewind", checkpoint)
    assert jail(session, "cat f") == session.read("f") + "jail\n"


def test_a_reverted_line_stays_held_after_many_saves(session):
    jail(session, "echo jail >>f")
    session("apply", "--all")
    save(session, "line 2\n", "user\n")
    jail(session, "sed -i 's/^user$/line 2/' f")
    for number in range(35):
        save(session, "line 12\n", f"save {number}\nline 12\n")
        session("sync")
    assert session.changes()["f"]["held"]


def test_a_stash_of_the_users_edit_of_an_applied_line_is_held(session):
    jail(session, "echo jail >>f")
    session("apply", "--all")
    save(session, "jail\n", "user\n")
    jail(session, "git stash -q")
    assert session.changes()["f"]["held"]


def test_the_jail_may_take_its_own_applied_line_out_of_a_file_that_the_user_edited(session):
    save(session, "line 2\n", "user\n")
    jail(session, "echo jail >>f")
    session("apply", "--all")
    jail(session, "sed -i /jail/d f")
    assert changed_lines(session) == ["-jail"] and not session.changes()["f"]["held"]
