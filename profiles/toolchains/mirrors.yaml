version: 1
description: A company's certificate authorities, and the mirrors of tools that have no profile of their own

network:
  ca_files: [$SSL_CERT_FILE, $NODE_EXTRA_CA_CERTS, $REQUESTS_CA_BUNDLE, $CURL_CA_BUNDLE, $PIP_CERT, $GIT_SSL_CAINFO,
             $GIT_SSL_CAPATH, $CARGO_HTTP_CAINFO, $AWS_CA_BUNDLE, $DENO_CERT, $npm_config_cafile, $NPM_CONFIG_CAFILE,
             $YARN_HTTPS_CA_FILE_PATH, $GRPC_DEFAULT_SSL_ROOTS_FILE_PATH, $NIX_SSL_CERT_FILE, $HTTPLIB2_CA_CERTS,
             $BUNDLE_SSL_CA_CERT, $CODEX_CA_CERTIFICATE]
  ca_settings: [ca, "ca[[]]", cafile, "*.cert", "*[cC]aFilePath", http.cainfo, "http.*sslcainfo", "http.*sslcapath",
                ssl_verify]

mounts:
  scrub: [~/.bundle/config, ~/.config/pypoetry/config.toml, ~/.config/pdm/config.toml]
  formats: {.bundle/config: yaml}
  moved: {~/.netrc: $NETRC, ~/.npmrc: $npm_config_userconfig, ~/.npm: $npm_config_cache}

env:
  expected: ["npm_config_*registry", "*_MIRROR", "*_BINARY_HOST", "*_BINARY_SITE", "*_DOWNLOAD_HOST"]

registries:
  clients:
    - name: mirror
      urls: [$RUSTUP_DIST_SERVER, $RUSTUP_UPDATE_ROOT, $COREPACK_NPM_REGISTRY, $BUN_CONFIG_REGISTRY, $NODEJS_ORG_MIRROR,
             $NVM_NODEJS_ORG_MIRROR, $ELECTRON_MIRROR, $PLAYWRIGHT_DOWNLOAD_HOST, $PIPENV_PYPI_MIRROR, $PDM_PYPI_URL,
             $UV_PYTHON_INSTALL_MIRROR, $MVNW_REPOURL, $HEX_MIRROR, $PUB_HOSTED_URL]
    - {name: bun, files: [~/.bunfig.toml], urls: [install.registry, install.registry.url]}
