version: 1
description: Version managers whose shims are on PATH, such as mise and asdf

mounts:
  read: [~/.local/share/mise, ~/.asdf, ~/.rbenv]
  scrub: [~/.config/mise/config.toml, ~/.tool-versions]
