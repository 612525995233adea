"""No mount shows the real file behind a scrubbed copy, or a secret beside the programs on PATH."""

import shutil

from tests.e2e.test_doctor import DROP
from tests.e2e.test_grants import Shell

PLAIN = "madeUpQ7w2Zx9Lm4Bv6"
TOKEN = "ghp_" + "Zq81xWv7Lk3PbN5tR2mYc9Hd4Fs6Ja0Ue1Go"
KEY = "-----BEGIN OPENSSH " + f"PRIVATE KEY-----\n{PLAIN * 4}\n"
LINKED = {
    ".npmrc": f"registry=https://r.example.test/\n//r.example.test/:_authToken={PLAIN}\n",
    ".gitconfig": f'[github]\ntoken = {PLAIN}\n[includeIf "gitdir:/nowhere/"]\npath = "~/dotfiles/git work" # x\n',
    ".config/gh/hosts.yml": f"github.com:\n  oauth_token: {PLAIN}\n",
    ".ssh/deploy": KEY,
    ".config/direnv/lib/a.sh": f"export GH={TOKEN}\n",
}
SEARCH = f"cat ~/dotfiles/notes; grep -rl -e {PLAIN[:-1]} -e {TOKEN[4:20]} ~/dotfiles ~/.config"


def link_dotfiles(box):
    others = {"notes": "notes\n", "git work": f"[http]\nextraHeader = Authorization: Bearer {PLAIN}\n"}
    box.write(others, box.home / "dotfiles")
    for name, text in LINKED.items():
        link = box.home / name
        box.write({link.name: text}, box.home / "dotfiles")
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(box.home / "dotfiles" / link.name)


def test_a_grant_of_dotfiles_shows_no_secret(box):
    link_dotfiles(box)
    shell = Shell(box)
    assert shell("echo up") == "up"
    assert "is hidden" in box("grant", "--read", box.home / ".npmrc", status=None).stderr
    assert "dotfiles/.npmrc stays hidden" in box("grant", "--read", box.home / "dotfiles").stderr
    assert shell(SEARCH) == "notes"
    shell.process.communicate("")
    assert box.sh(SEARCH, verb="resume", status=1).stdout == "notes\n"


def test_a_mount_of_dotfiles_shows_only_the_secret_that_it_names(box):
    link_dotfiles(box)
    done = box.sh(SEARCH, *box.profile("version: 1\nmounts: {read: [~/dotfiles]}"), status=1)
    assert done.stdout == "notes\n" and "hosts.yml" in done.stderr
    done = box.sh(SEARCH, *box.profile("version: 1\nmounts: {read: [~/dotfiles, ~/dotfiles/deploy]}"))
    assert done.stdout == f"notes\n{box.home}/dotfiles/deploy\n"


def test_secrets_beside_programs_stay_outside(box):
    clean, secret = "#!/bin/sh\necho fine\n", f"#!/bin/sh\nTOKEN={TOKEN}\n"
    scripts = {"bin/deploy": secret, "bin/tool": clean, "ops/bin/other": clean, "src/linked": secret}
    data = {"ops/lib/.env": PLAIN, "ops/lib/.mine": PLAIN, "ops/lib/a/secrets.yml": PLAIN, "ops/lib/b.sh": secret}
    deep = {".nvm/a/b/c/d/activate.d/vars.sh": secret, "ops/lib/a/b/c/d/app.yaml": f"token: {TOKEN}\n"}
    many = {f"ops/lib/{number}/x": "" for number in range(40)}
    fixture = {".cargo/registry/src/crate/.env": "fixture\n"}
    box.write({**scripts, **data, **deep, **many, **fixture, ".nvm/.env": PLAIN}, box.home)
    for name in scripts:
        (box.home / name).chmod(0o755)
    (box.home / "bin/linked").symlink_to(box.home / "src/linked")
    box.env["PATH"] = f"{box.home}/bin:{box.home}/ops/bin:{box.env['PATH']}"
    script = f"tool; other; grep -Rls -e {PLAIN} -e {TOKEN[4:20]} ~/bin ~/ops ~/src ~/.nvm; true"
    done = box.sh(script)
    assert done.stdout == "fine\nfine\n" and "bin/deploy" in done.stderr
    assert box.sh(f"{script}; cat ~/.cargo/registry/src/crate/.env").stdout == "fine\nfine\nfixture\n"
    # The stored result must not outlast an edit in place, a new file, or a directory that became a file.
    shutil.rmtree(box.home / "ops/lib/1")
    edits = {"ops/lib/1": secret, "ops/lib/2/x": secret, "ops/lib/a/b/c/d/e/f/.env": PLAIN}
    box.write({"bin/tool": secret, "ops/lib/a/.env": PLAIN, **edits}, box.home)
    assert box.sh(script).stdout == "fine\n"
    done = box.sh(script, *box.profile("version: 1\nmounts: {read: [~/bin/deploy]}"))
    assert done.stdout == f"fine\n{box.home}/bin/deploy\n"


def test_git_logins_are_removed_told_and_known(box):
    mine = "madeUpR5t8Yu3Io1Pa7"
    system = f"""[credential]\nhelper = store\n[http]\nextraHeader = Authorization: Bearer {PLAIN}
        [url "https://me:{PLAIN}@a.example.test/"]\ninsteadOf = a:\n[core]\nabbrev = 9
        [alias]\nme = !GH={TOKEN} gh\n"""
    box.write({"etc/gitconfig": system}, box.home)
    box.git("config", "--global", f"url.https://me:{mine}@b.example.test/.insteadOf", "b:")
    box.git("config", "--global", "github.token", TOKEN)
    done = box.unshared(
        f"""cp -a /etc/ld.so.cache /etc/alternatives ~/etc; mount --bind ~/etc /etc; unset GIT_CONFIG_NOSYSTEM
        {DROP} fumehood run -- sh -c 'cat /etc/gitconfig; /bin/true {mine}'; {DROP} fumehood doctor"""
    )
    assert "abbrev = 9" in done.stdout and PLAIN not in done.stdout + done.stderr
    assert "!GH=xxx" in done.stdout and TOKEN not in done.stdout + done.stderr
    assert "credential.helper" in done.stderr and "in /etc/gitconfig came into the jail without" in done.stderr
    assert mine not in box("log", "--json").stdout
    assert "command: git config github.token" in " ".join(done.stdout.split())
    step = "version: 1\ncredentials: [{env: NAME, command: git config github.token, hosts: [b.example.test]}]"
    placeholder = box.sh("echo $NAME", *box.profile(step)).stdout.strip()
    assert placeholder.startswith("ghp_") and placeholder != TOKEN


def test_a_tracked_file_in_a_part_is_not_reported_as_left_out(box):
    link_dotfiles(box)
    box.git("init", "-q", "../dotfiles")
    box.git("-C", "../dotfiles", "add", "hosts.yml")
    done = box.sh(SEARCH, *box.profile("mounts: {write: [~/dotfiles]}"))
    assert done.stdout == f"notes\n{box.home}/dotfiles/hosts.yml\n" and "dotfiles/hosts.yml" not in done.stderr
