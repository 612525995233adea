version: 1
description: Node, with the caches of npm, pnpm, Yarn and Bun

mounts:
  read: [~/.nvm, $NVM_DIR, ~/.local/share/fnm, $FNM_DIR, ~/.nodenv, ~/.cache/ms-playwright]
  scratch: [~/.npm/_cacache, ~/.npm/_npx, ~/.cache/node-gyp, ~/.cache/node/corepack, ~/.cache/yarn,
            ~/.yarn/berry/cache, ~/.cache/pnpm, ~/.local/share/pnpm, ~/.bun/install, ~/.volta, $VOLTA_HOME]
  downloads: [~/.npm/_cacache, ~/.cache/node-gyp, ~/.cache/node/corepack, ~/.cache/yarn, ~/.yarn/berry/cache,
              ~/.cache/pnpm, ~/.local/share/pnpm/store, ~/.bun/install, ~/.cache/ms-playwright]
  # `npm config set --global` stores tokens there.
  hide: ["~/.nvm/versions/node/*/etc/npmrc", "$NVM_DIR/versions/node/*/etc/npmrc",
         "~/.local/share/fnm/node-versions/*/installation/etc/npmrc", "$FNM_DIR/node-versions/*/installation/etc/npmrc"]
  moved: {~/.npmrc: $NPM_CONFIG_USERCONFIG, ~/.npm: $NPM_CONFIG_CACHE}
  scrub: [~/.npmrc, ~/.config/pnpm/rc]
  formats: {.npmrc: npmrc, etc/npmrc: npmrc, pnpm/rc: npmrc, .yarnrc: yarnrc}
  # Without this, pnpm creates its store in the repository. pnpm 11 and later read the variable instead.
  lines: {~/.config/pnpm/rc: store-dir=~/.local/share/pnpm/store}

env:
  pass: [NODE_ENV, PNPM_HOME, NVM_DIR, NVM_BIN, FNM_DIR, VOLTA_HOME]
  set:
    pnpm_config_store_dir: ~/.local/share/pnpm/store
    npm_config_update_notifier: "false"

network:
  registries:
    npm: [registry.npmjs.org, registry.yarnpkg.com]

registries:
  clients:
    - name: npm
      files: [~/.npmrc, ~/.config/pnpm/rc, ~/.yarnrc, /etc/npmrc, /usr/etc/npmrc, /usr/local/etc/npmrc]
      project_files: [.npmrc, .yarnrc]
      expands: "${"
      urls: [registry, "@{id}:registry", $NPM_CONFIG_REGISTRY, $YARN_REGISTRY]
      defaults: &public [https://registry.npmjs.org/, https://registry.yarnpkg.com/]
      users: [username, "*:username"]
      tokens: [_authToken, "{url}:_authToken", $NPM_CONFIG__AUTHTOKEN]
      base64: [_password, "{url}:_password"]
      logins: [_auth, "{url}:_auth", $NPM_CONFIG__AUTH]
      keeps: [auth-type=*]
      variables: &usual [NPM_TOKEN, NPM_AUTH_TOKEN, NODE_AUTH_TOKEN]
    - name: yarn
      files: [~/.yarnrc.yml]
      project_files: [.yarnrc.yml]
      expands: "${"
      urls: [npmRegistryServer, "npmScopes.{id}.npmRegistryServer", "npmScopes.{id}.npmPublishRegistry",
             $YARN_NPM_REGISTRY_SERVER]
      defaults: *public
      tokens: [npmAuthToken, "npmScopes.{id}.npmAuthToken", "npmRegistries.{url}.npmAuthToken", $YARN_NPM_AUTH_TOKEN]
      logins: [npmAuthIdent, "npmScopes.{id}.npmAuthIdent", "npmRegistries.{url}.npmAuthIdent", $YARN_NPM_AUTH_IDENT]
      variables: *usual
  downloads:
    - POST /-/npm/v1/security/advisories/bulk
    - POST /-/npm/v1/security/audits
    - POST /-/npm/v1/security/audits/quick
    # These return credentials.
    - "!GET /-/npm/v1/tokens"
    - "!GET /auth/*"
