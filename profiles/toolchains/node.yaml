version: 1
description: Node, with the caches of npm, pnpm, Yarn and Bun

mounts:
  read: [~/.volta/tools, ~/.volta/bin, ~/.nodenv, ~/.cache/ms-playwright]
  scratch: [~/.npm/_cacache, ~/.npm/_npx, ~/.cache/node-gyp, ~/.cache/node/corepack, ~/.cache/yarn,
            ~/.yarn/berry/cache, ~/.cache/pnpm, ~/.local/share/pnpm, ~/.bun/install]
  scrub: [~/.npmrc, ~/.config/pnpm/rc]

env:
  pass: [NODE_ENV, PNPM_HOME]
  set:
    # pnpm wants its store on the project's file system, and would otherwise make one in the repository.
    npm_config_store_dir: ~/.local/share/pnpm/store
    pnpm_config_store_dir: ~/.local/share/pnpm/store
    npm_config_update_notifier: "false"

network:
  registries:
    npm: [registry.npmjs.org, registry.yarnpkg.com]
