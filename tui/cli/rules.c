#include "core/policy/remembered.h"
#include "core/session/client.h"
#include "tui/cli/command.h"
#include "tui/output/format.h"

static int revoke_matching(const struct session *session, const json_t *rules, const char *pattern,
			   struct error *err)
{
	size_t revoked = 0;

	for (size_t i = 0; i < json_array_size(rules); i++) {
		json_t *rule = json_array_get(rules, i);
		scoped_free char *match = field_bytes(rule, "match");

		if (!text_equal(match, pattern))
			continue;
		if (client_revoke(session, rule, err) < 0)
			return -1;
		revoked++;
	}
	return revoked ? 0
		       : error_set(err,
				   "no remembered rule has the pattern '%s'; 'fumehood rules' "
				   "lists them",
				   pattern);
}

static int rules(struct invocation *call, struct error *err)
{
	const char *pattern = cli_value(call, "revoke");
	scoped_session *session = NULL;
	scoped_json *list = NULL;

	if (cli_session(call, pattern != NULL, &session, err) < 0 ||
	    !(list = remembered_list(session, err)))
		return -1;
	if (pattern)
		return revoke_matching(session, list, pattern, err);
	for (size_t i = 0; i < json_array_size(list); i++) {
		scoped_buffer row = { 0 };

		format_rule(&row, json_array_get(list, i));
		if (cli_flag(call, "json"))
			print_json(json_array_get(list, i));
		else
			print_line("%s", row.data);
	}
	return 0;
}

const struct subcommand command_rules = {
	.name = "rules",
	.usage = "[--json | --revoke PATTERN]",
	.summary = "List remembered answers, or revoke one",
	.options = OPTIONS(OPTION_JSON, { "revoke", 0, "PATTERN",
					  "forget the rule with this pattern, at once" }),
	.run = rules,
};
