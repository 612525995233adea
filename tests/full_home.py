"""A home directory that has every kind of set-up at once, with the servers that it names."""

import base64
import json
import urllib.parse

from tests.assistants.test_setup import HOMES, REPLY, SERVER, add_servers
from tests.network.registries import URL, Registries
from tests.proxies import LOGIN, socks_proxy
from tests.sites import REAL, certify
from tests.ssh import SshUser

GH_TOKEN = "gho_" + "Zq7Lm2Xw9Rb4Tk8Vn3Hs6Jd1Pf5Gc0YuAeWi"
NPM_TOKEN = "npmT0kenB5x8Kq2Wd7Lr4Zm"
IMPORTS = {
    ".claude/CLAUDE.md": "See @~/docs/style.md\n",
    ".gemini/GEMINI.md": "See @./more/style.md\n",
    ".gemini/more/style.md": "Rhyme with turnip.\n",
    "docs/style.md": "Rhyme with turnip.\n",
}
GIT = """[user]\nname = test\nemail = private@example.test
[core]\nhooksPath = ~/.githooks
[commit]\ntemplate = ~/.gitmessage
[credential]\nhelper = store
[url "git@git.example.test:"]\ninsteadOf = corp:
[includeIf "gitdir:~/repo/"]\npath = .gitconfig-work
"""
FILES = {
    ".gitconfig": GIT,
    ".gitconfig-work": "[user]\nemail = test@example.test\n",
    ".gitmessage": "Why:\n",
    ".githooks/commit-msg": '#!/bin/sh\nprintf "\\nHooked: yes\\n" >> "$1"\n',
    ".config/git/attributes": "*.c diff=cpp\n",
    ".git-credentials": f"https://me:{GH_TOKEN}@github.com\n",
    ".config/gh/hosts.yml": f"github.com:\n  oauth_token: {GH_TOKEN}\n",
    ".ssh/config": "Host git.example.test\n  User git\n  IdentityFile ~/.ssh/id_ed25519\n",
    ".condarc": "channels: ['https://conda.example.test/corp']\n",
    "miniforge3/envs/work/bin/work-tool": "#!/bin/sh\n",
    "miniforge3/envs/work/conda-meta/history": "",
    ".config/mise/config.toml": '[tools]\nnode = "22"\n',
    ".local/share/mise/installs/node/22/README": "",
    ".local/state/mise/trusted-configs/repo": "",
    ".local/share/direnv/allow/0": "",
    ".nvm/nvm.sh": "",
    ".pyenv/version": "system\n",
    ".rustup/settings.toml": 'version = "12"\n',
    "src/sheep/pyproject.toml": "",
    "src/sheep/serve.py": SERVER,
    "src/sheep/parts/protocol.py": REPLY,
    ".local/bin/gh": '#!/bin/sh\nsed -n "s/.*oauth_token: //p" ~/.config/gh/hosts.yml\n',
}


def forms(secret):
    """As it is, in a URL, and in base64 at each of the three alignments."""
    encoded = [base64.b64encode(b"x" * shift + secret.encode())[4:-4] for shift in range(3)]
    return [secret.encode(), urllib.parse.quote(secret, safe="").encode(), *encoded]


class FullHome:
    """Without `with_npm`, the npm registry has its settings but no server."""

    def __init__(self, box, mcp_url, with_npm=True):
        self.box = box
        certify(box)
        self.registries = Registries(box, with_npm)
        if not with_npm:
            box.write({".npmrc": f"registry={URL}/npm/\n{URL[6:]}/npm/:_authToken={NPM_TOKEN}\n"}, box.home)
        box.write({**FILES, **IMPORTS}, box.home)
        for name in ".githooks/commit-msg", "miniforge3/envs/work/bin/work-tool", ".local/bin/gh":
            (box.home / name).chmod(0o755)
        for name, files in HOMES.items():
            box.write(files, box.home)
            if name == "codex":
                (box.home / ".codex/config.toml").touch()
            add_servers(box, name, mcp_url)
        self.ssh = SshUser(box)
        self.ssh.start_agent(self.ssh.key)
        self.ssh.sign_commits()
        self.ssh.append("known_hosts", f"git.example.test {self.ssh.public(self.ssh.make_key(box.top / 'host-key'))}")
        self.add_variables()
        key = (box.top / "authority.key").read_text().splitlines()[2]
        self.secrets = [*self.registries.secrets, *self.ssh.secrets, key, REAL, GH_TOKEN, NPM_TOKEN, "pa55-w0rd"]

    def add_variables(self):
        box = self.box
        del box.env["SSL_CERT_FILE"]
        both = "".join((box.top / f"authority.{ending}").read_text() for ending in ("key", "pem"))
        box.write({"certs/corp.pem": both}, box.home)
        port, self.proxy_log = socks_proxy(box)
        conda = f"{box.home}/miniforge3/envs/work"
        box.env.update(
            PATH=f"{conda}/bin:{box.home}/.local/bin:{box.env['PATH']}",
            CONDA_PREFIX=conda,
            NODE_EXTRA_CA_CERTS=f"{box.home}/certs/corp.pem",
            ALL_PROXY=f"socks5h://{LOGIN}@127.0.0.1:{port}",
            GOPRIVATE="example.test",
            GH_TOKEN=GH_TOKEN,
        )

    def write_profile(self, **routes):
        """The tests' network has no DNS. The routes use a name, because a loopback address skips the proxy."""
        network = self.registries.network()
        hosts = {name: to.replace("127.0.0.1", "localhost") for name, to in {**network["hosts"], **routes}.items()}
        self.box.write({"profile.yaml": json.dumps({"network": {**network, "hosts": hosts}})}, self.box.settings)

    def leaks(self, data):
        return [secret for secret in self.secrets if any(form in data for form in forms(secret))]
