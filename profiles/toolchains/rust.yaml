version: 1
description: Rust, with rustup and Cargo's caches

mounts:
  read: [~/.cargo/bin]
  scratch: [~/.rustup, $RUSTUP_HOME, ~/.cargo/registry, ~/.cargo/git, $CARGO_HOME]
  scrub: [~/.cargo/config.toml]
  formats: {.cargo/config: toml, .cargo/credentials: toml}
  hide: [$CARGO_HOME/credentials, $CARGO_HOME/credentials.toml, $CARGO_HOME/config,
         $CARGO_HOME/config.toml]

env:
  pass: [CARGO_HOME, RUSTUP_HOME, RUSTUP_TOOLCHAIN, RUSTFLAGS, RUST_BACKTRACE]

network:
  registries:
    crates.io: [index.crates.io, static.crates.io]
