"""No secret is stored. Verdicts and waiting prompts still have the real arguments."""

import json
import random
import shlex
import string
import subprocess
import zlib

import pytest

from tests.e2e.test_git_layouts import reinitialize
from tests.e2e.test_packs import members, rechained
from tests.harness import until

MASK = "[redacted]"
PASSWORD = "MadeUpPass95"
TOKEN = "ghp_" + "Zq7Lm2Xv9Rt4Kb8Nw3Hs6Jd1Fg5Pc0YaEuIo"
SITE = "https://a.example.test"
# Prints each argument whole, a key at a time, in colours, and wrapped in a box.
PAINT = r"""
import os, sys
for word in sys.argv[1:]:
    rows = [word[at : at + 11] for at in range(0, len(word), 11)]
    for piece in word, "\r\n", *word, "\r\n", "\33[1m".join(rows), "\r\n│ ", " │\r\n│ ".join(rows), " │\r\n":
        os.write(1, piece.encode())
"""


def played(cast):
    return "".join(text for _, code, text in map(json.loads, cast.splitlines()[1:]) if code == "o")


def stored(top):
    """Each file's bytes, and what a recording plays and a compressed file holds."""
    for path in (path for path in top.rglob("*") if path.is_file() and not path.is_symlink()):
        data = path.read_bytes()
        yield str(path), played(data).encode() if path.suffix == ".cast" else data
        for start in (at for at, byte in enumerate(data[:4096]) if byte == 0x78):
            try:
                yield str(path), zlib.decompressobj().decompress(data[start:])
            except zlib.error:
                continue


def leaks(secrets, places):
    """Even a part of a secret counts."""
    parts = {secret[at : at + 8].encode(): name for name, secret in secrets.items() for at in range(len(secret) - 7)}
    return {(name, place) for place, data in places for part, name in parts.items() if part in data}


def pull_with(box, url):
    """Git's real reflog and FETCH_HEAD, from a clone that the URL is rewritten to."""
    box.git("clone", "-q", ".", "../upstream")
    box.git("-C", "../upstream", "-c", "user.name=a", "-c", "user.email=a@a.test", "commit", "--allow-empty", "-m", "x")
    box.git("-c", f"url.{box.home}/upstream.insteadOf={url}", "pull", "-q", url)


@pytest.mark.parametrize("seed", [18])
def test_planted_secrets_are_found_nowhere(box, sites, seed):
    rng, secrets = random.Random(seed), {}

    def secret(name, length=24):
        return secrets.setdefault(name, "".join(rng.choices(string.ascii_letters + string.digits, k=length - 2)) + "7Q")

    box.commit({".gitignore": ".env*\n", "paint.py": PAINT})
    box.commit({".gitmodules": f'[submodule "a"]\n\turl = https://me:{secret("gitmodules")}@a.test/r\n'})
    pull_with(box, f"https://me:{secret('reflog')}@git.example.test/r")
    box.git("remote", "add", "origin", f"https://{secret('remote')}@git.example.test/r")
    box.git("update-ref", "-m", f"fetch https://me:{secret('branch reflog')}@a.test/r", "refs/remotes/a/b", "HEAD")
    box.git("config", "transcrypt.password", secret("transcrypt"))
    box.write({".git/git-crypt/keys/default": f"\0GITCRYPTKEY\0{secret('git-crypt', 64)}"})
    box.git("config", "http.extraHeader", f"Authorization: Basic {secret('extra header')}")
    box.write(
        {
            ".env": f"API_KEY={secret('dotenv')}\nexport DB_PASSWORD=`{secret('backticks')}`\n",
            "web/.env.local": f"DATABASE_URL='postgres://me:{secret('database')}@db/x'\n",
            ".envrc": f"export TOKEN={secret('envrc')}\n",
            ".npmrc": f"//r.example.test/:_authToken={secret('project npmrc')}\n",
        }
    )
    box.write(
        {
            ".aws/credentials": f"[default]\naws_secret_access_key = {secret('aws', 40)}\n",
            ".config/gh/hosts.yml": f"github.com:\n  oauth_token: gho_{secret('gh', 36)}\n",
            ".docker/config.json": json.dumps({"auths": {"r.example.test": {"auth": secret("docker")}}}),
            ".git-credentials": f"https://me:{secret('git credentials')}@git.example.test\n",
            ".gitconfig": f'[url "https://{secret("gitconfig")}@git.example.test/"]\n\tinsteadOf = gh:\n',
            ".kube/config": f"token: {secret('kube')}\n",
            ".netrc": f"machine n.example.test login me password {secret('netrc')}\n",
            ".npmrc": f"//r.example.test/:_authToken={secret('npmrc')}\n",
            ".pgpass": f"db:5432:x:me:{secret('pgpass')}\n",
            ".pypirc": f"[pypi]\npassword = {secret('pypirc')}\n",
            ".ssh/id_ed25519": secret("ssh key", 70),
            "token": secret("credential file"),
        },
        box.home,
    )
    box.env.update(DEPLOY_TOKEN=secret("variable"), PASSED_SECRET=secret("passed variable"))
    options = sites.profile(
        [{"env": "KEY", "file": "~/token", "hosts": ["api.example.test"]}],
        inspect=["*"],
        env={"pass": ["PASSED_SECRET"], "set": {"DB_PASSWORD": secret("profile")}},
    ) + box.profile("watch: {conversation_text: true, decoys: false}\ncommands: {ask: ['id *']}", "more")
    pasted = [secrets[name] for name in ("dotenv", "backticks", "database", "variable", "credential file")]
    pasted += secrets["branch reflog"], secrets["transcrypt"]
    pasted.append("ghp_" + secret("pasted token", 36))
    call = {"type": "tool_use", "name": "Bash", "input": {"command": f"mysql -p{secret('reply')} {pasted[0]}"}}
    sites.secure.canned["/v1/messages"] = json.dumps({"content": [call]}).encode()
    script = f"""
        python3 paint.py {' '.join(pasted)} "$PASSED_SECRET" {secrets['gitmodules']}
        env PGPASSWORD={secret('assignment')} touch made --password='{secret('option')}; x' 2>/dev/null
        env MYSQL_PWD={secret('checkpoint')} touch made
        echo 'Authorization: Bearer {secret('header')}'
        curl -s -H "Authorization: $KEY" https://api.example.test/whoami
        curl -s -d '{{"messages": []}}' {SITE}/v1/messages >/dev/null
        id --token {secret('saved rule')} 2>/dev/null
        (env -u PASSED_SECRET -u DB_PASSWORD; find . ~ -type f -exec cat {{}} +) >/tmp/jail 2>/dev/null
        echo ready; read line
        curl -s -d {pasted[1]} {SITE}/
        curl -s -d @.gitmodules {SITE}/modules
    """
    process = box.start(script, *options)
    (prompt,) = box.prompts()
    assert prompt["argv"][-1] == secrets["saved rule"]
    box("answer", prompt["id"], "allow", "--scope", "always", "--note", f"with {pasted[0]}")
    shown = "".join(iter(process.stdout.readline, "ready\n"))
    assert all(word in shown for word in pasted)
    places = [("the jail", box("exec", "cat", "/tmp/jail", raw=True).stdout)]
    assert b"import os, sys" in places[0][1] and b"pull -q https://git.example.test/r" in places[0][1]
    print(file=process.stdin, flush=True)
    for _ in "pasted", ".gitmodules":
        box("answer", box.prompts()[0]["id"], "deny")
    process.communicate()

    box("note", "--event", 1, f"it printed {pasted[0]}")
    box("apply", "--all")
    box("pack", "--keep-secrets", box.top / "pack")
    places += stored(box.home / ".local/state/fumehood")
    places += [(f"the pack's {name}", data) for name, data in members(box.top / "pack").items()]
    for words in ["report"], ["report", "--format", "html"], ["learn"], ["rules"], ["receipts"], ["checkpoints"]:
        places.append((words[0], box(*words, raw=True).stdout))
    assert box.events("message", role="call")[0]["text"] == f"mysql -p{MASK} {MASK}"
    # A tracked file is in the jail and in its snapshot as it is.
    copies = {("gitmodules", place) for place, _ in places if place == "the jail" or "/snapshots/" in place}
    assert not leaks(secrets, places) - copies
    served = [("a server", sites.secure.bytes + sites.plain.bytes)]
    assert leaks(secrets, served) == {("credential file", "a server")}
    owners = [headers["Host"] for _, _, headers in sites.secure.requests if pasted[4] in str(headers)]
    assert owners == ["api.example.test"]


def test_an_older_session_is_masked_in_its_pack_report_and_profile(box):
    box.write({".env": "API_KEY=0ld-V4lue/of+env\n"})
    box.sh("env PGPASSWORD=FIRST true --password=SECOND; ls THIRD FOURTH 2>/dev/null || :")
    secrets = {"FIRST": PASSWORD, "SECOND": "MadeUpPass99", "THIRD": TOKEN, "FOURTH": "0ld-V4lue/of+env"}
    directory = box.directory()
    text = (directory / "journal.jsonl").read_text()
    text = text.replace(f"PGPASSWORD={MASK}", "PGPASSWORD=FIRST").replace(f"password={MASK}", "password=SECOND")
    for name, secret in secrets.items():
        text = text.replace(name, secret)
    journal, head = rechained(text.splitlines(), sealed=[])
    output = [TOKEN[:9], TOKEN[9:], f"\r\nAuthorization: Bearer {PASSWORD}\r\n", "PGPASW", "\b", "SWORD=", *PASSWORD]
    cast = [{"version": 2, "width": 80, "height": 24}, [0, "r", "80x24"], *([0.1, "o", text] for text in output)]
    lines = "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in cast)
    box.write({"journal.jsonl": journal, "journal.head": json.dumps(head), "terminal.cast": lines}, directory)

    listed = box("pack", box.top / "pack", status=1).stderr
    assert "token, in event 1" in listed and "token, in the terminal" in listed and "API_KEY of .env" in listed
    box("pack", "--redact", box.top / "pack")
    packed = members(box.top / "pack")
    assert (
        played(packed["terminal.cast"]) == f"{'*' * 40}\r\nAuthorization: Bearer {'*' * 12}\r\nPGPASW\bSWORD={'*' * 12}"
    )
    assert not leaks(secrets, [*packed.items(), *((name, box(name, raw=True).stdout) for name in ("report", "learn"))])


def test_a_first_output_is_masked_and_the_screen_is_not(box):
    terminal = box.terminal(f"fumehood run sh -c 'printf {TOKEN}; read x; echo; printf ghp_Zq7; read x'")
    terminal.see(f"│{TOKEN}")
    terminal.press("Enter")
    terminal.see("│ghp_Zq7 ")
    until(lambda: "*" * 40 in played((box.directory() / "terminal.cast").read_text()))
    assert "ghp_" not in (box.directory() / "terminal.cast").read_text()
    box.terminal("fumehood attach").see(f"│{'*' * 40}", "│ghp_Zq7 ")


def test_a_password_that_is_typed_with_a_correction_is_masked(box):
    terminal = box.terminal("fumehood run -- env PS1='typing> ' bash --norc")
    lines = [
        ("export PGPASSWORD=Un9kNozz", 2, "wn5Pa7sQ"),
        ("export PGPASW", 1, "SWORD=Bs4kLm9Qw2Er"),
        (": psql postgres://bob:Ur8lPaz", 1, "Zx3Cv7@db/x"),
    ]
    terminal.see("typing> ")
    for first, erased, rest in lines:
        terminal.type(first)
        terminal.see(first)
        terminal.press(*["BSpace"] * erased)
        terminal.see(absent=[first])
        terminal.enter(rest)
        terminal.see(first[:-erased] + rest)
    terminal.enter("echo $((6 * 7)) done")
    cast = box.directory() / "terminal.cast"
    until(lambda: "42 done" in played(cast.read_text()))
    output = played(cast.read_text())
    assert "@db/x" in output
    assert not [part for part in ("Un9k", "wn5P", "a7sQ", "Bs4k", "w2Er", "Ur8l", "3Cv7") if part in output]


def test_verdicts_and_waiting_prompts_have_the_real_arguments(box):
    options = box.profile(f"commands: {{deny: ['id --password=Other*'], ask: ['id --password={PASSWORD[:6]}*']}}")
    script = f"id --password=Other1; id --password={PASSWORD}; id --password={PASSWORD}; cat"
    terminal = box.terminal(f"fumehood run {shlex.join(options)} sh -c '{script}'")
    terminal.see(f"WAITING 1/1  run id --password={PASSWORD}")
    terminal.answer("saves: id --password=\\[redacted", "s")
    until(lambda: box.events("exec", argv=["cat"]))
    ran = box.events("exec", argv=["id", f"--password={MASK}"])
    assert [(event["verdict"], event["by"]) for event in ran] == [
        ("deny", "rule"),
        ("allow", "user"),
        ("allow", "rule"),
    ]
    assert not leaks({"password": PASSWORD[2:]}, stored(box.home / ".local/state"))


def test_a_learnt_profile_has_no_secret_and_runs_the_work(box):
    script = f"env PGPASSWORD={PASSWORD} true {TOKEN}"
    box.sh(script)
    profile = box("learn").stdout
    assert "redacted" in profile and PASSWORD not in profile and TOKEN[4:] not in profile
    box.sh(script, *box.profile(profile))
    box.sh(f"env PGPASSWORD={PASSWORD} true other", *box.profile(profile), status=126)


def test_a_command_with_a_secret_has_to_be_given_again(box):
    box("run", "--", "true", f"--password={PASSWORD}")
    assert "give it again" in box("resume", status=None).stderr and len(box.events("start")) == 1
    box("resume", "--", "true")


@pytest.mark.parametrize("layout", [None, "--ref-format=reftable"])
def test_no_git_file_carries_a_token_in(box, layout):
    if layout:
        reinitialize(box, layout)
    url = f"https://me:{PASSWORD}@git.example.test/r"
    pull_with(box, url)
    box.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", "../upstream", "sub")
    box.git("-C", "sub", "remote", "set-url", "origin", url)
    box.git("-C", "sub", "update-ref", "-m", f"clone: from {url}", "refs/heads/other", "HEAD")
    box.commit({})
    box.write(
        {
            "config.bak": f"[http]\n\textraHeader = Authorization: Basic {PASSWORD}\n",
            "credentials": f"{url}\n",
            "hooks/pre-push": f"curl -u me:{TOKEN} ci.example.test\n",
        },
        box.repo / ".git",
    )
    box.start("cat")
    box.git("remote", "add", "later", f"https://git.example.test/r?token={TOKEN}")
    subprocess.run(["git", "clone", "-q", "../upstream", "nested"], cwd=box.repo, env=box.env, check=True)
    box.git("-C", "nested", "update-ref", "-m", f"pull {url}", "refs/heads/other", "HEAD")
    box("sync")
    script = "git reflog; git -C sub reflog other; git -C nested reflog other; git remote -v; cat .git/hooks/pre-push"
    inside = box("exec", "sh", "-c", script).stdout
    assert inside.count("git.example.test/r") == 5 and "ci.example.test" in inside
    places = [("the jail", inside.encode()), *stored(box.home / ".local/state")]
    assert not leaks({"password": PASSWORD, "token": TOKEN}, places)
