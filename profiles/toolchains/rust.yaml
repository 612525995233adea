version: 1
description: Rust, with rustup and Cargo's caches

mounts:
  read: [~/.cargo/bin]
  scratch: [~/.rustup, $RUSTUP_HOME, ~/.cargo/registry, ~/.cargo/git, $CARGO_HOME]
  downloads: [~/.rustup, $RUSTUP_HOME, ~/.cargo/registry, ~/.cargo/git, $CARGO_HOME/registry, $CARGO_HOME/git]
  scrub: [~/.cargo/config.toml]
  formats: {"*cargo*/config": toml, "*cargo*/credentials": toml}
  hide: [$CARGO_HOME/credentials, $CARGO_HOME/credentials.toml, $CARGO_HOME/config,
         $CARGO_HOME/config.toml]

env:
  pass: [CARGO_HOME, RUSTUP_HOME, RUSTUP_TOOLCHAIN, RUSTFLAGS, RUST_BACKTRACE]

network:
  registries:
    crates.io: [index.crates.io, static.crates.io]

registries:
  clients:
    - name: cargo
      files: [~/.cargo/config.toml, ~/.cargo/config, ~/.cargo/credentials.toml, ~/.cargo/credentials,
              $CARGO_HOME/config.toml, $CARGO_HOME/config, $CARGO_HOME/credentials.toml, $CARGO_HOME/credentials]
      urls: ["registries.{id}.index", "source.{id}.registry", "$CARGO_REGISTRIES_{id}_INDEX"]
      defaults: [https://crates.io/]
      suffixes: [index]
      tokens: [registry.token, "registries.{id}.token", $CARGO_REGISTRY_TOKEN, "$CARGO_REGISTRIES_{id}_TOKEN"]
      keeps: ["*credential-provider*=cargo:token", "$CARGO_REGISTR*_CREDENTIAL_PROVIDER*=cargo:token"]
  # An index can be a git repository.
  downloads: [POST /git-upload-pack, POST /*/git-upload-pack, POST /*/*/git-upload-pack, POST /*/*/*/git-upload-pack]
