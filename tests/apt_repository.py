"""A signed apt repository on the test's own loopback, and settings that make apt use only that."""

import functools
import hashlib
import shutil
import subprocess
import threading
from email.utils import formatdate
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

TOOLS = ("apt-get", "dpkg-deb", "dpkg-scanpackages", "gpg", "gpgconf")
IS_AVAILABLE = all(map(shutil.which, TOOLS))


class Repository(ThreadingHTTPServer):
    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *words):
            self.server.requests.append(self.path)

    def __init__(self, box):
        self.box, self.top, self.requests = box, box.top / "apt", []
        self.pool = self.top / "pool"
        for name in "pool", "gnupg", "lists/partial", "empty":
            (self.top / name).mkdir(parents=True, mode=0o700)
        super().__init__(("127.0.0.1", 0), functools.partial(self.Handler, directory=self.pool))
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        top = self.top
        settings = {
            "Dir::Etc::sourcelist": f"{top}/sources.list",
            "Dir::Etc::sourceparts": f"{top}/empty",
            "Dir::Etc::parts": f"{top}/empty",
            "Dir::State::lists": f"{top}/lists",
            "Acquire::Retries": 0,
        }
        files = {
            "apt.conf": "".join(f'{key} "{value}";\n' for key, value in settings.items()),
            "sources.list": f"deb [signed-by={top}/key.gpg] http://127.0.0.1:{self.server_port}/ ./\n",
        }
        box.write(files, top)
        box.env["APT_CONFIG"] = str(top / "apt.conf")

    def run(self, *words):
        env = {**self.box.env, "GNUPGHOME": str(self.top / "gnupg")}
        return subprocess.run(words, cwd=self.pool, env=env, capture_output=True, check=True).stdout

    def add(self, name, files, control="", modes=None):
        tree = self.top / name
        head = f"Package: {name}\nVersion: 1:1.0\nArchitecture: all\nMaintainer: test <test@example.test>\n"
        self.box.write({**files, "DEBIAN/control": f"{head}{control}Description: a test\n"}, tree)
        for path in (tree, *tree.rglob("*")):
            path.chmod((modes or {}).get(path.name, 0o755))
        self.run("dpkg-deb", "-Zgzip", "--root-owner-group", "--build", tree, f"{name}.deb")

    def publish(self):
        index = self.run("dpkg-scanpackages", ".")
        release = (
            f"Date: {formatdate(usegmt=True)}\nSHA256:\n {hashlib.sha256(index).hexdigest()} {len(index)} Packages\n"
        )
        self.box.write({"Packages": index, "Release": release}, self.pool)
        self.run("gpg", "--batch", "--passphrase", "", "--quick-gen-key", "test@example.test", "ed25519")
        self.run("gpg", "--clearsign", "-o", "InRelease", "Release")
        self.run("gpg", "--export", "-o", self.top / "key.gpg")
        self.run("gpgconf", "--kill", "all")

    def close(self):
        self.shutdown()
        self.server_close()
