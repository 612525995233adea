# Asks about every command, every write to the workspace, every host and every MCP tool.
version: 1
description: Asks about every command, write and host

commands:
  default: ask

files:
  default: ask

network:
  default: ask

mcp:
  default: ask
