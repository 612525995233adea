version: 1
description: Claude Code

assistant:
  programs: [claude]
  settings:
    # The key is a new placeholder in each run, which Claude would ask about each time.
    ~/.claude.json: >-
      {"hasCompletedOnboarding": true,
      "customApiKeyResponses": {"approved": ["${ANTHROPIC_API_KEY: -20}"]}}
  solo_arguments: [--dangerously-skip-permissions]
  solo_env: {IS_SANDBOX: "1"}
  solo_settings:
    ~/.claude.json: >-
      {"bypassPermissionsModeAccepted": true,
      "projects": {"${workspace}": {"hasTrustDialogAccepted": true}}}
    ~/.claude/settings.json: '{"skipDangerousModePermissionPrompt": true}'
  wrappers: ['.*?&& eval (?<quoted>.*&& pwd -P.*)']
  housekeeping:
    - git *
    - gsettings get *
    - ps *
    - rg *
    - xdg-mime default claude-code-url-handler.desktop *
    - "*sh -c \"{ 'eval' *\""
    - "*sh -c -l *claude-code-snapshot-started*"
  own_files: [/.git/index, /.git/index.lock, /.claude/settings.local.json*]
  refuse: [downloads.claude.ai]

network:
  allow: [api.anthropic.com, platform.claude.com]

credentials:
  - {env: ANTHROPIC_API_KEY, hosts: [api.anthropic.com]}
  - {env: CLAUDE_CODE_OAUTH_TOKEN, hosts: [api.anthropic.com]}

env:
  pass: [ANTHROPIC_BASE_URL, ANTHROPIC_MODEL, "ANTHROPIC_DEFAULT_*_MODEL"]
  set:
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1"
    CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: "1"

mounts:
  copy: [~/.claude/CLAUDE.md, ~/.claude/settings.json, ~/.claude/keybindings.json,
         ~/.claude/agents, ~/.claude/commands, ~/.claude/hooks, ~/.claude/output-styles,
         ~/.claude/rules, ~/.claude/skills]
  scratch: [~/.claude/plugins, ~/.claude/local]
  keep:
    - {path: ~/.claude/.credentials.json, shared: true}
    - ~/.claude.json
    - ~/.claude/history.jsonl
    - ~/.claude/projects/
