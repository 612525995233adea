/* Lists the sessions, as text or in the dashboard. */
#include "core/session/gc.h"
#include "core/util/clock.h"
#include "tui/cli/command.h"
#include "tui/cli/tour.h"
#include "tui/config/settings.h"
#include "tui/output/summary.h"
#include "tui/terminal/screen.h"

static json_t *summary_to_json(const struct session *session, const struct summary *summary)
{
	json_t *object = json_pack("{ss so ss}", "id", session->id, "name", json_null(), "state",
				   summary->state);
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
	return object;
}

static int list(struct invocation *call, struct error *err)
{
	scoped_session_list sessions = { 0 };
	bool is_filtered = cli_flag(call, "workspace");
	struct identity identity = { 0 };
	size_t shown = 0;

	if ((is_filtered && cli_find_workspace(call, err) < 0) || session_list(&sessions, err) < 0)
		return -1;
	if (is_filtered)
		identity = identity_of(call->workspace);
	for (size_t i = 0; i < sessions.count; i++) {
		const struct session *session = sessions.items[i];
		scoped_buffer row = { 0 };
		scoped_json *json = NULL;
		struct summary summary;

		if (is_filtered && !session_belongs_to(session, call->workspace, &identity))
			continue;
		summary = summary_of(session);
		summary_add_row(&row, session, &summary);
		if (!shown++ && !cli_flag(call, "json"))
			print_line("%s", SUMMARY_HEADING);
		json = summary_to_json(session, &summary);
		cli_print(call, json, "%s", row.data);
	}
	say_each("", &sessions.unreadable);
	if (!shown && !sessions.unreadable.count && !cli_flag(call, "json"))
		say("there are no sessions; 'fumehood run' starts one");
	return 0;
}

const struct subcommand command_list = {
	.name = "list",
	.summary = "List sessions, newest first",
	.details = "It lists those of every workspace, unless -C names one.",
	.options = OPTIONS(OPTION_JSON),
	.flags = NO_SESSION,
	.run = list,
};

static int dashboard(struct invocation *call, struct error *err)
{
	scoped_settings settings = { 0 };

	if (!output_is_interactive())
		return list(call, err);
	if (cli_find_workspace(call, err) < 0 || settings_load(&settings, err) < 0 ||
	    screen_check(err) < 0)
		return -1;
	gc_prune(settings.prune_after_days);
	return tour_run(call, NULL, err);
}

const struct subcommand command_dashboard = { .name = "", .flags = NO_SESSION, .run = dashboard };
