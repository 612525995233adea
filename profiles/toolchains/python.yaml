version: 1
description: Python, with pyenv and the caches of pip, uv and Poetry

mounts:
  read: [$PYENV_ROOT, ~/.pyenv, $VIRTUAL_ENV]
  scratch: [~/.cache/pip, ~/.cache/uv, $UV_CACHE_DIR, ~/.local/share/uv/python, ~/.cache/pypoetry,
            ~/.cache/pre-commit]
  scrub: [~/.config/pip/pip.conf, ~/.pip/pip.conf, ~/.config/uv/uv.toml]
  formats: {pip.conf: ini}

env:
  pass: [PYENV_ROOT, PYENV_VERSION, VIRTUAL_ENV, UV_CACHE_DIR, CONDA_PREFIX]
  set:
    UV_LINK_MODE: copy  # uv cannot hard-link from its cache, which is on a different mount.

network:
  registries:
    PyPI: [pypi.org, files.pythonhosted.org]

registries:
  clients:
    - name: pip
      files: [~/.config/pip/pip.conf, ~/.pip/pip.conf]
      urls: ["*.index[-_]url", "*.extra[-_]index[-_]url", "*.find[-_]links", $PIP_INDEX_URL, $PIP_EXTRA_INDEX_URL,
             $PIP_FIND_LINKS]
      suffixes: &index [simple, +simple]
    - name: uv
      files: [~/.config/uv/uv.toml]
      urls: ["index.{id}.url", index.url, "*index-url", "*find-links", $UV_INDEX, $UV_DEFAULT_INDEX, $UV_INDEX_URL,
             $UV_EXTRA_INDEX_URL, $UV_FIND_LINKS]
      suffixes: *index
      users: ["$UV_INDEX_{id}_USERNAME"]
      tokens: ["$UV_INDEX_{id}_PASSWORD"]
      keeps: ["index.*authenticate=*"]
