/* The command that widens a session, and lists its grants and offers. */
#include "core/session/granting.h"
#include "tui/cli/command.h"

static int list(struct invocation *call, struct error *err)
{
	scoped_grant_list all = { 0 };

	if (cli_open_session(call, false, err) < 0 || grant_log_read(&all, call->session, err) < 0)
		return -1;
	array_foreach(const struct session_grant, grant, all.items, all.count) {
		scoped_json *json = schema_to_json(session_grant_schema(), grant, json_object());
		scoped_free char *line = grant_profile_line(grant);

		field_set_text(json, "profile", line);
		cli_print(call, json, "%-7s  --%s %s", grant->is_offer ? "offered" : "granted",
			  grant_kind_names[grant->kind], grant->what);
	}
	if (!all.count && !cli_flag(call, "json"))
		say("nothing has been granted or offered");
	return 0;
}

static int give(struct invocation *call, enum grant_kind kind, const char *typed, struct error *err)
{
	scoped_free char *cwd = cli_flag(call, "workspace") ? NULL : getcwd(NULL, 0);
	scoped_free char *what = NULL, *effect = NULL, *line = NULL;
	scoped_strlist warnings = { 0 };
	struct session_grant grant = { .kind = kind };

	if (cli_open_session(call, true, err) < 0)
		return -1;
	what = grant_parse(call->session, kind, typed, cwd ?: call->session->workspace, err);
	grant.what = what;
	if (!what || grant_give(call->session, &grant, &warnings, err) < 0)
		return -1;
	effect = grant_effect(&grant);
	line = grant_profile_line(&grant);
	say_each("warning: ", &warnings);
	print_line("The jail can %s %s.",
		   session_is_running(call->session) ? "now" : "from its next run on", effect);
	print_line("For every session, add this to a profile: %s", line);
	return 0;
}

static int grant(struct invocation *call, struct error *err)
{
	const char *typed = NULL;
	int kind = -1;

	for (size_t i = 0; i < call->names.count; i++) {
		int named = text_index(grant_kind_names, call->names.items[i]);

		if (named >= 0 && (typed || cli_flag(call, "json")))
			return cli_usage_error(call, err,
					       "grant one thing at a time, with no --json");
		if (named >= 0) {
			kind = named;
			typed = call->values.items[i];
		}
	}
	return typed ? give(call, (enum grant_kind)kind, typed, err) : list(call, err);
}

const struct subcommand command_grant = {
	.name = "grant",
	.usage = "[--read PATH | --forward PORT | --reveal PATH | --json]",
	.summary = "Widen a session with no restart, or list its grants and offers",
	.details = "A grant lasts for the session, through resume and in its tries.",
	.options = OPTIONS(
		{ "read", 0, "PATH", "let the jail read this file or directory" },
		{ "forward", 0, "PORT", "let it connect to this port of your localhost" },
		{ "reveal", 0, "PATH", "give it this hidden file of the workspace" }, OPTION_JSON),
	.flags = NEEDS_WORKSPACE,
	.run = grant,
};
