#include "core/detect/needs.h"

struct needs_reader {
	struct needs *needs;
	const struct timeline *timeline;
	const struct policy *policy;
	struct table listed, flagged_hosts;
};

static bool is_flagged(const struct needs_reader *reader, int64_t seq, const struct action *action)
{
	if (timeline_alert_on(reader->timeline, seq) ||
	    (action_is_network(action) && table_has(&reader->flagged_hosts, action->net.host)))
		return true;
	/*
	 * Only an alert on a command counts. One on a shell or an assistant would flag everything
	 * after it.
	 */
	for (const struct execution *run = timeline_run(reader->timeline, action->command);
	     run && run->top; run = run->parent)
		if (run->role == ROLE_COMMAND && timeline_alert_on(reader->timeline, run->seq))
			return true;
	return false;
}

static void restore_context(struct action *action, const struct journal_event *event,
			    const struct timeline *timeline)
{
	const struct execution *parent = timeline_run(timeline, action->command);

	action->by_assistant = parent && parent->role == ROLE_ASSISTANT;
	action->housekeeping |= parent && parent->housekeeping && !action->by_assistant;
	action->covered =
		action->type == ACTION_HTTP
			? event->decision.by == BY_COVER
			: parent && !action->by_assistant && (parent->top || parent->housekeeping);
}

static void note_file(struct needs *needs, const struct action *action)
{
	if (action->write.op == OP_CREATE || action->write.op == OP_MKDIR)
		table_put(&needs->made, action->write.path, NULL);
	if ((action->write.op == OP_DELETE || action->write.op == OP_RENAME) &&
	    table_has(&needs->made, action->write.path))
		table_put(&needs->gone, action->write.path, NULL);
}

/* Moves the action into the list, unless an equal one is already there. */
static void list_once(struct needs_reader *reader, struct action_list *list, struct action *action,
		      bool is_reported)
{
	scoped_buffer key = { 0 };

	buffer_add_byte(&key, list == &reader->needs->wanted ? '+' : '-');
	action_add_phrase(&key, action);
	if (table_put(&reader->listed, key.data, list))
		return;
	if (is_reported)
		strlist_add(&reader->needs->left_out, key.data + 1);
	*array_push(list->items, list->count) = *action;
	*action = (struct action){ 0 };
}

static void add_routes(struct needs *needs, const json_t *policy)
{
	const json_t *layers = json_object_get(policy, "layers");

	for (size_t i = 0; i < json_array_size(layers); i++)
		if (!field_flag(json_array_get(layers, i), "untrusted"))
			json_object_update(
				needs->routes,
				json_object_get(
					json_object_get(json_array_get(layers, i), "network"),
					"hosts"));
}

static void add_event(struct needs_reader *reader, const struct journal_event *event)
{
	scoped_action action = { 0 };
	bool is_allowed = event->decision.verdict == RECORDED_ALLOW, would_pass;

	if (event->type == EVENT_START)
		add_routes(reader->needs, event->start.policy);
	if (!journal_event_is_action(event) || action_leak(&event->action) ||
	    (event->type == EVENT_CONNECT && event->action.net.protocol == PROTOCOL_UDP))
		return;
	action = action_copy(&event->action);
	restore_context(&action, event, reader->timeline);
	if (action.type == ACTION_WRITE && is_allowed)
		note_file(reader->needs, &action);
	would_pass = policy_decide(reader->policy, &action).verdict == VERDICT_ALLOW;
	if (!would_pass && (!is_allowed || is_flagged(reader, event->seq, &action)))
		list_once(reader, &reader->needs->excluded, &action, is_allowed);
	else if (!would_pass)
		list_once(reader, &reader->needs->wanted, &action, false);
}

/* A host that is named by an alert is excluded even for the connections before that alert. */
static void find_flagged_hosts(struct needs_reader *reader)
{
	const struct timeline *timeline = reader->timeline;

	for (const struct moment *moment = timeline->moments;
	     moment < timeline->moments + timeline->moment_count; moment++) {
		const char *colon =
			moment->kind == MOMENT_CONNECT ? strrchr(moment->subject, ':') : NULL;
		scoped_free char *host =
			colon ? xstrndup(moment->subject, (size_t)(colon - moment->subject)) : NULL;

		if (host && timeline_alert_on(timeline, moment->seq))
			table_put(&reader->flagged_hosts, host, NULL);
	}
}

int needs_read(struct needs *needs, int session_dir, const struct timeline *timeline,
	       const struct policy *policy, struct redactor *redactor, struct error *err)
{
	scoped_journal_walk walk = journal_walk(session_dir, err);
	struct needs_reader reader = { needs, timeline, .policy = policy };

	needs->routes = json_object();
	find_flagged_hosts(&reader);
	while (journal_step(&walk)) {
		scoped_event *masked = redact_event(redactor, walk.event);

		if (walk.event->seq <= timeline->seq)
			add_event(&reader, masked ?: walk.event);
	}
	table_free(&reader.listed, NULL);
	table_free(&reader.flagged_hosts, NULL);
	return walk.result;
}

static void action_list_free(struct action_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		action_free(&list->items[i]);
	free(list->items);
}

void needs_free(struct needs *needs)
{
	action_list_free(&needs->wanted);
	action_list_free(&needs->excluded);
	strlist_free(&needs->left_out);
	table_free(&needs->made, NULL);
	table_free(&needs->gone, NULL);
	json_decref(needs->routes);
}
