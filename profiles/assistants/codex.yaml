version: 1
description: Codex

assistant:
  programs: [codex]
  # Codex's own sandbox needs user namespaces, and its daemon would copy 400 MB into the home directory.
  arguments: [--no-daemon, --config=sandbox_mode=danger-full-access,
              --config=check_for_update_on_startup=false, --config=analytics.enabled=false]
  solo_arguments: [--config=approval_policy=never]
  resume_files: [.codex/sessions/*.jsonl]
  resume_arguments: [resume, --last, --include-non-interactive]
  resume_options: [-a=, --ask-for-approval=, --add-dir=, --approve-for-me, -C=, --cd=, -c=, --config=,
                   --dangerously-bypass-approvals-and-sandbox, --disable=, --enable=,
                   --local-provider=, -m=, --model=, --no-alt-screen, --oss, -p=, --profile=, -s=,
                   --sandbox=, --search, --yolo]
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
  moved: {~/.codex: $CODEX_HOME}
  config:
    ~/.codex/.env: dotenv
    ~/.codex/config.toml: toml
    ~/.codex/hooks.json: json
    ~/.codex/${--profile}.config.toml: toml
    ~/.codex/${-p}.config.toml: toml
    .codex/config.toml: toml
    .codex/hooks.json: json
    --config: toml
    -c: toml
  scripts: [.notify, .hooks.**.command]
  excerpts: {~/.codex/plugins/cache/*/*/*/.mcp.json: [.*]}
  servers: [.mcp_servers.*, .mcpServers.*, "*/plugins/*/.mcp.json .*"]
  server_fields: {enabled: [.plugins.*.enabled]}
  named_files: [.model_instructions_file, .agents.*.config_file]
  adjust:
    - {key: .sandbox_mode, value: danger-full-access}
    - {key: .profiles.*.sandbox_mode, value: danger-full-access}
    - {key: .cli_auth_credentials_store, value: file,
       arguments: --config=cli_auth_credentials_store=file}
    - {key: .mcp_oauth_credentials_store, value: file,
       arguments: --config=mcp_oauth_credentials_store=file}
  providers:
    - name: OpenAI's API
      when: [.model_provider=, .model_provider=openai]
      url: ["${.openai_base_url}", "${OPENAI_BASE_URL}", https://api.openai.com]
      keys: [OPENAI_API_KEY, CODEX_API_KEY]
      logins: [codex, codex-key]
    - name: ChatGPT
      url: ${.chatgpt_base_url}
      logins: codex
    - name: the provider
      each: .model_providers.*
      when: .model_providers.*.requires_openai_auth
      url: ${.model_providers.*.base_url}
      logins: [codex, codex-key]
    - name: the provider
      each: .model_providers.*
      url: ${.model_providers.*.base_url}
      keys: .model_providers.*.experimental_bearer_token
      key_variables: [.model_providers.*.env_key, .model_providers.*.env_http_headers.*]
      headers: .model_providers.*.http_headers.*
    - name: Ollama
      when: [.model_provider=ollama, --local-provider=ollama, .oss_provider=ollama]
      url: ["${CODEX_OSS_BASE_URL}", "http://localhost:${CODEX_OSS_PORT}", http://localhost:11434]
    - name: LM Studio
      when: [.model_provider=lmstudio, --local-provider=lmstudio, .oss_provider=lmstudio]
      url: ["${CODEX_OSS_BASE_URL}", "http://localhost:${CODEX_OSS_PORT}", http://localhost:1234]
    - name: Amazon Bedrock
      when: .model_provider=amazon-bedrock
      url: ["${.model_providers.amazon-bedrock.base_url}",
            "https://bedrock-mantle.${.model_providers.amazon-bedrock.aws.region}.api.aws",
            "https://bedrock-mantle.${AWS_REGION}.api.aws",
            "https://bedrock-mantle.${AWS_DEFAULT_REGION}.api.aws"]
      keys: AWS_BEARER_TOKEN_BEDROCK
      needs: &needs [AWS_SECRET_ACCESS_KEY, ~/.aws]
      advice: &aws >-
        export a Bedrock API key as AWS_BEARER_TOKEN_BEDROCK, or let the jail have your AWS keys with
        env: {pass: ["AWS_*"]} or mounts: {read: [~/.aws]} in a profile
    - name: Amazon Bedrock
      when: .model_provider=amazon-bedrock-runtime
      url: ["https://bedrock-runtime.${.model_providers.*.aws.region}.amazonaws.com",
            "https://bedrock-runtime.${AWS_REGION}.amazonaws.com",
            "https://bedrock-runtime.${AWS_DEFAULT_REGION}.amazonaws.com"]
      keys: AWS_BEARER_TOKEN_BEDROCK
      needs: *needs
      advice: *aws

network:
  allow: [api.openai.com, auth.openai.com, chatgpt.com]
  deny:
    - {match: ab.chatgpt.com, why: it is telemetry}

credentials:
  - {env: OPENAI_API_KEY, hosts: [api.openai.com]}
  - {env: CODEX_API_KEY, hosts: [api.openai.com]}

logins:
  - name: codex-key
    file: ~/.codex/auth.json
    fields: {OPENAI_API_KEY: access_token}
    variable: OPENAI_API_KEY
    hosts: [api.openai.com]
    endpoints: [auth.openai.com/oauth/token]
    when: {requested_token: openai-api-key}
  - name: codex
    file: ~/.codex/auth.json
    fields: {tokens/access_token: access_token, tokens/refresh_token: refresh_token,
             tokens/id_token: id_token}
    hosts: [chatgpt.com, api.openai.com]
    endpoints: [auth.openai.com/oauth/token, auth.openai.com/oauth/revoke]
  - name: codex-mcp
    file: ~/.codex/.credentials.json
    each: .
    fields: {access_token: access_token, refresh_token: refresh_token}
    urls: [server_url]

env:
  pass: [OPENAI_BASE_URL, OPENAI_ORGANIZATION, OPENAI_PROJECT, CODEX_OSS_BASE_URL, CODEX_OSS_PORT,
         AWS_REGION, AWS_DEFAULT_REGION, AWS_PROFILE]

mounts:
  copy: [~/.codex/config.toml, ~/.codex/AGENTS.md, ~/.codex/AGENTS.override.md, ~/.codex/prompts,
         ~/.codex/rules, ~/.codex/skills, ~/.codex/agents, ~/.agents/skills, ~/.agents/plugins]
  scratch: [~/.codex/plugins]
  hide: [~/.codex/skills/.system]  # Codex unpacks these itself.
  keep:
    - {path: ~/.codex/auth.json, shared: true}
    - ~/.codex/.credentials.json
    - {path: ~/.codex/history.jsonl, masked: true}
    - {path: ~/.codex/sessions/, masked: true}
