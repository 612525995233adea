"""Private registries that require a token, and a home directory with the settings for each client."""

import base64
import hashlib
import io
import json
import subprocess
import tarfile
import urllib.parse
import urllib.request
import zipfile

from tests.harness import ROOT
from tests.network.servers import nginx, serve
from tests.sites import free_port

TOOLS = ROOT / "registries"
MODULES = TOOLS / "node_modules"
URL = "https://registry.example.test"
GO_URL = "https://go.example.test"  # It has its own host, because pip prefers a netrc entry to the login in its URL.
PASSWORDS = {
    "pip": "pip/Pa55@word-R7q2Lm",
    "uv": "uvPa55wordK4x9Tb2Zc",
    "cargo": "cargoT0kenH6n3Wd8Fs5",
    "go": "goPa55wordV2m7Qy4Jr",
    "maven": "mvn<Pa55&wordB8c5Xe",
    "github": "githubPa55wordN3k6Gu",
}


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return data.getvalue()


def tarred(files):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return data.getvalue()


def packages():
    """One package called "add" in each protocol that a static site can serve."""
    wheel = zipped(
        {
            "add.py": "answer = 42\n",
            "add-1.dist-info/RECORD": "",
            "add-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: add\nVersion: 1\n",
            "add-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
        }
    )
    crate = tarred({"add-1.0.0/Cargo.toml": '[package]\nname="add"\nversion="1.0.0"', "add-1.0.0/src/lib.rs": ""})
    record = {"name": "add", "vers": "1.0.0", "deps": [], "cksum": hashlib.sha256(crate).hexdigest(), "features": {}}
    module, go_mod = "go/example.test/add/@v/v1.0.0", "module example.test/add\n"
    files = {
        "cdn/add-1-py3-none-any.whl": wheel,
        "cargo/index/config.json": json.dumps({"dl": f"{URL}/cargo/crates", "auth-required": True}),
        "cargo/index/3/a/add": json.dumps(record),
        "cargo/crates/add/1.0.0/download": crate,
        f"{module}.info": '{"Version": "v1.0.0"}',
        f"{module}.mod": go_mod,
        f"{module}.zip": zipped({"example.test/add@v1.0.0/go.mod": go_mod}),
        "maven/test/add/1/add-1.pom": "<project><modelVersion>4.0.0</modelVersion><groupId>test</groupId>"
        "<artifactId>add</artifactId><version>1</version><packaging>pom</packaging></project>",
    }
    for client in ("pip", "uv"):
        files[f"{client}/simple/add/index.html"] = '<a href="../../files/add-1-py3-none-any.whl">add</a>'
    return files


class Registries:
    """Serves all but Go from one host, as Artifactory does, and writes the user's settings into the box."""

    def __init__(self, box, with_npm=True):
        self.box, self.npm_port = box, free_port()
        self.secrets = list(PASSWORDS.values())
        box.write(packages(), box.top / "www")
        places = [
            f"location /npm/ {{ proxy_pass http://127.0.0.1:{self.npm_port}; rewrite ^ $request_uri; "
            "rewrite ^/npm(/[^?]*) $1? break; }",
            f'location /cargo/ {{ if ($http_authorization != "{PASSWORDS["cargo"]}") {{ return 401; }} }}',
            "types { text/html html; }",
        ]
        for client in ("pip", "uv", "go", "maven"):
            box.write({f"{client}.users": f"me:{{PLAIN}}{PASSWORDS[client]}\n"}, box.top)
            places.append(
                f"location /{client}/ {{ auth_basic r; auth_basic_user_file {box.top}/{client}.users; "
                f"location /{client}/files/ {{ try_files /none @cdn; }} }}"
            )
        places.append("location @cdn { return 302 https://cdn.example.test/cdn/add-1-py3-none-any.whl; }")
        self.port = nginx(box, " ".join(places))[1]
        self.write_settings()
        if with_npm:
            self.start_verdaccio()

    def write_settings(self):
        password = urllib.parse.quote(PASSWORDS["pip"], safe="")
        self.box.write(
            {
                ".config/pip/pip.conf": f"[global]\nindex-url = https://me:{password}@registry.example.test/pip/simple",
                ".config/uv/uv.toml": f'[[index]]\nname = "my-corp"\nurl = "{URL}/uv/simple"\ndefault = true\n',
                ".cargo/config.toml": f'[registries.corp]\nindex = "sparse+{URL}/cargo/index/"\n'
                'credential-provider = "cargo:token"\n',
                ".cargo/credentials.toml": f'[registries.corp]\ntoken = "{PASSWORDS["cargo"]}"\n',
                ".config/go/env": f"GOPROXY={GO_URL}/go,off\nGONOSUMDB=example.test\n",
                ".netrc": f"machine github.com login me password {PASSWORDS['github']}\n"
                f"machine go.example.test\n  login me\n  password {PASSWORDS['go']}\n",
                ".m2/settings.xml": '<?xml version="1.0"?>\n<settings xmlns="http://maven.apache.org/SETTINGS/1.0.0">'
                "<servers><server><id>corp</id><username>me</username><password>${env.CORP_PASSWORD}</password>"
                f"</server></servers><mirrors><mirror><id>corp</id><mirrorOf>*</mirrorOf><url>{URL}/maven</url>"
                "</mirror></mirrors></settings>",
            },
            self.box.home,
        )
        self.box.env.update(
            UV_INDEX_MY_CORP_USERNAME="me", UV_INDEX_MY_CORP_PASSWORD=PASSWORDS["uv"], CORP_PASSWORD=PASSWORDS["maven"]
        )

    def npm_request(self, path, body=None, token=None):
        headers = {"Content-Type": "application/json", **({"Authorization": f"Bearer {token}"} if token else {})}
        request = urllib.request.Request(
            f"http://127.0.0.1:{self.npm_port}/{path}",
            body and json.dumps(body).encode(),
            headers,
            method="PUT" if body else "GET",
        )
        with urllib.request.urlopen(request) as response:
            return json.load(response)

    def start_verdaccio(self):
        box = self.box
        settings = {
            "storage": "storage",
            "url_prefix": "/npm/",
            "auth": {"htpasswd": {"file": "htpasswd"}},
            "packages": {"**": dict.fromkeys(("access", "publish", "unpublish"), "$authenticated")},
            "web": {"enable": False},
        }
        box.write({"verdaccio.yaml": json.dumps(settings)}, box.top)
        words = ["node", MODULES / ".bin/verdaccio", "-c", "./verdaccio.yaml", "-l", f"127.0.0.1:{self.npm_port}"]
        serve(box, self.npm_port, *words, VERDACCIO_PUBLIC_URL=URL)
        token = self.npm_request("-/user/org.couchdb.user:me", {"name": "me", "password": "unused-pass"})["token"]
        tarball = tarred({"package/package.json": '{"name":"add","version":"1.0.0"}', "package/index.js": "1"})
        place = {"tarball": f"{URL}/npm/add/-/add-1.0.0.tgz", "shasum": hashlib.sha1(tarball).hexdigest()}
        record = {
            "name": "add",
            "dist-tags": {"latest": "1.0.0"},
            "versions": {"1.0.0": {"name": "add", "version": "1.0.0", "dist": place}},
            "_attachments": {"add-1.0.0.tgz": {"data": base64.b64encode(tarball).decode(), "length": len(tarball)}},
        }
        self.npm_request("add", record, token)
        self.npm_token = box.env["NPM_TOKEN"] = token
        self.secrets.append(token)
        box.write(
            {
                ".npmrc": f"registry={URL}/npm/\nalways-auth=true\n"
                "//registry.example.test/npm/:_authToken=${NPM_TOKEN}\n",
                ".yarnrc.yml": f"npmRegistryServer: {URL}/npm\nnpmAlwaysAuth: true\nnpmAuthToken: '{token}'\n"
                "enableTelemetry: false\nnpmMinimalAgeGate: 0\n",
            },
            box.home,
        )

    def network(self):
        """The `network` section that leads the names to the server. The tests' network has no DNS."""
        hosts = ["registry.example.test", "go.example.test", "cdn.example.test"]
        return {"allow": hosts, "hosts": dict.fromkeys(hosts, f"127.0.0.1:{self.port}")}

    def profile(self):
        shown = [str(MODULES), str(TOOLS / "conda")]
        return self.box.profile(json.dumps({"network": self.network(), "mounts": {"read": shown}}))

    def log(self):
        """Each request that the server got, with its Authorization header."""
        return (self.box.top / "access.log").read_text().splitlines()

    def assert_no_secret(self, text=""):
        """Searches the text, the session's files and its records."""
        forms = [*self.secrets, *(base64.b64encode(f"me:{each}".encode()).decode() for each in self.secrets)]
        forms += [urllib.parse.quote(each, safe="") for each in self.secrets]
        assert not [each for each in forms if each in text]
        words = ["grep", "-rlsF", "-D", "skip", *(f"-e{each}" for each in forms), ".local/state/fumehood"]
        assert subprocess.run(words, cwd=self.box.home, capture_output=True).stdout == b""
