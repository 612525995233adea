# It comes first, so that a tool's own variable overrides these.
version: 1
description: The XDG directories

mounts:
  moved:
    ~/.config: $XDG_CONFIG_HOME
    ~/.cache: $XDG_CACHE_HOME
    ~/.local/share: $XDG_DATA_HOME
    ~/.local/state: $XDG_STATE_HOME
