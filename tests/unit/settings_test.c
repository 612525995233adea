#include "core/setup/registry_tokens.h"
#include "core/setup/settings_scrub.h"
#include "tests/unit/unit.h"

static void check(enum settings_format format, const char *text, const char *expected)
{
	const struct buffer content = { (char *)text, .length = strlen(text) };
	scoped(carried_free) struct carried carried = { 0 };
	scoped_settings_file file = { 0 }, again = { 0 };
	scoped_buffer out = { 0 }, second = { 0 };
	struct secret_scanner *scanner;
	struct error err;

	if (settings_parse(&file, format, "f", &content, &err) < 0) {
		assert_string_equal(err.message, expected);
		return;
	}
	assert_int_equal(secrets_load(&scanner, "profiles/" SECRET_RULES, &err), 0);
	settings_scrub(&file, "f", scanner, &carried);
	secrets_free(scanner);
	settings_write(&out, &file);
	assert_string_equal(buffer_text(&out), expected);
	assert_true(carried.list.count || !strstr(text, "hunter2"));
	assert_int_equal(settings_parse(&again, format, "f", &out, &err), 0);
	settings_write(&second, &again);
	assert_string_equal(buffer_text(&second), expected);
}

TEST(npmrc_keeps_what_only_sounds_secret)
{
	check(SETTINGS_NPMRC,
	      "\xef\xbb\xbf; _auth=hunter2\r\n@auth0:registry = https://me:hunter2@r.test/ # "
	      "old\r\n"
	      "//auth.test/:username=me\n//auth.test/:_authToken='hunter2'\nalways-auth\n"
	      "message=\"a; b\"\nca[]=x",
	      "@auth0:registry=https://r.test/\n//auth.test/:username=me\nalways-auth=true\n"
	      "message=\"a; b\"\nca[]=x\n");
}

TEST(ini_keeps_continued_values)
{
	check(SETTINGS_INI,
	      "[global]\nextra-index-url:\n  https://me:hunter2@a.test/\n# b\n  https://b.test/\n"
	      "password = hunter2\n  hunter2\ntimeout=6",
	      "[global]\nextra-index-url = \n    https://a.test/\n    https://b.test/\ntimeout = "
	      "6\n");
	check(SETTINGS_INI, "[a]\nhunter2\n", "f:2: '=' is missing after a key");
}

TEST(words_and_lines)
{
	check(SETTINGS_YARNRC, "registry \"https://r.test\"\n\"_auth\" hunter2\n--install.x true\n",
	      "\"registry\" \"https://r.test\"\n\"--install.x\" true\n");
	check(SETTINGS_YARNRC, "\na \"hunter2\n", "f:2: a value or a closing quote is missing");
	check(SETTINGS_ENV, "GOPROXY=https://me:hunter2@r.test,direct\nGOFLAGS=-a=b\n",
	      "GOPROXY=https://r.test,direct\nGOFLAGS=-a=b\n");
	check(SETTINGS_PROPERTIES,
	      "a\\ b : c\\\n  d\\\\\nrepoPassword hun\\\n  ter2\nurl=https\\://me\\:hunter2@r.test",
	      "a\\ b=cd\\\\\nurl=https://r.test\n");
	check(SETTINGS_NETRC,
	      "# x\nmachine a\n login \"m e\" password hunter2\nmacdef m\nhunter2\n\ndefault login "
	      "x",
	      "");
}

TEST(toml_and_json_stay_valid)
{
	check(SETTINGS_TOML,
	      "[[index]]\nurl = 'https://me:hunter2@r.test'\n[http]\nheaders = {A = 'hunter2'}\n"
	      "tokens = [\n'hunter2',\n]\nretry = 3\n",
	      "index = [{url = \"https://r.test\"}]\n\n[http]\ntokens = []\nretry = 3\n\n"
	      "[http.headers]\n");
	check(SETTINGS_JSON, "{\"a\": [1, \"1\", null], \"token\": \"hunter2\"}",
	      "{\"a\":[1,\"1\",null]}\n");
}

TEST(yaml_keeps_types_and_bounds_aliases)
{
	check(SETTINGS_YAML,
	      "a: &a {npmAuthToken: hunter2, npmAlwaysAuth: true}\nb: *a\nc: ['1', 1]\n"
	      "password: |\n  hunter2\n",
	      "a:\n  npmAlwaysAuth: true\nb:\n  npmAlwaysAuth: true\nc:\n- \"1\"\n- 1\n");
	check(SETTINGS_YAML, "a: &a [*a]", "f:1: it is nested too deeply, or has too many aliases");
}

TEST(xml_stays_valid)
{
	check(SETTINGS_XML,
	      "<s a='&lt;'><!-- hunter2 --><u> a&amp;b </u><password><![CDATA[hunter2]]></password>"
	      "<add key='ClearTextPassword' value='hunter2'/></s>",
	      "<s a=\"&#60;\">\n  <u>a&#38;b</u>\n  <add key=\"ClearTextPassword\"></add>\n</s>\n");
	check(SETTINGS_XML, "<a>\n</b>", "f:2: it is not XML: mismatched tag");
}

TEST(the_users_registry_may_have_a_private_address)
{
	scoped_policy policy = { 0 };
	scoped(registry_tokens_free) struct registry_tokens tokens = { &policy,
								       .variables = json_object() };
	struct registry registry;
	struct endpoint route;
	struct error err;

	assert_true(registry_parse(&registry, "http://Nexus.corp.test:8081/npm"));
	registry_list_add(&tokens.named, &registry);
	assert_int_equal(registry_tokens_add_layer(&tokens, &policy, &err), 0);
	assert_true(policy_route(&policy, "nexus.corp.test", 8081, &route));
	assert_false(policy_route(&policy, "nexus.corp.test", 22, &route));
}

RUN(CASE(the_users_registry_may_have_a_private_address), CASE(npmrc_keeps_what_only_sounds_secret),
    CASE(ini_keeps_continued_values), CASE(words_and_lines), CASE(toml_and_json_stay_valid),
    CASE(yaml_keeps_types_and_bounds_aliases), CASE(xml_stays_valid))
