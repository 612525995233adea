#include "core/event/timeline.h"

#include "core/event/command_line.h"
#include "core/event/describe.h"
#include "core/event/reviewers.h"
#include "core/event/timeline_steps.h"
#include "core/event/tool_calls.h"
#include "core/util/path.h"

#define TURN_TEXT_MAX 300
#define UNLINKED_MAX 256
#define SUBJECT_MAX 1024
#define TREE_DEPTH_MAX 64

#define STEP(timeline, ...) timeline_step(timeline, (struct timeline_step){ .type = __VA_ARGS__ })

/* Makes the timeline free an allocation when it is freed itself. Returns the allocation. */
static void *own(struct timeline *timeline, void *allocation)
{
	return *array_push(timeline->owned, timeline->owned_count) = allocation;
}

/* Interns a string for the lifetime of the timeline. Accepts NULL. */
static const char *intern(struct timeline *timeline, const char *text)
{
	if (text && !table_has(&timeline->texts, text))
		table_put(&timeline->texts, text, xstrdup(text));
	return text ? table_get(&timeline->texts, text) : NULL;
}

static const char *reason_of(struct timeline *timeline, const struct journal_event *event)
{
	const char *by = decider_names[event->decision.by], *rule = event->decision.rule;
	const char *why =
		event->decision.by == BY_USER ? event->decision.note : event->decision.why;
	scoped_free char *text = NULL;

	if (journal_event_is_allowed(event))
		return intern(timeline, event->type == EVENT_CONNECT ? event->connect.error : NULL);
	text = xasprintf("%sdenied by %s%s%s%s%s",
			 event->type == EVENT_HTTP ? "a request was " : "", by, *rule ? " " : "",
			 rule, *why ? ": " : "", why);
	return intern(timeline, text);
}

static void add_escalation(const struct timeline *timeline, const struct journal_event *event)
{
	const struct waiting_prompt *prompt = timeline_prompt(timeline, event->escalate.prompt);

	if (prompt && !event->escalate.unattended)
		prompt->event->prompt.escalated = event->seq;
}

const struct execution *execution_author(const struct execution *exec)
{
	return exec && exec->top ? exec->top : exec;
}

static void add_moment(struct timeline *timeline, const struct journal_event *event,
		       enum moment_kind kind, const char *subject, const struct execution *exec)
{
	struct moment *moment = array_push(timeline->moments, timeline->moment_count);

	*moment = (struct moment){ timeline->time,
				   subject,
				   exec,
				   (uint32_t)timeline->seq,
				   kind,
				   event->type,
				   .op = kind == MOMENT_WRITE ? event->action.write.op : OP_CREATE,
				   .denied = kind != MOMENT_REMARK &&
					     !journal_event_is_allowed(event),
				   .asked = event->decision.prompt != 0,
				   .by_approver = event->decision.by == BY_APPROVER };
	timeline->denials += moment->denied;
}

static void add_remark(struct timeline *timeline, const struct journal_event *event)
{
	scoped_buffer text = { 0 };

	buffer_printf(&text, "%s  ", journal_event_name(event));
	event_describe(&text, event);
	add_moment(timeline, event, MOMENT_REMARK, own(timeline, xstrndup(text.data, SUBJECT_MAX)),
		   NULL);
}

static void wait_for_partner(struct table *table, const char *digest, void *value)
{
	if (table->count >= UNLINKED_MAX)
		table_free(table, NULL);
	table_put(table, digest, value);
}

/*
 * Links an exec to its tool call. An assistant may start a command before the model's response has
 * ended, so either can come first.
 */
static void link_to_call(struct timeline *timeline, struct execution *exec,
			 const struct action *action)
{
	const char *command = action->exec.label ? action->exec.label : command_line_script(action);
	struct digest digest;
	uintptr_t place;

	if (!command || !timeline->turn_count || exec->housekeeping || exec->by_user ||
	    !exec->parent || exec->parent->top)
		return;
	digest = command_line_digest(command);
	place = (uintptr_t)table_remove(&timeline->unlinked_calls, digest.hex);
	if (place)
		timeline->turns[place - 1].exec = exec;
	else
		wait_for_partner(&timeline->unlinked_execs, digest.hex, exec);
}

static void add_turn(struct timeline *timeline, const struct journal_event *event)
{
	struct conversation_turn *turn = array_push(timeline->turns, timeline->turn_count);
	const struct message_event *message = &event->message;
	const char *digest = message->digest;

	*turn = (struct conversation_turn){
		timeline->seq,
		timeline->time,
		message->role,
		.text = message->text ? own(timeline, xstrndup(message->text, TURN_TEXT_MAX))
				      : NULL,
		.tool = *message->tool ? intern(timeline, message->tool) : NULL,
		.suspicion = *message->suspicion ? intern(timeline, message->suspicion) : NULL,
		.length = (uint64_t)message->length,
		.input_tokens = (uint64_t)message->input_tokens.value,
		.output_tokens = (uint64_t)message->output_tokens.value,
		.exec = table_remove(&timeline->unlinked_execs, digest),
	};
	if (*digest && !turn->exec)
		wait_for_partner(&timeline->unlinked_calls, digest,
				 (void *)(uintptr_t)timeline->turn_count);
	tool_calls_link_last_turn(timeline);
	STEP(timeline, EVENT_MESSAGE, .sent = turn->input_tokens, .received = turn->output_tokens);
}

static void place_in_tree(struct execution *exec, const struct action *action)
{
	struct execution *above = exec->parent;
	unsigned int depth = 0;

	if (above && above->role == ROLE_ASSISTANT) {
		exec->housekeeping = action->housekeeping || action->exec.role == ROLE_ASSISTANT;
		while (above->above)
			above = above->above;
	} else if (above) {
		exec->housekeeping = above->housekeeping;
	}
	if (above && above->starts_trees && !exec->housekeeping &&
	    !(exec->is_sshd && above->is_sshd))
		above = NULL;
	exec->starts_trees = exec->role == ROLE_ASSISTANT || exec->is_sshd ||
			     (exec->role == ROLE_SHELL && !above &&
			      (!exec->parent || !command_line_script(action)));
	for (const struct execution *up = above; up; up = up->above)
		depth++;
	exec->above = depth >= TREE_DEPTH_MAX ? above->above : above;
}

static void add_exec(struct timeline *timeline, const struct journal_event *event)
{
	const struct action *action = &event->action;
	struct execution *exec = own(timeline, xcalloc(1, sizeof(*exec)));
	scoped_buffer line = { 0 };

	command_line_add(&line, action);
	*exec = (struct execution){
		.seq = timeline->seq,
		.started = timeline->time,
		.parent = timeline_execution(timeline, action->command),
		.line = own(timeline, xstrndup(line.data, SUBJECT_MAX)),
		.reason = reason_of(timeline, event),
		.pid = action->pid,
		.state = journal_event_is_allowed(event) ? EXECUTION_ACTIVE : EXECUTION_DENIED,
		.role = action->exec.role,
		.by_user = action->by_user,
		.is_sshd = command_line_is_sshd(action),
		.asked = event->decision.prompt != 0,
		.by_approver = event->decision.by == BY_APPROVER,
	};
	exec->top =
		exec->parent && exec->parent->by_user == exec->by_user ? exec->parent->top : NULL;
	if (!exec->top && exec->role == ROLE_COMMAND)
		exec->top = exec;
	place_in_tree(exec, action);
	STEP(timeline, EVENT_EXEC, .exec = exec);
	link_to_call(timeline, exec, action);
	add_moment(timeline, event, MOMENT_EXEC, exec->line, exec);
	if (exec->state == EXECUTION_ACTIVE)
		exec->replaced = table_put(&timeline->active, NUMBER_KEY(exec->pid), exec);
	*array_push(timeline->executions, timeline->execution_count) = exec;
}

/* Returns the timeline's copy of the path. */
static const char *touch_file(struct timeline *timeline, const char *path,
			      struct timeline_step write)
{
	if (!(write.file = table_get(&timeline->file_index, path))) {
		write.file = xcalloc(1, sizeof(*write.file));
		write.file->path = own(timeline, xstrdup(path));
		write.file->first_seq = (uint32_t)timeline->seq;
		table_put(&timeline->file_index, path, write.file);
		*array_push(timeline->files, timeline->file_count) = write.file;
	}
	timeline_step(timeline, write);
	return write.file->path;
}

static struct contacted_host *find_subject(struct timeline *timeline, const struct action *action)
{
	scoped_buffer name = { 0 };
	struct contacted_host *host;

	if (action->type == ACTION_MCP)
		tool_calls_add_name(&name, &action->mcp);
	else
		action_add_subject(&name, action);
	host = table_get(&timeline->host_index, name.data);
	if (!host) {
		host = xcalloc(1, sizeof(*host));
		host->name = own(timeline, buffer_take(&name));
		host->kind = action->type == ACTION_SIGN  ? CONTACT_SIGNATURE
			     : action->type == ACTION_MCP ? CONTACT_TOOL
							  : CONTACT_HOST;
		host->first_seq = (uint32_t)timeline->seq;
		table_put(&timeline->host_index, host->name, host);
		*array_push(timeline->hosts, timeline->host_count) = host;
	}
	return host;
}

static struct contacted_host *find_host(struct timeline *timeline, struct network_action place)
{
	return find_subject(timeline, &(struct action){ ACTION_CONNECT, .net = place });
}

static const char *describe_request(struct timeline *timeline, const struct journal_event *event)
{
	scoped_buffer text = { 0 };

	action_add_subject(&text, &event->action);
	event_describe_outcome(&text, event);
	return own(timeline, xstrndup(text.data, SUBJECT_MAX));
}

static void add_response(struct timeline *timeline, const struct journal_event *event)
{
	size_t count = COUNT_UP_TO(timeline->moment_count, timeline->moments[item].seq,
				   event->http.request);
	struct moment *moment = count ? &timeline->moments[count - 1] : NULL;

	if (moment && moment->seq == event->http.request && moment->kind == MOMENT_HTTP)
		moment->subject = describe_request(timeline, event);
}

static void note_port(struct timeline *timeline, const struct journal_event *event)
{
	struct open_port *port = timeline->ports;

	while (port < timeline->ports + timeline->port_count && port->port != event->port.port)
		port++;
	if (port == timeline->ports + timeline->port_count)
		port = array_push(timeline->ports, timeline->port_count);
	port->port = event->port.port;
	if (event->type == EVENT_PUBLISH)
		port->host_port = event->port.host_port ?: event->port.port;
	port->has_listened |= event->type == EVENT_LISTEN;
	if (event->type == EVENT_LISTEN)
		port->author = timeline_execution(timeline, event->port.command);
	else
		port->published = event->type == EVENT_PUBLISH;
}

static void add_traffic(struct timeline *timeline, const struct traffic_event *traffic)
{
	const struct network_action server = { .host = traffic->host, .port = traffic->port };
	struct contacted_host *host = find_host(timeline, server);

	STEP(timeline, EVENT_TRAFFIC, .host = host, .sent = (uint64_t)traffic->sent.value,
	     .received = (uint64_t)traffic->received.value);
	if (*traffic->error)
		STEP(timeline, EVENT_TRAFFIC, .host = host, .is_error = true,
		     .reason = intern(timeline, traffic->error));
}

/* Returns the path for its moment. A file that was only read is not listed among the files. */
static const char *add_write(struct timeline *timeline, const struct write_action *write,
			     struct timeline_step step)
{
	const char *path;

	if (write->op == OP_READ)
		return intern(timeline, write->path);
	step.type = EVENT_WRITE;
	step.op = write->op;
	path = touch_file(timeline, write->path, step);
	return write->op == OP_RENAME && write->to ? touch_file(timeline, write->to, step) : path;
}

static void add_action(struct timeline *timeline, const struct journal_event *event)
{
	const struct action *action = &event->action;
	struct timeline_step step = { .author = timeline_execution(timeline, action->command),
				      .reason = reason_of(timeline, event),
				      .denied = !journal_event_is_allowed(event) };

	switch (action->type) {
	case ACTION_EXEC:
		add_exec(timeline, event);
		return;
	case ACTION_WRITE:
		add_moment(timeline, event, MOMENT_WRITE, add_write(timeline, &action->write, step),
			   step.author);
		return;
	case ACTION_CONNECT:
		step.type = EVENT_CONNECT;
		step.host = find_host(timeline, action->net);
		add_moment(timeline, event, MOMENT_CONNECT, step.host->name, step.author);
		break;
	case ACTION_SIGN:
		step.type = EVENT_CONNECT;
		step.host = find_subject(timeline, action);
		add_moment(timeline, event, MOMENT_SIGN, step.host->name, step.author);
		break;
	case ACTION_MCP:
		step.type = EVENT_CONNECT;
		step.host = find_subject(timeline, action);
		add_moment(timeline, event, MOMENT_MCP, tool_calls_add(timeline, event, step.host),
			   step.author);
		break;
	case ACTION_HTTP:
		step.type = EVENT_REQUEST;
		step.host = find_host(timeline, action->net);
		add_moment(timeline, event, MOMENT_HTTP, describe_request(timeline, event),
			   step.author);
		break;
	}
	timeline_step(timeline, step);
}

/* Links the causes of an alert to it, unless they have a more severe alert. */
static void link_causes(struct timeline *timeline, size_t index, const struct numbers *causes)
{
	for (size_t i = 0; i < causes->count; i++) {
		int64_t seq = causes->items[i];
		const struct raised_alert *earlier = timeline_alert_on(timeline, seq);

		if (seq && (!earlier || earlier->severity < timeline->alerts[index].severity))
			table_put(&timeline->alerted, NUMBER_KEY(seq),
				  (void *)(uintptr_t)(index + 1));
	}
}

static void add_alert(struct timeline *timeline, const struct journal_event *event)
{
	struct journal_event *copy = journal_event_copy(event);

	*array_push(timeline->alerts, timeline->alert_count) = (struct raised_alert){
		timeline->seq, timeline->time, copy->alert.severity, 1, (char *)copy->alert.message,
		copy
	};
	link_causes(timeline, timeline->alert_count - 1, &copy->alert.events);
	STEP(timeline, EVENT_ALERT, .alert = timeline->alert_count - 1);
}

static void add_repeat(struct timeline *timeline, const struct journal_event *event)
{
	size_t count =
		COUNT_UP_TO(timeline->alert_count, timeline->alerts[item].seq, event->repeat.alert);

	if (!count || timeline->alerts[count - 1].seq != event->repeat.alert)
		return;
	link_causes(timeline, count - 1, &event->repeat.events);
	STEP(timeline, EVENT_REPEAT, .alert = count - 1, .value = event->repeat.count);
}

static int by_note_seq(const void *seq, const void *note)
{
	int64_t wanted = *(const int64_t *)seq, found = ((const struct reviewer_note *)note)->seq;

	return (wanted > found) - (wanted < found);
}

struct reviewer_note *timeline_note(const struct timeline *timeline, int64_t seq)
{
	return timeline->note_count ? bsearch(&seq, timeline->notes, timeline->note_count,
					      sizeof(*timeline->notes), by_note_seq)
				    : NULL;
}

static void add_feedback(struct timeline *timeline, const struct feedback_event *feedback)
{
	for (size_t i = 0; i < feedback->notes.count; i++) {
		struct reviewer_note *note = timeline_note(timeline, feedback->notes.items[i]);

		if (note)
			note->is_sent = true;
	}
	for (size_t i = 0; i < feedback->rejections.count; i++)
		table_put(&timeline->sent_rejections, feedback->rejections.items[i], NULL);
	timeline->note_changes++;
}

static void add_note(struct timeline *timeline, const struct journal_event *given)
{
	struct reviewer_note *older = timeline_note(timeline, given->note.replaces);
	struct journal_event *event;

	timeline->note_changes++;
	if (older) {
		timeline->note_count--;
		memmove(older, older + 1,
			(size_t)(timeline->notes + timeline->note_count - older) * sizeof(*older));
	}
	if (given->note.replaces && !(given->note.text && *given->note.text))
		return;
	event = journal_event_copy(given);
	*array_push(timeline->note_events, timeline->note_event_count) = event;
	*array_push(timeline->notes, timeline->note_count) = (struct reviewer_note){
		timeline->seq,
		timeline->time,
		event->note.event,
		intern(timeline, event->note.hunk),
		intern(timeline, event->note.path),
		intern(timeline, event->note.author),
		intern(timeline, event->note.text),
		.about = &event->note,
	};
}

static void add_review(struct timeline *timeline, const struct journal_event *given)
{
	struct journal_event *event = journal_event_copy(given);
	scoped_table replaced = { 0 };
	size_t kept = 0;

	for (size_t i = 0; i < event->review.replaces.count; i++)
		table_put(&replaced, NUMBER_KEY(event->review.replaces.items[i]), NULL);
	for (size_t i = 0; i < timeline->review_count; i++)
		if (!table_has(&replaced, NUMBER_KEY(timeline->reviews[i].seq)))
			timeline->reviews[kept++] = timeline->reviews[i];
	timeline->review_count = kept;
	*array_push(timeline->note_events, timeline->note_event_count) = event;
	*array_push(timeline->reviews, timeline->review_count) =
		(struct loaded_review){ timeline->seq, timeline->time, &event->review };
	timeline->note_changes++;
}

static void add_sync(struct timeline *timeline, const struct journal_event *event)
{
	const char *behind = intern(timeline, event->sync.behind);
	size_t conflicts = event->sync.conflicts.count;

	timeline->moments[timeline->moment_count - 1].is_routine =
		behind == timeline->behind && conflicts == timeline->sync_conflicts &&
		event->sync.files.is_set && !event->sync.commit;
	STEP(timeline, EVENT_SYNC, .conflicts = conflicts, .reason = behind);
}

void timeline_interrupt(struct timeline *timeline, int64_t time)
{
	timeline->time = MAX(timeline->time, time);
	table_foreach(entry, &timeline->active)
		STEP(timeline, EVENT_EXIT, .exec = entry->value);
	table_free(&timeline->active, NULL);
	STEP(timeline, EVENT_END);
	timeline->port_count = 0;
	timeline->disk_changes++;
}

static void add_start(struct timeline *timeline, const struct journal_event *event)
{
	timeline_interrupt(timeline, 0);
	STEP(timeline, EVENT_START, .value = event->start.tightened);
	*array_push(timeline->run_periods, timeline->run_period_count) =
		(struct run_period){ .started = timeline->time,
				     .recorded_ms = event->start.recorded_ms,
				     .headless = event->start.headless };
}

/* Handles the events that are not actions. */
static void add_other(struct timeline *timeline, const struct journal_event *event)
{
	switch (event->type) {
	case EVENT_START:
		add_start(timeline, event);
		break;
	case EVENT_END:
		timeline_interrupt(timeline, 0);
		STEP(timeline, EVENT_END, .value = event->end.status, .has_status = true);
		break;
	case EVENT_EXIT:
		STEP(timeline, EVENT_EXIT,
		     .exec = table_remove(&timeline->active, NUMBER_KEY(event->exit.pid)),
		     .value = event->exit.status.value, .has_status = event->exit.status.is_set);
		break;
	case EVENT_PROMPT:
		STEP(timeline, EVENT_PROMPT, .prompt = journal_event_copy(event));
		break;
	case EVENT_ESCALATE:
		add_escalation(timeline, event);
		break;
	case EVENT_ANSWER:
		STEP(timeline, EVENT_ANSWER, .value = event->answer.decision.prompt);
		break;
	case EVENT_CHECKPOINT:
		if (event->checkpoint.files)
			timeline->files_changed = event->seq;
		STEP(timeline, EVENT_CHECKPOINT, .value = event->checkpoint.id);
		break;
	case EVENT_INBOUND:
		STEP(timeline, EVENT_INBOUND,
		     .host = find_host(timeline,
				       (struct network_action){ .host = PUBLISHED_HOST,
								.port = event->port.port }));
		break;
	case EVENT_PAUSE:
	case EVENT_UNPAUSE:
	case EVENT_RELAX:
		STEP(timeline, event->type);
		break;
	case EVENT_LISTEN:
	case EVENT_PUBLISH:
	case EVENT_UNPUBLISH:
		note_port(timeline, event);
		break;
	case EVENT_HTTP:
		add_response(timeline, event);
		break;
	case EVENT_MCP_RESULT:
		tool_calls_add_result(timeline, &event->mcp_result);
		break;
	case EVENT_TRAFFIC:
		add_traffic(timeline, &event->traffic);
		break;
	case EVENT_ALERT:
		add_alert(timeline, event);
		break;
	case EVENT_REPEAT:
		add_repeat(timeline, event);
		break;
	case EVENT_MESSAGE:
		add_turn(timeline, event);
		break;
	case EVENT_FEEDBACK:
		add_feedback(timeline, &event->feedback);
		break;
	case EVENT_REVIEW:
		add_review(timeline, event);
		break;
	case EVENT_NOTE:
		add_note(timeline, event);
		break;
	case EVENT_TRY:
		journal_event_free(timeline->last_try);
		timeline->last_try = journal_event_copy(event);
		break;
	case EVENT_SYNC:
		add_sync(timeline, event);
		break;
	default:
		break;
	}
}

void timeline_add(struct timeline *timeline, const struct journal_event *given)
{
	scoped_event *claimed = reviewer_as_claimed(given, timeline->pack);
	const struct journal_event *event = claimed ? claimed : given;
	const struct event_kind *kind = &event_kinds[event->type];
	bool was_running = !timeline->ended && !kind->by_client && event->type != EVENT_REDACT;
	size_t steps = timeline->step_count;

	/* Only a forged journal has such an event, and every search here relies on the order. */
	if (event->seq < timeline->seq || event->seq > UINT32_MAX)
		return;
	timeline->seq = event->seq;
	timeline->time = MAX(timeline->time, event->time);
	if (kind->is_remark)
		add_remark(timeline, event);
	if (journal_event_is_action(event))
		add_action(timeline, event);
	else
		add_other(timeline, event);
	timeline->disk_changes += event->type == EVENT_CHANGE || event->type == EVENT_CHECKPOINT ||
				  event->type == EVENT_SYNC || event->type == EVENT_APPLY ||
				  event->type == EVENT_UNDO;
	if (steps == timeline->step_count)
		STEP(timeline, EVENT_UNKNOWN);
	if (timeline->run_period_count && (was_running || event->type == EVENT_START))
		timeline->run_periods[timeline->run_period_count - 1].ended = timeline->time;
}

int timeline_load(struct timeline *timeline, int session_dir, struct error *err)
{
	scoped_journal_walk walk = journal_walk(session_dir, err);

	while (journal_next(&walk))
		timeline_add(timeline, walk.event);
	return walk.result;
}

void timeline_free(struct timeline *timeline)
{
	timeline_seek(timeline, INT64_MAX);
	timeline_free_steps(timeline);
	tool_calls_free(timeline);
	journal_event_free(timeline->last_try);
	for (size_t i = 0; i < timeline->owned_count; i++)
		free(timeline->owned[i]);
	for (size_t i = 0; i < timeline->alert_count; i++)
		journal_event_free(timeline->alerts[i].event);
	table_free(&timeline->alerted, NULL);
	table_free(&timeline->unlinked_calls, NULL);
	table_free(&timeline->unlinked_execs, NULL);
	table_free(&timeline->active, NULL);
	table_free(&timeline->file_index, free);
	table_free(&timeline->host_index, free);
	table_free(&timeline->texts, free);
	free(timeline->executions);
	free(timeline->files);
	free(timeline->hosts);
	free(timeline->notes);
	free(timeline->reviews);
	for (size_t i = 0; i < timeline->note_event_count; i++)
		journal_event_free(timeline->note_events[i]);
	free(timeline->note_events);
	table_free(&timeline->sent_rejections, NULL);
	free(timeline->run_periods);
	free(timeline->moments);
	free(timeline->ports);
	free(timeline->alerts);
	free(timeline->turns);
	free(timeline->owned);
	*timeline = (struct timeline){ 0 };
}
