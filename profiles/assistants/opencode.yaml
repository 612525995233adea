version: 1
description: opencode

assistant:
  programs: [opencode]
  solo_env: {OPENCODE_PERMISSION: '{"*": "allow"}'}
  housekeeping: [git *, rg *]
  own_files: [/.git/index, /.git/index.lock, /.git/opencode]
  refuse: [registry.npmjs.org]

network:
  allow: [opencode.ai, models.opencode.ai, api.anthropic.com, api.openai.com, openrouter.ai,
          generativelanguage.googleapis.com, api.githubcopilot.com]

credentials:
  - {env: OPENCODE_API_KEY, hosts: [opencode.ai]}
  - {env: ANTHROPIC_API_KEY, hosts: [api.anthropic.com]}
  - {env: OPENAI_API_KEY, hosts: [api.openai.com]}
  - {env: OPENROUTER_API_KEY, hosts: [openrouter.ai]}
  - {env: GOOGLE_GENERATIVE_AI_API_KEY, hosts: [generativelanguage.googleapis.com]}

env:
  set: {OPENCODE_DISABLE_AUTOUPDATE: "1"}

mounts:
  copy: [~/.config/opencode/opencode.json, ~/.config/opencode/opencode.jsonc,
         ~/.config/opencode/tui.json, ~/.config/opencode/AGENTS.md, ~/.config/opencode/agent,
         ~/.config/opencode/agents, ~/.config/opencode/command, ~/.config/opencode/commands,
         ~/.config/opencode/skills, ~/.config/opencode/themes]
  scratch: [~/.cache/opencode]
  keep:
    - {path: ~/.local/share/opencode/auth.json, shared: true}
    - ~/.local/share/opencode/
    - ~/.local/state/opencode/
