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
      when: AWS_BEARER_TOKEN_BEDROCK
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
    # These tokens have other uses, so they become credentials only if the model needs them.
    - name: github-copilot
      id: github-copilot
      when: .provider.github-copilot.options.apiKey
      unless: .disabled_providers=github-copilot
      keys: [GITHUB_TOKEN, .provider.github-copilot.options.apiKey]
      url: ["${.provider.github-copilot.options.baseURL}", https://api.githubcopilot.com]
    - name: huggingface
      id: huggingface
      when: .provider.huggingface.options.apiKey
      unless: .disabled_providers=huggingface
      keys: [HF_TOKEN, .provider.huggingface.options.apiKey]
      url: ["${.provider.huggingface.options.baseURL}", https://router.huggingface.co]
    - name: any other
      model: ["${--model}", "${-m}", "${.model}"]
      models: [.small_model, .agent.*.model, .mode.*.model, .command.*.model]
      exempt: [auth, providers, models, mcp, session, stats, export, import, db, completion, --help, -h, --version, -v]
      # The key variables in the catalogue that opencode last fetched on the host, then those in its built-in one.
      detects: [~/.cache/opencode/models.json .*.env, $XDG_CACHE_HOME/opencode/models.json .*.env,
                302AI_API_KEY, ABACUS_API_KEY, ABLIT_KEY, ABOVE_API_KEY, AGENTROUTER_API_KEY, AGNES_API_KEY,
                AI21_API_KEY, AIAND_API_KEY, AICORE_SERVICE_KEY, AIHUBMIX_API_KEY, AIMLAPI_API_KEY, AINETCAFE_API_KEY,
                AIXY_API_KEY, AI_GATEWAY_API_KEY, AI_ROUTER_API_KEY, AKI_IO_API_KEY, ALIBABA_CODING_PLAN_API_KEY,
                ALIBABA_TOKEN_PLAN_API_KEY, AMBIENT_API_KEY, AMD_API_KEY, ANTHROPIC_API_KEY, ANYAPI_API_KEY,
                ARCEE_API_KEY, ARK_API_KEY, ARK_CODING_PLAN_API_KEY, ATOMIC_CHAT_API_KEY, AURIKO_API_KEY,
                AWS_ACCESS_KEY_ID, AZURE_API_KEY, AZURE_COGNITIVE_SERVICES_API_KEY, BAILING_API_TOKEN,
                BASETEN_API_KEY, BEE_API_KEY, BERGET_API_KEY, BLUECLAW_API_KEY, BOTHUB_API_KEY, BOUNDLESS_API_KEY,
                CEREBRAS_API_KEY, CHUTES_API_KEY, CLARIFAI_PAT, CLAUDINIO_API_KEY, CLINE_API_KEY,
                CLOUDFERRO_SHERLOCK_API_KEY, CLOUDFLARE_API_KEY, CLOUDFLARE_API_TOKEN, CMD_API_KEY, COHERE_API_KEY,
                CORAL_API_KEY, CORTECS_API_KEY, CROSSMODEL_API_KEY, CRUSOE_API_KEY, DAOXE_API_KEY, DASHSCOPE_API_KEY,
                DATABRICKS_TOKEN, DEEPINFRA_API_KEY, DEEPSEEK_API_KEY, DIGITALOCEAN_ACCESS_TOKEN, DINFERENCE_API_KEY,
                DRUN_API_KEY, EBCLOUD_API_KEY, ECHO_API_KEY, EDENAI_API_KEY, EMPIRIOLABS_API_KEY, ENGY_API_KEY,
                EVROC_API_KEY, FASTROUTER_API_KEY, FIREWORKS_API_KEY, FREEMODEL_API_KEY, FRIENDLI_TOKEN,
                FROGBOT_API_KEY, GEMINI_API_KEY, GITHUB_TOKEN, GITLAB_TOKEN, GMICLOUD_API_KEY, GOOGLE_API_KEY,
                GOOGLE_APPLICATION_CREDENTIALS, GOOGLE_GENERATIVE_AI_API_KEY, GREENPT_API_KEY, GROQ_API_KEY,
                HELICONE_API_KEY, HETZNER_API_KEY, HF_TOKEN, HPC_AI_API_KEY, HYPER_API_KEY, IMPOSSIBL_API_KEY,
                INCEPTION_API_KEY, INCEPTRON_API_KEY, INCO_API_KEY, INFERENCE_API_KEY, INFERX_API_KEY, INFER_API_KEY,
                INFOMANIAK_API_KEY, IOINTELLIGENCE_API_KEY, ITERACOMPUTE_API_KEY, JALAPENO_API_KEY, JIEKOU_API_KEY,
                KENARI_API_KEY, KILO_API_KEY, KIMI_API_KEY, KLOKINTEGRATION_API_KEY, KOSMIK_API_KEY, KUAE_API_KEY,
                LILAC_API_KEY, LIQUID_API_KEY, LLMGATEWAY_API_KEY, LLMTECH_API_KEY, LLMTR_API_KEY, LMSTUDIO_API_KEY,
                LONGCAT_API_KEY, LOWROUTER_API_KEY, LUCIDQUERY_API_KEY, LYNKR_API_KEY, MEGANOVA_API_KEY,
                MELIOUS_API_KEY, MERGE_GATEWAY_API_KEY, META_MODEL_API_KEY, MINIMAX_API_KEY, MISTRAL_API_KEY,
                MIXLAYER_API_KEY, MOARK_API_KEY, MODAL_PROXY_TOKEN, MODELIS_API_KEY, MODELSCOPE_API_KEY,
                MODEL_ORACLE_API_KEY, MODULAR_API_KEY, MOONSHOT_API_KEY, MORPH_API_KEY, MUNITO_API_KEY,
                NANO_GPT_API_KEY, NAN_API_KEY, NEARAI_API_KEY, NEBIUS_API_KEY, NEON_AI_GATEWAY_TOKEN,
                NEOSMITH_API_KEY, NEURALWATT_API_KEY, NOVA_API_KEY, NOVITA_API_KEY, NVIDIA_API_KEY, OCI_GENAI_API_KEY,
                OFOX_API_KEY, OLLAMA_API_KEY, OPENAI_API_KEY, OPENCODE_API_KEY, OPENREASON_API_KEY,
                OPENROUTER_API_KEY, OPPER_API_KEY, ORCAROUTER_API_KEY, OVHCLOUD_API_KEY, PARETO_API_KEY,
                PENDRA_API_KEY, PERPLEXITY_API_KEY, PIONEER_API_KEY, POE_API_KEY, POOLSIDE_API_KEY, PRIME_API_KEY,
                PRIVATEMODE_API_KEY, QIHANG_API_KEY, QINIU_API_KEY, QVAC_API_KEY, REFLECTION_API_KEY, REGOLO_API_KEY,
                REQUESTY_API_KEY, ROUTING_RUN_API_KEY, RUNINFRA_GATEWAY_KEY, SAKANA_API_KEY, SALAD_CLOUD_API_KEY,
                SAMBANOVA_API_KEY, SARVAM_API_KEY, SCALEWAY_API_KEY, SCNET_API_KEY, SCX_API_KEY, SENSENOVA_API_KEY,
                SILICONFLOW_API_KEY, SILICONFLOW_CN_API_KEY, SNOWFLAKE_CORTEX_PAT, STACKIT_API_KEY,
                STANDARDCOMPUTE_API_KEY, STEPFUN_API_KEY, SUBCONSCIOUS_API_KEY, SUBMODEL_INSTAGEN_ACCESS_KEY,
                SYNTHETIC_API_KEY, TEMPR_API_KEY, TENCENT_CODING_PLAN_API_KEY, TENCENT_TOKENHUB_API_KEY,
                TENCENT_TOKEN_PLAN_API_KEY, TENSORX_API_KEY, THEGRID_API_KEY, TINFOIL_API_KEY, TINKER_API_KEY,
                TOGETHER_API_KEY, TOKENGO_API_KEY, TOKENROUTER_API_KEY, TRUSTEDROUTER_API_KEY, UMANS_AI_API_KEY,
                UMANS_AI_CODING_PLAN_API_KEY, UNOROUTER_API_KEY, UPSTAGE_API_KEY, VANCINE_API_KEY, VENICE_API_KEY,
                VISPARK_LAB_API_KEY, VIVGRID_API_KEY, VULTR_API_KEY, WAFER_API_KEY, WALLABY_API_KEY, WANDB_API_KEY,
                WATSONX_AI_APIKEY, XAI_API_KEY, XIAOMI_API_KEY, XPERSONA_API_KEY, ZELDOC_API_KEY, ZENIFRA_AI_KEY,
                ZENMUX_API_KEY, ZHIPU_API_KEY]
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
    when: {client_id: Ov23li8tweQw6odWQebz}  # Other programs use the same endpoint.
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
