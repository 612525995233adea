#include "core/event/describe.h"

#include <signal.h>

#include "core/event/command_line.h"
#include "core/event/describe_mcp.h"
#include "core/event/reviewers.h"
#include "core/util/escape.h"

#define PATHS_NAMED_MAX 3

static void add_if_set(struct buffer *out, const char *before, const char *text)
{
	if (text && *text)
		buffer_printf(out, "%s%s", before, text);
}

void event_describe_outcome(struct buffer *out, const struct journal_event *event)
{
	const struct http_event *http = journal_event_http(event);

	if (event->action.type == ACTION_MCP && event->action.mcp.operation != MCP_READ) {
		buffer_add_byte(out, ' ');
		mcp_add_arguments(out, &event->action.mcp, SIZE_MAX);
	}
	if (http->status)
		buffer_printf(out, "  %d", http->status);
	for (size_t i = 0; i < http->masked.count; i++)
		buffer_printf(out, "%s%s", i ? ", " : "  masked: ", http->masked.items[i]);
}

static void describe_action(struct buffer *out, const struct journal_event *event)
{
	const struct action *action = &event->action;

	if (event->decision.verdict != RECORDED_NONE)
		buffer_printf(out, "%-5s ", recorded_verdict_names[event->decision.verdict]);
	if (action->by_user && event->type != EVENT_PROMPT)
		buffer_add_text(out, USER_MARK);
	if (action->type == ACTION_WRITE || action->type == ACTION_SIGN || action_leak(action) ||
	    event->type == EVENT_PROMPT)
		action_add_phrase(out, action);
	else
		action_add_subject(out, action);
	event_describe_outcome(out, event);
	buffer_printf(out, "  (by %s", decider_names[event->decision.by]);
	add_if_set(out, " ", event->decision.rule);
	add_if_set(out, ": ", event->decision.why);
	add_if_set(out, ": ", event->decision.note);
	if (event->type == EVENT_CONNECT)
		add_if_set(out, "; ", event->connect.error);
	if (action->type == ACTION_EXEC && action->exec.unchecked)
		buffer_add_text(out, "; unchecked");
	buffer_add_byte(out, ')');
}

void event_describe_response(struct buffer *out, const struct journal_event *alert)
{
	if (alert->alert.response != RESPONSE_LOG)
		buffer_printf(out, "; the jail was %s",
			      alert->alert.response == RESPONSE_PAUSE ? "paused" : "stopped");
	if (alert->alert.tightened && alert->alert.response != RESPONSE_STOP)
		buffer_add_text(out, "; the policy was tightened");
}

static void describe_note(struct buffer *out, const struct journal_event *event)
{
	const struct line_span *lines = &event->note.lines;

	if (event->note.replaces)
		buffer_printf(out,
			      event->note.text && *event->note.text ? "replaces note %jd "
								    : "removes note %jd",
			      (intmax_t)event->note.replaces);
	if (event->note.event)
		buffer_printf(out, "on event %jd", (intmax_t)event->note.event);
	add_if_set(out, "on ", event->note.path);
	if (lines->new_count)
		buffer_printf(out, ":%jd", (intmax_t)lines->new_line);
	add_if_set(out, ": ", event->note.text);
	add_if_set(out, "  by ", event->note.author);
}

static void add_count(struct buffer *out, const char *before, int64_t count, const char *noun)
{
	buffer_printf(out, "%s%jd %s%s", before, (intmax_t)count, noun, plural((size_t)count));
}

/* "a", "a and b", or "a, b, c and 2 more". Some events count more paths than they list. */
static void add_paths(struct buffer *out, const struct strlist *paths, int64_t count)
{
	size_t named = MIN(paths->count, PATHS_NAMED_MAX),
	       total = MAX(paths->count, (size_t)MAX(count, 0));

	for (size_t i = 0; i < named; i++)
		buffer_printf(out, "%s%s",
			      !i	       ? ""
			      : i + 1 == total ? " and "
					       : ", ",
			      paths->items[i]);
	if (!named)
		add_count(out, "", (int64_t)total, "file");
	else if (total > named)
		buffer_printf(out, " and %zu more", total - named);
}

static void describe_checkpoint(struct buffer *out, const struct journal_event *event)
{
	buffer_printf(out, "%jd", (intmax_t)event->checkpoint.id);
	if (event->checkpoint.git && !event->checkpoint.files) {
		buffer_add_text(out, " has only git's state");
	} else {
		add_count(out, " has ", event->checkpoint.files, "file");
		buffer_add_text(out, event->checkpoint.git ? " and git's state" : "");
	}
	/* Without a command, the line is a remark in brackets. */
	add_if_set(out, event->checkpoint.command ? ", changed by " : " ",
		   event->checkpoint.command_line);
	if (event->checkpoint.too_large)
		buffer_printf(out, "; %jd too large to save",
			      (intmax_t)event->checkpoint.too_large);
	if (event->checkpoint.ignored) {
		add_count(out, "; ", event->checkpoint.ignored, "write");
		buffer_add_text(out, " to ignored files not saved");
	}
}

static void describe_take(struct buffer *out, const struct take_event *take)
{
	add_count(out, "the user took ", (int64_t)take->hunks.count, "hunk");
	buffer_printf(out, " from session %s into ", take->from);
	add_paths(out, &take->paths, 0);
	buffer_printf(out, "; checkpoint %jd is the state before", (intmax_t)take->checkpoint);
}

static void describe_revert(struct buffer *out, const struct revert_event *revert)
{
	add_count(out, "the user took ", (int64_t)revert->hunks.count, "hunk");
	buffer_add_text(out, revert->lines ? ", some lines only, out of " : " out of ");
	add_paths(out, &revert->paths, 0);
	buffer_printf(out, "; checkpoint %jd is the state before", (intmax_t)revert->checkpoint);
}

static void describe_export(struct buffer *out, const struct export_event *export, bool is_undo)
{
	if (*export->branch && is_undo) {
		buffer_printf(out, "deleted the exported branch %s, which was at %.10s",
			      export->branch, export->commit);
	} else if (*export->branch) {
		buffer_printf(out, "made the branch %s at %.10s", export->branch, export->commit);
		add_count(out, ", with ", export->commits, "new commit");
	} else if (*export->commit && !is_undo) {
		buffer_printf(out, "export %jd was committed as %.10s, with ",
			      (intmax_t) export->number, export->commit);
	} else if (*export->commit) {
		buffer_printf(out, "export %jd and its commit %.10s were taken back from ",
			      (intmax_t) export->number, export->commit);
	} else if (is_undo) {
		buffer_printf(out, "export %jd was taken back from ", (intmax_t) export->number);
	} else {
		buffer_printf(out, "export %jd", (intmax_t) export->number);
		add_count(out, " applied ", (int64_t) export->hunks.count, "hunk");
		buffer_add_text(out, export->lines ? ", some lines only, to " : " to ");
	}
	if (!*export->branch) {
		add_paths(out, &export->paths, 0);
		buffer_add_text(out, export->beside ? ", beside the workspace" : "");
	}
	add_if_set(out, ", approved by ", export->approver);
}

static void describe_sync(struct buffer *out, const struct journal_event *event)
{
	const struct strlist *conflicts = &event->sync.conflicts;
	size_t start = out->length, count = conflicts->count;

	if (event->sync.files.value) {
		buffer_add_text(out, "brought in ");
		add_paths(out, &event->sync.paths, event->sync.files.value);
	}
	if (event->sync.commit)
		buffer_printf(out, "%sfollowed git to %.10s", out->length > start ? "; " : "",
			      event->sync.commit);
	add_if_set(out, " in ", event->sync.part);
	if (event->sync.rebased)
		add_count(out, "; rebased ", event->sync.rebased, "commit");
	if (event->sync.lost_signatures)
		buffer_printf(out, ", %jd" LOST_SIGNATURES, (intmax_t)event->sync.lost_signatures);
	if (event->sync.dropped) {
		add_count(out, "; dropped ", event->sync.dropped, "commit");
		buffer_add_text(out, " that the workspace has");
	}
	add_if_set(out, out->length > start ? "; behind, since " : "behind, since ",
		   event->sync.behind);
	if (count) {
		add_count(out, out->length > start ? "; " : "", (int64_t)count, "conflict");
		buffer_printf(out, " left alone%s %s", count > 1 ? ", such as" : ":",
			      conflicts->items[0]);
	}
	if (out->length == start)
		buffer_add_text(out, "the jail is up to date with the workspace");
}

void event_describe_try(struct buffer *out, const struct try_event *try)
{
	if (!try->status.is_set)
		buffer_add_text(out, "was cut off");
	else if (try->status.value == 128 + SIGINT || try->status.value == 128 + SIGTERM)
		buffer_add_text(out, "was stopped");
	else if (try->status.value)
		buffer_printf(out, "failed with status %jd", (intmax_t)try->status.value);
	else
		buffer_add_text(out, "passed");
	buffer_printf(out, " in %.1fs", (double)try->duration_ms / 1000);
	if (try->hunks)
		add_count(out, " with ", try->hunks, "hunk");
	else
		buffer_add_text(out, " on the base alone");
	if (try->denials)
		add_count(out, ", ", try->denials, "denial");
	if (try->alerts)
		add_count(out, ", ", try->alerts, "alert");
	for (size_t i = 0; i < try->manifests.count; i++)
		buffer_printf(out, "%s%s",
			      i ? ", " : ", but the installed dependencies are for the session's ",
			      try->manifests.items[i]);
	if (try->manifests.count)
		buffer_add_text(out, " (include the install in the command)");
	for (size_t i = 0; i < try->left_out.count; i++)
		buffer_printf(out, "%s%s", i ? ", " : ", without the session's ignored ",
			      try->left_out.items[i]);
	buffer_add_text(out, ": ");
	quote_words(out, try->argv.items, try->argv.count);
}

static void describe_grant(struct buffer *out, const struct grant_event *grant, bool is_offer)
{
	if (!is_offer)
		buffer_printf(out, "the user granted --%s %s", grant->kind, grant->what);
	else if (text_equal(grant->kind, "forward"))
		buffer_printf(out, "localhost:%s is a server of the host's", grant->what);
	else
		buffer_printf(out, "%s is %s", grant->what,
			      text_equal(grant->kind, "reveal") ? "hidden" : "not in the jail");
}

/* Any other type, known or not, shows its own fields. */
static void describe_fields(struct buffer *out, const struct journal_event *event)
{
	static const char *const common[] = { "seq", "time", "type", "prev", "sealed", NULL };
	scoped_json *object = event->json ? json_incref(event->json) : journal_event_fields(event);
	const char *key, *gap = "";
	json_t *value;

	json_object_foreach(object, key, value) {
		if (text_index(common, key) >= 0 || text_ends(key, "_b64"))
			continue;
		buffer_printf(out, "%s%s ", gap, key);
		if (json_is_string(value)) {
			buffer_add_text(out, json_string_value(value));
		} else {
			json_add_line(out, value);
			buffer_truncate(out, out->length - 1);
		}
		gap = ", ";
	}
}

void event_describe(struct buffer *out, const struct journal_event *event)
{
	switch (event->type) {
	case EVENT_START:
		quote_words(out, event->start.argv.items, event->start.argv.count);
		add_if_set(out, " in ", event->start.workspace);
		break;
	case EVENT_ALERT:
		buffer_printf(out, "%s: %s", severity_names[event->alert.severity],
			      event->alert.message);
		event_describe_response(out, event);
		break;
	case EVENT_NOTICE:
	case EVENT_LIMITS:
		buffer_add_text(out, event->type == EVENT_LIMITS ? event->limits.message
								 : event->notice.message);
		break;
	case EVENT_DECOY_READ:
		buffer_printf(out, "the decoy %s", event->decoy_read.path);
		break;
	case EVENT_CHANGE:
		add_paths(out, &event->change.paths, event->change.count);
		buffer_add_text(out, " changed on disk");
		break;
	case EVENT_OFFER:
	case EVENT_GRANT:
		describe_grant(out, &event->grant, event->type == EVENT_OFFER);
		break;
	case EVENT_SOCKET:
		buffer_printf(out, "%s to the host's %s",
			      event->socket.error ? "failed to connect" : "connected",
			      event->socket.path);
		add_if_set(out, ": ", event->socket.error);
		break;
	case EVENT_ESCALATE:
		buffer_printf(out, "the approver gave no verdict: %s (prompt %jd; %s)",
			      event->escalate.why, (intmax_t)event->escalate.prompt,
			      event->escalate.origin);
		break;
	case EVENT_RELAX:
		buffer_add_text(out, "the user undid the tightening after an alert");
		break;
	case EVENT_APPLY:
	case EVENT_UNDO:
		describe_export(out, &event->export, event->type == EVENT_UNDO);
		break;
	case EVENT_IMAGE:
		buffer_printf(out, "copied the clipboard's image to %s", event->image.path);
		break;
	case EVENT_FEEDBACK:
		add_count(out, event->feedback.pasted ? "pasted " : "passed on ",
			  (int64_t)event->feedback.notes.count, "note");
		add_count(out, " and ", (int64_t)event->feedback.rejections.count, "rejection");
		break;
	case EVENT_REVIEW:
		review_event_describe(out, &event->review, false);
		break;
	case EVENT_NOTE:
		describe_note(out, event);
		break;
	case EVENT_CHECKPOINT:
		describe_checkpoint(out, event);
		break;
	case EVENT_REVERT:
		describe_revert(out, &event->revert);
		break;
	case EVENT_FORK:
		buffer_printf(out, "forked from session %s", event->fork.origin);
		if (event->fork.name && *event->fork.name)
			buffer_printf(out, " (%s)", event->fork.name);
		if (event->fork.checkpoint.is_set)
			buffer_printf(out, " at its checkpoint %jd",
				      (intmax_t)event->fork.checkpoint.value);
		break;
	case EVENT_TAKE:
		describe_take(out, &event->take);
		break;
	case EVENT_TRY:
		event_describe_try(out, &event->try);
		break;
	case EVENT_MCP_RESULT:
	case EVENT_MCP_TOOLS:
	case EVENT_MCP_CHANGE:
	case EVENT_MCP_FINDING:
	case EVENT_MCP_ERROR:
		mcp_describe(out, event);
		break;
	case EVENT_SYNC:
		describe_sync(out, event);
		break;
	default:
		(journal_event_has_action(event) ? describe_action : describe_fields)(out, event);
	}
}

void event_describe_in(struct buffer *out, const struct journal_event *event, const char *pack)
{
	scoped_event *claimed = reviewer_as_claimed(event, pack);

	event_describe(out, claimed ? claimed : event);
}
