# What fumehood needs to know about users' set-ups, whichever assistant runs.
version: 1
description: The fields of MCP servers, and the variables that tools read

assistant:
  # Of two servers with one name, the earlier keeps it.
  server_files:
    $CLAUDE_CONFIG_DIR/.claude.json: &claude [".projects.{workspace}.mcpServers.*", .mcpServers.*]
    ~/.claude.json: *claude
    /etc/claude-code/managed-mcp.json: &json [.mcpServers.*]
    $CODEX_HOME/*config.toml: &codex [.mcp_servers.*]
    ~/.codex/config.toml: *codex
    ~/.codex/*.config.toml: *codex
    /etc/codex/*config.toml: *codex
    $GEMINI_CLI_HOME/.gemini/settings.json: *json
    ~/.gemini/settings.json: *json
    /etc/gemini-cli/*.json: *json
    $GEMINI_CLI_SYSTEM_DEFAULTS_PATH: *json
    $GEMINI_CLI_SYSTEM_SETTINGS_PATH: *json
    $XDG_CONFIG_HOME/opencode/config.json: &opencode [.mcp.*]
    $XDG_CONFIG_HOME/opencode/opencode.json: *opencode
    $XDG_CONFIG_HOME/opencode/opencode.jsonc: *opencode
    ~/.config/opencode/config.json: *opencode
    ~/.config/opencode/opencode.json: *opencode
    ~/.config/opencode/opencode.jsonc: *opencode
    ~/.opencode/opencode.json: *opencode
    ~/.opencode/opencode.jsonc: *opencode
    /etc/opencode/opencode.json: *opencode
    $OPENCODE_CONFIG: *opencode
    $OPENCODE_CONFIG_DIR/opencode.json: *opencode
    $OPENCODE_CONFIG_DIR/opencode.jsonc: *opencode
    $OPENCODE_CONFIG_CONTENT: *opencode
    $CLAUDE_CONFIG_DIR/plugins/cache/*/*/*/*mcp*.json: &plugin [.mcpServers.*, .*]
    $CLAUDE_CONFIG_DIR/plugins/cache/*/*/*/.claude-plugin/plugin.json: *json
    ~/.claude/plugins/cache/*/*/*/*mcp*.json: *plugin
    ~/.claude/plugins/cache/*/*/*/.claude-plugin/plugin.json: *json
    $CODEX_HOME/plugins/cache/*/*/*/.mcp.json: *plugin
    ~/.codex/plugins/cache/*/*/*/.mcp.json: *plugin
    $GEMINI_CLI_HOME/.gemini/extensions/*/gemini-extension.json: *json
    ~/.gemini/extensions/*/gemini-extension.json: *json
    .mcp.json: *json
    .codex/config.toml: *codex
    .gemini/settings.json: *json
    opencode.json: *opencode
    opencode.jsonc: *opencode
    .opencode/opencode.json: *opencode
    .opencode/opencode.jsonc: *opencode
    claude --mcp-config: *json
    claude --plugin-dir/.mcp.json: *plugin
    claude --plugin-dir/.claude-plugin/plugin.json: *json
    codex --config: *codex
    codex -c: *codex
  server_fields:
    command: [command]
    arguments: [args]
    url: [url, httpUrl]
    env: [env, environment]
    headers: [headers, http_headers, bearer_token]
    variables: [bearer_token_env_var, env_http_headers, env_vars]
    directory: [cwd]
    enabled: [enabled]
  project_files: [package.json, pyproject.toml, requirements.txt, setup.py, deno.json, go.mod, Gemfile]
  server_hosts:
    AIRTABLE_API_KEY: [api.airtable.com]
    BRAVE_API_KEY: [api.search.brave.com]
    CONTEXT7_API_KEY: [context7.com, mcp.context7.com]
    EXA_API_KEY: [api.exa.ai]
    FIGMA_API_KEY: [api.figma.com]
    FIRECRAWL_API_KEY: [api.firecrawl.dev]
    GITHUB_PERSONAL_ACCESS_TOKEN: [api.github.com]
    GITLAB_PERSONAL_ACCESS_TOKEN: [gitlab.com]
    LINEAR_API_KEY: [api.linear.app]
    NOTION_TOKEN: [api.notion.com]
    PERPLEXITY_API_KEY: [api.perplexity.ai]
    SLACK_BOT_TOKEN: [slack.com]
    STRIPE_SECRET_KEY: [api.stripe.com]
    SUPABASE_ACCESS_TOKEN: [api.supabase.com]
    TAVILY_API_KEY: [api.tavily.com]

env:
  # Once one of these is passed in, the jail gets the directories that it lists.
  paths: [PYTHONPATH, NODE_PATH, CLASSPATH, GEM_PATH, RUBYLIB, PERL5LIB, CPATH, LIBRARY_PATH, LD_LIBRARY_PATH,
          PKG_CONFIG_PATH]
  # These change what a build or a test does. If the jail lacks one that you have set, you are told.
  expected: [CC, CXX, CFLAGS, CXXFLAGS, CPPFLAGS, LDFLAGS, CPATH, LIBRARY_PATH, LD_LIBRARY_PATH,
             PKG_CONFIG_PATH, "CMAKE_*", NODE_OPTIONS, NODE_PATH, "NPM_CONFIG_*", "YARN_*",
             PYTHONPATH, "PIP_*", "UV_*", "POETRY_*", GOFLAGS, GOOS, GOARCH, "CGO_*", RUSTFLAGS,
             RUSTC_WRAPPER, CARGO_TARGET_DIR, "CARGO_BUILD_*", JAVA_TOOL_OPTIONS, MAVEN_OPTS,
             GRADLE_OPTS, CLASSPATH, ANDROID_HOME, DOTNET_ROOT, GEM_HOME, GEM_PATH, "BUNDLE_*",
             RAILS_ENV, DJANGO_SETTINGS_MODULE, DATABASE_URL, REDIS_URL, PGHOST, PGPORT, PGUSER,
             PGDATABASE, DOCKER_HOST, KUBECONFIG, AWS_PROFILE, CUDA_HOME, CUDA_VISIBLE_DEVICES]
