version: 1
description: Environment managers, such as conda, mise, asdf and direnv

mounts:
  read: [~/.asdf, $ASDF_DIR, $ASDF_DATA_DIR, ~/.rbenv, $RBENV_ROOT, ~/.pixi/envs]
  scratch: [~/.local/share/mise, $MISE_DATA_DIR, ~/.local/state/mise/trusted-configs,
            ~/.local/state/mise/ignored-configs, ~/.local/share/direnv,
            $CONDA_PREFIX, $CONDA_PREFIX_1, $CONDA_ROOT, $MAMBA_ROOT_PREFIX, ~/.conda/envs, ~/.conda/pkgs,
            ~/miniconda3, ~/anaconda3, ~/miniforge3, ~/mambaforge, ~/micromamba, ~/.local/share/mamba]
  downloads: [$CONDA_ROOT/pkgs, $MAMBA_ROOT_PREFIX/pkgs, ~/.conda/pkgs, ~/miniconda3/pkgs, ~/anaconda3/pkgs,
              ~/miniforge3/pkgs, ~/mambaforge/pkgs, ~/micromamba/pkgs, ~/.local/share/mamba/pkgs,
              $HOMEBREW_CELLAR, /home/linuxbrew/.linuxbrew/Cellar]
  # `conda env config vars set` stores variables there, and they are often secrets.
  hide: ["$CONDA_PREFIX/conda-meta/state*", "$MAMBA_ROOT_PREFIX/envs/*/conda-meta/state",
         "$CONDA_ROOT/envs/*/conda-meta/state", "$CONDA_PREFIX_1/envs/*/conda-meta/state",
         "$CONDA_PREFIX/envs/*/conda-meta/state", "~/.conda/envs/*/conda-meta/state",
         "~/miniconda3/envs/*/conda-meta/state", "~/anaconda3/envs/*/conda-meta/state",
         "~/miniforge3/envs/*/conda-meta/state", "~/mambaforge/envs/*/conda-meta/state",
         "~/micromamba/envs/*/conda-meta/state", "~/.local/share/mamba/envs/*/conda-meta/state"]
  scrub: [~/.config/mise/config.toml, ~/.config/mise/settings.toml, ~/.config/mise/conf.d, ~/.config/mise.toml,
          ~/.mise.toml, ~/.tool-versions, ~/.asdfrc, ~/.config/direnv/direnv.toml]
  copy: [~/.config/direnv/direnvrc, ~/.config/direnv/lib, ~/.direnvrc, ~/.conda/environments.txt]
  formats: {.mambarc: yaml}
  moved:
    ~/.condarc: $CONDARC
    ~/.config/mise: $MISE_CONFIG_DIR
    ~/.local/state/mise: $MISE_STATE_DIR
    ~/.config/direnv: $DIRENV_CONFIG

env:
  pass: [CONDA_PREFIX, "CONDA_PREFIX_*", CONDA_DEFAULT_ENV, CONDA_SHLVL, CONDA_EXE, CONDA_PYTHON_EXE, CONDA_ROOT,
         MAMBA_EXE, MAMBA_ROOT_PREFIX, MISE_DATA_DIR, MISE_ENV, MISE_TRUSTED_CONFIG_PATHS, "MISE_*_VERSION",
         ASDF_DIR, ASDF_DATA_DIR, "ASDF_*_VERSION", RBENV_ROOT, RBENV_VERSION]
  expected: ["CONDA_CHANNEL*", CONDA_ENVS_PATH, CONDA_ENVS_DIRS, CONDA_PKGS_DIRS]
  managers: {DIRENV_FILE: direnv exec ., __MISE_DIFF: mise exec --}

registries:
  clients:
    # It has no `urls`, because a channel's path can be a token.
    - name: conda
      files: [~/.condarc, ~/.mambarc, ~/.config/conda/.condarc, ~/.conda/.condarc, $CONDA_PREFIX/.condarc,
              $CONDA_PREFIX_1/.condarc, $CONDA_ROOT/.condarc, $MAMBA_ROOT_PREFIX/.condarc, $MAMBA_ROOT_PREFIX/.mambarc,
              ~/miniconda3/.condarc, ~/anaconda3/.condarc, ~/miniforge3/.condarc, ~/mambaforge/.condarc,
              ~/micromamba/.condarc, ~/micromamba/.mambarc, ~/.local/share/mamba/.condarc, /etc/conda/.condarc]
