version: 1
description: opencode

assistant:
  programs: [opencode]
  solo_env: {OPENCODE_PERMISSION: '{"*": "allow"}'}
  housekeeping: [git *, rg *]
  own_files: [/.git/index, /.git/index.lock, /.git/opencode]
  refuse: [registry.npmjs.org]
  moved: {~/.config/opencode: $XDG_CONFIG_HOME/opencode}
  config:
    ~/.config/opencode/config.json: jsonc
    ~/.config/opencode/opencode.json: jsonc
    ~/.config/opencode/opencode.jsonc: jsonc
    ${OPENCODE_CONFIG}: jsonc
    opencode.json: jsonc
    opencode.jsonc: jsonc
    .opencode/opencode.json: jsonc
    .opencode/opencode.jsonc: jsonc
    ${OPENCODE_CONFIG_DIR}/opencode.json: jsonc
    ${OPENCODE_CONFIG_DIR}/opencode.jsonc: jsonc
    ${OPENCODE_CONFIG_CONTENT}: jsonc
  scripts: [.plugin, .formatter.*.command, .lsp.*.command]
  providers:
    - name: the provider
      each: .provider.*
      url: ["${.provider.*.options.baseURL}", "${.provider.*.api}"]
      keys: .provider.*.options.apiKey
      key_variables: .provider.*.env
      headers: .provider.*.options.headers.*
      logins: opencode/*
    - name: Amazon Bedrock
      id: amazon-bedrock
      when: [.model=amazon-bedrock/*, --model=amazon-bedrock/*, -m=amazon-bedrock/*,
             AWS_BEARER_TOKEN_BEDROCK]
      url: ["${.provider.amazon-bedrock.options.endpoint}",
            "${.provider.amazon-bedrock.options.baseURL}",
            "https://bedrock-runtime.${.provider.amazon-bedrock.options.region}.amazonaws.com",
            "https://bedrock-runtime.${AWS_REGION}.amazonaws.com",
            https://bedrock-runtime.us-east-1.amazonaws.com]
      keys: [AWS_BEARER_TOKEN_BEDROCK, .provider.amazon-bedrock.options.apiKey]
      needs: [AWS_SECRET_ACCESS_KEY, ~/.aws]
      advice: >-
        export a Bedrock API key as AWS_BEARER_TOKEN_BEDROCK, or let the jail have your AWS keys with
        env: {pass: ["AWS_*"]} or mounts: {read: [~/.aws]} in a profile
    - name: Google Vertex AI
      id: google-vertex*
      when: [.model=google-vertex*, --model=google-vertex*, -m=google-vertex*]
      url: https://oauth2.googleapis.com
      needs: [GOOGLE_APPLICATION_CREDENTIALS, ~/.config/gcloud]
      advice: >-
        let the jail have your application default credentials with mounts: {read:
        [~/.config/gcloud/application_default_credentials.json]} and env: {pass:
        ["GOOGLE_CLOUD_*", "*VERTEX_*"]} in a profile
    - name: anthropic
      keys: [ANTHROPIC_API_KEY, .provider.anthropic.options.apiKey]
      url: ["${.provider.anthropic.options.baseURL}",
            "${ANTHROPIC_BASE_URL}",
            https://api.anthropic.com]
      headers: .provider.anthropic.options.headers.*
    - name: openai
      keys: [OPENAI_API_KEY, .provider.openai.options.apiKey]
      url: ["${.provider.openai.options.baseURL}", "${OPENAI_BASE_URL}", https://api.openai.com]
      headers: .provider.openai.options.headers.*
    - name: google
      keys: [GOOGLE_GENERATIVE_AI_API_KEY, GEMINI_API_KEY, GOOGLE_API_KEY,
             .provider.google.options.apiKey]
      url: ["${.provider.google.options.baseURL}", https://generativelanguage.googleapis.com]
    - name: opencode
      keys: [OPENCODE_API_KEY, .provider.opencode.options.apiKey]
      url: ["${.provider.opencode.options.baseURL}", https://opencode.ai]
    - name: openrouter
      keys: [OPENROUTER_API_KEY, .provider.openrouter.options.apiKey]
      url: ["${.provider.openrouter.options.baseURL}", https://openrouter.ai]
      headers: .provider.openrouter.options.headers.*
    - name: azure
      when: &azure [AZURE_API_KEY, .provider.azure.options.apiKey]
      keys: *azure
      url: ["${.provider.azure.options.baseURL}",
            "https://${.provider.azure.options.resourceName}.openai.azure.com",
            "https://${AZURE_RESOURCE_NAME}.openai.azure.com"]
      headers: .provider.azure.options.headers.*
    - name: cerebras
      when: &cerebras [CEREBRAS_API_KEY, .provider.cerebras.options.apiKey]
      keys: *cerebras
      url: ["${.provider.cerebras.options.baseURL}", https://api.cerebras.ai]
    - name: deepseek
      when: &deepseek [DEEPSEEK_API_KEY, .provider.deepseek.options.apiKey]
      keys: *deepseek
      url: ["${.provider.deepseek.options.baseURL}", https://api.deepseek.com]
    - name: fireworks-ai
      when: &fireworks-ai [FIREWORKS_API_KEY, .provider.fireworks-ai.options.apiKey]
      keys: *fireworks-ai
      url: ["${.provider.fireworks-ai.options.baseURL}", https://api.fireworks.ai]
    - name: groq
      when: &groq [GROQ_API_KEY, .provider.groq.options.apiKey]
      keys: *groq
      url: ["${.provider.groq.options.baseURL}", https://api.groq.com]
    - name: minimax
      when: &minimax [MINIMAX_API_KEY, .provider.minimax.options.apiKey]
      keys: *minimax
      url: ["${.provider.minimax.options.baseURL}", https://api.minimax.io]
    - name: mistral
      when: &mistral [MISTRAL_API_KEY, .provider.mistral.options.apiKey]
      keys: *mistral
      url: ["${.provider.mistral.options.baseURL}", https://api.mistral.ai]
    - name: moonshotai
      when: &moonshotai [MOONSHOT_API_KEY, .provider.moonshotai.options.apiKey]
      keys: *moonshotai
      url: ["${.provider.moonshotai.options.baseURL}", https://api.moonshot.ai]
    - name: nvidia
      when: &nvidia [NVIDIA_API_KEY, .provider.nvidia.options.apiKey]
      keys: *nvidia
      url: ["${.provider.nvidia.options.baseURL}", https://integrate.api.nvidia.com]
    - name: togetherai
      when: &togetherai [TOGETHER_API_KEY, .provider.togetherai.options.apiKey]
      keys: *togetherai
      url: ["${.provider.togetherai.options.baseURL}", https://api.together.xyz]
    - name: vercel
      when: &vercel [AI_GATEWAY_API_KEY, .provider.vercel.options.apiKey]
      keys: *vercel
      url: ["${.provider.vercel.options.baseURL}", https://ai-gateway.vercel.sh]
    - name: xai
      when: &xai [XAI_API_KEY, .provider.xai.options.apiKey]
      keys: *xai
      url: ["${.provider.xai.options.baseURL}", https://api.x.ai]
    - name: zai
      when: &zai [ZHIPU_API_KEY, .provider.zai.options.apiKey]
      keys: *zai
      url: ["${.provider.zai.options.baseURL}", https://api.z.ai]
    # These tokens have other uses, so the jail gets them only if the model needs them.
    - name: github-copilot
      when: [.model=github-copilot/*, --model=github-copilot/*, -m=github-copilot/*,
             .provider.github-copilot.options.apiKey]
      keys: [GITHUB_TOKEN, .provider.github-copilot.options.apiKey]
      url: ["${.provider.github-copilot.options.baseURL}", https://api.githubcopilot.com]
    - name: huggingface
      when: [.model=huggingface/*, --model=huggingface/*, -m=huggingface/*,
             .provider.huggingface.options.apiKey]
      keys: [HF_TOKEN, .provider.huggingface.options.apiKey]
      url: ["${.provider.huggingface.options.baseURL}", https://router.huggingface.co]
    - name: any other
      model: ["${--model}", "${-m}", "${.model}"]
      # opencode's catalogue has over 200 providers and grows. Most name their key in the first way.
      detects: ["*_API_KEY", ABLIT_KEY, AICORE_SERVICE_KEY, AWS_ACCESS_KEY_ID, BAILING_API_TOKEN,
                CLARIFAI_PAT, CLOUDFLARE_API_TOKEN, DATABRICKS_TOKEN, DIGITALOCEAN_ACCESS_TOKEN,
                FRIENDLI_TOKEN, GITHUB_TOKEN, GITLAB_TOKEN, GOOGLE_APPLICATION_CREDENTIALS, HF_TOKEN,
                MODAL_PROXY_TOKEN, NEON_AI_GATEWAY_TOKEN, RUNINFRA_GATEWAY_KEY, SNOWFLAKE_CORTEX_PAT,
                SUBMODEL_INSTAGEN_ACCESS_KEY, WATSONX_AI_APIKEY, ZENIFRA_AI_KEY]
      logins: opencode
      advice: >-
        set "model": "ID/MODEL" in ~/.config/opencode/opencode.json, and for an ID with no known URL
        "provider": {"ID": {"options": {"baseURL": "URL", "apiKey": "{env:VARIABLE}"}}}

network:
  allow: [opencode.ai, models.opencode.ai, api.anthropic.com, api.openai.com, openrouter.ai,
          generativelanguage.googleapis.com, api.githubcopilot.com, auth.openai.com, chatgpt.com]

credentials:
  - {env: OPENCODE_API_KEY, hosts: [opencode.ai]}
  - {env: ANTHROPIC_API_KEY, hosts: [api.anthropic.com]}
  - {env: OPENAI_API_KEY, hosts: [api.openai.com]}
  - {env: OPENROUTER_API_KEY, hosts: [openrouter.ai]}
  - {env: GOOGLE_GENERATIVE_AI_API_KEY, hosts: [generativelanguage.googleapis.com]}

logins:
  - name: opencode
    file: ~/.local/share/opencode/auth.json
    each: .
    fields: {access: access_token, refresh: refresh_token, key: key, token: token}
  - name: opencode/openai
    hosts: [chatgpt.com, api.openai.com]
    endpoints: [auth.openai.com/oauth/token]
  - name: opencode/github-copilot
    hosts: [api.githubcopilot.com]
    urls: ["https://copilot-api.${enterpriseUrl}"]
    endpoints: ["github.com:443/login/oauth/access_token"]
    when: {client_id: Ov23li8tweQw6odWQebz}  # Other programs sign in at the same endpoint.
  - name: opencode-mcp
    file: ~/.local/share/opencode/mcp-auth.json
    each: .
    fields: {tokens/accessToken: access_token, tokens/refreshToken: refresh_token,
             clientInfo/clientSecret: client_secret}
    urls: [serverUrl]
  - name: opencode-console
    file: &database ~/.local/share/opencode/opencode.db
    each: account
    fields: &account {access_token: access_token, refresh_token: refresh_token}
    urls: [url]
    endpoints: [opencode.ai/console/auth/device/token]
  - {name: opencode-control, file: *database, each: control_account, fields: *account, urls: [url]}
  - name: opencode-credential
    file: *database
    each: credential
    fields: {value/access: access_token, value/refresh: refresh_token, value/key: key}
    urls: [value/metadata/server]
  - {name: opencode/anthropic, hosts: [api.anthropic.com]}
  - {name: opencode/cerebras, hosts: [api.cerebras.ai]}
  - {name: opencode/deepseek, hosts: [api.deepseek.com]}
  - {name: opencode/fireworks-ai, hosts: [api.fireworks.ai]}
  - {name: opencode/google, hosts: [generativelanguage.googleapis.com]}
  - {name: opencode/groq, hosts: [api.groq.com]}
  - {name: opencode/huggingface, hosts: [router.huggingface.co]}
  - {name: opencode/minimax, hosts: [api.minimax.io]}
  - {name: opencode/mistral, hosts: [api.mistral.ai]}
  - {name: opencode/moonshotai, hosts: [api.moonshot.ai]}
  - {name: opencode/nvidia, hosts: [integrate.api.nvidia.com]}
  - {name: opencode/opencode, hosts: [opencode.ai]}
  - {name: opencode/opencode-go, hosts: [opencode.ai]}
  - {name: opencode/openrouter, hosts: [openrouter.ai]}
  - {name: opencode/togetherai, hosts: [api.together.xyz]}
  - {name: opencode/vercel, hosts: [ai-gateway.vercel.sh]}
  - {name: opencode/xai, hosts: [api.x.ai], endpoints: [auth.x.ai/oauth2/token]}
  - {name: opencode/zai, hosts: [api.z.ai]}
  - {name: opencode/zai-coding-plan, hosts: [api.z.ai]}

env:
  pass: [ANTHROPIC_BASE_URL, OPENAI_BASE_URL, AZURE_RESOURCE_NAME, AWS_REGION, OPENCODE_CONFIG,
         OPENCODE_CONFIG_CONTENT, OPENCODE_CONFIG_DIR, AWS_PROFILE]
  set: {OPENCODE_DISABLE_AUTOUPDATE: "1"}

mounts:
  copy: [~/.config/opencode/opencode.json, ~/.config/opencode/opencode.jsonc,
         ~/.config/opencode/tui.json, ~/.config/opencode/AGENTS.md, ~/.config/opencode/agent,
         ~/.config/opencode/agents, ~/.config/opencode/command, ~/.config/opencode/commands,
         ~/.config/opencode/skills, ~/.config/opencode/themes, ~/.config/opencode/plugin,
         ~/.config/opencode/plugins, ~/.config/opencode/tool, ~/.config/opencode/tools,
         ~/.config/opencode/package.json, ~/.config/opencode/package-lock.json]
  scratch: [~/.cache/opencode, ~/.config/opencode/node_modules]
  keep:
    - {path: ~/.local/share/opencode/auth.json, shared: true}
    - ~/.local/share/opencode/mcp-auth.json
    - {path: ~/.local/share/opencode/, masked: true}
    - {path: ~/.local/state/opencode/, masked: true}
