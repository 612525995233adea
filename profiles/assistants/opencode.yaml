version: 1
description: opencode

assistant:
  programs: [opencode]
  solo_env: {OPENCODE_PERMISSION: '{"*": "allow"}'}
  # One database has the conversations of all sessions, so --continue could take another's.
  resume_files: [.local/share/opencode/log/*.log]
  resume_log: >-
    timestamp=(?<time>\S+) \S+ run=(?<process>\S+)
    message=stream (?:.*session\.id=(?<id>ses_\w+) .*mode=primary)?
  resume_arguments: [--session]
  resume_options: [--agent=, --auto, --log-level=, --mini, -m=, --model=, --pure]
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
    ~/.config/opencode/command: markdown
    ~/.config/opencode/agent: markdown
    ~/.config/opencode/mode: markdown
    .opencode/opencode.json: jsonc
    .opencode/opencode.jsonc: jsonc
    .opencode/command: markdown
    .opencode/agent: markdown
    .opencode/mode: markdown
    ~/.opencode/opencode.json: jsonc
    ~/.opencode/opencode.jsonc: jsonc
    ~/.opencode/command: markdown
    ~/.opencode/agent: markdown
    ~/.opencode/mode: markdown
    ${OPENCODE_CONFIG_DIR}/opencode.json: jsonc
    ${OPENCODE_CONFIG_DIR}/opencode.jsonc: jsonc
    ${OPENCODE_CONFIG_DIR}/command: markdown
    ${OPENCODE_CONFIG_DIR}/agent: markdown
    ${OPENCODE_CONFIG_DIR}/mode: markdown
    ${OPENCODE_CONFIG_CONTENT}: jsonc
  scripts: [.plugin, .formatter.*.command, .lsp.*.command]
  servers: [.mcp.*]
  references: ["{env:"]
  named_files: [.instructions, .skills.paths, .agent.*.prompt, .command.*.template]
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
      id: [opencode, opencode-go]
      when: &opencode [OPENCODE_API_KEY, .provider.opencode.options.apiKey]
      keys: *opencode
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
      id: [minimax, minimax-coding-plan]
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
      id: [zai, zai-coding-plan]
      when: &zai [ZHIPU_API_KEY, .provider.zai.options.apiKey]
      keys: *zai
      url: ["${.provider.zai.options.baseURL}", https://api.z.ai]
    # These tokens have other uses, so they become credentials only if the model needs them.
    - name: github-copilot
      id: github-copilot
      when: .provider.github-copilot.options.apiKey
      keys: [GITHUB_TOKEN, .provider.github-copilot.options.apiKey]
      url: ["${.provider.github-copilot.options.baseURL}", https://api.githubcopilot.com]
    - name: huggingface
      id: huggingface
      when: .provider.huggingface.options.apiKey
      keys: [HF_TOKEN, .provider.huggingface.options.apiKey]
      url: ["${.provider.huggingface.options.baseURL}", https://router.huggingface.co]
    - name: any other
      model: ["${--model}", "${-m}", "${.model}"]
      models: [.small_model, .agent.*.model, .mode.*.model, .command.*.model]
      enabled: .enabled_providers
      disabled: .disabled_providers
      exempt: [auth, providers, models, mcp, session, stats, export, import, db, completion, --help, -h, --version, -v]
      # The key variables in the catalogue that opencode last fetched on the host, then those in its built-in one,
      # each with the provider that it chooses.
      detects: [~/.cache/opencode/models.json .*.env, $XDG_CACHE_HOME/opencode/models.json .*.env,
                302AI_API_KEY=302ai, ABACUS_API_KEY=abacus, ABLIT_KEY=abliteration-ai, ABOVE_API_KEY=above,
                AGENTROUTER_API_KEY=agentrouter, AGNES_API_KEY=agnes, AI21_API_KEY=ai21, AIAND_API_KEY=aiand,
                AICORE_SERVICE_KEY=sap-ai-core, AIHUBMIX_API_KEY=aihubmix, AIMLAPI_API_KEY=aimlapi,
                AINETCAFE_API_KEY=ainetcafe, AIXY_API_KEY=aixy, AI_GATEWAY_API_KEY=vercel, AI_ROUTER_API_KEY=ai-router,
                AKI_IO_API_KEY=aki-io, ALIBABA_CODING_PLAN_API_KEY=alibaba-coding-plan,
                ALIBABA_CODING_PLAN_API_KEY=alibaba-coding-plan-cn, ALIBABA_TOKEN_PLAN_API_KEY=alibaba-token-plan,
                ALIBABA_TOKEN_PLAN_API_KEY=alibaba-token-plan-cn, AMBIENT_API_KEY=ambient, AMD_API_KEY=amd,
                ANTHROPIC_API_KEY=anthropic, ANYAPI_API_KEY=anyapi, ARCEE_API_KEY=arcee, ARK_API_KEY=volcengine,
                ARK_CODING_PLAN_API_KEY=volcengine-coding-plan, ATOMIC_CHAT_API_KEY=atomic-chat, AURIKO_API_KEY=auriko,
                AWS_ACCESS_KEY_ID=amazon-bedrock, AZURE_API_KEY=azure,
                AZURE_COGNITIVE_SERVICES_API_KEY=azure-cognitive-services, BAILING_API_TOKEN=bailing,
                BASETEN_API_KEY=baseten, BEE_API_KEY=bee, BERGET_API_KEY=berget, BLUECLAW_API_KEY=blueclaw,
                BOTHUB_API_KEY=bothub, BOUNDLESS_API_KEY=boundless, CEREBRAS_API_KEY=cerebras, CHUTES_API_KEY=chutes,
                CLARIFAI_PAT=clarifai, CLAUDINIO_API_KEY=claudinio, CLINE_API_KEY=cline-pass,
                CLOUDFERRO_SHERLOCK_API_KEY=cloudferro-sherlock, CLOUDFLARE_API_KEY=cloudflare-workers-ai,
                CLOUDFLARE_API_TOKEN=cloudflare-ai-gateway, CMD_API_KEY=commandcode, COHERE_API_KEY=cohere,
                CORAL_API_KEY=coralbricks, CORTECS_API_KEY=cortecs, CROSSMODEL_API_KEY=crossmodel,
                CRUSOE_API_KEY=crusoe, DAOXE_API_KEY=daoxe, DASHSCOPE_API_KEY=alibaba, DASHSCOPE_API_KEY=alibaba-cn,
                DATABRICKS_TOKEN=databricks, DEEPINFRA_API_KEY=deepinfra, DEEPSEEK_API_KEY=deepseek,
                DIGITALOCEAN_ACCESS_TOKEN=digitalocean, DINFERENCE_API_KEY=dinference, DRUN_API_KEY=drun,
                EBCLOUD_API_KEY=ebcloud, ECHO_API_KEY=echo, EDENAI_API_KEY=edenai, EMPIRIOLABS_API_KEY=empiriolabs,
                ENGY_API_KEY=engy, EVROC_API_KEY=evroc, FASTROUTER_API_KEY=fastrouter, FIREWORKS_API_KEY=fireworks-ai,
                FREEMODEL_API_KEY=freemodel, FRIENDLI_TOKEN=friendli, FROGBOT_API_KEY=frogbot, GEMINI_API_KEY=google,
                GITHUB_TOKEN=github-copilot, GITLAB_TOKEN=gitlab, GMICLOUD_API_KEY=gmicloud, GOOGLE_API_KEY=google,
                GOOGLE_APPLICATION_CREDENTIALS=google-vertex, GOOGLE_APPLICATION_CREDENTIALS=google-vertex-anthropic,
                GOOGLE_GENERATIVE_AI_API_KEY=google, GREENPT_API_KEY=greenpt, GROQ_API_KEY=groq,
                HELICONE_API_KEY=helicone, HETZNER_API_KEY=hetzner, HF_TOKEN=huggingface, HPC_AI_API_KEY=hpc-ai,
                HYPER_API_KEY=hyper, IMPOSSIBL_API_KEY=impossibl, INCEPTION_API_KEY=inception,
                INCEPTRON_API_KEY=inceptron, INCO_API_KEY=inco, INFERENCE_API_KEY=inference, INFERX_API_KEY=inferx,
                INFER_API_KEY=infer, INFOMANIAK_API_KEY=infomaniak, IOINTELLIGENCE_API_KEY=io-net,
                ITERACOMPUTE_API_KEY=iteracompute, JALAPENO_API_KEY=jalapeno, JIEKOU_API_KEY=jiekou,
                KENARI_API_KEY=kenari, KILO_API_KEY=kilo, KIMI_API_KEY=kimi-code-plan-cn,
                KIMI_API_KEY=kimi-code-plan-global, KLOKINTEGRATION_API_KEY=klokintegration, KOSMIK_API_KEY=kosmik,
                KUAE_API_KEY=kuae-cloud-coding-plan, LILAC_API_KEY=lilac, LIQUID_API_KEY=liquid,
                LLMGATEWAY_API_KEY=llmgateway, LLMGATEWAY_API_KEY=llmgateway-providers, LLMTECH_API_KEY=llmtech,
                LLMTR_API_KEY=llmtr, LMSTUDIO_API_KEY=lmstudio, LONGCAT_API_KEY=longcat, LOWROUTER_API_KEY=lowrouter,
                LUCIDQUERY_API_KEY=lucidquery, LYNKR_API_KEY=lynkr, MEGANOVA_API_KEY=meganova, MELIOUS_API_KEY=melious,
                MERGE_GATEWAY_API_KEY=merge-gateway, META_MODEL_API_KEY=meta, MINIMAX_API_KEY=minimax,
                MINIMAX_API_KEY=minimax-cn, MINIMAX_API_KEY=minimax-cn-coding-plan, MINIMAX_API_KEY=minimax-coding-plan,
                MISTRAL_API_KEY=mistral, MIXLAYER_API_KEY=mixlayer, MOARK_API_KEY=moark, MODAL_PROXY_TOKEN=modal,
                MODELIS_API_KEY=modelis, MODELSCOPE_API_KEY=modelscope, MODEL_ORACLE_API_KEY=model-oracle-ai,
                MODULAR_API_KEY=modular, MOONSHOT_API_KEY=moonshotai, MOONSHOT_API_KEY=moonshotai-cn,
                MORPH_API_KEY=morph, MUNITO_API_KEY=munito, MUNITO_API_KEY=munito-eu, NANO_GPT_API_KEY=nano-gpt,
                NAN_API_KEY=nan, NEARAI_API_KEY=nearai, NEBIUS_API_KEY=nebius, NEON_AI_GATEWAY_TOKEN=neon,
                NEOSMITH_API_KEY=neosmith, NEURALWATT_API_KEY=neuralwatt, NOVA_API_KEY=nova, NOVITA_API_KEY=novita-ai,
                NVIDIA_API_KEY=nvidia, OCI_GENAI_API_KEY=oci, OFOX_API_KEY=ofox, OLLAMA_API_KEY=ollama-cloud,
                OPENAI_API_KEY=openai, OPENCODE_API_KEY=opencode, OPENCODE_API_KEY=opencode-go,
                OPENREASON_API_KEY=openreason, OPENROUTER_API_KEY=openrouter, OPPER_API_KEY=opper,
                ORCAROUTER_API_KEY=orcarouter, OVHCLOUD_API_KEY=ovhcloud, PARETO_API_KEY=pareto, PENDRA_API_KEY=pendra,
                PERPLEXITY_API_KEY=perplexity, PERPLEXITY_API_KEY=perplexity-agent, PIONEER_API_KEY=pioneer,
                POE_API_KEY=poe, POOLSIDE_API_KEY=poolside, PRIME_API_KEY=prime, PRIVATEMODE_API_KEY=privatemode-ai,
                QIHANG_API_KEY=qihang-ai, QINIU_API_KEY=qiniu-ai, QVAC_API_KEY=qvac, REFLECTION_API_KEY=reflection,
                REGOLO_API_KEY=regolo-ai, REQUESTY_API_KEY=requesty, ROUTING_RUN_API_KEY=routing-run,
                RUNINFRA_GATEWAY_KEY=runinfra, SAKANA_API_KEY=sakana, SALAD_CLOUD_API_KEY=salad-cloud,
                SAMBANOVA_API_KEY=sambanova, SARVAM_API_KEY=sarvam, SCALEWAY_API_KEY=scaleway,
                SCNET_API_KEY=scnet-token-plan, SCX_API_KEY=scx-ai, SENSENOVA_API_KEY=sensenova,
                SILICONFLOW_API_KEY=siliconflow, SILICONFLOW_CN_API_KEY=siliconflow-cn,
                SNOWFLAKE_CORTEX_PAT=snowflake-cortex, STACKIT_API_KEY=stackit, STANDARDCOMPUTE_API_KEY=standardcompute,
                STEPFUN_API_KEY=stepfun, STEPFUN_API_KEY=stepfun-ai, STEPFUN_API_KEY=stepfun-ai-step-plan,
                STEPFUN_API_KEY=stepfun-step-plan, SUBCONSCIOUS_API_KEY=subconscious,
                SUBMODEL_INSTAGEN_ACCESS_KEY=submodel, SYNTHETIC_API_KEY=synthetic, TEMPR_API_KEY=tempr,
                TENCENT_CODING_PLAN_API_KEY=tencent-coding-plan, TENCENT_TOKENHUB_API_KEY=tencent-tokenhub,
                TENCENT_TOKEN_PLAN_API_KEY=tencent-token-plan, TENSORX_API_KEY=tensorx, THEGRID_API_KEY=the-grid-ai,
                TINFOIL_API_KEY=tinfoil, TINKER_API_KEY=thinkingmachines, TOGETHER_API_KEY=togetherai,
                TOKENGO_API_KEY=tokengo, TOKENROUTER_API_KEY=tokenrouter, TRUSTEDROUTER_API_KEY=trustedrouter,
                UMANS_AI_API_KEY=umans-ai, UMANS_AI_CODING_PLAN_API_KEY=umans-ai-coding-plan,
                UNOROUTER_API_KEY=unorouter, UPSTAGE_API_KEY=upstage, VANCINE_API_KEY=vancine, VENICE_API_KEY=venice,
                VISPARK_LAB_API_KEY=vispark, VIVGRID_API_KEY=vivgrid, VULTR_API_KEY=vultr, WAFER_API_KEY=wafer.ai,
                WALLABY_API_KEY=wallaby, WANDB_API_KEY=wandb, WATSONX_AI_APIKEY=watsonx, XAI_API_KEY=xai,
                XIAOMI_API_KEY=xiaomi, XIAOMI_API_KEY=xiaomi-token-plan-ams, XIAOMI_API_KEY=xiaomi-token-plan-cn,
                XIAOMI_API_KEY=xiaomi-token-plan-sgp, XPERSONA_API_KEY=xpersona, ZELDOC_API_KEY=zeldoc,
                ZENIFRA_AI_KEY=zenifra, ZENMUX_API_KEY=zenmux, ZHIPU_API_KEY=zai, ZHIPU_API_KEY=zai-coding-plan,
                ZHIPU_API_KEY=zhipuai, ZHIPU_API_KEY=zhipuai-coding-plan]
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
  parents: [AGENTS.md, CLAUDE.md]
  copy: [~/.config/opencode/opencode.json, ~/.config/opencode/opencode.jsonc,
         ~/.config/opencode/tui.json, ~/.config/opencode/AGENTS.md, ~/.config/opencode/agent,
         ~/.config/opencode/agents, ~/.config/opencode/command, ~/.config/opencode/commands,
         ~/.config/opencode/skills, ~/.config/opencode/themes, ~/.config/opencode/plugin,
         ~/.config/opencode/plugins, ~/.config/opencode/tool, ~/.config/opencode/tools,
         ~/.config/opencode/package.json, ~/.config/opencode/package-lock.json,
         ~/.config/opencode/skill, ~/.claude/CLAUDE.md, ~/.claude/skills, ~/.agents/skills]
  scratch: [~/.cache/opencode, ~/.config/opencode/node_modules]
  keep:
    - {path: ~/.local/share/opencode/auth.json, shared: true}
    - ~/.local/share/opencode/mcp-auth.json
    - {path: ~/.local/share/opencode/, masked: true}
    - {path: ~/.local/state/opencode/, masked: true}
