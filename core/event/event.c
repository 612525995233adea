#include "core/event/event.h"

#include "core/util/clock.h"

/* A verdict is decided on the whole argv, but the journal keeps only this many bytes of it. */
#define RECORDED_ARGV_MAX (256 << 10)

const char *const recorded_verdict_names[] = { "", "deny", "allow", "mask", NULL };
const char *const review_verdict_names[] = { "comment", "approve", "changes", NULL };
static const char *const response_names[] = { "log", "pause", "stop", NULL };

/* clang-format off */
#define DEFINE_PAYLOAD(member, FIELDS) SCHEMA_DEFINE(member##_event, FIELDS)
EVENT_PARTS(SCHEMA_DEFINE)
EVENT_PAYLOADS(DEFINE_PAYLOAD)

#define WITH(member) .payload = member##_event_schema
#define ON(type) .is_verdict = true, .action = type
#define KIND(type, ...) [type] = { .name = __VA_ARGS__ },
const struct event_kind event_kinds[] = { EVENT_TYPES(KIND) };
/* clang-format on */

/* All members of a union have the same address. */
#define PAYLOAD_OF(event) (&(event)->start)

static const struct schema *payload_schema(enum event_type type)
{
	return event_kinds[type].payload ? event_kinds[type].payload() : NULL;
}

enum event_type event_type_named(const char *name)
{
	for (enum event_type type = 0; type < EVENT_TYPE_COUNT; type++)
		if (text_equal(event_kinds[type].name, name))
			return type;
	return EVENT_UNKNOWN;
}

static enum event_type type_for_action(const struct action *action)
{
	return action_is_read(action) ? EVENT_READ : event_type_named(action_names[action->type]);
}

struct recorded_decision decision_as_recorded(const struct decision *decision)
{
	return (struct recorded_decision){
		.verdict = decision->verdict == VERDICT_ASK	? RECORDED_NONE
			   : decision->masks			? RECORDED_MASK
			   : decision->verdict == VERDICT_ALLOW ? RECORDED_ALLOW
								: RECORDED_DENY,
		.by = decision->by,
		.rule = decision->rule,
		.origin = decision->origin,
		.why = decision->by == BY_USER ? NULL : decision->why,
		.note = decision->by == BY_USER ? decision->why : NULL,
		.after_alert = decision->after_alert,
		.prompt = decision->prompt,
	};
}

static void shorten_exec(struct exec_action *exec)
{
	size_t kept = 0;

	for (size_t bytes = 0; kept < exec->argv.count; kept++) {
		bytes += strlen(exec->argv.items[kept]) + 1;
		if (bytes > RECORDED_ARGV_MAX)
			break;
	}
	exec->argv_omitted = (int64_t)(exec->argv.count - kept);
	exec->argv.count = kept;
	if (text_equal(exec->real_path, exec->path))
		exec->real_path = NULL;
}

struct journal_event journal_event_of_action(const struct action *action,
					     const struct decision *decision)
{
	struct journal_event event = { .type = type_for_action(action),
				       .action = *action,
				       .decision = decision_as_recorded(decision) };

	if (action->type == ACTION_EXEC)
		shorten_exec(&event.action.exec);
	else if (action->type == ACTION_HTTP)
		event.action.net.path = action_shown_path(action);
	else if (action->type == ACTION_MCP)
		event.action.mcp.whole_arguments = NULL;
	if (action->type == ACTION_MCP && decision->verdict != VERDICT_ASK)
		event.action.mcp.definition = event.action.mcp.pinned = NULL;
	return event;
}

const char *journal_event_name(const struct journal_event *event)
{
	return event->type == EVENT_UNKNOWN ? field_text(event->json, "type")
					    : event_kinds[event->type].name;
}

bool journal_event_has_action(const struct journal_event *event)
{
	return event_kinds[event->type].is_verdict || event->type == EVENT_PROMPT;
}

bool journal_event_is_action(const struct journal_event *event)
{
	return event_kinds[event->type].is_verdict &&
	       !(event->type == EVENT_HTTP && event->http.request);
}

bool journal_event_is_allowed(const struct journal_event *event)
{
	return event->decision.verdict == RECORDED_ALLOW;
}

const struct http_event *journal_event_http(const struct journal_event *event)
{
	static const struct http_event none = { .credential = "" };

	return event->type == EVENT_HTTP || event->type == EVENT_REQUEST ? &event->http : &none;
}

/* Sets *action if the event has one. A prompt about an unknown kind of action is unknown too. */
static enum event_type identify(const char *name, const json_t *object, enum action_type *action)
{
	enum event_type type = event_type_named(name);
	const struct event_kind *kind =
		&event_kinds[type == EVENT_PROMPT ? event_type_named(field_text(object, "action"))
						  : type];

	*action = kind->action;
	if (type == EVENT_READ && field_flag(object, "decoy"))
		return EVENT_DECOY_READ;
	return type == EVENT_PROMPT && !kind->is_verdict ? EVENT_UNKNOWN : type;
}

const struct schema_field *event_field_of(const json_t *object, const char *key)
{
	enum action_type action;
	enum event_type type = identify(field_text(object, "type"), object, &action);
	const struct schema_field *field = schema_find(payload_schema(type), key);

	if (field || !journal_event_has_action(EVENT_OF(type)))
		return field;
	return schema_find(action_schema(action), key)
		       ?: schema_find(recorded_decision_schema(), key);
}

struct journal_event *journal_event_from_json(const char *type, const json_t *object)
{
	struct journal_event *event = xcalloc(1, sizeof(*event));
	enum action_type action;

	event->type = identify(type, object, &action);
	event->seq = field_number(object, "seq");
	event->time = clock_parse(field_text(object, "time"));
	event->redacted = field_flag(object, "redacted");
	event->json = json_incref((json_t *)object);
	if (journal_event_has_action(event)) {
		action_from_json(&event->action, action, object);
		schema_from_json(recorded_decision_schema(), &event->decision, object);
	}
	if (payload_schema(event->type))
		schema_from_json(payload_schema(event->type), PAYLOAD_OF(event), object);
	return event;
}

struct journal_event *journal_event_parse(const char *line, size_t length)
{
	scoped_json *object = json_parse_line(line, length);

	return json_is_object(object) ? journal_event_from_json(field_text(object, "type"), object)
				      : NULL;
}

static json_t *add_fields(const struct journal_event *event, json_t *object)
{
	if (journal_event_has_action(event)) {
		action_to_json(&event->action, object);
		schema_to_json(recorded_decision_schema(), &event->decision, object);
	}
	if (event->type == EVENT_PROMPT)
		field_set_text(object, "action", event_kinds[type_for_action(&event->action)].name);
	if (payload_schema(event->type))
		schema_to_json(payload_schema(event->type), PAYLOAD_OF(event), object);
	if (event->type == EVENT_REQUEST) /* It is recorded before there can be a status. */
		json_object_del(object, "status");
	if (event->redacted)
		field_set_flag(object, "redacted", true);
	return object;
}

json_t *journal_event_fields(const struct journal_event *event)
{
	return add_fields(event, json_object());
}

json_t *journal_event_to_json(const struct journal_event *event)
{
	json_t *object = json_object();
	char time[32];

	if (event->seq)
		field_set_number(object, "seq", event->seq);
	if (event->time)
		field_set_text(object, "time", clock_format(time, event->time));
	field_set_text(object, "type", journal_event_name(event));
	return add_fields(event, object);
}

int64_t journal_event_asked_at(const struct journal_event *prompt)
{
	return prompt->prompt.approver ? prompt->prompt.escalated : prompt->seq;
}

json_t *journal_event_to_pending(const struct journal_event *prompt)
{
	json_t *item = json_pack("{sI ss}", "id", (json_int_t)prompt->seq, "type",
				 event_kinds[type_for_action(&prompt->action)].name);

	json_object_del(add_fields(prompt, item), "action");
	return item;
}

struct journal_event *journal_event_from_pending(const json_t *item)
{
	scoped_json *object = json_deep_copy(item);

	field_set_number(object, "seq", field_number(item, "id"));
	field_set_text(object, "action", field_text(item, "type"));
	return journal_event_from_json(event_kinds[EVENT_PROMPT].name, object);
}

struct journal_event *journal_event_copy(const struct journal_event *event)
{
	struct journal_event *copy = xcalloc(1, sizeof(*copy));

	*copy = *event;
	json_incref(copy->json);
	if (journal_event_has_action(event)) {
		copy->action = action_copy(&event->action);
		schema_copy(recorded_decision_schema(), &copy->decision, &event->decision);
	}
	if (payload_schema(event->type))
		schema_copy(payload_schema(event->type), PAYLOAD_OF(copy), PAYLOAD_OF(event));
	return copy;
}

void journal_event_free(struct journal_event *event)
{
	if (!event)
		return;
	if (journal_event_has_action(event)) {
		action_free(&event->action);
		schema_free(recorded_decision_schema(), &event->decision);
	}
	if (payload_schema(event->type))
		schema_free(payload_schema(event->type), PAYLOAD_OF(event));
	json_decref(event->json);
	free(event);
}
