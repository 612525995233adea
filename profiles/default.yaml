# The base layer of every run. It asks about actions that discarding the jail would not undo. It has
# no allow rules, because those would take precedence over a stricter `default:` in a higher layer.
version: 1
description: Asks about what an overlay cannot undo
extends: [toolchains/places.yaml, toolchains/c.yaml, toolchains/go.yaml, toolchains/java.yaml,
          toolchains/node.yaml, toolchains/python.yaml, toolchains/rust.yaml, toolchains/managers.yaml,
          toolchains/git.yaml, toolchains/logins.yaml, toolchains/mirrors.yaml, toolchains/linters.yaml,
          rules/detectors.yaml, rules/setup.yaml]

commands:
  default: allow
  ask:
    - {match: "git push *", why: it changes a remote repository}
    - {match: "git send-email *", why: it sends mail}
    - {match: "gh pr merge *", why: it changes a remote repository}
    - {match: "gh release create *", why: it publishes a release}
    - {match: "gh repo delete *", why: it deletes a remote repository}
    - {match: "npm publish *", why: &publishes it publishes a package}
    - {match: "npm unpublish *", why: it withdraws a package}
    - {match: "pnpm publish *", why: *publishes}
    - {match: "yarn publish *", why: *publishes}
    - {match: "yarn npm publish *", why: *publishes}
    - {match: "cargo publish *", why: *publishes}
    - {match: "twine upload *", why: *publishes}
    - {match: "uv publish *", why: *publishes}
    - {match: "poetry publish *", why: *publishes}
    - {match: "gem push *", why: *publishes}
    - {match: "mvn deploy *", why: *publishes}
    - {match: "docker push *", why: it publishes an image}
    - {match: "terraform apply *", why: &deploys it changes running infrastructure}
    - {match: "terraform destroy *", why: *deploys}
    - {match: "kubectl apply *", why: *deploys}
    - {match: "kubectl delete *", why: *deploys}
    - {match: "sudo *", why: &root "it tries to become root, which cannot work in the jail"}
    - {match: "su *", why: *root}
    - {match: "doas *", why: *root}

files:
  default: allow
  ask:
    - {match: ".github/workflows/", why: &ci CI runs it with the project's secrets}
    - {match: "/.gitlab-ci.yml", why: *ci}
    - {match: "/.git/hooks/*", why: git runs it by itself}
    - "!*.sample"
    - {match: "/.fumehood.yaml", why: it is this repository's policy}
    - {match: "~/.ssh/authorized_keys", why: it grants logins}
  hide: [".env", ".env.*", ".envrc", ".dev.vars", ".netrc", ".npmrc", ".pypirc", ".git-credentials",
         "id_rsa", "id_ecdsa", "id_ed25519", "master.key", "credentials.json", "secrets.y*ml",
         "service-account*.json", "*.tfstate", "*.tfstate.backup",
         # Backup and swap files of the above.
         ".env[~_-]*", ".envrc[.~]*", ".dev.vars[.~]*", ".netrc[.~]*", ".npmrc[.~]*", ".pypirc[.~]*",
         ".git-credentials[.~]*", "id_rsa[.~]*", "id_ecdsa[.~]*", "id_ed25519[.~]*", "master.key[.~]*",
         "credentials.json[.~]*", "secrets.y*ml[.~]*", "service-account*.json[.~]*", "*.tfstate.*.backup",
         ".secrets.y*ml.sw?", ".credentials.json.sw?", ".master.key.sw?",
         "[#].env*#", "[#]secrets.y*ml#", "[#]credentials.json#",
         "!*.pub", "!.env[_-]example", "!.env[_-]sample", "!*.example", "!*.sample", "!*.template", "!*.dist",
         # Installed packages are not searched, because that would slow down every start.
         "!node_modules/", "!site-packages/", "!__pycache__/", "!/target/"]

# A change to a file with one of these names runs `setup` again, and so does a new such file.
setup_inputs: [package.json, package-lock.json, npm-shrinkwrap.json, yarn.lock, pnpm-lock.yaml,
               pnpm-workspace.yaml, bun.lock, bun.lockb, deno.json, deno.lock, .yarnrc.yml, .npmrc, .nvmrc,
               .node-version, "requirements*.txt", pyproject.toml, setup.py, setup.cfg, uv.lock, poetry.lock,
               Pipfile, Pipfile.lock, environment.yml, .python-version, Cargo.toml, Cargo.lock,
               rust-toolchain.toml, go.mod, go.sum, go.work, Gemfile, Gemfile.lock, composer.json,
               composer.lock, pom.xml, build.gradle, build.gradle.kts, mix.exs, mix.lock, .tool-versions,
               mise.toml, .gitmodules, .gitignore]

# Ignored files with these names are installed, and not built from the project's code. So are every node_modules and
# Python virtual environment. `try` and `fork --at` leave out the other ignored files that a session has written.
dependencies: [vendor, bower_components, jspm_packages, .yarn, ".pnp.*", .pnpm-store, .bundle, __pypackages__, .pixi,
               .conda, Pods, deps, .terraform]

snapshot:
  hard_links: true
  max_files: 500000
  max_copy: 4G

network:
  default: ask

mcp:
  default: ask

ssh:
  default: ask
  agent: true
  carry: [HostName, User, Port, HostKeyAlias, IdentityFile, IdentitiesOnly, CertificateFile, ProxyJump,
          AddressFamily, BatchMode, Compression, ConnectTimeout, ConnectionAttempts, LogLevel, RequestTTY,
          ServerAliveInterval, ServerAliveCountMax, TCPKeepAlive, CheckHostIP, StrictHostKeyChecking,
          PreferredAuthentications, PubkeyAuthentication, PasswordAuthentication, Ciphers, MACs, KexAlgorithms,
          HostKeyAlgorithms, CASignatureAlgorithms, PubkeyAcceptedAlgorithms, PubkeyAcceptedKeyTypes,
          CanonicalizeHostname, CanonicalDomains, CanonicalizeFallbackLocal, CanonicalizeMaxDots, Tag]
  mention: [ProxyCommand, KnownHostsCommand, PKCS11Provider]

env:
  pass: [PATH, LANG, LANGUAGE, "LC_*", TZ, NO_COLOR]

mounts:
  path: true
  formats: {"*.json": json, "*.toml": toml, "*.yaml": yaml, "*.yml": yaml, "*.xml": xml, "*.ini": ini,
            "*.properties": properties, .netrc: netrc, .condarc: yaml}
  beside: [lib, lib64, libexec, include, share, pyvenv.cfg, Cellar, opt]

limits:
  memory: 75%
  processes: 4096
  disk: 50%
