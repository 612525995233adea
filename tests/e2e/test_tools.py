"""Mirrors, certificate authorities, environment managers and git settings work in the jail as outside."""

import json

import pytest

from tests.sites import Site, certify

TOKEN = "t0olsT0kenQ7w2Zx9Lm4Bv6Ha"


def notices(box):
    return box.events("notice")


def scripts(box, files):
    box.write({name: f"#!/bin/sh\n{text}\n" for name, text in files.items()}, box.home)
    for name in files:
        (box.home / name).chmod(0o755)


def test_mirrors_come_along_from_variables_and_moved_files(box):
    other = box.top / "other"
    files = {
        "config/pip/pip.conf": "[global]\nindex-url = https://pip.test/simple\n",
        "npmrc": "registry=https://npm.test/\n",
        "goenv": "GONOSUMDB=go.test\n",
        "cargo/config.toml": '[source.corp]\nregistry = "sparse+https://cargo.test/"\n',
        "cache/uv/old": "cached.test\n",
        "condarc": f"channels: ['https://conda.test/t/{TOKEN}/a', 'https://open.test/b']\n",
    }
    box.write(files, other)
    box.write({".yarnrc.yml": "npmRegistryServer: https://yarn.test\n"}, box.home)
    places = {"XDG_CONFIG_HOME": "config", "XDG_CACHE_HOME": "cache", "npm_config_userconfig": "npmrc"}
    places.update(GOENV="goenv", CARGO_HOME="cargo", CONDARC="condarc")
    names = ["GOPROXY", "GOPRIVATE", "PIP_INDEX_URL", "UV_DEFAULT_INDEX", "npm_config_registry", "RUSTUP_DIST_SERVER"]
    variables = {name: f"https://{number}.test/" for number, name in enumerate(names)}
    done = box.sh(
        "cd; env; cat .config/pip/pip.conf .npmrc .config/go/env $CARGO_HOME/config.toml"
        " .cache/uv/old .condarc .yarnrc.yml",
        env={**variables, **{name: str(other / place) for name, place in places.items()}, "SASS_BINARY_SITE": "x"},
    )
    wanted = [f"{name}.test" for name in ("pip", "npm", "go", "cargo", "cached", "open", "yarn")]
    assert [each for each in wanted + [f"{a}={b}" for a, b in variables.items()] if each not in done.stdout] == []
    assert TOKEN not in done.stdout + done.stderr
    assert len(notices(box)) == 2 and "SASS_BINARY_SITE" in done.stderr and "condarc" in done.stderr


@pytest.mark.parametrize("source", ["variable", "npm", "inline", "git"])
def test_a_company_ca_is_trusted_without_its_key(box, source):
    site = Site(certify(box))
    del box.env["SSL_CERT_FILE"]
    certificate, key = ((box.top / f"authority.{ending}").read_text() for ending in ("pem", "key"))
    cut_short = certificate.partition("-----END")[0]
    box.write({"ca.pem": (cut_short + key + certificate).replace("\n", "\r\n")}, box.home)
    box.env.update({"NODE_EXTRA_CA_CERTS": f"{box.home}/ca.pem"} if source == "variable" else {})
    files = {
        "npm": {".npmrc": "cafile=~/ca.pem\n"},
        "inline": {".npmrc": f"ca[]={json.dumps(certificate)}\n"},
        "git": {".gitconfig": '[http "https://a.example.test"]\nsslCAInfo = ~/ca.pem\n'},
    }
    box.write(files.get(source, {}), box.home)
    network = {"default": "allow", "hosts": {"*.example.test": f"127.0.0.1:{site.server_port}"}}
    profile = box.profile(json.dumps({"network": {**network, "inspect": ["a.example.test"] * (source != "npm")}}))
    get = "curl -sS -o /dev/null -w '%{http_code} ' https://a.example.test https://b.example.test -o /dev/null"
    done = box.sh(f"{get}; cat $NODE_EXTRA_CA_CERTS", *profile)
    site.close()
    assert done.stdout.startswith("200 200 ") and not notices(box)
    assert done.stdout.count(certificate) == 1 and key.splitlines()[1] not in done.stdout


def test_a_ca_that_cannot_be_used_is_named(box):
    certify(box)
    box.git("config", "http.sslCAInfo", box.env.pop("SSL_CERT_FILE"))
    box.commit({".fumehood.yaml": f"network: {{ca_files: [{box.top}/authority.pem]}}"})
    variables = {"PIP_CERT": "/missing.pem", "AWS_CA_BUNDLE": f"{box.top}/authority.key"}
    done = box.sh("echo $SSL_CERT_FILE", env=variables)
    assert done.stdout == "\n"
    for text in "/missing.pem cannot be read", "authority.key has no certificate", "a repository cannot add":
        assert text in done.stderr
    box("profile", "trust")
    assert box.sh("echo $SSL_CERT_FILE").stdout.endswith(".pem\n")
    assert "profile.yaml:2: " in box.sh("true", *box.profile("network:\n  ca_files: [ca.pem]"), status=None).stderr


def test_hooks_attributes_templates_and_rewritten_urls_work(box):
    config = f"""[core]\nhooksPath = ~/hooks\nattributesFile = {box.top}/attributes\npager = most
        [commit]\ntemplate = ~/message
        [url "https://mirror.test/"]\ninsteadOf = corp:
        [url "https://me:{TOKEN}@private.test/"]\ninsteadOf = https://public.test/
        [credential "https://private.test"]\nhelper = store\n"""
    box.write({".gitconfig": config, "message": "From the template\n", "private/note": TOKEN}, box.home)
    box.write({"attributes": "*.txt flavour=mint\n"}, box.top)
    scripts(box, {"hooks/commit-msg": "exec ~/hooks/lib/sign $1", "hooks/lib/sign": "echo Hooked >> $1"})
    box.git("config", "blame.ignoreRevsFile", "~/private")
    done = box.sh(
        "GIT_EDITOR='sed -i s/the/my/' git commit -q --allow-empty; git log -1 --format=%B | xargs;"
        "git check-attr -a a.txt;"
        "git ls-remote --get-url corp:a; git ls-remote --get-url https://public.test/b; cat ~/private/* 2>&-; true"
    )
    lines = ["From my template Hooked", "a.txt: flavour: mint", "https://mirror.test/a", "https://private.test/b"]
    assert done.stdout.splitlines() == lines
    assert len(notices(box)) == 3
    for text in "credential.*.helper", "without its login", "blame.ignorerevsfile":
        assert text in done.stderr
    listed = box("doctor", status=None).stdout
    assert "core.pager" in listed and "core.hookspath" in listed and TOKEN not in listed + done.stderr


def test_conditional_identities_are_the_same_as_outside(box):
    (box.home / "link").symlink_to("repo")
    box.git("config", "--remove-section", "user")
    box.git("remote", "add", "origin", f"https://me:{TOKEN}@corp.test/a")
    box.git("config", "alias.who", "outer")
    box.git("config", "include.path", "~/local/config")
    conditions = {
        "gitdir:~/repo/": "user.name",
        "gitdir:~/link/": "committer.name",
        "hasconfig:remote.*.url:https://me:*@corp.test/**": "author.name",
        "onbranch:main": "user.email",
        "onbranch:side": "user.email",
    }
    box.git("config", "--global", "user.email", "usual")
    for number, (condition, key) in enumerate(conditions.items()):
        box.git("config", "--file", box.home / str(number), key, str(number))
        box.git("config", "--global", f"includeIf.{condition}.path", str(number))
    box.write({"local/config": "[alias]\nwho = inner\n"}, box.home)
    box.git("worktree", "add", "-q", "-b", "side", box.home / "linked")
    script = "for key in user.name committer.name author.name user.email alias.who; do git config $key; done;"
    script += "git checkout -qb other; git config user.email"
    for name, expected in {"link": "0 1 2 3 inner usual", "linked": "0 2 4 inner usual"}.items():
        done = box.sh(script, cwd=box.home / name, env={"PWD": f"{box.home}/{name}"})
        assert done.stdout.split() == expected.split()


def test_managers_keep_their_files_and_hide_their_secrets(box):
    conda = box.home / "envs/work"
    files = {".nvm/nvm.sh": "nvm() { echo nvm; }", ".nvm/versions/node/v1/etc/npmrc": TOKEN, "volta/layout.v4": ""}
    box.write({**files, "envs/work/ssl/a": "conda\n", "envs/work/conda-meta/state": TOKEN}, box.home)
    done = box.sh(
        "cd; . $NVM_DIR/nvm.sh; nvm; cat $VOLTA_HOME/layout.v4 $CONDA_PREFIX/ssl/a; touch $CONDA_PREFIX/new;"
        f"grep -rs {TOKEN} .nvm envs; true",
        env={"NVM_DIR": f"{box.home}/.nvm", "VOLTA_HOME": f"{box.home}/volta", "CONDA_PREFIX": str(conda)},
    )
    assert done.stdout == "nvm\nconda\n" and not (conda / "new").exists()
    assert "etc/npmrc" in done.stderr and "conda-meta/state" in done.stderr
