#include "core/policy/policy.h"

#include <fnmatch.h>

#include "core/policy/assistant.h"
#include "core/policy/glob.h"
#include "core/policy/rule.h"
#include "tests/unit/unit.h"

static struct policy policy;

/* Lowest layer first. */
#define STACK(...) stack((const char *[]){ __VA_ARGS__, NULL })

static void stack(const char *const *layers)
{
	policy_free(&policy);
	policy = (struct policy){ .home = xstrdup("/home/u") };
	for (; *layers; layers++) {
		struct profile *profile = array_push(policy.layers, policy.count);
		scoped_yaml_file root = { 0 };
		struct error err;

		profile->name = xstrdup("test");
		if (yaml_file_parse(&root, "test.yaml", *layers, strlen(*layers), &err) < 0 ||
		    profile_read(profile, &root, &err) < 0)
			fail_msg("%s", err.message);
	}
}

static const char *running(const char *line)
{
	scoped_action action = { .type = ACTION_EXEC };
	struct error err;

	assert_int_equal(command_pattern_parse(&action.exec.argv, line, &err), 0);
	action.exec.path = path_join("/usr/bin", action.exec.argv.items[0]);
	action.exec.real_path = xstrdup(action.exec.path);
	return verdict_names[policy_decide(&policy, &action).verdict];
}

static const char *writing(const char *path)
{
	return verdict_names[policy_decide(&policy, &(struct action){ .type = ACTION_WRITE,
								      .write.path = (char *)path })
				     .verdict];
}

static const char *connecting(const char *host, int port)
{
	return verdict_names[policy_decide(&policy, &(struct action){ .type = ACTION_CONNECT,
								      .net.host = (char *)host,
								      .net.port = port })
				     .verdict];
}

TEST(deny_wins_then_the_highest_match_then_the_highest_default)
{
	STACK("commands: {default: allow, deny: [a], ask: [b], allow: [c]}",
	      "commands: {default: deny, allow: [a, b, d], ask: [d]}");
	assert_string_equal(running("a"), "deny");
	assert_string_equal(running("b"), "allow");
	assert_string_equal(running("c"), "allow");
	assert_string_equal(running("d"), "ask");
	assert_string_equal(running("e"), "deny");
}

TEST(options_are_skipped_to_catch_and_never_to_allow)
{
	STACK("commands: {default: deny, ask: ['git push *'], allow: ['git status']}");
	assert_string_equal(running("git push"), "ask");
	assert_string_equal(running("git -C x --no-pager push -f origin"), "ask");
	assert_string_equal(running("git log push"), "deny");
	assert_string_equal(running("git status"), "allow");
	assert_string_equal(running("git -c core.pager=x status"), "deny");
	assert_string_equal(running("git status -s"), "deny");
}

TEST(an_exact_pattern_matches_nothing_else)
{
	scoped_strlist argv = { 0 };
	scoped_strlist words = { 0 };
	scoped_buffer pattern = { 0 };
	struct error err;

	strlist_add(&argv, "rm");
	strlist_add(&argv, "a 'b\" [c]\\");
	strlist_add(&argv, "*");
	command_pattern_add_exact(&pattern, "rm", &argv);
	assert_int_equal(command_pattern_parse(&words, pattern.data, &err), 0);
	assert_true(command_pattern_match(&words, "rm", &argv, false));
	*argv.items[2] = 'x';
	assert_false(command_pattern_match(&words, "rm", &argv, false));
}

TEST(paths_follow_gitignore)
{
	STACK("files: {default: ask, deny: [/top, 'out/', 'a/**/z', '*.key', '!public.key', "
	      "'~/.bashrc']}");
	assert_string_equal(writing("top"), "deny");
	assert_string_equal(writing("sub/top"), "ask");
	assert_string_equal(writing("sub/out/x"), "deny");
	assert_string_equal(writing("out"), "ask");
	assert_string_equal(writing("a/z"), "deny");
	assert_string_equal(writing("a/b/c/z"), "deny");
	assert_string_equal(writing("d/private.key"), "deny");
	assert_string_equal(writing("d/public.key"), "ask");
	assert_string_equal(writing("/home/u/.bashrc"), "deny");
	assert_string_equal(writing("/tmp/private.key"), "allow");
}

TEST(a_host_without_a_port_allows_the_web_and_denies_all)
{
	STACK("network: {default: ask, allow: ['*.example.org', 'db.test:5432'], deny: "
	      "[bad.example.org]}");
	assert_string_equal(connecting("a.example.org", 443), "allow");
	assert_string_equal(connecting("a.example.org", 22), "ask");
	assert_string_equal(connecting("evilexample.org", 443), "ask");
	assert_string_equal(connecting("bad.example.org", 22), "deny");
	assert_string_equal(connecting("db.test", 5432), "allow");
	assert_string_equal(connecting("db.test", 80), "ask");
	STACK("network: {default: deny, allow: []}");
	assert_string_equal(connecting("a.example.org", 443), "deny");
}

TEST(an_untrusted_profile_cannot_make_a_host_the_assistants_own)
{
	const struct action action = { .type = ACTION_CONNECT,
				       .net.host = "a.test",
				       .net.port = 443 };

	STACK("{assistant: {programs: [helper]}, network: {allow: [a.test]}}");
	assert_true(assistant_owns_host(&policy, &action));
	policy.layers[0].untrusted = true;
	assert_false(assistant_owns_host(&policy, &action));
}

static bool may_dial(const char *text, bool named)
{
	struct in6_addr address;
	scoped_free char *objection = NULL;

	assert_true(address_parse(&address, text));
	objection = policy_check_address(&policy, &address, 80, named);
	return !objection;
}

TEST(only_a_company_address_is_asked_about)
{
	static const char *const asked[] = { "10.9.0.1", "192.168.0.1", "100.64.0.1", "fd12::1" };
	static const char *const never[] = { "127.0.0.1",	"::1",
					     "169.254.169.254", "fe80::1",
					     "100.100.100.200", "fd00:ec2::254",
					     "fd20:ce::254",	"64:ff9b:1::a9fe:a9fe",
					     "224.0.0.1",	"2600::1" };
	struct action action = { .type = ACTION_CONNECT,
				 .net.host = "10.9.0.1",
				 .net.port = 80,
				 .net.private_why = "why" };
	struct in6_addr address;

	for (size_t i = 0; i < ARRAY_SIZE(asked); i++)
		assert_true(address_parse(&address, asked[i]) && address_is_intranet(&address));
	for (size_t i = 0; i < ARRAY_SIZE(never); i++)
		assert_true(address_parse(&address, never[i]) && !address_is_intranet(&address));
	STACK("network: {default: allow, allow: ['*']}");
	assert_int_equal(policy_decide(&policy, &action).verdict, VERDICT_ASK);
	STACK("network: {default: ask, allow: [10.9.0.1]}");
	assert_int_equal(policy_decide(&policy, &action).verdict, VERDICT_ALLOW);
	STACK("network: {default: ask, deny: ['10.*']}");
	assert_int_equal(policy_decide(&policy, &action).verdict, VERDICT_DENY);
}

TEST(special_addresses_need_naming)
{
	static const char *const special[] = {
		"127.0.0.1",
		"0.0.0.0",
		"10.1.2.3",
		"172.31.0.1",
		"192.168.0.1",
		"169.254.169.254",
		"100.100.100.200",
		"::1",
		"::",
		"fe80::1",
		"fd00:ec2::254",
		"::ffff:10.0.0.1",
		"64:ff9b::a9fe:a9fe",
		"224.0.0.1",
	};

	STACK("network: {allow: ['*', 10.9.9.9]}");
	for (size_t i = 0; i < ARRAY_SIZE(special); i++) {
		if (may_dial(special[i], false) || !may_dial(special[i], true))
			fail_msg("%s", special[i]);
	}
	assert_true(may_dial("10.9.9.9", false) && may_dial("172.32.0.1", false) &&
		    may_dial("2600::1", false));
}

TEST(names_have_one_form)
{
	char host[HOST_MAX + 1];

	assert_true(host_normalise(host, "API.Example.ORG."));
	assert_string_equal(host, "api.example.org");
	assert_false(host_normalise(host, "a b"));
	assert_false(host_normalise(host, "a..b"));
	assert_false(host_normalise(host, ""));
}

static const char *spell(char out[8], unsigned int number, const char *letters)
{
	size_t length = 0;

	for (; number; number = (number - 1) / strlen(letters))
		out[length++] = letters[(number - 1) % strlen(letters)];
	out[length] = '\0';
	return out;
}

TEST(every_short_glob_matches_as_in_fnmatch)
{
	char glob[8], text[8];

	for (unsigned int i = 0; strlen(spell(glob, i, "ab*?[]\\!")) <= 5; i++)
		for (unsigned int j = 0; strlen(spell(text, j, "ab[]\\")) <= 3; j++)
			if (glob_matches(glob, text) != (fnmatch(glob, text, 0) == 0))
				fail_msg("%s and %s", glob, text);
}

RUN(CASE(every_short_glob_matches_as_in_fnmatch),
    CASE(deny_wins_then_the_highest_match_then_the_highest_default),
    CASE(options_are_skipped_to_catch_and_never_to_allow),
    CASE(an_exact_pattern_matches_nothing_else), CASE(paths_follow_gitignore),
    CASE(a_host_without_a_port_allows_the_web_and_denies_all), CASE(special_addresses_need_naming),
    CASE(only_a_company_address_is_asked_about), CASE(names_have_one_form),
    CASE(an_untrusted_profile_cannot_make_a_host_the_assistants_own))
