#include "core/journal/describe.h"

#include "core/base/escape.h"

#define PATHS_NAMED_MAX 3

static void add_if_set(struct buffer *out, const char *before, const json_t *event, const char *key)
{
	if (*field_text(event, key))
		buffer_printf(out, "%s%s", before, field_text(event, key));
}

void event_describe_masks(struct buffer *out, const json_t *request)
{
	scoped_strlist names = { 0 };

	field_list(request, "masked", &names);
	for (size_t i = 0; i < names.count; i++)
		buffer_printf(out, "%s%s", i ? ", " : "  masked: ", names.items[i]);
}

static void describe_action(struct buffer *out, const struct action *action, const json_t *event)
{
	if (*field_text(event, "verdict"))
		buffer_printf(out, "%-5s ", field_text(event, "verdict"));
	if (action->type == ACTION_WRITE || action->leak || field_is(event, "type", "prompt"))
		action_add_phrase(out, action);
	else
		action_add_subject(out, action);
	if (field_number(event, "status"))
		buffer_printf(out, "  %jd", (intmax_t)field_number(event, "status"));
	event_describe_masks(out, event);
	buffer_printf(out, "  (by %s", field_text(event, "by"));
	add_if_set(out, " ", event, "rule");
	add_if_set(out, ": ", event, "why");
	add_if_set(out, ": ", event, "note");
	add_if_set(out, "; ", event, "error");
	if (field_flag(event, "unchecked"))
		buffer_add_text(out, "; unchecked");
	buffer_add_byte(out, ')');
}

static void describe_start(struct buffer *out, const json_t *event)
{
	scoped_strlist argv = { 0 };

	field_list(event, "argv", &argv);
	quote_words(out, argv.items, argv.count);
	add_if_set(out, " in ", event, "workspace");
}

static void describe_alert(struct buffer *out, const json_t *event)
{
	buffer_printf(out, "%s: %s", field_text(event, "severity"), field_text(event, "message"));
	event_describe_response(out, event);
}

void event_describe_response(struct buffer *out, const json_t *alert)
{
	if (*field_text(alert, "response"))
		buffer_printf(out, "; the jail was %s",
			      field_is(alert, "response", "pause") ? "paused" : "stopped");
	if (field_flag(alert, "tightened") && !field_is(alert, "response", "stop"))
		buffer_add_text(out, "; the policy was tightened");
}

static void describe_relax(struct buffer *out, const json_t *event UNUSED)
{
	buffer_add_text(out, "the user undid the tightening after an alert");
}

static void describe_note(struct buffer *out, const json_t *event)
{
	if (field_number(event, "event"))
		buffer_printf(out, "on event %jd", (intmax_t)field_number(event, "event"));
	add_if_set(out, "on ", event, "path");
	add_if_set(out, ": ", event, "text");
	add_if_set(out, "  by ", event, "author");
}

static void add_count(struct buffer *out, const char *before, int64_t count, const char *noun)
{
	buffer_printf(out, "%s%jd %s%s", before, (intmax_t)count, noun, plural((size_t)count));
}

/* "a", "a and b", or "a, b, c and 2 more". Some events count more paths than they list. */
static void add_paths(struct buffer *out, const json_t *event)
{
	scoped_strlist paths = { 0 };
	size_t named, total;

	field_list(event, "paths", &paths);
	named = MIN(paths.count, PATHS_NAMED_MAX);
	total = MAX(paths.count,
		    (size_t)MAX(field_number(event,
					     field_is(event, "type", "sync") ? "files" : "count"),
				0));
	for (size_t i = 0; i < named; i++)
		buffer_printf(out, "%s%s",
			      !i	       ? ""
			      : i + 1 == total ? " and "
					       : ", ",
			      paths.items[i]);
	if (!named)
		add_count(out, "", (int64_t)total, "file");
	else if (total > named)
		buffer_printf(out, " and %zu more", total - named);
	if (field_flag(event, "beside"))
		buffer_add_text(out, ", beside the workspace");
}

static void describe_change(struct buffer *out, const json_t *event)
{
	add_paths(out, event);
	buffer_add_text(out, " changed on disk");
}

static void describe_checkpoint(struct buffer *out, const json_t *event)
{
	buffer_printf(out, "%jd", (intmax_t)field_number(event, "id"));
	if (field_flag(event, "git") && !field_number(event, "files")) {
		buffer_add_text(out, " has only git's state");
	} else {
		add_count(out, " has ", field_number(event, "files"), "file");
		buffer_add_text(out, field_flag(event, "git") ? " and git's state" : "");
	}
	/* Without a command, the line is a remark in brackets. */
	add_if_set(out, field_number(event, "command") ? ", changed by " : " ", event,
		   "command_line");
	if (field_number(event, "too_large"))
		buffer_printf(out, "; %jd too large to save",
			      (intmax_t)field_number(event, "too_large"));
	if (field_number(event, "ignored")) {
		add_count(out, "; ", field_number(event, "ignored"), "write");
		buffer_add_text(out, " to ignored files not saved");
	}
}

static void describe_apply(struct buffer *out, const json_t *event)
{
	if (*field_text(event, "branch")) {
		buffer_printf(out, "made the branch %s at %.10s", field_text(event, "branch"),
			      field_text(event, "commit"));
		add_count(out, ", with ", field_number(event, "commits"), "new commit");
	} else {
		buffer_printf(out, "export %jd", (intmax_t)field_number(event, "export"));
		add_count(out, " applied ",
			  (int64_t)json_array_size(json_object_get(event, "hunks")), "hunk");
		buffer_add_text(out, json_object_get(event, "lines") ? ", some lines only, to "
								     : " to ");
		add_paths(out, event);
	}
	add_if_set(out, ", approved by ", event, "approver");
}

static void describe_undo(struct buffer *out, const json_t *event)
{
	if (*field_text(event, "branch")) {
		buffer_printf(out, "deleted the exported branch %s, which was at %.10s",
			      field_text(event, "branch"), field_text(event, "commit"));
	} else {
		buffer_printf(out, "export %jd was taken back from ",
			      (intmax_t)field_number(event, "export"));
		add_paths(out, event);
	}
	add_if_set(out, ", approved by ", event, "approver");
}

static void describe_sync(struct buffer *out, const json_t *event)
{
	const json_t *conflicts = json_object_get(event, "conflicts");
	size_t start = out->length, count = json_array_size(conflicts);

	if (field_number(event, "files")) {
		buffer_add_text(out, "brought in ");
		add_paths(out, event);
	}
	if (*field_text(event, "commit"))
		buffer_printf(out, "%sfollowed git to %.10s", out->length > start ? "; " : "",
			      field_text(event, "commit"));
	if (field_number(event, "rebased"))
		add_count(out, "; rebased ", field_number(event, "rebased"), "commit");
	if (field_number(event, "dropped")) {
		add_count(out, "; dropped ", field_number(event, "dropped"), "commit");
		buffer_add_text(out, " that the workspace has");
	}
	add_if_set(out, out->length > start ? "; behind, since " : "behind, since ", event,
		   "behind");
	if (json_is_string(json_array_get(conflicts, 0))) {
		add_count(out, out->length > start ? "; " : "", (int64_t)count, "conflict");
		buffer_printf(out, " left alone%s %s", count > 1 ? ", such as" : ":",
			      json_string_value(json_array_get(conflicts, 0)));
	}
	if (out->length == start)
		buffer_add_text(out, "the jail is up to date with the workspace");
}

static void describe_message(struct buffer *out, const json_t *event)
{
	buffer_add_text(out, field_text(event, "message"));
}

static void describe_decoy(struct buffer *out, const json_t *event)
{
	buffer_printf(out, "the decoy %s", field_text(event, "path"));
}

/* Any other type, known or not, shows its own fields. */
static void describe_fields(struct buffer *out, const json_t *event)
{
	static const char *const common[] = { "seq", "time", "type", "prev", "sealed", NULL };
	const char *key, *gap = "";
	json_t *value;

	json_object_foreach((json_t *)event, key, value) {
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

bool event_read_action(struct action *action, const json_t *event)
{
	const char *key = field_is(event, "type", "prompt") ? "action" : "type";

	return action_from_json(
		action, field_number(event, "request") ? "request" : field_text(event, key), event);
}

void event_describe(struct buffer *out, const json_t *event)
{
	static const struct {
		const char *type;
		void (*describe)(struct buffer *, const json_t *);
	} kinds[] = {
		{ "start", describe_start },	{ "alert", describe_alert },
		{ "notice", describe_message }, { "limits", describe_message },
		{ "note", describe_note },	{ "read", describe_decoy },
		{ "change", describe_change },	{ "checkpoint", describe_checkpoint },
		{ "apply", describe_apply },	{ "undo", describe_undo },
		{ "sync", describe_sync },	{ "relax", describe_relax },
	};
	scoped_action action = { 0 };

	if (event_read_action(&action, event)) {
		describe_action(out, &action, event);
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (field_is(event, "type", kinds[i].type)) {
			kinds[i].describe(out, event);
			return;
		}
	}
	describe_fields(out, event);
}
