#include "core/journal/describe.h"

#include "core/base/escape.h"
#include "core/journal/action.h"

static void add_if_set(struct buffer *out, const char *before, const json_t *event, const char *key)
{
	if (*field_text(event, key))
		buffer_printf(out, "%s%s", before, field_text(event, key));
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
		buffer_add_text(out, "; the session is now strict");
}

static void describe_note(struct buffer *out, const json_t *event)
{
	if (field_number(event, "event"))
		buffer_printf(out, "on event %jd", (intmax_t)field_number(event, "event"));
	add_if_set(out, "on ", event, "path");
	add_if_set(out, ": ", event, "text");
	add_if_set(out, "  by ", event, "author");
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

void event_describe(struct buffer *out, const json_t *event)
{
	const char *type = field_text(event, "type");
	scoped_action action = { 0 };

	if (action_from_json(&action,
			     text_equal(type, "prompt") ? field_text(event, "action") : type,
			     event))
		describe_action(out, &action, event);
	else if (text_equal(type, "start"))
		describe_start(out, event);
	else if (text_equal(type, "alert"))
		describe_alert(out, event);
	else if (text_equal(type, "notice") || text_equal(type, "limits"))
		buffer_add_text(out, field_text(event, "message"));
	else if (text_equal(type, "note"))
		describe_note(out, event);
	else if (text_equal(type, "read"))
		buffer_printf(out, "the decoy %s", field_text(event, "path"));
	else
		describe_fields(out, event);
}
