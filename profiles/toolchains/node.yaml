version: 1
description: Node, with the caches of npm, pnpm, Yarn and Bun

mounts:
  read: [~/.volta/tools, ~/.volta/bin, ~/.nodenv, ~/.cache/ms-playwright]
  scratch: [~/.npm/_cacache, ~/.npm/_npx, ~/.cache/node-gyp, ~/.cache/node/corepack, ~/.cache/yarn,
            ~/.yarn/berry/cache, ~/.cache/pnpm, ~/.local/share/pnpm, ~/.bun/install]
  scrub: [~/.npmrc, ~/.config/pnpm/rc]
  formats: {.npmrc: npmrc, pnpm/rc: npmrc, .yarnrc: yarnrc}
  # Without this, pnpm creates its store in the repository. pnpm 11 and later read the variable instead.
  lines: {~/.config/pnpm/rc: store-dir=~/.local/share/pnpm/store}

env:
  pass: [NODE_ENV, PNPM_HOME]
  set:
    pnpm_config_store_dir: ~/.local/share/pnpm/store
    npm_config_update_notifier: "false"

network:
  registries:
    npm: [registry.npmjs.org, registry.yarnpkg.com]
