version: 1
description: Claude Code

assistant:
  programs: [claude]
  settings:
    # Claude asks for approval of each new API key, and the placeholder key changes in every run.
    ~/.claude.json: >-
      {"customApiKeyResponses": {"approved": ["${ANTHROPIC_API_KEY: -20}"]}}
  solo_arguments: [--dangerously-skip-permissions]
  solo_env: {IS_SANDBOX: "1"}
  solo_settings:
    ~/.claude.json: >-
      {"bypassPermissionsModeAccepted": true,
      "projects": {"${workspace}": {"hasTrustDialogAccepted": true}}}
    ~/.claude/settings.json: '{"skipDangerousModePermissionPrompt": true}'
  resume_files: [.claude/projects/*.jsonl]
  resume_arguments: [--continue]
  resume_options: [--add-dir..., --agent=, --agents=, --allow-dangerously-skip-permissions,
                   --allowed-tools..., --allowedTools..., --append-system-prompt=,
                   --append-system-prompt-file=, --bare, --betas..., --dangerously-skip-permissions,
                   --disable-slash-commands, --disallowed-tools..., --disallowedTools..., --effort=,
                   --mcp-config..., --model=, --permission-mode=, --plugin-dir=, --restricted,
                   --safe-mode, --setting-sources=, --settings=, --strict-mcp-config,
                   --system-prompt=, --system-prompt-file=, --tools..., --verbose]
  wrappers: ['.*?&& eval (?<quoted>.*&& pwd -P.*)']
  wrapping: [rm -f]  # Claude runs this with no operand to test its own guard around rm.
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
  moved: {~/.claude: $CLAUDE_CONFIG_DIR, ~/.claude.json: $CLAUDE_CONFIG_DIR/.claude.json}
  config:
    ~/.claude/settings.json: json
    .claude/settings.json: json
    .claude/settings.local.json: json
    --settings: json
    --mcp-config: json
    /etc/claude-code/managed-settings.json: json
  config_env: [.env]
  scripts: [.hooks.**.command, .hooks.**.args, .statusLine.command, .subagentStatusLine.command,
            .fileSuggestion.command, .mcpServers.*.headersHelper]
  excerpts:
    ~/.claude.json: [.mcpServers.*, ".projects.{workspace}.mcpServers.*",
                     ".projects.{workspace}.disabledMcpServers"]
    ~/.claude/plugins/known_marketplaces.json: [.*.installLocation]
    ~/.claude/plugins/cache/*/*/*/.mcp.json: [.*]
    ~/.claude/plugins/cache/*/*/*/.claude-plugin/plugin.json: [.mcpServers.*]
    .mcp.json: [.mcpServers.*]
  servers: [.mcpServers.*, ".projects.{workspace}.mcpServers.*", "*/plugins/*/.mcp.json .*"]
  server_fields: {enabled: [.enabledPlugins.*], disabled: [".projects.{workspace}.disabledMcpServers"]}
  references: ["${"]
  imports: [~/.claude/CLAUDE.md, ~/.claude/rules/*.md, ~/.claude/commands/*.md, CLAUDE.md,
            CLAUDE.local.md, .claude/CLAUDE.md]
  named_files: [.*.installLocation]
  adjust:
    - {key: .sandbox.enabled, value: "false", arguments: '--settings={"sandbox":{"enabled":false}}'}
  declined: {ANTHROPIC_API_KEY: ~/.claude.json .customApiKeyResponses.rejected}
  providers:
    - name: Anthropic's API
      url: &anthropic ["${ANTHROPIC_BASE_URL}", https://api.anthropic.com]
      keys: [ANTHROPIC_API_KEY, ANTHROPIC_AUTH_TOKEN]
      key_commands: .apiKeyHelper
      headers: &headers ANTHROPIC_CUSTOM_HEADERS
    - name: a Claude subscription
      unless: [ANTHROPIC_API_KEY, ANTHROPIC_AUTH_TOKEN, .apiKeyHelper]
      url: *anthropic
      keys: CLAUDE_CODE_OAUTH_TOKEN
      logins: [claude, claude-console]
    - name: Amazon Bedrock
      when: CLAUDE_CODE_USE_BEDROCK
      url: ["${ANTHROPIC_BEDROCK_BASE_URL}", "${AWS_ENDPOINT_URL_BEDROCK_RUNTIME}",
            "https://bedrock-runtime.${AWS_REGION}.amazonaws.com",
            "https://bedrock-runtime.${AWS_DEFAULT_REGION}.amazonaws.com",
            https://bedrock-runtime.us-east-1.amazonaws.com]
      keys: AWS_BEARER_TOKEN_BEDROCK
      headers: *headers
      needs: [AWS_SECRET_ACCESS_KEY, ~/.aws, CLAUDE_CODE_SKIP_BEDROCK_AUTH]
      advice: &aws >-
        export a Bedrock API key as AWS_BEARER_TOKEN_BEDROCK, or let the jail have your AWS keys with
        env: {pass: ["AWS_*"]} or mounts: {read: [~/.aws]} in a profile
    - name: Amazon Bedrock's list of models
      when: CLAUDE_CODE_USE_BEDROCK
      unless: ANTHROPIC_BEDROCK_BASE_URL
      url: ["https://bedrock.${AWS_REGION}.amazonaws.com",
            "https://bedrock.${AWS_DEFAULT_REGION}.amazonaws.com",
            https://bedrock.us-east-1.amazonaws.com]
      keys: AWS_BEARER_TOKEN_BEDROCK
    - name: Amazon Bedrock's Mantle endpoint
      when: CLAUDE_CODE_USE_MANTLE
      url: ["${ANTHROPIC_BEDROCK_MANTLE_BASE_URL}", "https://bedrock-mantle.${AWS_REGION}.api.aws",
            https://bedrock-mantle.us-east-1.api.aws]
      keys: AWS_BEARER_TOKEN_BEDROCK
      headers: *headers
      needs: [AWS_SECRET_ACCESS_KEY, ~/.aws, CLAUDE_CODE_SKIP_MANTLE_AUTH]
      advice: *aws
    - name: Claude on AWS
      when: CLAUDE_CODE_USE_ANTHROPIC_AWS
      url: ["${ANTHROPIC_AWS_BASE_URL}", "https://aws-external-anthropic.${AWS_REGION}.api.aws"]
      keys: ANTHROPIC_AWS_API_KEY
      headers: *headers
      needs: [AWS_SECRET_ACCESS_KEY, ~/.aws, CLAUDE_CODE_SKIP_ANTHROPIC_AWS_AUTH]
      advice: >-
        export ANTHROPIC_AWS_API_KEY, or let the jail have your AWS keys with env: {pass: ["AWS_*"]}
        or mounts: {read: [~/.aws]} in a profile
    - name: Google Vertex AI
      when: CLAUDE_CODE_USE_VERTEX
      unless: CLOUD_ML_REGION=global
      url: ["${ANTHROPIC_VERTEX_BASE_URL}", "https://${CLOUD_ML_REGION}-aiplatform.googleapis.com",
            https://us-east5-aiplatform.googleapis.com]
      headers: *headers
    - name: Google Vertex AI's global endpoint
      when: CLAUDE_CODE_USE_VERTEX
      unless: CLOUD_ML_REGION!=global
      url: ["${ANTHROPIC_VERTEX_BASE_URL}", https://aiplatform.googleapis.com]
      headers: *headers
    - name: Claude on Google Cloud
      when: CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD
      url: ["${ANTHROPIC_GOOGLE_CLOUD_BASE_URL}", https://claude.googleapis.com]
      headers: *headers
    - name: Google Vertex AI
      when: [CLAUDE_CODE_USE_VERTEX, CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD]
      unless: [CLAUDE_CODE_SKIP_VERTEX_AUTH, CLAUDE_CODE_SKIP_ANTHROPIC_GOOGLE_CLOUD_AUTH]
      url: https://oauth2.googleapis.com
      needs: [GOOGLE_APPLICATION_CREDENTIALS, ~/.config/gcloud]
      advice: >-
        let the jail have your application default credentials with mounts: {read:
        [~/.config/gcloud/application_default_credentials.json]} in a profile, or name
        GOOGLE_APPLICATION_CREDENTIALS under env.pass and its file under mounts.read
    - name: Microsoft Foundry
      when: CLAUDE_CODE_USE_FOUNDRY
      url: ["${ANTHROPIC_FOUNDRY_BASE_URL}",
            "https://${ANTHROPIC_FOUNDRY_RESOURCE}.services.ai.azure.com"]
      keys: [ANTHROPIC_FOUNDRY_API_KEY, ANTHROPIC_FOUNDRY_AUTH_TOKEN]
      headers: *headers
      needs: [AZURE_CLIENT_SECRET, ~/.azure, CLAUDE_CODE_SKIP_FOUNDRY_AUTH]
      advice: >-
        export ANTHROPIC_FOUNDRY_API_KEY, or let the jail have your Azure login with
        env: {pass: ["AZURE_*"]} or mounts: {scratch: [~/.azure]} in a profile
    - name: a gateway to a cloud
      when: [CLAUDE_CODE_SKIP_BEDROCK_AUTH, CLAUDE_CODE_SKIP_VERTEX_AUTH,
             CLAUDE_CODE_SKIP_FOUNDRY_AUTH]
      url: ["${ANTHROPIC_BEDROCK_BASE_URL}", "${ANTHROPIC_VERTEX_BASE_URL}",
            "${ANTHROPIC_FOUNDRY_BASE_URL}"]
      keys: ANTHROPIC_AUTH_TOKEN

network:
  allow: [api.anthropic.com, platform.claude.com]

credentials:
  - {env: ANTHROPIC_API_KEY, hosts: [api.anthropic.com]}
  - {env: CLAUDE_CODE_OAUTH_TOKEN, hosts: [api.anthropic.com]}

logins:
  - name: claude
    file: ~/.claude/.credentials.json
    fields: {claudeAiOauth/accessToken: access_token, claudeAiOauth/refreshToken: refresh_token}
    hosts: [api.anthropic.com, mcp-proxy.anthropic.com]
    endpoints: [platform.claude.com/v1/oauth/token, platform.claude.com/v1/oauth/token/revoke]
    # Claude shows its login screen during onboarding, so skip that only if it has a login or key.
    settings: {~/.claude.json: '{"hasCompletedOnboarding": true}'}
    settings_if: [ANTHROPIC_API_KEY, ANTHROPIC_AUTH_TOKEN, CLAUDE_CODE_OAUTH_TOKEN,
                  "CLAUDE_CODE_USE_*", APIKEYHELPER]
  - name: claude-console
    file: ~/.claude.json
    backups: [~/.claude.json.*, ~/.claude/backups/.claude.json.*]
    fields: {primaryApiKey: raw_key}
    endpoints: [api.anthropic.com/api/oauth/claude_cli/create_api_key]
  - name: claude-mcp
    file: ~/.claude/.credentials.json
    each: mcpOAuth
    fields: {accessToken: access_token, refreshToken: refresh_token, clientSecret: client_secret}
    urls: [serverUrl, discoveryState/authorizationServerUrl,
           discoveryState/authorizationServerMetadata/token_endpoint]

env:
  pass: [ANTHROPIC_BASE_URL, "ANTHROPIC_*_BASE_URL", ANTHROPIC_UNIX_SOCKET, ANTHROPIC_MODEL,
         "ANTHROPIC_*_MODEL", "ANTHROPIC_*_REGION*", "ANTHROPIC_*_ID", ANTHROPIC_FOUNDRY_RESOURCE,
         ANTHROPIC_GOOGLE_CLOUD_LOCATION, ANTHROPIC_GOOGLE_CLOUD_PROJECT, "CLAUDE_CODE_USE_*",
         "CLAUDE_CODE_SKIP_*_AUTH", AWS_REGION, AWS_DEFAULT_REGION, AWS_USE_FIPS_ENDPOINT,
         AWS_ENDPOINT_URL_BEDROCK_RUNTIME, CLOUD_ML_REGION, "VERTEX_REGION_*", AWS_PROFILE,
         GOOGLE_CLOUD_PROJECT, GCLOUD_PROJECT, MCP_TIMEOUT, MCP_TOOL_TIMEOUT, MAX_MCP_OUTPUT_TOKENS,
         MAX_THINKING_TOKENS, "BASH_*_TIMEOUT_MS", CLAUDE_CODE_MAX_OUTPUT_TOKENS]
  set:
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1"
    CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: "1"

mounts:
  parents: [CLAUDE.md, CLAUDE.local.md, .claude/CLAUDE.md]
  copy: [~/.claude/CLAUDE.md, ~/.claude/settings.json, ~/.claude/keybindings.json,
         ~/.claude/agents, ~/.claude/commands, ~/.claude/hooks, ~/.claude/output-styles,
         ~/.claude/rules, ~/.claude/skills]
  scratch: [~/.claude/plugins, ~/.claude/local]
  keep:
    - {path: ~/.claude/.credentials.json, shared: true}
    - ~/.claude.json
    - {path: ~/.claude/history.jsonl, masked: true}
    - {path: ~/.claude/projects/, masked: true}
