# What fumehood needs to know about users' set-ups, whichever assistant runs.
version: 1
description: The fields of MCP servers, and the variables that tools read

assistant:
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
