#include "core/policy/policy.h"
#include "core/supervisor/mcp_excerpt.h"
#include "core/supervisor/mcp_pins.h"
#include "tests/unit/unit.h"

static struct policy policy;
static struct error err;

static int add_layer(const char *section, bool untrusted)
{
	struct profile *layer = array_push(policy.layers, policy.count);
	scoped_buffer text = { 0 };

	*layer = (struct profile){ xstrdup("test"), .untrusted = untrusted };
	buffer_printf(&text, "version: 1\nmcp: %s", section);
	return profile_parse(layer, "test.yaml", &text, &err);
}

static void use(const char *section)
{
	policy_free(&policy);
	if (add_layer(section, false) < 0)
		fail_msg("%s", err.message);
}

/* A backtick stands for a double quote. */
static const char *verdict(const char *request)
{
	scoped_free char *text = xstrdup(request);
	scoped_action action = { 0 };

	text_replace(&text, "`", "\"");
	if (mcp_pattern_read_action(&action, text, &err) < 0)
		fail_msg("%s", err.message);
	return verdict_names[policy_decide(&policy, &action).verdict];
}

TEST(an_allow_rule_reads_narrowly_and_a_deny_rule_widely)
{
	static const struct {
		const char *condition, *arguments;
		bool allows, denies;
	} cases[] = {
		{ "p: '/a/*'", "`p`:`/a/b/c`", true, true },
		{ "p: '/a/*'", "`p`:`/b`", false, false },
		{ "p: '/a/*'", "`q`:`/a/b`", false, false },
		{ "p: '/a/*'", "`p`:`/a/../b`", false, true },
		{ "p: '/a/*'", "`p`:`/a/%2e%2E/b`", false, true },
		{ "p: '/a/*'", "`p`:`/a/..\\\\b`", false, true },
		{ "p: '/a/*'", "`p`:`/a/b..c`", true, true },
		{ "p: '/a/*'", "`p`:`/b/..//./a/c`", false, true },
		{ "p: '/a/*'", "`p`:`../../a/c`", false, true },
		{ "p: '/a/*'", "`p`:`file:///a/c`", false, true },
		{ "p: '/a/*'", "`p`:`/a/b\\n/c`", false, true },
		{ "p: '/a/*'", "`p`:`/a/b\\u0000c`", false, true },
		{ "p: '/a/*'", "`p`:`//a/x://y/../../c`", false, true },
		{ "p: '/a/*'", "`p`:`//a/b%2f..%2f../../c`", false, true },
		{ "p: '/a/*'", "`p`:`/x\\n/y/../../a/../a/c`", false, true },
		{ "p.host: x", "`p`:{`host`:`x`,`ho\u017ft`:`y`}", false, true },
		{ "sk: x", "`\u017f\u212a`:`x`", false, true },
		{ "p: 'drop *'", "`p`:`select 1;\\r\\n  DROP t`", false, true },
		{ "p: main", "`p`:`x\\u0000main`", false, true },
		{ "p: main", "`p`:`main `", false, true },
		{ "p: main", "`p`:`mainly`", false, false },
		{ "p: main", "`P`:`main`", false, true },
		{ "p: main", "`p`:`main`,`P`:`other`", false, true },
		{ "p: main", "`p`:[`main`,[`main`]]", true, true },
		{ "p: main", "`p`:[`main`,`other`]", false, true },
		{ "p: main", "`p`:[]", false, false },
		{ "p: main", "`p`:{`name`:`main`}", false, true },
		{ "p: '*'", "`p`:{}", true, true },
		{ "p: '*'", "", false, false },
		{ "p: 100", "`p`:1e2", true, true },
		{ "p: 0.1", "`p`:0.10", true, true },
		{ "p: 0", "`p`:-0.0", true, true },
		{ "p: 9007199254740993", "`p`:9007199254740993.0", false, true },
		{ "p: true", "`p`:true", true, true },
		{ "p: true", "`p`:null", false, false },
		{ "p.q: x", "`p`:[{`q`:`x`},{`q`:`x`}]", true, true },
		{ "p.q: x", "`p`:[{`q`:`x`},{}]", false, true },
		{ "p.q: x", "`p.q`:`x`,`p`:{`q`:`y`}", false, true },
		{ "p: x, q: y", "`p`:`x`,`q`:`z`", false, false },
	};

	for (size_t i = 0; i < 2 * ARRAY_SIZE(cases); i++) {
		const char *list = i % 2 ? "deny" : "allow";
		scoped_free char *section =
			xasprintf("{default: ask, %s: [{match: s/t, arguments: {%s}}]}", list,
				  cases[i / 2].condition);
		scoped_free char *call = xasprintf("s/t {%s}", cases[i / 2].arguments);

		use(section);
		if (text_equal(verdict(call), list) !=
		    (i % 2 ? cases[i / 2].denies : cases[i / 2].allows))
			fail_msg("%s gives %s for %s", section, verdict(call), call);
	}
}

TEST(each_operation_has_its_own_rules_and_default)
{
	use("{default: ask, allow: ['a/*'], deny: ['read a/file:///etc/*', 'input b']}");
	assert_string_equal(verdict("a/t"), "allow");
	assert_string_equal(verdict("b/a/t"), "ask");
	assert_string_equal(verdict("read b/file:///etc/passwd"), "allow");
	assert_string_equal(verdict("read a/file:///tmp/../etc/passwd"), "deny");
	assert_string_equal(verdict("sampling a"), "ask");
	assert_string_equal(verdict("input a"), "allow");
	assert_string_equal(verdict("input b"), "deny");
	policy.tightened = true;
	assert_string_equal(verdict("input a"), "ask");
	use("{default: deny}");
	assert_string_equal(verdict("read a/x"), "deny");
}

TEST(a_second_server_of_a_name_gets_its_restrictions_only)
{
	use("{default: deny, allow: [db/a, '*/b', '*/c'], ask: [db/b], deny: [db/c]}");
	assert_string_equal(verdict("db@3fa1c2/a"), "deny");
	assert_string_equal(verdict("db@3fa1c2/b"), "ask");
	assert_string_equal(verdict("db@3fa1c2/c"), "deny");
}

TEST(an_untrusted_layer_only_tightens)
{
	use("{default: ask, allow: ['a/*']}");
	assert_int_equal(add_layer("{default: allow, allow: ['b/*'], ask: [a/t]}", true), 0);
	assert_string_equal(verdict("a/t"), "ask");
	assert_string_equal(verdict("a/u"), "allow");
	assert_string_equal(verdict("b/t"), "ask");
}

TEST(a_saved_pattern_matches_only_its_own_tool_and_server)
{
	static const struct mcp_action calls[] = {
		{ .server = "a", .tool = "*", .identity = "00000000000000001" },
		{ .server = "a", .tool = "t", .identity = "00000000000000001" },
		{ .server = "a", .tool = "t", .identity = "11111111111111111" },
		{ .server = "a", .tool = "t #0000000000000000", .identity = "11111111111111111" },
		{ .server = "a", .tool = "t\\", .identity = "00000000000000001" },
		{ .server = "*", .tool = "a/t", .identity = "00000000000000001" },
		{ .server = "read a", .tool = "t", .identity = "00000000000000001" },
		{ MCP_SAMPLING, .server = "a", .tool = "", .identity = "00000000000000001" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
		scoped_buffer exact = { 0 };
		scoped_free char *bound = NULL;
		struct mcp_pattern *pattern;

		mcp_pattern_add(&exact, &calls[i], false);
		bound = mcp_pattern_bind(exact.data, &calls[i], i % 2 ? calls[2].identity : NULL);
		assert_int_equal(mcp_pattern_parse(&pattern, bound, &err), 0);
		for (size_t j = 0; j < ARRAY_SIZE(calls); j++)
			assert_int_equal(mcp_pattern_matches(pattern, &calls[j], false), i == j);
		mcp_pattern_free(pattern);
	}
}

TEST(a_bad_rule_names_its_line_and_the_fix)
{
	static const char *const cases[][2] = {
		{ "{allow: [github]}", "SERVER/TOOL" },
		{ "{allow: [github/]}", "SERVER/TOOL" },
		{ "{deny: [sampling a/b]}", "sampling SERVER" },
		{ "{deny: [{match: a/b, max_calls: 1}]}", "under allow or ask" },
		{ "{allow: [{match: a/b, max_calls: -1}]}", "whole number" },
		{ "{allow: [{match: a/b, arguments: {p: {q: x}}}]}", "'p.NAME'" },
		{ "{allow: [{match: a/b, args: {p: x}}]}", "args" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		policy_free(&policy);
		assert_int_equal(add_layer(cases[i][0], false), -1);
		if (!text_starts(err.message, "test.yaml:2") || !strstr(err.message, cases[i][1]))
			fail_msg("%s: %s", cases[i][0], err.message);
	}
}

TEST(an_excerpt_is_bounded_and_keeps_what_follows_a_long_value)
{
	scoped_json *value = json_pack("{s[] ss#}", "list", "last", "a\0b", 3), *copy = NULL;
	scoped_redactor *redactor = NULL;
	struct secret_scanner *scanner;
	bool is_short = false;

	for (int i = 0; i < 10000; i++)
		json_array_append_new(json_object_get(value, "list"), json_string("ééééééééé"));
	assert_int_equal(secrets_load(&scanner, "profiles/" SECRET_RULES, &err), 0);
	redactor = redactor_new(scanner, NULL);
	copy = mcp_excerpt(redactor, value, 1000, &is_short);
	assert_true(is_short);
	assert_in_range(json_dumpb(copy, NULL, 0, 0), 500, 1000);
	assert_string_equal(field_text(copy, "last"), "a␀b");
}

TEST(a_pin_ignores_the_order_of_keys_and_meta)
{
	scoped_json *first = json_pack("{sisi}", "a", 1, "b", 2);
	scoped_json *second = json_pack("{sisisi}", "b", 2, "_meta", 3, "a", 1);
	const struct digest one = mcp_pins_reduce(first), other = mcp_pins_reduce(second);

	assert_string_equal(one.hex, other.hex);
}

RUN(CASE(an_allow_rule_reads_narrowly_and_a_deny_rule_widely),
    CASE(each_operation_has_its_own_rules_and_default), CASE(an_untrusted_layer_only_tightens),
    CASE(a_second_server_of_a_name_gets_its_restrictions_only),
    CASE(a_saved_pattern_matches_only_its_own_tool_and_server),
    CASE(a_bad_rule_names_its_line_and_the_fix),
    CASE(an_excerpt_is_bounded_and_keeps_what_follows_a_long_value),
    CASE(a_pin_ignores_the_order_of_keys_and_meta))
