version: 1
description: Codex

assistant:
  programs: [codex]
  # Its own sandbox needs user namespaces, and its daemon would copy 400 MB into the home folder.
  arguments: [--no-daemon, --config=sandbox_mode=danger-full-access,
              --config=check_for_update_on_startup=false, --config=analytics.enabled=false]
  solo_arguments: [--config=approval_policy=never]
  wrappers: ['.*shell_snapshots/.*?\nexec ''[^'']*'' -\w+ (?<quoted>.*)']
  wrapping: [id -u]  # A login shell's /etc/profile runs it.
  housekeeping:
    - git *
    - getconf *
    - lsb_release *
    - bwrap --help
    - bwrap --version
    - "*sh -lc __codex_snapshot_*"
    - "*sh -c 'set -e; . \"*/shell_snapshots/*\"'"
  own_files: [/.git/index, /.git/index.lock]
  refuse: [github.com, api.github.com, raw.githubusercontent.com]

network:
  allow: [api.openai.com, auth.openai.com, chatgpt.com]
  deny:
    - {match: ab.chatgpt.com, why: it is telemetry}

credentials:
  - {env: OPENAI_API_KEY, hosts: [api.openai.com]}
  - {env: CODEX_API_KEY, hosts: [api.openai.com]}

mounts:
  copy: [~/.codex/config.toml, ~/.codex/AGENTS.md, ~/.codex/AGENTS.override.md, ~/.codex/prompts,
         ~/.codex/rules, ~/.agents/skills]
  keep:
    - {path: ~/.codex/auth.json, shared: true}
    - ~/.codex/history.jsonl
    - ~/.codex/sessions/
