/* Lines: a pattern, a path, and then the words of a command. */
#include "core/event/command_line.h"
#include "core/net/proxy.h"
#include "core/policy/assistant.h"
#include "core/policy/rule.h"
#include "core/secrets/known_values.h"
#include "core/secrets/scrub.h"
#include "core/util/encoding.h"
#include "core/util/escape.h"
#include "core/util/units.h"
#include "core/util/utf8.h"
#include "tests/fuzz/support.h"

static struct policy policies[4];

void fuzz_set_up(void)
{
	static const char *const assistants[] = { "claude", "codex", "gemini", "opencode" };

	for (size_t i = 0; i < ARRAY_SIZE(policies); i++)
		load_policy(&policies[i], assistants[i], "default");
}

static void try_text(struct bytes text)
{
	scoped_free char *string = bytes_copy(text);
	scoped_buffer shown = { 0 };
	scoped_buffer encoded = { 0 };
	scoped_buffer out = { 0 };
	struct known_values values = { 0 };

	escape_bytes(&shown, text.data, text.length);
	require_sanitize(&shown, "");
	encode_base64(&encoded, text.data, text.length);
	decode_base64(&out, buffer_text(&encoded), encoded.length);
	require(out.length == text.length && !memcmp(buffer_text(&out), text.data, text.length));
	buffer_truncate(&out, 0);
	utf8_repair(&out, text.data, text.length);
	require(utf8_is_valid(buffer_text(&out), out.length));
	decode_percent(&out, text.data, text.length);
	decode_json_escapes(&out, text.data, text.length);
	decode_hex(&out, text.data, text.length);
	scrub_settings(&out, string);
	known_values_add_text(&values, ".env", string);
	known_values_free(&values);
}

static void try_path(const char *path)
{
	scoped_free char *absolute = xasprintf("/%s", path);
	scoped_free char *normal = path_normalise(absolute);
	scoped_free char *again = path_normalise(normal);
	scoped_free char *parent = path_parent(normal);

	require(text_equal(normal, again) && !path_has_component(normal, ".."));
	require(text_equal(path_beneath(normal, parent), path_base(normal)));
}

static void try_pattern(const char *pattern, const struct action *action)
{
	struct rule rule;
	uint64_t number;

	for (enum action_type type = 0; type < SECTIONS; type++) {
		if (rule_init(&rule, type,
			      action->exec.argv.count % 2 ? VERDICT_DENY : VERDICT_ALLOW, pattern,
			      NULL, "fuzz", &ignored) < 0)
			continue;
		if (type == ACTION_EXEC)
			rule_matches(&rule, action);
		else if (type == ACTION_WRITE)
			rule_matches_path(&rule, action->exec.path, false, "/home/u");
		else if (type == ACTION_MCP)
			rule_matches(&rule, &(struct action){ .type = ACTION_MCP,
							      .mcp.server = "a",
							      .mcp.tool = action->exec.path });
		else
			rule_matches(&rule, &(struct action){ .type = ACTION_HTTP,
							      .net.host = "a.org",
							      .net.port = 443,
							      .net.method = "GET",
							      .net.path = action->exec.path });
		rule_free(&rule);
	}
	require(command_pattern_command_length(pattern) <= strlen(pattern));
	proxy_is_excepted(pattern, &(struct endpoint){ "10.0.0.1", 80 });
	units_parse_size(pattern, &number, &ignored);
	units_parse_time(pattern, &number, &ignored);
}

/* What `always` remembers has to match the command that was asked about. */
static void try_exact(const struct action *action)
{
	const char *name = path_base(action->exec.path);
	scoped_buffer pattern = { 0 };
	scoped_strlist words = { 0 };

	command_pattern_add_exact(&pattern, name, &action->exec.argv);
	if (*name && command_pattern_parse(&words, buffer_text(&pattern), &ignored) == 0)
		require(command_pattern_match(&words, name, &action->exec.argv, false));
}

static void try_command(const struct policy *policy, struct action *action)
{
	scoped_json *json = json_object();
	scoped_action copy = { 0 };
	scoped_buffer line = { 0 };
	scoped_buffer refusal = { 0 };
	scoped_free char *text = NULL;
	struct decision decision;

	assistant_classify(policy, action);
	decision = policy_decide(policy, action);
	text = action_refusal(action, &decision);
	buffer_add_text(&refusal, text);
	require_sanitize(&refusal, "");
	command_line_add(&line, action);
	command_line_digest(buffer_text(&line));
	action_to_json(action, json);
	action_from_json(&copy, ACTION_EXEC, json);
	require(copy.exec.argv.count == action->exec.argv.count);
	for (size_t i = 0; i < copy.exec.argv.count; i++)
		require(text_equal(copy.exec.argv.items[i], action->exec.argv.items[i]));
}

void fuzz_one(struct bytes input)
{
	const struct policy *policy = &policies[input.length % ARRAY_SIZE(policies)];
	scoped_action action = { .type = ACTION_EXEC, .by_assistant = true };
	scoped_free char *pattern = NULL;

	try_text(input);
	pattern = bytes_copy(take_line(&input));
	action.exec.path = bytes_copy(take_line(&input));
	action.exec.real_path = xstrdup(action.exec.path);
	action.exec.cwd = xstrdup("/");
	action.exec.role = text_ends(action.exec.path, "sh") ? ROLE_SHELL : ROLE_COMMAND;
	do {
		char *word = bytes_copy(take_line(&input));

		text_replace(&word, "\r", "\n");
		strlist_adopt(&action.exec.argv, word);
	} while (input.length);
	try_path(action.exec.path);
	try_pattern(pattern, &action);
	try_exact(&action);
	try_command(policy, &action);
	policy_decide(policy,
		      &(struct action){ .type = ACTION_WRITE, .write.path = action.exec.path });
}
