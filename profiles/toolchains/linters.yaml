version: 1
description: Your own settings for formatters and linters

mounts:
  parents: [.editorconfig]
  copy: [~/.editorconfig, ~/.clang-format, ~/.clang-tidy, ~/.config/ruff/ruff.toml, ~/.config/ruff/.ruff.toml,
         ~/.config/ruff/pyproject.toml, ~/.config/black, ~/.config/pycodestyle, ~/.pylintrc, ~/.config/pylintrc,
         ~/.mypy.ini, ~/.config/mypy/config, ~/.isort.cfg, ~/.prettierrc, ~/.prettierrc.json, ~/.rustfmt.toml,
         ~/.config/rustfmt/rustfmt.toml, ~/.golangci.yml, ~/.rubocop.yml, ~/.shellcheckrc, ~/.config/shellcheckrc,
         ~/.config/yamllint/config]
