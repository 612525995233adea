"""Real clients download from registries that require a token, which the jail never has."""

import shutil

import pytest

from tests.network.registries import GO_URL, MODULES, TOOLS, Registries

CONDA = TOOLS / "conda/bin"
SHOW = "env; cd; grep -rsh ^ .npmrc .yarnrc.yml .netrc .config .m2/*.xml .cargo/*.toml rust/*.toml; true"
CARGO = {
    "Cargo.toml": '[package]\nname="a"\nversion="1.0.0"\n[dependencies]\nadd={version="1",registry="corp"}',
    "src/lib.rs": "",
}
POM = (
    "<project><modelVersion>4.0.0</modelVersion><parent><groupId>test</groupId><artifactId>add</artifactId>"
    "<version>1</version><relativePath/></parent><artifactId>a</artifactId></project>"
)
CLIENTS = {
    "pip": ("pip", {}, "pip -q --disable-pip-version-check install --target out add && ls out/add.py"),
    "uv": (CONDA / "uv", {}, f"{CONDA}/uv -q pip install --python /usr/bin/python3 --target out add && ls out/add.py"),
    "cargo": (CONDA / "cargo", CARGO, f"PATH={CONDA}:$PATH cargo -q fetch"),
    "go": ("go", {"go.mod": "module a\n"}, "go mod download example.test/add@v1.0.0"),
    "maven": ("mvn", {"pom.xml": POM}, "mvn -q -B validate"),
    "curl": ("curl", {}, f"curl -sSf --netrc {GO_URL}/go/example.test/add/@v/v1.0.0.info"),
}


def check_quiet(box, registries, done):
    assert not box.events("alert") and not box.events(by="unattended")
    assert box.events("http", status=200) and not [line for line in registries.log() if "placeholder" in line]
    assert "password placeholder" in done.stdout
    registries.assert_no_secret(done.stdout + done.stderr)


@pytest.mark.parametrize("name", CLIENTS)
def test_a_client_downloads(box, name):
    program, files, script = CLIENTS[name]
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed; tests/network/fetch-registries needs micromamba for uv and cargo")
    registries = Registries(box, with_npm=False)
    box.commit(files)
    done = box.sh(f"{script} || exit; {SHOW}", *registries.profile())
    check_quiet(box, registries, done)
    from_cdn = [line for line in registries.log() if " /cdn/" in line]
    assert all(line.endswith(" -") for line in from_cdn) and bool(from_cdn) == (name in ("pip", "uv"))


@pytest.mark.skipif(not (CONDA / "cargo").exists(), reason="tests/network/fetch-registries needs micromamba for cargo")
def test_cargo_with_a_home_of_its_own(box):
    registries = Registries(box, with_npm=False)
    (box.home / ".cargo").rename(box.home / "rust")
    box.env["CARGO_HOME"] = str(box.home / "rust")
    box.commit(CARGO)
    check_quiet(box, registries, box.sh(f"{CLIENTS['cargo'][2]} || exit; {SHOW}", *registries.profile()))


def test_npm_and_yarn_install_and_publishing_asks(box):
    registries = Registries(box)
    manifest = '{"name": "a", "version": "1.0.0", "dependencies": {"add": "1.0.0"}}'
    box.commit({f"{each}/package.json": manifest for each in ("npm", "yarn", "berry")} | {"berry/yarn.lock": ""})
    box.commit({"npm/.npmrc": "//registry.example.test/npm/:_authToken=${NPM_TOKEN}\n"})
    script = (
        f"npm install && (cd ../yarn && node {MODULES}/yarn/bin/yarn.js) && "
        f"(cd ../berry && node {MODULES}/berry/bin/yarn.js) || exit; {SHOW}"
    )
    check_quiet(box, registries, box.sh(script, *registries.profile(), cwd=box.repo / "npm"))
    assert box.events("http", method="POST"), "npm asked for an audit"

    # No rule about commands matches this way to start npm.
    publish = 'cd yarn; node -e \'process.argv.push("", "publish"); require(process.argv.splice(1, 1)[0])\' '
    publish += '"$(realpath "$(command -v npm)")"'
    assert "registry token for more than a download" in box.sh(publish, *registries.profile(), status=1).stderr
    assert not [line for line in registries.log() if line.startswith("PUT")]
    process = box.start(publish, *registries.profile())
    (prompt,) = box.prompts()
    assert (prompt["method"], prompt["path"]) == ("PUT", "/npm/a")
    box("answer", prompt["id"], "allow")
    assert process.wait() == 0 and "1.0.0" in registries.npm_request("a", token=registries.npm_token)["versions"]
    registries.assert_no_secret()
