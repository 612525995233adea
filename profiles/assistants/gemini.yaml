version: 1
description: Gemini CLI

assistant:
  programs: [gemini]
  settings:
    ~/.gemini/settings.json: >-
      {"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
      "privacy": {"usageStatisticsEnabled": false}}
  solo_arguments: [--yolo, --skip-trust]
  resume_files: [.gemini/tmp/*/chats/session-*]
  resume_arguments: [--resume, latest]
  resume_options: [--admin-policy=, --allowed-mcp-server-names=, --allowed-tools=, --approval-mode=,
                   -e=, --extensions=, --include-directories=, -m=, --model=, --policy=,
                   --screen-reader, --skip-trust, -y, --yolo]
  wrappers: ['shopt .*?trap [^\n]*\n(?<plain>.*)\n\)']
  housekeeping:
    - git *
    - rg *
    - "sh -c 'command -v *'"
    - "sh -c 'ps -o *'"
  own_files: [/.git/index, /.git/index.lock]
  refuse: [registry.npmjs.org]
  moved: {~/.gemini: $GEMINI_CLI_HOME/.gemini}
  config:
    ~/.env: dotenv
    ~/.gemini/.env: dotenv
    .env: dotenv
    .gemini/.env: dotenv
    ${GEMINI_CLI_SYSTEM_DEFAULTS_PATH}: jsonc
    ~/.gemini/settings.json: jsonc
    .gemini/settings.json: jsonc
    /etc/gemini-cli/settings.json: jsonc
    ${GEMINI_CLI_SYSTEM_SETTINGS_PATH}: jsonc
  scripts: [.hooks.**.command, .tools.discoveryCommand, .tools.callCommand]
  excerpts:
    ~/.gemini/extensions/*/gemini-extension.json: [.name, .mcpServers.*]
    ~/.gemini/extensions/extension-enablement.json: [.*.overrides]
    ~/.gemini/extensions/*/.gemini-extension-install.json: [.source]
  servers: [.mcpServers.*]
  server_fields: {disabled: [.mcp.excluded], extensions: [.*.overrides, -e, --extensions]}
  references: ["${", $]
  imports: [~/.gemini/GEMINI.md, GEMINI.md]
  named_files: [.source]
  adjust:
    - {key: .tools.sandbox, value: "false"}
    - {key: .security.toolSandboxing, value: "false"}
  providers:
    - name: the Gemini API
      url: ["${GOOGLE_GEMINI_BASE_URL}", https://generativelanguage.googleapis.com]
      keys: GEMINI_API_KEY
      headers: GEMINI_CLI_CUSTOM_HEADERS
    - name: Gemini Code Assist
      url: ${CODE_ASSIST_ENDPOINT}
      logins: gemini
    - name: Google Vertex AI
      when: &vertex [.security.auth.selectedType=vertex-ai, GOOGLE_GENAI_USE_VERTEXAI]
      unless: [.security.auth.selectedType=oauth-personal, .security.auth.selectedType=gemini-api-key]
      url: ["${GOOGLE_VERTEX_BASE_URL}", https://aiplatform.googleapis.com]
      keys: GOOGLE_API_KEY
      headers: GEMINI_CLI_CUSTOM_HEADERS
      needs: [GOOGLE_APPLICATION_CREDENTIALS, ~/.config/gcloud]
      advice: >-
        export GOOGLE_API_KEY, or let the jail have your application default credentials with
        mounts: {read: [~/.config/gcloud/application_default_credentials.json]} in a profile
    - name: Google Vertex AI's region
      when: *vertex
      unless: [GOOGLE_VERTEX_BASE_URL, GOOGLE_CLOUD_LOCATION=global, GOOGLE_CLOUD_LOCATION=,
               .security.auth.selectedType=oauth-personal, .security.auth.selectedType=gemini-api-key]
      url: https://${GOOGLE_CLOUD_LOCATION}-aiplatform.googleapis.com
      keys: GOOGLE_API_KEY
      headers: GEMINI_CLI_CUSTOM_HEADERS

network:
  allow: [generativelanguage.googleapis.com, cloudcode-pa.googleapis.com, oauth2.googleapis.com,
          www.googleapis.com/oauth2/v2/userinfo]
  deny:
    - {match: play.googleapis.com, why: it is telemetry}
  # Gemini's fetch tool rejects the default range as private. No internet host answers in this range.
  placeholders: 11.0.0.0/15

credentials:
  - {env: GEMINI_API_KEY, hosts: [generativelanguage.googleapis.com]}

logins:
  - name: gemini
    file: ~/.gemini/oauth_creds.json
    fields: {access_token: access_token, refresh_token: refresh_token, id_token: id_token}
    hosts: [cloudcode-pa.googleapis.com, www.googleapis.com]
    endpoints: [oauth2.googleapis.com/token]
    when: {client_id: 681255809395-*}  # Other programs use the same endpoint.
    expects: [Google OAuth secret]  # This secret is public: every copy of Gemini CLI has it.
    settings:
      ~/.gemini/settings.json: '{"security": {"auth": {"selectedType": "oauth-personal"}}}'
    settings_unless: [GEMINI_API_KEY, GOOGLE_API_KEY, GOOGLE_GENAI_USE_VERTEXAI,
                      GOOGLE_GEMINI_BASE_URL]
  - name: gemini-mcp
    file: ~/.gemini/mcp-oauth-tokens.json
    each: .
    fields: {token/accessToken: access_token, token/refreshToken: refresh_token}
    urls: [mcpServerUrl, tokenUrl]

env:
  pass: [GEMINI_MODEL, GEMINI_API_KEY_AUTH_MECHANISM, GOOGLE_CLOUD_PROJECT, GOOGLE_CLOUD_LOCATION,
         GOOGLE_GEMINI_BASE_URL, GOOGLE_VERTEX_BASE_URL, "GOOGLE_GENAI_*", CODE_ASSIST_ENDPOINT,
         GEMINI_CLI_SYSTEM_DEFAULTS_PATH, GEMINI_CLI_SYSTEM_SETTINGS_PATH]
  # This variable overrides tools.sandbox even in the workspace's settings, which fumehood does not edit.
  set: {GEMINI_SANDBOX: "false"}

mounts:
  parents: [GEMINI.md]
  copy: [~/.gemini/settings.json, ~/.gemini/GEMINI.md, ~/.gemini/commands, ~/.gemini/policies,
         ~/.gemini/skills, ~/.gemini/trustedFolders.json, ~/.gemini/agents,
         ~/.gemini/keybindings.json, ~/.gemini/mcp-server-enablement.json, ~/.agents/skills]
  scratch: [~/.gemini/extensions]
  hide: [~/.gemini/extensions/*/.env]
  keep:
    - {path: ~/.gemini/oauth_creds.json, shared: true}
    - {path: ~/.gemini/google_accounts.json, shared: true}
    - ~/.gemini/mcp-oauth-tokens.json
    - ~/.gemini/projects.json
    - ~/.gemini/history/
    - {path: ~/.gemini/tmp/, masked: true}
