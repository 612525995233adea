version: 1
description: Python, with pyenv and the caches of pip, uv and Poetry

mounts:
  read: [$PYENV_ROOT, ~/.pyenv, $VIRTUAL_ENV]
  scratch: [~/.cache/pip, ~/.cache/uv, $UV_CACHE_DIR, ~/.local/share/uv/python, ~/.cache/pypoetry,
            ~/.cache/pre-commit]
  downloads: [~/.cache/pip, ~/.cache/uv, $UV_CACHE_DIR, ~/.cache/pypoetry/cache, ~/.cache/pypoetry/artifacts,
              ~/.cache/pre-commit]
  scrub: [~/.config/pip/pip.conf, ~/.pip/pip.conf, ~/.config/uv/uv.toml]
  path_files: ["$VIRTUAL_ENV/lib/python*/site-packages/*.pth",
               "$VIRTUAL_ENV/lib/python*/site-packages/__editable__*.py",
               "$CONDA_PREFIX/lib/python*/site-packages/*.pth",
               "$CONDA_PREFIX/lib/python*/site-packages/__editable__*.py",
               ".venv/lib/python*/site-packages/*.pth",
               ".venv/lib/python*/site-packages/__editable__*.py"]
  formats: {pip.conf: ini}
  moved: {~/.config/pip/pip.conf: $PIP_CONFIG_FILE, ~/.cache/pip: $PIP_CACHE_DIR, ~/.config/uv/uv.toml: $UV_CONFIG_FILE}

env:
  pass: [PYENV_ROOT, PYENV_VERSION, VIRTUAL_ENV, UV_CACHE_DIR, UV_PYTHON, UV_INDEX_STRATEGY, UV_NO_INDEX, UV_OFFLINE,
         UV_NATIVE_TLS, UV_INSECURE_HOST, PIP_NO_INDEX, PIP_TRUSTED_HOST, PIP_REQUIRE_VIRTUALENV]
  set:
    UV_LINK_MODE: copy  # uv cannot hard-link from its cache, which is on a different mount.

network:
  registries:
    PyPI: [pypi.org, files.pythonhosted.org]

registries:
  clients:
    - name: pip
      files: [~/.config/pip/pip.conf, ~/.pip/pip.conf, $VIRTUAL_ENV/pip.conf, /etc/pip.conf, /etc/xdg/pip/pip.conf]
      urls: ["*.index[-_]url", "*.extra[-_]index[-_]url", "*.find[-_]links", $PIP_INDEX_URL, $PIP_EXTRA_INDEX_URL,
             $PIP_FIND_LINKS]
      suffixes: &index [simple, +simple]
    - name: uv
      files: [~/.config/uv/uv.toml, /etc/uv/uv.toml, /etc/xdg/uv/uv.toml]
      urls: ["index.{id}.url", index.url, "*index-url", "*find-links", $UV_INDEX, $UV_DEFAULT_INDEX, $UV_INDEX_URL,
             $UV_EXTRA_INDEX_URL, $UV_FIND_LINKS]
      suffixes: *index
      users: ["$UV_INDEX_{id}_USERNAME"]
      tokens: ["$UV_INDEX_{id}_PASSWORD"]
      keeps: ["index.*authenticate=*"]
