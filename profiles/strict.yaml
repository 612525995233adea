# Asks about every command, every write to the workspace and every host.
version: 1
description: Asks about every command, write and host

commands:
  default: ask

files:
  default: ask

network:
  default: ask
