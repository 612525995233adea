/* Lists the sessions. It asks all supervisors at once, so hung ones cost one timeout in all. */
#include <event2/event.h>

#include "core/session/gc.h"
#include "core/util/clock.h"
#include "core/util/escape.h"
#include "core/util/path.h"
#include "tui/cli/command.h"
#include "tui/model/sessions.h"
#include "tui/output/format.h"

#define HEADING "ID        STATE            AGE  CHANGES   DISK  WORKSPACE: COMMAND"
#define COMMAND_MAX 60

static const char *coarse_state(const struct session_status *status)
{
	switch (status->state) {
	case STATE_FINISHED:
		return "ended";
	case STATE_PAUSED:
	case STATE_INTERRUPTED:
		return status_state_names[status->state];
	default:
		return "running";
	}
}

static json_t *number_or_null(bool is_known, int64_t number)
{
	return is_known ? json_integer(number) : json_null();
}

static json_t *to_json(const struct live_session *live, uint64_t disk_bytes)
{
	const struct session *session = live->session;
	const struct session_status *status = &live->status;
	const struct change_count *changes = &live->changes;
	const struct tally *tally = &status->tally;
	json_t *object =
		json_pack("{ss sn ss}", "id", session->id, "name", "state", coarse_state(status));
	json_t *ports = json_array();
	char time[32];

	field_set_text(object, "name", session->name);
	field_set_text(object, "workspace", session->workspace);
	field_set_text(object, "created", clock_format(time, session->created));
	field_set_list(object, "argv", &session->argv);
	field_set_list(object, "profiles", &session->profiles);
	json_object_set_new(object, "status", number_or_null(session->ended, session->status));
	json_object_set_new(object, "changes", number_or_null(changes->is_known, changes->files));
	field_set_flag(object, "behind", tally->behind != NULL);
	field_set_number(object, "waiting", status->waiting);
	field_set_number(object, "disk_bytes", (int64_t)disk_bytes);
	field_set_text(object, "path", session->path);

	field_set_text(object, "activity", status_state_names[status->state]);
	field_set_text(object, "since", status->since ? clock_format(time, status->since) : NULL);
	field_set_flag(object, "needs_user", status_needs_user(status));
	field_set_text(object, "task", tally->task);
	field_set_text(object, "why_behind", tally->behind);
	field_set_number(object, "conflicts", tally->conflicts);
	json_object_set_new(object, "added", number_or_null(changes->is_known, changes->added));
	json_object_set_new(object, "removed", number_or_null(changes->is_known, changes->removed));
	field_set_number(object, "alerts", tally->alerts);
	field_set_text(object, "worst_alert",
		       tally->alerts ? severity_names[tally->worst_alert] : NULL);
	field_set_number(object, "input_tokens", tally->input_tokens);
	field_set_number(object, "output_tokens", tally->output_tokens);
	array_foreach(const struct published_port, port, status->ports.items, status->ports.count)
		json_array_append_new(ports,
				      schema_to_json(published_port_schema(), port, json_object()));
	json_object_set_new(object, "ports", ports);
	return object;
}

static void add_state(struct buffer *out, const struct live_session *live)
{
	const struct session_status *status = &live->status;

	if (live_is_unstarted(live))
		buffer_add_text(out, "not started");
	else if (status->state == STATE_VERDICT)
		buffer_printf(out, "%jd waiting", (intmax_t)status->waiting);
	else if (status->state == STATE_INPUT)
		buffer_add_text(out, "needs input");
	else if (status->state == STATE_NOT_RESPONDING)
		buffer_add_text(out, "not responding");
	else
		buffer_add_text(out,
				status->state == STATE_WORKING ? "working" : coarse_state(status));
}

static void add_row(struct buffer *out, const struct live_session *live, uint64_t disk_bytes)
{
	const struct session *session = live->session;
	const char *home = getenv("HOME");
	const char *below_home = home && *home ? path_beneath(session->workspace, home) : NULL;
	scoped_buffer command = { 0 }, state = { 0 }, changes = { 0 }, marks = { 0 };
	size_t conflicts = (size_t)live->status.tally.conflicts;
	char age[16], disk[8];

	add_state(&state, live);
	if (live->status.tally.behind)
		buffer_add_text(&marks, "[behind] ");
	if (conflicts)
		buffer_printf(&marks, "[%zu conflict%s] ", conflicts, plural(conflicts));
	if (live->changes.is_known)
		buffer_printf(&changes, "%jd", (intmax_t)live->changes.files);
	quote_words(&command, session->argv.items, session->argv.count);
	buffer_printf(out, "%s  %-14s  %4s  %7s  %5s  %s%s%s: %.*s%s", session->id, state.data,
		      format_age(age, clock_now() - session->created), buffer_text(&changes),
		      text_size(disk, disk_bytes), buffer_text(&marks), below_home ? "~/" : "",
		      below_home ? below_home : session->workspace, COMMAND_MAX,
		      buffer_text(&command), command.length > COMMAND_MAX ? "..." : "");
	if (session->name)
		buffer_printf(out, "  (%s)", session->name);
}

static void print_session(const struct invocation *call, const struct live_session *live)
{
	scoped_session *session = NULL;
	scoped_buffer row = { 0 };
	scoped_json *json = NULL;
	struct error unused;
	uint64_t disk_bytes =
		session_open(&session, live->session->id, &unused) < 0 ? 0 : gc_disk_bytes(session);

	add_row(&row, live, disk_bytes);
	json = to_json(live, disk_bytes);
	cli_print(call, json, "%s", row.data);
}

static void ignore_change(void *context UNUSED)
{
}

/* Returns NULL if the session has been discarded meanwhile. */
static const struct live_session *await_session(struct sessions *sessions, struct event_base *loop,
						const char *id)
{
	const struct live_session *live;

	while ((live = sessions_find(sessions, id)) &&
	       (!live->has_details || live->is_connecting)) {
		if (!live->is_connecting)
			sessions_want_details(sessions, live);
		event_base_loop(loop, EVLOOP_ONCE);
	}
	return live;
}

static void print_sessions(const struct invocation *call, struct sessions *sessions,
			   struct event_base *loop)
{
	bool is_filtered = cli_flag(call, "workspace"), is_json = cli_flag(call, "json");
	struct identity identity = { 0 };
	scoped_strlist ids = { 0 };

	if (is_filtered)
		identity = identity_of(call->workspace);
	for (size_t i = 0; i < sessions_count(sessions); i++) {
		const struct session *session = sessions_at(sessions, i)->session;

		if (!is_filtered || session_belongs_to(session, call->workspace, &identity))
			strlist_add(&ids, session->id);
	}
	if (ids.count && !is_json)
		print_line("%s", HEADING);
	for (size_t i = 0; i < ids.count; i++) {
		const struct live_session *live = await_session(sessions, loop, ids.items[i]);

		if (live)
			print_session(call, live);
	}
	say_each("", sessions_unreadable(sessions));
	if (!ids.count && !sessions_unreadable(sessions)->count && !is_json)
		say("there are no sessions; 'fumehood run' starts one");
}

static int list(struct invocation *call, struct error *err)
{
	struct sessions *sessions = NULL;
	struct event_base *loop;
	int result;

	if (cli_flag(call, "workspace") && cli_find_workspace(call, err) < 0)
		return -1;
	if (!(loop = event_base_new()))
		return error_errno(err, "start an event loop");
	result = sessions_open(&sessions, loop, SESSIONS_ONCE, ignore_change, NULL, err);
	if (result == 0)
		print_sessions(call, sessions, loop);
	sessions_close(sessions);
	event_base_free(loop);
	return result;
}

const struct subcommand command_list = {
	.name = "list",
	.summary = "List sessions, newest first",
	.details = "It lists those of every workspace, unless -C names one.",
	.options = OPTIONS(OPTION_JSON),
	.flags = NO_SESSION,
	.run = list,
};
