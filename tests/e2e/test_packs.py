"""Packs, what verify finds, and receipts."""

import gzip
import hashlib
import io
import json
import os
import signal
import subprocess
import tarfile

import pytest

from tests.harness import Box, snapshot, until

TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0" * 2
WORK = (
    "sed -i s/one/uno/ a.txt; git mv old.txt new.txt; rm gone.txt; mkdir d; printf '\\0\\1' >d/bin; ln -s a.txt link; "
    "echo 'exit 0' >run; chmod +x run; echo x >\"$(printf 'n\\377\\nl')\"; echo y >x.log; echo printed; git push"
)


def worked(box):
    box.commit({"old.txt": "".join(f"{n}\n" for n in range(40)), "gone.txt": "bye\n", ".gitignore": "*.log\n"})
    return box.sh(WORK, status=126).stderr.split()[-1]


@pytest.fixture
def other(box):
    """Another person's machine, with an unrelated repository."""
    made = Box(box.top / "other")
    made.git("commit", "-q", "--amend", "-m", "unrelated")
    yield made
    made.close()


def clone(box, other, name="clone"):
    other.git("clone", "-q", box.repo, other.home / name)
    other.git("-C", other.home / name, "config", "user.email", "approver@example.test")
    return other.home / name


def members(path):
    with tarfile.open(path) as archive:
        return {member.name: archive.extractfile(member).read() for member in archive}


def repack(path, files, *extra, forge=False):
    """With `forge`, the manifest is made to fit."""
    if forge:
        manifest = json.loads(files["manifest.json"])
        manifest["members"] = {
            name: {"size": len(data), "sha256": hashlib.sha256(data).hexdigest()}
            for name, data in files.items()
            if not name.startswith("manifest")
        }
        files = {**files, "manifest.json": json.dumps(manifest).encode()}
    with tarfile.open(path, "w:gz") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
        for member in extra:
            archive.addfile(member)
    return path


def rechained(lines, **changes):
    """A journal whose chain is made anew, and its saved hash."""
    journal, previous = b"", "0" * 64
    for line in lines:
        line = json.dumps({**json.loads(line), **changes, "prev": previous}).encode()
        journal, previous = journal + line + b"\n", hashlib.sha256(line).hexdigest()
    return journal, {"seq": len(lines), "hash": previous}


def without_seals(files):
    journal, head = rechained(files["journal.jsonl"].splitlines(), sealed=[])
    manifest = json.dumps({**json.loads(files["manifest.json"]), "journal": head}).encode()
    return {**files, "manifest.json": manifest, "journal.jsonl": journal, "journal.head": json.dumps(head).encode()}


def verdict(box, *words):
    done = box("verify", "--json", *words, status=None)
    found = json.loads(done.stdout)
    assert done.returncode == (not found["intact"])
    return found


def test_a_pack_reads_the_same_elsewhere_and_applies_to_clones(box, other):
    last_hash, pack = worked(box), box.top / "work.pack"
    assert "1 ignored file is left out" in box("pack", pack).stderr
    assert "--force" in box("pack", pack, status=1).stderr
    assert subprocess.run(["tar", "tf", pack], capture_output=True, text=True).stdout.startswith("manifest.json\n")
    assert json.loads(members(pack)["policy.jsonl"])["policy"] == box.events("start")[0]["policy"]
    for words in (["log", "--json"], ["diff"], ["checkpoints", "--json"], ["capabilities"], ["alerts"]):
        theirs, ours = other(*words, "-s", pack, cwd="/"), box(*words)
        assert theirs.stdout == ours.stdout, words
    digest = box("diff").stderr.split()[-1]
    assert not any("conflict" in change["flags"] for change in other.json("changes", "-s", pack))
    assert "uno" in other("report", "-s", pack, cwd="/").stdout
    assert verdict(other, "-s", pack, "--hash", last_hash)["intact"]

    assert "not a clone" in other("apply", "--all", "-s", pack, status=1).stderr
    first, second = clone(box, other), clone(box, other, "second")
    box("apply", "--all")
    for place in (first, second):
        other("apply", "--all", "--expect", digest, "-s", pack, cwd=place)
        assert snapshot(place) == snapshot(box.repo)
    assert other("diff", "-s", pack, cwd=first).stdout == ""
    other("undo", "-s", pack, cwd=second)
    assert other.git("-C", second, "status", "--short") == "" and snapshot(first) == snapshot(box.repo)
    (receipt,) = other.json("receipts", "-C", first)
    assert "approver@example.test" in receipt["approver"] and receipt["journal"]["hash"] == last_hash
    assert receipt["pack"] == hashlib.sha256(pack.read_bytes()).hexdigest()


def test_a_pack_is_never_run(box):
    worked(box)
    box("pack", "./p")
    for words in (["resume"], ["exec", "true"], ["rewind", 1], ["learn"], ["rules"], ["apply", "--branch", "b"]):
        done = box(words[0], "-s", "./p", *words[1:], status=None)
        assert done.returncode in (1, 125) and "pack" in done.stderr, words
    assert "only be listed" in box("alerts", "--again", "-s", "./p", status=1).stderr
    assert "-s ./p" in box("log", "-s", "p", status=1).stderr


def test_a_hostile_pack_stays_in_its_directory(box):
    worked(box)
    box("pack", "./p")
    files, bad = members(box.repo / "p"), box.top / "bad"
    before = snapshot(box.repo)

    def refusal(*words):
        return box(*(words or ["log"]), "-s", bad, status=1).stderr

    for name in ("../../../../../escaped", str(box.home / "escaped"), "upper/x", "answers.jsonl"):
        repack(bad, {**files, name: b"x"})
        assert "does not list" in refusal()
        repack(bad, {**files, name: b"x"}, forge=True)
        assert "not a valid member of a pack" in refusal()
    link = tarfile.TarInfo("terminal.cast")
    link.type, link.linkname = tarfile.SYMTYPE, "/etc/passwd"
    repack(bad, {name: data for name, data in files.items() if name != link.name}, link)
    assert "not a regular file" in refusal()
    repack(bad, {**files, "terminal.cast": bytes(8 << 20)})
    assert "is too large" in refusal()
    manifest = json.loads(files["manifest.json"])
    manifest["members"]["terminal.cast"]["size"] = 1 << 40
    repack(bad, {**files, "manifest.json": json.dumps(manifest).encode()})
    assert "at most 8 GiB" in refusal()
    repack(bad, {**files, "manifest.json": json.dumps({**manifest, "format": 2}).encode()})
    assert "newer fumehood" in refusal()
    for content in (b"", b"hello", gzip.compress((box.repo / "p").read_bytes()), (box.repo / "p").read_bytes()[:900]):
        bad.write_bytes(content)
        assert str(bad) in refusal()

    for path in ("../escaped", "/tmp/escaped", ".git/hooks/pre-commit", "d/.GIT/config", "d/../../escaped"):
        logs = {
            name: files[name].replace(b'"run"', json.dumps(path).encode()) for name in ("bases.jsonl", "changes.jsonl")
        }
        repack(bad, {**files, **logs}, forge=True)
        assert "differs from its last checkpoint" in refusal("apply", "--all")
        logs["checkpoints.jsonl"] = files["checkpoints.jsonl"].replace(b'"run"', json.dumps(path).encode())
        repack(bad, without_seals({**files, **logs}), forge=True)
        assert "not a valid path for a change" in refusal("apply", "--all")
    assert snapshot(box.repo) == before and not list(box.top.rglob("escaped"))
    assert not list(box.home.glob(".local/state/fumehood/packs/draft*"))


def test_a_shortened_command_line_keeps_no_part_of_a_secret(box):
    box.sh(f"(cd; cat .aws/credentials {'x' * 70}/{TOKEN}); tee f /dev/null/{'y' * 355}/{TOKEN} </dev/null", status=1)
    box("pack", "--redact", box.top / "p")
    everything = b"".join(members(box.top / "p").values())
    assert b"xxx/[redacted]" in everything and b"yyy/[redacted]" in everything and TOKEN[:12].encode() not in everything


def test_secrets_are_listed_and_redacted(box, other):
    key = "-----BEGIN RSA PRIVATE KEY-----\n" + "Zm9vYmFy0" * 7 + "\n-----END RSA PRIVATE KEY-----\n"
    box.commit({"settings": f"token = {TOKEN}\na\n{key}"})
    box.write({"half": TOKEN[20:], "key": key})
    box.sh(
        f"echo {TOKEN} >leak; cp key copy; cat key; sed -i s/^a$/b/ settings; printf '\\033[1m{TOKEN[:20]}'; "
        "sleep 0.1; printf '\\033[m'; cat half"
    )
    pack = box.top / "p"
    listed = box("pack", pack, status=1).stderr
    for find in ("token, in the file leak", "key, in the file copy"):
        assert find in listed
    assert not pack.exists()
    box("pack", "--keep-secrets", pack)
    assert f"{TOKEN}\n".encode() in members(pack).values()

    box("pack", "--redact", "-f", pack)
    everything = b"".join(members(pack).values())
    assert TOKEN[20:].encode() not in everything and b"Zm9vYmFy0" not in everything
    assert verdict(other, "-s", pack)["redacted"] and verdict(box)["intact"]
    assert other.json("log", "-s", pack)[-1]["original"] == verdict(box)["hash"]
    place = clone(box, other)
    assert "held: leak" in other("apply", "--all", "-s", pack, cwd=place, status=3).stderr
    assert (place / "settings").read_text() == f"token = {TOKEN}\nb\n{key}"


def edits_of(lines):
    """Each forged journal, with the first bad event and the word for what happened to it."""
    count = len(lines)
    yield lines[:4] + [lines[4].replace(b'"time":"2', b'"time":"1')] + lines[5:], 5, "edited"
    yield lines[:4] + [lines[4][:-20] + b"0" * 17 + b'"}\n'] + lines[5:], 5, "edited"
    yield lines[:4] + [lines[4].replace(b'"seq":5', b'"seq":7')] + lines[5:], 5, "edited"
    yield lines[:4] + [b"garbage\n"] + lines[5:], 5, "edited"
    yield lines[:-1] + [lines[-1].replace(b'"status":126', b'"status":0')], count, "edited"
    yield lines[:4] + lines[5:], 5, "dropped"
    yield lines[1:], 1, "dropped"
    yield lines[:4] + [lines[7]] + lines[5:7] + [lines[4]] + lines[8:], 5, "out of order"
    yield lines[:4] + [lines[3]] + lines[4:], 5, "put in"
    yield lines[:-3], count - 2, "cut off"
    yield lines[:-1] + [lines[-1][:30]], count, "cut off"
    yield lines + [b"junk"], count + 1, "added"


def test_verify_names_the_first_bad_event(box):
    last_hash = worked(box)
    box("pack", box.top / "p")
    files, journal = members(box.top / "p"), box.directory() / "journal.jsonl"
    lines = journal.read_bytes().splitlines(keepends=True)
    for forged, seq, word in edits_of(lines):
        journal.write_bytes(b"".join(forged))
        repack(box.top / "q", {**files, "journal.jsonl": b"".join(forged)})
        for found in (verdict(box), verdict(box, "-s", box.top / "q")):
            assert found["event"] == seq and word in found["problem"], (seq, word, found)
    assert "does not verify" in box("diff", "-s", box.top / "q", status=1).stderr
    assert "does not verify" in box("pack", box.top / "r", status=1).stderr
    assert "does not verify" in box("report", "--fail-on", "high", status=1).stderr
    journal.write_bytes(b"".join(lines[:4] + [lines[4].replace(b'"time":"2', b'"time":"1')] + lines[5:]))
    box.terminal("fumehood replay").see("· does not verify: event 5")

    # With the chain made anew, only the hash that was kept elsewhere tells.
    forged, head = rechained([line.replace(b"push", b"pull") for line in lines])
    journal.write_bytes(forged)
    journal.with_suffix(".head").write_text(json.dumps(head))
    assert verdict(box)["intact"] and "no event has that hash" in verdict(box, "--hash", last_hash)["problem"]


def test_verify_names_a_changed_file(box):
    worked(box)
    box.sh("echo again; echo more >>a.txt", verb="resume")
    box("rewind", 2)
    box("pack", box.top / "p")
    directory, files = box.directory(), members(box.top / "p")
    blob = "blobs/" + hashlib.sha256(b"one\n").hexdigest()
    recording = files["terminal.cast"]
    for name, old, new in [
        ("terminal.cast", b"printed", b"PRINTED"),
        ("terminal.cast", recording, recording + b'[9.0,"o","x"]\n'),
        ("checkpoints.jsonl", b"sed", b"cat"),
        ("bases.jsonl", b"a.txt", b"b.txt"),
        (blob, b"one", b"two"),
        ("upper/a.txt", b"uno", b"dos"),
    ]:
        if name != "bases.jsonl":  # This session's bases are all in its snapshot, and only a pack lists them.
            original = (directory / name).read_bytes()
            assert old in original, original.decode()
            (directory / name).write_bytes(original.replace(old, new))
            assert verdict(box)["file"] == name
            (directory / name).write_bytes(original)
        if name in files:
            repack(box.top / "q", {**files, name: files[name].replace(old, new)})
            assert verdict(box, "-s", box.top / "q")["file"] == name
    repack(box.top / "q", {name: data for name, data in files.items() if name != blob})
    assert "missing" in verdict(box, "-s", box.top / "q")["problem"]
    assert verdict(box)["intact"]
    (directory / "upper/planted").write_text("x")
    assert verdict(box)["file"] == "upper/planted"


def test_a_torn_line_is_no_tampering(box):
    box.start("echo x >b; read x")
    until(lambda: box.events("write"))
    assert verdict(box)["intact"] and "stop" in box("pack", "./p", status=1).stderr
    os.kill(box.supervisor(), signal.SIGKILL)
    until(lambda: box.json("list")[0]["state"] == "interrupted")
    with (box.directory() / "journal.jsonl").open("ab") as journal:
        journal.write(b'{"seq":%d,"time":"20' % (len(box.events()) + 1))
    box("pack", "./p")
    for found in (verdict(box), verdict(box, "-s", "./p")):
        assert found["intact"] and found["torn"]
    assert "as a crash leaves it" in box("verify").stdout and "+x" in box("diff", "-s", "./p").stdout
    box("resume", "true")
    assert verdict(box)["intact"] and not verdict(box)["torn"]


def all_four_say(box, pack, words, status=0):
    for command in (["verify"], ["report"], ["apply", "--all", "-C", box.repo]):
        done = box(*command, "-s", pack, status=status)
        assert words in (done.stdout + done.stderr).replace("*", "").replace("\\", ""), command
    assert (box.repo / "b").exists() == (not status)
    if not status:
        box("undo")
    terminal = box.terminal(f"fumehood replay -s {pack}", size=(400, 24))
    if not status:
        terminal.see("Replay", words)
        terminal.press("q")
    terminal.see(words, f"[status {status}]")


def test_signatures(box, other):
    box.let_ssh_keygen_run(other)
    box.sh("echo x >b")
    pack = box.top / "p"
    assert "no SSH key" in box("pack", "--sign", pack, status=1).stderr
    (box.home / ".ssh").mkdir()
    for name in (".ssh/id_ed25519", "stranger"):
        words = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "packer@example.test", "-f", box.home / name]
        subprocess.run(words, env=box.env, check=True)
    public = box.home / ".ssh/id_ed25519.pub"
    assert "BEGIN" not in box("pack", "--key", (box.home / "stranger").read_text(), pack, status=1).stderr
    box("pack", pack)
    all_four_say(other, pack, "verifies, but is not signed")
    assert "not signed" in verdict(other, "-s", pack, "--signers", public)["problem"]
    box("pack", "--sign", "-f", pack)
    assert verdict(other, "-s", pack)["signature"] == "unknown"
    all_four_say(other, pack, "verifies, but its signer is unchecked")
    assert verdict(other, "-s", pack, "--signers", public)["signer"] == "packer@example.test"
    assert "does not allow" in verdict(other, "-s", pack, "--signers", box.home / "stranger.pub")["problem"]
    other.write({"allowed_signers": "ci@example.test " + public.read_text()}, other.settings)
    assert "good, by ci@example.test" in other("verify", "-s", pack).stdout
    all_four_say(other, pack, "verifies, and is signed by ci")

    files = members(pack)
    box.write({"signature": files["manifest.json.sig"]}, box.top)
    words = ["-Y", "verify", "-n", "fumehood-pack", "-I", "ci@example.test", "-s", box.top / "signature"]
    words += ["-f", other.settings / "allowed_signers"]
    subprocess.run(["ssh-keygen", *words], input=files["manifest.json"], env=box.env, check=True)
    repack(pack, {**files, "changes.jsonl": b""}, forge=True)
    assert verdict(other, "-s", pack)["signature"] == "broken"
    all_four_say(other, pack, "does not verify: ", status=1)

    # The copy that is unpacked while ssh-keygen does not run is refused once it does.
    repack(pack, {**files, "manifest.json.sig": files["manifest.json.sig"][:200]})
    other.write({"ssh-keygen": "#!/bin/sh\necho No user exists >&2; exit 255\n"}, other.top / "failing")
    (other.top / "failing/ssh-keygen").chmod(0o755)
    path = other.env["PATH"]
    other.env["PATH"] = f"{other.top}/failing:{path}"
    all_four_say(other, pack, "verifies, but its signature is unchecked")
    assert "unchecked" in other("verify", "-s", pack, "--signers", public, status=1).stderr
    other.env["PATH"] = path
    all_four_say(other, pack, "does not verify: the signature is invalid", status=1)


def test_receipts_outlast_their_session(box):
    box.sh("echo 1 >b; echo 2 >c")
    before, hunk = verdict(box)["hash"], box.changes()["b"]["hunks"][0]["id"]
    box("apply", "--hunk", hunk)
    policy = json.dumps(box.events("start")[0]["policy"], separators=(",", ":"), ensure_ascii=False)
    assert "test@example.test" in box("report").stdout.replace("\\", "") and verdict(box)["intact"]
    box("discard", "--yes")
    (receipt,) = box.json("receipts")
    assert (receipt["hunks"], receipt["paths"], receipt["journal"]["hash"]) == ([hunk], ["b"], before)
    assert receipt["policies"] == [hashlib.sha256(policy.encode()).hexdigest()]
    assert "test <test@example.test>" in box("receipts").stdout
