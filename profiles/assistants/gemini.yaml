version: 1
description: Gemini CLI

assistant:
  programs: [gemini]
  settings:
    ~/.gemini/settings.json: >-
      {"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
      "privacy": {"usageStatisticsEnabled": false}}
  solo_arguments: [--yolo, --skip-trust]
  wrappers: ['shopt .*?trap [^\n]*\n(?<plain>.*)\n\)']
  housekeeping:
    - git *
    - rg *
    - "sh -c 'command -v *'"
    - "sh -c 'ps -o *'"
  own_files: [/.git/index, /.git/index.lock]
  refuse: [registry.npmjs.org]

network:
  allow: [generativelanguage.googleapis.com, cloudcode-pa.googleapis.com, oauth2.googleapis.com]
  deny:
    - {match: play.googleapis.com, why: it is telemetry}
  # Its fetch tool refuses the usual range as private. Nothing on the internet answers in this one.
  placeholders: 11.0.0.0/15

credentials:
  - {env: GEMINI_API_KEY, hosts: [generativelanguage.googleapis.com]}

env:
  pass: [GEMINI_MODEL, GOOGLE_CLOUD_PROJECT, GOOGLE_GEMINI_BASE_URL]

mounts:
  copy: [~/.gemini/settings.json, ~/.gemini/GEMINI.md, ~/.gemini/commands, ~/.gemini/policies,
         ~/.gemini/skills, ~/.gemini/trustedFolders.json]
  scratch: [~/.gemini/extensions]
  keep:
    - {path: ~/.gemini/oauth_creds.json, shared: true}
    - {path: ~/.gemini/google_accounts.json, shared: true}
    - ~/.gemini/projects.json
    - ~/.gemini/history/
    - ~/.gemini/tmp/
