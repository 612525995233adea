#include "tui/output/summary.h"

#include <stdio.h>

#include "core/session/client.h"
#include "core/session/gc.h"
#include "core/util/clock.h"
#include "core/util/escape.h"
#include "core/util/path.h"
#include "core/workspace/sync.h"
#include "tui/output/format.h"

#define COMMAND_MAX 60

struct summary summary_of(const struct session *listed)
{
	scoped_session *session = NULL;
	scoped_ipc_reply reply = { 0 };
	scoped_free char *behind = NULL;
	struct summary summary;
	struct error err;

	if (session_open(&session, listed->id, &err) < 0)
		return (struct summary){ .state = session_state(listed), .changes = -1 };
	client_send(session, REQUEST_PENDING, &reply, &err);
	behind = sync_why_behind(session);
	summary = (struct summary){
		.state = reply.paused ? "paused" : session_state(session),
		.changes = gc_count_changes(session),
		.waiting = json_array_size(reply.prompts),
		.disk_bytes = gc_disk_bytes(session),
		.is_behind = behind != NULL,
	};
	snprintf(summary.why_behind, sizeof(summary.why_behind), "%s", behind ? behind : "");
	return summary;
}

void summary_add_row(struct buffer *out, const struct session *session,
		     const struct summary *summary)
{
	const char *home = getenv("HOME");
	const char *below_home = home && *home ? path_beneath(session->workspace, home) : NULL;
	char age[16], disk[8] = "", changes[24] = "", state[32];
	scoped_buffer command = { 0 };

	snprintf(state, sizeof(state), "%s", summary ? summary->state : session_state(session));
	if (summary && summary->waiting)
		snprintf(state, sizeof(state), "%zu waiting", summary->waiting);
	if (summary && summary->changes >= 0)
		snprintf(changes, sizeof(changes), "%ld", summary->changes);
	if (summary)
		text_size(disk, summary->disk_bytes);
	quote_words(&command, session->argv.items, session->argv.count);
	buffer_printf(out, "%s  %-11s  %4s  %7s  %5s  %s%s%s: %.*s%s", session->id, state,
		      format_age(age, clock_now() - session->created), changes, disk,
		      summary && summary->is_behind ? "[behind] " : "", below_home ? "~/" : "",
		      below_home ? below_home : session->workspace, COMMAND_MAX,
		      buffer_text(&command), command.length > COMMAND_MAX ? "..." : "");
	if (session->name)
		buffer_printf(out, "  (%s)", session->name);
}
