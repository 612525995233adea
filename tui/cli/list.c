#include "core/store/directories.h"
#include "core/util/clock.h"
#include "tui/cli/command.h"
#include "tui/output/summary.h"

static void print_as_json(const struct session *session, const struct summary *summary)
{
	scoped_json *object = json_pack("{ss so ss}", "id", session->id, "name", json_null(),
					"state", summary->state);
	char time[32];

	field_set_text(object, "name", session->name);
	field_set_text(object, "workspace", session->workspace);
	field_set_text(object, "created", clock_format(time, session->created));
	field_set_list(object, "argv", &session->argv);
	field_set_list(object, "profiles", &session->profiles);
	json_object_set_new(object, "status",
			    session->ended ? json_integer(session->status) : json_null());
	json_object_set_new(object, "changes",
			    summary->changes < 0 ? json_null() : json_integer(summary->changes));
	field_set_flag(object, "behind", summary->is_behind);
	field_set_number(object, "waiting", (int64_t)summary->waiting);
	field_set_number(object, "disk_bytes", (int64_t)summary->disk_bytes);
	field_set_text(object, "path", session->path);
	print_json(object);
}

static int list(struct invocation *call, struct error *err)
{
	scoped(session_list_free) struct session_list sessions = { 0 };
	scoped_free char *only = NULL;
	struct identity identity = { 0 };
	size_t shown = 0;

	if ((cli_flag(call, "workspace") &&
	     !(only = directory_workspace(cli_value(call, "workspace"), err))) ||
	    session_list(&sessions, err) < 0)
		return -1;
	if (only)
		identity = identity_of(only);
	for (size_t i = 0; i < sessions.count; i++) {
		const struct session *session = sessions.items[i];
		scoped_buffer row = { 0 };
		struct summary summary;

		if (only && !session_belongs_to(session, only, &identity))
			continue;
		summary = summary_of(session);
		summary_add_row(&row, session, &summary);
		if (!shown++ && !cli_flag(call, "json"))
			print_line("%s", SUMMARY_HEADING);
		if (cli_flag(call, "json"))
			print_as_json(session, &summary);
		else
			print_line("%s", row.data);
	}
	say_each("", &sessions.unreadable);
	if (!shown && !sessions.unreadable.count && !cli_flag(call, "json"))
		say("there are no sessions; 'fumehood run' starts one");
	return 0;
}

const struct subcommand command_list = {
	.name = "list",
	.usage = "[--json]",
	.summary = "List sessions, newest first",
	.details = "It lists those of every workspace, unless -C names one.",
	.options = OPTIONS(OPTION_JSON),
	.flags = NO_SESSION,
	.run = list,
};
