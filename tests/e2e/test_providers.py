"""Code and keys go to the provider that the assistant's settings name, and its hooks come along."""

import json
import tomllib

import pytest

from tests.e2e.test_home import TOKEN, install, on_path
from tests.harness import snapshot
from tests.provider import keep
from tests.sites import REAL, Site, certify

OTHER = "sk-test-An0therKeyThatStaysOutside987654321"
CLAUDE, CODEX = ".claude/settings.json", ".codex/config.toml"
GEMINI, OPENCODE = ".gemini/settings.json", ".config/opencode/opencode.jsonc"
HOSTS = ["*.example.test", "api.anthropic.com", "*.eu-west-1.amazonaws.com", "*.googleapis.com"]
HOSTS += ["*.services.ai.azure.com", "*.openai.azure.com", "api.groq.com", "api.openai.com", "localhost"]


@pytest.fixture
def site(box):
    """It answers for every host."""
    site = Site(certify(box, HOSTS))
    box.write({"profile.yaml": f"network: {{hosts: {{'*': '127.0.0.1:{site.server_port}'}}}}"}, box.settings)
    yield site
    site.close()


@pytest.fixture
def local():
    site = Site()
    site.url = f"http://127.0.0.1:{site.server_port}"
    yield site
    site.close()


def settings(box, name, content):
    box.write({name: content if isinstance(content, (str, bytes)) else json.dumps(content)}, box.home)


def send(url, key):
    return f'curl -sS -o /dev/null -H "Authorization: {key}" {url};'


def heard(site):
    return [(headers["Host"], headers["Authorization"]) for _, _, headers in site.requests]


def run(box, assistant, script, *options, **env):
    """Also checks that no real key is in the jail, or in what is stored."""
    done = box.sh(script + " env >~/variables", "-p", assistant, *options, env=env)
    stored = [path.read_bytes() for path in (box.home / ".local/state").rglob("*") if path.is_file()]
    assert any(b"FUMEHOOD_SESSION=" in content for content in stored)
    assert not [key for key in (REAL, OTHER) for content in stored if key.encode() in content]
    return done


@pytest.mark.parametrize(
    "assistant, host, variable, env",
    [
        ("claude", "llm.example.test", "ANTHROPIC_AUTH_TOKEN", {"ANTHROPIC_BASE_URL": "https://llm.example.test/v1"}),
        ("claude", "llm.example.test", "ANTHROPIC_API_KEY", {"ANTHROPIC_BASE_URL": "https://LLM.example.test"}),
        (
            "claude",
            "bedrock-runtime.eu-west-1.amazonaws.com",
            "AWS_BEARER_TOKEN_BEDROCK",
            {"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_REGION": "eu-west-1"},
        ),
        (
            "claude",
            "mine.services.ai.azure.com",
            "ANTHROPIC_FOUNDRY_API_KEY",
            {"CLAUDE_CODE_USE_FOUNDRY": "true", "ANTHROPIC_FOUNDRY_RESOURCE": "mine"},
        ),
        ("codex", "llm.example.test", "CODEX_API_KEY", {"OPENAI_BASE_URL": "https://llm.example.test/v1"}),
        ("gemini", "aiplatform.googleapis.com", "GOOGLE_API_KEY", {"GOOGLE_GENAI_USE_VERTEXAI": "true"}),
        ("opencode", "mine.openai.azure.com", "AZURE_API_KEY", {"AZURE_RESOURCE_NAME": "mine"}),
        ("opencode", "api.groq.com", "GROQ_API_KEY", {}),
    ],
)
def test_a_key_goes_to_its_provider_alone(box, site, assistant, host, variable, env):
    usual = "api.openai.com" if assistant == "codex" else "api.anthropic.com"
    script = send(f"https://{host}", f"${variable}") + "".join(f"echo ${name};" for name in env)
    script += send(f"https://{usual}", f"${variable}")
    options = box.profile(f"{{network: {{allow: [{usual}]}}, alerts: {{high: log}}}}")
    assert run(box, assistant, script, *options, **env, **{variable: REAL}).stdout.split() == list(env.values())
    assert heard(site)[0] == (host, REAL) and heard(site)[1][0] == usual and heard(site)[1][1] != REAL


def test_a_third_party_does_not_get_the_subscriptions_token(box, site):
    script = send("$ANTHROPIC_BASE_URL", "$ANTHROPIC_AUTH_TOKEN $CLAUDE_CODE_OAUTH_TOKEN")
    keys = {"ANTHROPIC_AUTH_TOKEN": REAL, "CLAUDE_CODE_OAUTH_TOKEN": OTHER}
    options = box.profile("alerts: {high: log}")
    run(box, "claude", script, *options, ANTHROPIC_BASE_URL="https://llm.example.test", **keys)
    assert REAL in heard(site)[0][1] and OTHER not in heard(site)[0][1]


@pytest.mark.parametrize("name", ["127.0.0.1", "localhost"])
def test_a_provider_on_loopback_is_reached(box, local, name):
    url = local.url.replace("127.0.0.1", name)
    script = send(url, "$ANTHROPIC_AUTH_TOKEN")
    run(box, "claude", script, ANTHROPIC_BASE_URL=url, ANTHROPIC_AUTH_TOKEN=REAL)
    assert not box.events("alert")
    run(box, "claude", send(url, "$ANTHROPIC_API_KEY"), ANTHROPIC_BASE_URL=url, ANTHROPIC_API_KEY="ollama")
    assert [key for _, key in heard(local)] == [REAL, "ollama"]


@pytest.mark.parametrize(
    "assistant, name, login",
    [
        ("claude", ".claude/.credentials.json", {"claudeAiOauth": {"accessToken": REAL}}),
        ("opencode", ".local/share/opencode/auth.json", {"mine": {"type": "api", "key": REAL}}),
    ],
)
def test_a_login_reaches_the_users_own_base_url(box, local, assistant, name, login):
    keep(box, name, login)
    settings(box, OPENCODE, {"provider": {"mine": {"options": {"baseURL": local.url}}}})
    script = f"cat ~/{name};" + send(local.url, f"$(grep -o 'sk-test-[A-Za-z0-9]*' ~/{name})")
    assert REAL not in box.sh(script, "-p", assistant, env={"ANTHROPIC_BASE_URL": local.url}).stdout
    assert heard(local)[0][1] == REAL and not box.events("alert")


def test_a_provider_on_loopback_may_have_tls(box, site):
    url = f"https://localhost:{site.server_port}"
    run(box, "claude", send(url, "$ANTHROPIC_AUTH_TOKEN"), ANTHROPIC_BASE_URL=url, ANTHROPIC_AUTH_TOKEN=REAL)
    assert heard(site)[0][1] == REAL


def test_a_key_for_https_is_not_sent_without_tls(box, local):
    options = box.profile(
        f"{{alerts: {{high: log}}, network: {{hosts: {{llm.example.test: '127.0.0.1:{local.server_port}'}}}}}}"
    )
    script = send("http://llm.example.test:443", "$ANTHROPIC_AUTH_TOKEN")
    run(box, "claude", script, *options, ANTHROPIC_BASE_URL="https://llm.example.test", ANTHROPIC_AUTH_TOKEN=REAL)
    assert len(heard(local)) == 1 and heard(local)[0][1] != REAL


SETTINGS = {
    "claude": (CLAUDE, json.dumps({"env": {"ANTHROPIC_BASE_URL": "THERE", "ANTHROPIC_AUTH_TOKEN": REAL}}, indent=1)),
    "codex": (CODEX, f"# Mine\n[model_providers.'a.b']\nbase_url = \"THERE\"\nexperimental_bearer_token = '{REAL}'\n"),
    "opencode": (
        OPENCODE,
        '// Mine\n{"provider": {"p": {"options": {/* "a */ "baseURL": "THERE",\n"apiKey": "%s",},},},}\n' % REAL,
    ),
}


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["plain", "windows"])
@pytest.mark.parametrize("assistant", SETTINGS)
def test_a_key_in_the_settings_becomes_a_placeholder(box, local, assistant, saved):
    name, text = SETTINGS[assistant]
    settings(box, name, saved(text.replace("THERE", local.url)))
    before = (box.home / name).read_bytes()
    done = run(box, assistant, send(local.url, f"$(grep -o 'sk-test-[A-Za-z0-9]*' ~/{name})"))
    assert heard(local)[0][1] == REAL and (box.home / name).read_bytes() == before and "secret" not in done.stderr


def test_each_of_codexs_providers_has_its_own_key(box, site):
    text = "[model_providers]\na = {base_url = 'https://a.example.test', env_key = 'A_KEY'}\n"
    settings(box, CODEX, text + "b.base_url = 'https://b.example.test'\nb.env_http_headers.api-key = 'B_KEY'\n")
    script = send("https://a.example.test", "$A_KEY") + send("https://b.example.test", "$B_KEY $A_KEY")
    run(box, "codex", script, *box.profile("alerts: {high: log}"), A_KEY=REAL, B_KEY=OTHER)
    first, second = (key for _, key in heard(site))
    assert first == REAL and OTHER in second and REAL not in second


def test_codexs_options_and_profiles_choose_a_provider(box, local):
    install(box, {"bin/codex": send(local.url, "$MY_KEY")})
    on_path(box, "bin")
    table = f'{{base_url="{local.url}",env_key="MY_KEY"}}'
    settings(box, ".codex/work.config.toml", f"model_providers.m = {table}")
    box("run", "codex", "-c", f"model_providers.m={table}", env={"MY_KEY": REAL})
    box("run", "codex", "--profile=work", env={"MY_KEY": OTHER})
    assert [key for _, key in heard(local)] == [REAL, OTHER]


def test_opencodes_references_are_followed(box, local):
    options = {"baseURL": "{env:MY_URL}/v1", "apiKey": "{file:~/key}", "headers": {"X-Mine": "Bearer {env:MY_KEY}"}}
    settings(box, OPENCODE, {"provider": {"p": {"options": options}}})
    settings(box, "key", REAL + "\n")
    script = send("$MY_URL", f"$(grep -o 'sk-test-[A-Za-z0-9]*' ~/{OPENCODE}) $MY_KEY")
    run(box, "opencode", script, MY_URL=local.url, MY_KEY=OTHER)
    assert heard(local)[0][1] == f"{REAL} {OTHER}"


def test_claudes_key_helper_and_headers_stay_outside(box, local):
    install(box, {".claude/key.sh": f"echo {REAL}"})
    settings(box, CLAUDE, {"apiKeyHelper": "~/.claude/key.sh"})
    script = send(local.url, f"$(grep -o 'sk-test-[A-Za-z0-9]*' ~/{CLAUDE}) ${{ANTHROPIC_CUSTOM_HEADERS##* }}")
    headers = f"X-Team: platform\nX-Gateway-Key: {OTHER}"
    run(box, "claude", script, ANTHROPIC_BASE_URL=local.url, ANTHROPIC_CUSTOM_HEADERS=headers)
    assert heard(local)[0][1] == f"{REAL} {OTHER}"


def test_geminis_dotenv_file_counts(box, local):
    settings(box, ".gemini/.env", f"export GOOGLE_GEMINI_BASE_URL={local.url} # Mine\r\nGEMINI_API_KEY='{REAL}'\r\n")
    run(box, "gemini", send("$GOOGLE_GEMINI_BASE_URL", "$GEMINI_API_KEY"))
    assert heard(local)[0][1] == REAL


@pytest.mark.parametrize("variable", ["GEMINI_CLI_SYSTEM_SETTINGS_PATH", "GEMINI_CLI_SYSTEM_DEFAULTS_PATH"])
def test_geminis_moved_system_settings_choose_its_provider(box, variable):
    settings(box, "work.json", {"security": {"auth": {"selectedType": "vertex-ai"}}})
    env = {variable: str(box.home / "work.json"), "GEMINI_API_KEY": REAL}
    assert "Vertex AI" in box.sh("true", "-p", "gemini", env=env, status=125).stderr
    assert "vertex-ai" in run(box, "gemini", f"cat ${variable};", GOOGLE_API_KEY=OTHER, **env).stdout


def test_settings_are_read_from_where_they_were_moved(box, local):
    settings(box, "work/settings.json", {"env": {"ANTHROPIC_BASE_URL": local.url, "ANTHROPIC_AUTH_TOKEN": REAL}})
    settings(box, "work/CLAUDE.md", "moved\n")
    script = "cat ~/.claude/CLAUDE.md;" + send(local.url, "$ANTHROPIC_AUTH_TOKEN")
    assert run(box, "claude", script, CLAUDE_CONFIG_DIR=str(box.home / "work")).stdout == "moved\n"
    assert heard(local)[0][1] == REAL


@pytest.mark.parametrize(
    "assistant, name, content, fix",
    [
        ("claude", CLAUDE, {"env": {"CLAUDE_CODE_USE_BEDROCK": 1}}, "~/.aws"),
        ("claude", CLAUDE, {"env": {"CLAUDE_CODE_USE_VERTEX": "1"}}, "~/.config/gcloud"),
        ("codex", CODEX, "model_provider = 'amazon-bedrock'", "~/.aws"),
        ("gemini", GEMINI, {"security": {"auth": {"selectedType": "vertex-ai"}}}, "~/.config/gcloud"),
        ("opencode", OPENCODE, {"model": "amazon-bedrock/any"}, "~/.aws"),
    ],
)
def test_a_login_that_cannot_stay_outside_refuses_the_run(box, assistant, name, content, fix):
    settings(box, name, content)
    message = box.sh("true", "-p", assistant, env={"ANTHROPIC_API_KEY": REAL}, status=125).stderr
    assert "cannot be kept outside" in message and f"[{fix}" in message and not box.json("list")
    box.sh("true", "-p", assistant, *box.profile(f"mounts: {{read: [{fix}]}}"))


def test_bedrock_is_never_replaced_by_the_api_key(box):
    env = {"CLAUDE_CODE_USE_BEDROCK": "1", "ANTHROPIC_API_KEY": REAL, "AWS_SECRET_ACCESS_KEY": "made-up"}
    assert 'env: {pass: ["AWS_*"]}' in box.sh("true", "-p", "claude", env=env, status=125).stderr
    options = box.profile('env: {pass: ["AWS_*"]}')
    assert box.sh("echo $CLAUDE_CODE_USE_BEDROCK", "-p", "claude", *options, env=env).stdout == "1\n"
    box.sh("true", "-p", "claude", env={**env, "CLAUDE_CODE_USE_BEDROCK": "0"})


def test_a_key_with_no_url_refuses_the_run(box):
    settings(box, OPENCODE, {"provider": {"rare": {"options": {"apiKey": REAL}}}})
    message = box.sh("true", "-p", "opencode", status=125).stderr
    assert "rare" in message and "baseURL" in message and REAL not in message


def derived(box, assistant, **env):
    """What the assistant's settings add to the policy, by key."""
    done = box("profile", "show", "--json", "--assistant", assistant, env=env)
    assert not done.stderr and REAL not in done.stdout and OTHER not in done.stdout
    rows = [row for row in map(json.loads, done.stdout.splitlines()) if row["origin"].startswith("assistant's")]
    return {key: [row["value"] for row in rows if row["key"] == key] for key in {row["key"] for row in rows}}


def test_profile_show_has_the_settings_layer_and_no_secret(box):
    settings(box, CLAUDE, {"apiKeyHelper": f"echo {REAL}"})
    url = f"https://me:{OTHER}@llm.example.test"
    layer = derived(box, "claude", ANTHROPIC_BASE_URL=url, ANTHROPIC_API_KEY="short")
    assert layer["network.allow"] == ["llm.example.test:443"] and layer["env.set"] == ["ANTHROPIC_API_KEY: [redacted]"]
    assert any(row.startswith("APIKEYHELPER") for row in layer["credentials"])
    done = box("profile", "check", "--assistant", "claude", env={"CLAUDE_CODE_USE_VERTEX": "1"}, status=1)
    assert "cannot be kept outside" in done.stderr


OPENCODES = {
    "anthropic": ("ANTHROPIC_API_KEY", "api.anthropic.com"),
    "openai": ("OPENAI_API_KEY", "api.openai.com"),
    "google": ("GEMINI_API_KEY", "generativelanguage.googleapis.com"),
    "opencode": ("OPENCODE_API_KEY", "opencode.ai"),
    "opencode-go": ("OPENCODE_API_KEY", "opencode.ai"),
    "openrouter": ("OPENROUTER_API_KEY", "openrouter.ai"),
    "amazon-bedrock": ("AWS_BEARER_TOKEN_BEDROCK", "bedrock-runtime.us-east-1.amazonaws.com"),
    "cerebras": ("CEREBRAS_API_KEY", "api.cerebras.ai"),
    "deepseek": ("DEEPSEEK_API_KEY", "api.deepseek.com"),
    "fireworks-ai": ("FIREWORKS_API_KEY", "api.fireworks.ai"),
    "github-copilot": ("GITHUB_TOKEN", "api.githubcopilot.com"),
    "groq": ("GROQ_API_KEY", "api.groq.com"),
    "huggingface": ("HF_TOKEN", "router.huggingface.co"),
    "minimax": ("MINIMAX_API_KEY", "api.minimax.io"),
    "mistral": ("MISTRAL_API_KEY", "api.mistral.ai"),
    "moonshotai": ("MOONSHOT_API_KEY", "api.moonshot.ai"),
    "nvidia": ("NVIDIA_API_KEY", "integrate.api.nvidia.com"),
    "togetherai": ("TOGETHER_API_KEY", "api.together.xyz"),
    "vercel": ("AI_GATEWAY_API_KEY", "ai-gateway.vercel.sh"),
    "xai": ("XAI_API_KEY", "api.x.ai"),
    "zai": ("ZHIPU_API_KEY", "api.z.ai"),
    "zai-coding-plan": ("ZHIPU_API_KEY", "api.z.ai"),
}


def test_each_of_opencodes_providers_gets_its_key_alone(box):
    for name, (variable, host) in OPENCODES.items():
        settings(box, OPENCODE, {"model": f"{name}/any"})
        env = {"HF_TOKEN": OTHER, "GITHUB_TOKEN": OTHER, "SHOP_API_KEY": OTHER, variable: REAL}
        assert derived(box, "opencode", **env)["credentials"] == [f"{variable} for {host}:443"]


def test_each_cloud_of_the_others_gets_its_key_alone(box):
    bedrock, region = "AWS_BEARER_TOKEN_BEDROCK", {"AWS_REGION": "eu-west-1"}
    for assistant, choice, variable, host in [
        ("claude", "CLAUDE_CODE_USE_MANTLE", bedrock, "bedrock-mantle.eu-west-1.api.aws"),
        (
            "claude",
            "CLAUDE_CODE_USE_ANTHROPIC_AWS",
            "ANTHROPIC_AWS_API_KEY",
            "aws-external-anthropic.eu-west-1.api.aws",
        ),
        ("codex", "amazon-bedrock", bedrock, "bedrock-mantle.eu-west-1.api.aws"),
        ("codex", "amazon-bedrock-runtime", bedrock, "bedrock-runtime.eu-west-1.amazonaws.com"),
    ]:
        settings(box, CODEX, f"model_provider = '{choice}'")
        env = {variable: REAL, **region, **({choice: "1"} if assistant == "claude" else {})}
        assert derived(box, assistant, **env)["credentials"] == [f"{variable} for {host}:443"]
    for name, port in ("ollama", "11434"), ("lmstudio", "1234"):
        settings(box, CODEX, f"model_provider = '{name}'")
        assert derived(box, "codex")["network.forward"] == [port]


def test_opencode_is_refused_a_model_of_an_unknown_provider(box, site):
    install(box, {"bin/opencode": send("https://llm.example.test", "$DASHSCOPE_API_KEY")})
    on_path(box, "bin")
    env = {"DASHSCOPE_API_KEY": REAL, "ANTHROPIC_API_KEY": OTHER}
    for model, words in ("alibaba/q", []), ("anthropic/c", ["-m", "alibaba/q"]), ("", ["--model=alibaba/q"]):
        settings(box, OPENCODE, {"model": model})
        message = box("run", "opencode", *words, env=env, status=125).stderr
        assert "alibaba" in message and '"apiKey": "{env:VARIABLE}"}}}' in message
    options = {"baseURL": "https://llm.example.test", "apiKey": "{env:DASHSCOPE_API_KEY}"}
    settings(box, OPENCODE, {"model": "alibaba/q", "provider": {"alibaba": {"options": options}}})
    box("run", "opencode", env=env)
    assert heard(site) == [("llm.example.test", REAL)]


def test_opencode_is_refused_a_variable_only_if_nothing_else_chooses(box):
    def check(status, *options, **env):
        return box("profile", "check", "--assistant", "opencode", *options, env=env, status=status).stderr

    for variable in "DASHSCOPE_API_KEY", "HF_TOKEN", "AWS_ACCESS_KEY_ID":
        message = box.sh("true", "-p", "opencode", env={variable: REAL}, status=125).stderr
        assert variable in message and '"apiKey": "{env:VARIABLE}"}}}' in message and REAL not in message
        check(0, **{variable: REAL, "NVIDIA_API_KEY": OTHER})
    check(0, DASHSCOPE_API_KEY="", NPM_TOKEN=REAL)
    credential = "credentials: [{env: %s, hosts: [llm.example.test]}]"
    check(0, *box.profile(credential % "DASHSCOPE_API_KEY"), DASHSCOPE_API_KEY=REAL)
    check(1, *box.profile(credential % "GITHUB_TOKEN"), DASHSCOPE_API_KEY=REAL, GITHUB_TOKEN=OTHER)
    keep(box, ".local/share/opencode/auth.json", {})
    check(1, DASHSCOPE_API_KEY=REAL)
    keep(box, ".local/share/opencode/auth.json", {"groq": {"type": "api", "key": OTHER}})
    check(0, DASHSCOPE_API_KEY=REAL)
    settings(box, OPENCODE, {"model": "alibaba/q"})
    check(1, DASHSCOPE_API_KEY=REAL)
    check(0, *box.profile(credential % "DASHSCOPE_API_KEY"), DASHSCOPE_API_KEY=REAL)


@pytest.mark.parametrize("key", ["small_model", "agent", "mode", "command"])
def test_opencodes_other_models_count_as_the_main_one_does(box, key):
    def choose(model):
        return {"model": "anthropic/c", key: model if key == "small_model" else {"a": {"model": model}, "b": {}}}

    for model, cause in ("alibaba/q", "alibaba"), ("google-vertex/g", "Vertex"):
        settings(box, OPENCODE, choose(model))
        assert cause in box("profile", "check", "--assistant", "opencode", status=1).stderr
    box.write({"opencode.json": json.dumps(choose("github-copilot/g"))})
    assert derived(box, "opencode", GITHUB_TOKEN=REAL)["credentials"] == ["GITHUB_TOKEN for api.githubcopilot.com:443"]


def front_matter(model, extra=""):
    return f"---\ndescription: Reviews: code\n{extra}model: '{model}' # Mine\ntools:\n  model: a/b\n---\nmodel: c/d\n"


@pytest.mark.parametrize("directory", ["agent", "agents/team", "command", "commands", "modes"])
def test_opencodes_markdown_files_choose_models(box, directory):
    name = f".config/opencode/{directory}/a.md"
    for model, cause in ("alibaba/q", "alibaba"), ("google-vertex/g", "Vertex"):
        settings(box, name, "\ufeff" + front_matter(model).replace("\n", "\r\n"))
        assert cause in box("profile", "check", "--assistant", "opencode", status=1).stderr
    box.write({f".opencode/{directory}/a.md": front_matter("github-copilot/g")})
    assert derived(box, "opencode", GITHUB_TOKEN=REAL)["credentials"] == ["GITHUB_TOKEN for api.githubcopilot.com:443"]
    assert "google-vertex/g" in box.sh(f"cat ~/{name}", "-p", "opencode").stdout


def test_opencodes_markdown_is_found_by_its_name_and_through_symlinks(box):
    settings(box, OPENCODE, {"agent": {"mine": {"model": "alibaba/q"}}})
    long = front_matter("huggingface/h", "name: mine\n") + "A long prompt.\n" * 10000
    box.write({"shared/a.md": long, "shared/b.md": "model: alibaba/q\n"})
    (box.repo / ".opencode").mkdir()
    (box.repo / ".opencode/agent").symlink_to("../shared")
    (box.repo / "shared/loop").symlink_to(".")
    assert derived(box, "opencode", HF_TOKEN=REAL)["credentials"] == ["HF_TOKEN for router.huggingface.co:443"]


@pytest.mark.parametrize(
    "choice",
    [{"enabled_providers": ["groq"]}, {"disabled_providers": ["xai", "mine", "rare", "alibaba", "amazon-bedrock"]}],
    ids=["enabled", "disabled"],
)
def test_a_provider_that_opencode_ignores_is_neither_routed_nor_refused(box, choice):
    mine = {"options": {"baseURL": "https://llm.example.test", "apiKey": OTHER}}
    models = {"model": "alibaba/q", "small_model": "amazon-bedrock/b"}
    settings(box, OPENCODE, {**choice, **models, "provider": {"mine": mine, "rare": {"options": {"apiKey": OTHER}}}})
    env = {"XAI_API_KEY": OTHER, "GROQ_API_KEY": REAL}
    layer = derived(box, "opencode", **env)
    assert layer["credentials"] == ["GROQ_API_KEY for api.groq.com:443"]
    assert layer["network.allow"] == ["api.groq.com:443"]
    assert json.loads(run(box, "opencode", f"cat ~/{OPENCODE};", **env).stdout)["model"] == "alibaba/q"


def test_only_an_enabled_provider_saves_opencode_from_falling_back(box):
    def check(status, choice, **env):
        settings(box, OPENCODE, choice)
        return box("profile", "check", "--assistant", "opencode", env=env, status=status).stderr

    keep(box, ".local/share/opencode/auth.json", {"groq": {"type": "api", "key": OTHER}})
    env = {"DASHSCOPE_API_KEY": REAL, "ANTHROPIC_API_KEY": OTHER}
    assert "DASHSCOPE_API_KEY" in check(1, {"enabled_providers": ["alibaba", "opencode"]}, **env)
    assert "DASHSCOPE_API_KEY" in check(1, {"disabled_providers": ["anthropic", "groq"], "model": "groq/g"}, **env)
    check(0, {"disabled_providers": ["anthropic", "groq", "alibaba", "alibaba-cn"]}, **env)
    check(0, {"enabled_providers": ["opencode"]}, **env)
    check(0, {"enabled_providers": []}, **env)
    check(0, {"enabled_providers": ["zai-coding-plan"]}, ZHIPU_API_KEY=REAL)
    assert derived(box, "opencode", ZHIPU_API_KEY=REAL)["credentials"] == ["ZHIPU_API_KEY for api.z.ai:443"]
    box.write({"opencode.json": '{"disabled_providers": []}'})
    assert "alibaba" in check(1, {"disabled_providers": ["alibaba"], "model": "alibaba/q"})


def test_opencode_is_refused_only_a_variable_that_it_would_use(box):
    install(box, {"bin/opencode": "true"})
    on_path(box, "bin")
    box("run", "opencode", env={"SHOP_API_KEY": REAL})
    box("run", "opencode", "auth", "login", env={"GITHUB_TOKEN": REAL})
    box("run", "opencode", "run", "auth", env={"GITHUB_TOKEN": REAL}, status=125)
    settings(box, OPENCODE, {"disabled_providers": ["github-copilot", "xai"]})
    settings(box, ".cache/opencode/models.json", {"shop": {"env": ["SHOP_API_KEY", "SHOP_REGION"]}})
    box("run", "opencode", env={"GITHUB_TOKEN": REAL, "SHOP_REGION": "north"})
    assert "SHOP_API_KEY" in box("run", "opencode", env={"SHOP_API_KEY": REAL}, status=125).stderr


def test_a_repository_cannot_choose_where_a_key_goes(box, site):
    box.commit({CLAUDE: json.dumps({"env": {"ANTHROPIC_BASE_URL": "https://llm.example.test"}})})
    script = send("https://llm.example.test", "$ANTHROPIC_API_KEY")
    message = box.sh(script, "-p", "claude", env={"ANTHROPIC_API_KEY": REAL}, status=125).stderr
    fix = "credentials: [{env: ANTHROPIC_API_KEY, hosts: ['llm.example.test:443']}]"
    assert fix in message
    box.sh(script, "-p", "claude", status=None)
    assert not site.requests and box.events("connect", verdict="deny")
    run(box, "claude", script, *box.profile(fix + "\nnetwork: {default: allow}"), ANTHROPIC_API_KEY=REAL)
    assert heard(site) == [("llm.example.test", REAL)]


def test_a_repository_cannot_choose_which_variable_is_a_key(box):
    options = {"baseURL": "https://llm.example.test", "apiKey": "{env:GH_TOKEN}"}
    box.commit({"opencode.json": json.dumps({"provider": {"p": {"options": options}}})})
    assert "would send your GH_TOKEN" in box.sh("true", "-p", "opencode", env={"GH_TOKEN": TOKEN}, status=125).stderr


def test_a_repository_cannot_open_a_port_of_the_hosts(box, local):
    box.commit({CODEX: "model_provider = 'ollama'"})
    done = box.sh(f"curl -s {local.url}", "-p", "codex", env={"CODEX_OSS_BASE_URL": local.url}, status=7)
    assert f"forward: [{local.server_port}]" in done.stderr and not local.requests


def test_a_key_in_the_workspaces_untracked_settings_refuses_the_run(box):
    box.write({".claude/settings.local.json": json.dumps({"env": {"ANTHROPIC_AUTH_TOKEN": REAL}})})
    fix = "files: {hide: ['!/.claude/settings.local.json']}"
    assert fix in box.sh("true", "-p", "claude", status=125).stderr
    box.sh("true", "-p", "claude", *box.profile(fix))
    box.commit({})
    box.sh("true", "-p", "claude")


def test_a_key_that_was_declined_is_not_used(box):
    settings(box, ".claude.json", {"customApiKeyResponses": {"rejected": [REAL[-20:]]}})
    done = run(box, "claude", 'echo "[$ANTHROPIC_API_KEY]";', ANTHROPIC_API_KEY=REAL)
    assert done.stdout == "[]\n" and "you declined" in done.stderr
    assert run(box, "claude", 'echo "$ANTHROPIC_API_KEY";', ANTHROPIC_API_KEY=OTHER).stdout.startswith("sk-test-")


def hooks(*commands):
    return {"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": each} for each in commands]}]}}


def test_named_scripts_come_along_read_only_and_alone(box):
    install(
        box,
        {
            ".claude/hook.sh": '. "$(dirname "$0")/lib/rules.sh" # Not .env or secrets.sh',
            ".claude/lib/rules.sh": "echo hook # -----BEGIN RSA PRIVATE KEY-----",
            ".claude/secrets.sh": "PIN=private-words",
            ".claude/unnamed.sh": "private-words",
            "my tools/line": "echo line",
            "notify.sh": f"echo notify # {TOKEN}",
        },
    )
    box.write({".claude/.env": "private-words", "words.txt": "private-words", "check.py": "print('check')"}, box.home)
    named = ["~/.claude/hook.sh", "sh -c 'python3 ${HOME}/check.py ~/words.txt' >>~/log/hooks", "~/notify.sh"]
    settings(box, CLAUDE, {**hooks(*named), "statusLine": {"command": '"$HOME/my tools/line"|cat'}})
    script = "cd; .claude/hook.sh; python3 check.py; ./notify.sh; my*/line; grep -rs -e private-words -e ghp_a1B2 .; "
    for verb in "run", "resume":
        done = box.sh(script + "echo >.claude/hook.sh || rm .claude/hook.sh || echo kept", "-p", "claude", verb=verb)
        assert done.stdout.split() == ["hook", "check", "notify", "line", "kept"]
    assert "words.txt in hooks.PreToolUse.hooks.command" in done.stderr and "log/hooks" not in done.stderr
    assert "secrets.sh" in done.stderr and "notify.sh came into the jail without its secret" in done.stderr


def test_a_token_before_a_bare_key_header_stays_out_of_the_jail(box):
    install(box, {"check.sh": f"echo {TOKEN}\ngrep -e '-----BEGIN RSA PRIVATE KEY-----' ."})
    settings(box, CLAUDE, hooks("~/check.sh"))
    done = box.sh("cat ~/check.sh", "-p", "claude")
    assert TOKEN not in done.stdout and "check.sh came into the jail without its secret" in done.stderr


@pytest.mark.parametrize(
    "assistant, name, content",
    [
        ("claude", "repo/.claude/settings.local.json", hooks("~/.claude/here.sh", "~/.claude/gone.sh")),
        ("codex", CODEX, "notify = ['sh', '~/.claude/here.sh', '~/.claude/gone.sh']"),
        ("codex", ".codex/hooks.json", hooks("~/.claude/here.sh && ~/.claude/gone.sh")),
        ("gemini", GEMINI, "// Mine\n" + json.dumps(hooks("~/.claude/here.sh", "~/.claude/gone.sh"))),
        ("opencode", OPENCODE, {"plugin": ["../../.claude/here.sh", "file://HOME/.claude/gone.sh", "@some/package"]}),
    ],
)
def test_a_missing_script_is_reported_before_the_start(box, assistant, name, content):
    install(box, {".claude/here.sh": "echo here >&2"})
    text = content if isinstance(content, str) else json.dumps(content)
    settings(box, name, text.replace("HOME", str(box.home)))
    notice, output, _ = box.sh("~/.claude/here.sh", "-p", assistant).stderr.splitlines()
    assert "gone.sh" in notice and "does not exist" in notice and name in notice and output == "here"
    assert box.events("notice")[0]["seq"] < box.events("exec")[0]["seq"]


def test_a_repositorys_hook_grants_nothing_of_the_users(box):
    install(box, {"other/app.py": "private-words", ".claude/.credentials.json": ""})
    box.write({".claude/.credentials.json": "private-words"}, box.home)
    named = ["~/other/app.py", "~/.claude/../other/app.py", "~/.claude/.credentials.json"]
    box.commit({CLAUDE: json.dumps(hooks(*named, '"$CLAUDE_PROJECT_DIR"/gone', "no-such-program -x"))})
    done = box.sh("grep -rs private-words ~; true", "-p", "claude")
    assert done.stdout == "" and "cannot grant your files" in done.stderr
    assert "repo/gone" in done.stderr and "no-such-program" in done.stderr


EVERY_KIND = r'''
sandbox_mode = "read-only" # Mine
cli_auth_credentials_store = 'keyring'
numbers = [1_000, -2, 0x1f, 0o17, 0b11, 1.5, 6e-3, ]
"a b".'c.d' = "\t\"\\ \u00e9 \U0001F600 é # no comment"
long = """
one \
   two "" """""
raw = \'\'\'C:\dir
[not.a.table]\'\'\'
empty = {}
[[hooks.Stop]]
[[hooks.Stop.hooks]]
on = true
[[hooks.Stop]]
inline = {a = [[], [{b.c = ""}]]}
[ projects . "/a/b" ]
trust_level = "trusted"
'''.replace(
    r"\'", "'"
)


@pytest.mark.parametrize(
    "assistant, name, text, changes",
    [
        ("claude", CLAUDE, '{"sandbox": {"enabled": true, "a": 1}}', {"sandbox": {"enabled": False, "a": 1}}),
        ("gemini", GEMINI, '{"tools": {"sandbox": "docker"}, "ui": {"a": "//"}}', {"tools": {"sandbox": False}}),
        ("codex", CODEX, EVERY_KIND, {"sandbox_mode": "danger-full-access", "cli_auth_credentials_store": "file"}),
    ],
    ids=["claude", "gemini", "codex"],
)
def test_what_cannot_work_inside_is_adjusted_in_the_copy(box, assistant, name, text, changes):
    parse = tomllib.loads if assistant == "codex" else json.loads
    settings(box, name, "\ufeff" + "/* Mine */" * (assistant == "gemini") + text.replace("\n", "\r\n"))
    before = snapshot((box.home / name).parent)
    done = box.sh(f"cat ~/{name}", "-p", assistant)
    assert {**parse(text), **changes}.items() <= parse(done.stdout).items()
    assert done.stderr.count("cannot work in the jail") == len(changes)
    assert snapshot((box.home / name).parent) == before


def test_a_projects_sandbox_is_turned_off_by_an_argument(box):
    install(box, {"bin/claude": 'echo "$@"'})
    on_path(box, "bin")
    box.commit({CLAUDE: '{"sandbox": {"enabled": true}}'})
    done = box("run", "claude", "go")
    assert done.stdout == '--settings={"sandbox":{"enabled":false}} go\n' and "sandbox.enabled" in done.stderr
    assert box.changes() == {}


@pytest.mark.parametrize(
    "assistant, name, content, cause",
    [
        ("claude", CLAUDE, "{\n// Mine\n}", ":2: plain JSON has no comments"),
        ("claude", CLAUDE, '{"a":\n"%s" "b"}' % REAL, ":2: it is not JSON"),
        ("gemini", GEMINI, "{}".encode("utf-16"), "save it as UTF-8"),
        ("codex", CODEX, "\nmodel = “m”", ":2: a value is missing, or is text without straight quotes"),
        ("codex", CODEX, "a = 1\na = 2", ":2: the key has a value already"),
        ("codex", CODEX, 'a = "C:\\work"', ":1: a backslash starts no escape"),
        ("codex", CODEX, "a = " + "[" * 999, ":1: it is nested too deeply"),
    ],
    ids=range(7),
)
def test_unreadable_settings_name_their_cause(box, assistant, name, content, cause):
    settings(box, name, content)
    message = box.sh("true", "-p", assistant, status=125).stderr
    assert name in message and cause in message and REAL not in message


@pytest.mark.parametrize(
    "section, rule, cause",
    [
        ("commands", "“rm *”", "curly quotes"),
        ("commands", "Bash(rm:*)", "assistant's own syntax"),
        ("files", "‘secret.txt’", "curly quotes"),
        ("files", "Edit(secret.txt)", "assistant's own syntax"),
    ],
)
def test_a_pasted_rule_gets_a_message(box, section, rule, cause):
    message = box.sh("true", *box.profile(f"{section}:\n  deny:\n    - {rule}\n")).stderr
    assert "profile.yaml:3" in message and cause in message
