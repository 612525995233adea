#include "core/event/timeline.h"

#include "core/event/command_line.h"
#include "core/event/describe.h"
#include "core/event/timeline_steps.h"

#define TURN_TEXT_MAX 300
#define UNLINKED_MAX 256
#define RUN_LINE_MAX 1024
#define TREE_DEPTH_MAX 64

static bool is_denied(const struct journal_event *event)
{
	return !journal_event_is_allowed(event);
}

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

	if (!is_denied(event))
		return intern(timeline, event->type == EVENT_CONNECT ? event->connect.error : NULL);
	text = xasprintf("%sdenied by %s%s%s%s%s",
			 event->type == EVENT_HTTP ? "a request was " : "", by, *rule ? " " : "",
			 rule, *why ? ": " : "", why);
	return intern(timeline, text);
}

const struct execution *execution_author(const struct execution *run)
{
	return run && run->top ? run->top : run;
}

static struct moment *add_moment(struct timeline *timeline, enum moment_kind kind,
				 const char *subject, const struct execution *run)
{
	struct moment *moment = array_push(timeline->moments, timeline->moment_count);

	*moment = (struct moment){ timeline->time,	    subject, run,
				   (uint32_t)timeline->seq, kind,    .op = OP_CREATE };
	return moment;
}

static void add_remark(struct timeline *timeline, const struct journal_event *event)
{
	scoped_buffer text = { 0 };

	buffer_printf(&text, "%s  ", journal_event_name(event));
	event_describe(&text, event);
	strlist_adopt(&timeline->remarks, xstrndup(text.data, RUN_LINE_MAX));
	add_moment(timeline, MOMENT_REMARK, timeline->remarks.items[timeline->remarks.count - 1],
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
static void link_run(struct timeline *timeline, struct execution *run, const struct action *action)
{
	const char *command = action->exec.label ? action->exec.label : command_line_script(action);
	struct digest digest;
	uintptr_t place;

	if (!command || !timeline->turn_count || run->housekeeping || !run->parent ||
	    run->parent->top)
		return;
	digest = command_line_digest(command);
	place = (uintptr_t)table_remove(&timeline->unlinked_calls, digest.hex);
	if (place)
		timeline->turns[place - 1].run = run;
	else
		wait_for_partner(&timeline->unlinked_runs, digest.hex, run);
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
		.run = table_remove(&timeline->unlinked_runs, digest),
	};
	if (*digest && !turn->run)
		wait_for_partner(&timeline->unlinked_calls, digest,
				 (void *)(uintptr_t)timeline->turn_count);
	timeline_step(timeline, (struct timeline_step){ .kind = STEP_TURN,
							.sent = turn->input_tokens,
							.received = turn->output_tokens });
}

static void place_in_tree(struct execution *run, const struct action *action)
{
	struct execution *above = run->parent;
	unsigned int depth = 0;

	if (above && above->role == ROLE_ASSISTANT) {
		run->housekeeping = action->housekeeping || action->exec.role == ROLE_ASSISTANT;
		while (above->above)
			above = above->above;
	} else if (above) {
		run->housekeeping = above->housekeeping;
	}
	if (above && above->starts_trees && !run->housekeeping)
		above = NULL;
	run->starts_trees =
		run->role == ROLE_ASSISTANT || (run->role == ROLE_SHELL && !above &&
						(!run->parent || !command_line_script(action)));
	for (const struct execution *up = above; up; up = up->above)
		depth++;
	above = depth >= TREE_DEPTH_MAX ? above->above : above;
	run->above = above;
}

static void add_exec(struct timeline *timeline, const struct action *action,
		     const struct journal_event *event)
{
	struct execution *run = own(timeline, xcalloc(1, sizeof(*run)));
	scoped_buffer line = { 0 };

	command_line_add(&line, action);
	*run = (struct execution){
		.seq = timeline->seq,
		.started = timeline->time,
		.parent = timeline_execution(timeline, action->command),
		.line = own(timeline, xstrndup(line.data, RUN_LINE_MAX)),
		.reason = reason_of(timeline, event),
		.pid = action->pid,
		.state = is_denied(event) ? EXECUTION_DENIED : EXECUTION_ACTIVE,
		.role = action->exec.role,
		.asked = event->decision.prompt != 0,
	};
	run->top = run->parent ? run->parent->top : NULL;
	if (!run->top && run->role == ROLE_COMMAND)
		run->top = run;
	place_in_tree(run, action);
	timeline_step(timeline, (struct timeline_step){ .kind = STEP_RUN, .run = run });
	link_run(timeline, run, action);
	add_moment(timeline, MOMENT_EXEC, run->line, run);
	if (run->state == EXECUTION_ACTIVE)
		run->replaced = table_put(&timeline->active, NUMBER_KEY(run->pid), run);
	*array_push(timeline->executions, timeline->execution_count) = run;
}

static void end_process(struct timeline *timeline, struct execution *run, struct nullable status)
{
	timeline_step(timeline, (struct timeline_step){ .kind = STEP_EXIT,
							.run = run,
							.value = status.value,
							.flag = status.is_set });
}

static const struct touched_file *touch_file(struct timeline *timeline, const char *path,
					     const struct action *action,
					     const struct journal_event *event)
{
	struct touched_file *file = table_get(&timeline->file_index, path);

	if (!file) {
		file = xcalloc(1, sizeof(*file));
		file->path = own(timeline, xstrdup(path));
		file->first_seq = (uint32_t)timeline->seq;
		table_put(&timeline->file_index, path, file);
		*array_push(timeline->files, timeline->file_count) = file;
	}
	timeline_step(timeline, (struct timeline_step){
					.kind = STEP_FILE,
					.file = file,
					.author = timeline_execution(timeline, action->command),
					.reason = reason_of(timeline, event),
					.op = action->write.op,
					.denied = is_denied(event),
					.flag = action->write.is_dir });
	return file;
}

static struct contacted_host *find_host(struct timeline *timeline, struct network_action place)
{
	scoped_buffer name = { 0 };
	struct contacted_host *host;

	action_add_subject(&name, &(struct action){ ACTION_CONNECT, .net = place });
	host = table_get(&timeline->host_index, name.data);
	if (!host) {
		host = xcalloc(1, sizeof(*host));
		host->name = own(timeline, buffer_take(&name));
		host->first_seq = (uint32_t)timeline->seq;
		table_put(&timeline->host_index, host->name, host);
		*array_push(timeline->hosts, timeline->host_count) = host;
	}
	return host;
}

static struct contacted_host *use_host(struct timeline *timeline, enum step_kind kind,
				       const struct action *action,
				       const struct journal_event *event)
{
	struct contacted_host *host = find_host(timeline, action->net);

	timeline_step(timeline, (struct timeline_step){
					.kind = kind,
					.host = host,
					.author = timeline_execution(timeline, action->command),
					.reason = reason_of(timeline, event),
					.denied = is_denied(event) });
	return host;
}

static void add_connect(struct timeline *timeline, const struct action *action,
			const struct journal_event *event)
{
	const struct contacted_host *host = use_host(timeline, STEP_CONNECT, action, event);

	add_moment(timeline, MOMENT_CONNECT, host->name, host->author);
}

static const char *describe_request(struct timeline *timeline, const struct action *action,
				    const struct journal_event *event)
{
	scoped_buffer text = { 0 };

	action_add_subject(&text, action);
	if (event->http.status)
		buffer_printf(&text, "  %d", event->http.status);
	event_describe_masks(&text, event);
	return own(timeline, xstrndup(text.data, RUN_LINE_MAX));
}

static void add_request(struct timeline *timeline, const struct action *action,
			const struct journal_event *event)
{
	add_moment(timeline, MOMENT_HTTP, describe_request(timeline, action, event),
		   timeline_execution(timeline, action->command));
	use_host(timeline, STEP_REQUEST, action, event);
}

static void add_response(struct timeline *timeline, const struct journal_event *event)
{
	size_t count = COUNT_UP_TO(timeline->moment_count, timeline->moments[item].seq,
				   event->http.request);
	struct moment *moment = count ? &timeline->moments[count - 1] : NULL;

	if (moment && moment->seq == event->http.request && moment->kind == MOMENT_HTTP)
		moment->subject = describe_request(timeline, &event->action, event);
}

static void note_port(struct timeline *timeline, const struct journal_event *event)
{
	struct open_port *port = timeline->ports;

	while (port < timeline->ports + timeline->port_count && port->port != event->port.port)
		port++;
	if (port == timeline->ports + timeline->port_count)
		port = array_push(timeline->ports, timeline->port_count);
	port->port = event->port.port;
	port->has_listened |= event->type == EVENT_LISTEN;
	if (event->type == EVENT_LISTEN)
		port->author = timeline_execution(timeline, event->port.command);
	else
		port->published = event->type == EVENT_PUBLISH;
}

static void add_traffic(struct timeline *timeline, const struct journal_event *event)
{
	const struct traffic_event *traffic = &event->traffic;
	const struct network_action to = { .host = traffic->host, .port = traffic->port };
	struct contacted_host *host = find_host(timeline, to);

	timeline_step(timeline, (struct timeline_step){
					.kind = STEP_TRAFFIC,
					.host = host,
					.sent = (uint64_t)event->traffic.sent.value,
					.received = (uint64_t)event->traffic.received.value });
	if (*event->traffic.error)
		timeline_step(timeline, (struct timeline_step){
						.kind = STEP_HOST_ERROR,
						.host = host,
						.reason = intern(timeline, event->traffic.error) });
}

static void add_write(struct timeline *timeline, const struct action *action,
		      const struct journal_event *event)
{
	const struct write_action *write = &action->write;
	const struct touched_file *file;

	/* A file that was only read is not listed among the files. */
	if (write->op == OP_READ) {
		add_moment(timeline, MOMENT_WRITE, intern(timeline, write->path),
			   timeline_execution(timeline, action->command))
			->op = OP_READ;
		return;
	}
	file = touch_file(timeline, write->path, action, event);
	if (write->op == OP_RENAME && write->to)
		file = touch_file(timeline, write->to, action, event);
	add_moment(timeline, MOMENT_WRITE, file->path, file->author)->op = write->op;
}

static void add_action(struct timeline *timeline, const struct journal_event *event)
{
	switch (event->action.type) {
	case ACTION_EXEC:
		add_exec(timeline, &event->action, event);
		break;
	case ACTION_WRITE:
		add_write(timeline, &event->action, event);
		break;
	case ACTION_CONNECT:
		add_connect(timeline, &event->action, event);
		break;
	case ACTION_HTTP:
		add_request(timeline, &event->action, event);
		break;
	}
	timeline->moments[timeline->moment_count - 1].denied = is_denied(event);
	timeline->moments[timeline->moment_count - 1].asked = event->decision.prompt != 0;
	timeline->denials += is_denied(event);
}

static void add_prompt(struct timeline *timeline, const struct journal_event *event)
{
	timeline_step(timeline, (struct timeline_step){ .kind = STEP_ASK,
							.prompt = journal_event_copy(event) });
}

/* Sets an alert's count, and links its causes to it unless they have a more severe alert. */
static void count_alert(struct timeline *timeline, size_t index, int64_t count,
			const struct numbers *causes)
{
	timeline_step(timeline, (struct timeline_step){ .kind = STEP_ALERT_COUNT,
							.index = index,
							.sent = (uint64_t)count });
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
	struct raised_alert *alert = array_push(timeline->alerts, timeline->alert_count);

	*alert = (struct raised_alert){ timeline->seq,
					timeline->time,
					event->alert.severity,
					1,
					own(timeline, xstrdup(event->alert.message)),
					journal_event_copy(event) };
	count_alert(timeline, timeline->alert_count - 1, 1, &event->alert.events);
	if (text_equal(event->alert.kind, "gateway"))
		timeline_step(timeline, (struct timeline_step){ .kind = STEP_CLOSE_NETWORK,
								.flag = event->alert.severity ==
									SEVERITY_HIGH });
	if (event->alert.tightened)
		timeline_step(timeline,
			      (struct timeline_step){ .kind = STEP_TIGHTEN, .flag = true });
}

static void add_repeat(struct timeline *timeline, const struct journal_event *event)
{
	size_t count =
		COUNT_UP_TO(timeline->alert_count, timeline->alerts[item].seq, event->repeat.alert);

	if (count && timeline->alerts[count - 1].seq == event->repeat.alert)
		count_alert(timeline, count - 1, event->repeat.count, &event->repeat.events);
}

static void add_note(struct timeline *timeline, const struct journal_event *event)
{
	*array_push(timeline->notes, timeline->note_count) = (struct reviewer_note){
		timeline->seq,
		timeline->time,
		event->note.event,
		intern(timeline, event->note.hunk),
		intern(timeline, event->note.path),
		intern(timeline, event->note.author),
		intern(timeline, event->note.text),
	};
}

static void add_sync(struct timeline *timeline, const struct journal_event *event)
{
	const char *behind = intern(timeline, event->sync.behind);
	size_t conflicts = event->sync.conflicts.count;

	timeline->moments[timeline->moment_count - 1].is_routine =
		behind == timeline->behind && conflicts == timeline->sync_conflicts &&
		event->sync.files.is_set && !event->sync.commit;
	timeline_step(timeline, (struct timeline_step){
					.kind = STEP_SYNC, .index = conflicts, .reason = behind });
	timeline->disk_changes++;
}

static void set_state(struct timeline *timeline, enum step_kind kind, int64_t value)
{
	timeline_step(timeline,
		      (struct timeline_step){ .kind = kind, .value = value, .flag = value });
}

void timeline_interrupt(struct timeline *timeline, int64_t time)
{
	timeline->time = MAX(timeline->time, time);
	table_foreach(entry, &timeline->active)
		end_process(timeline, entry->value, (struct nullable){ 0 });
	table_free(&timeline->active, NULL);
	set_state(timeline, STEP_INTERRUPT, 0);
	timeline->port_count = 0;
	timeline->disk_changes++;
}

static void add_start(struct timeline *timeline, const struct journal_event *event)
{
	timeline_interrupt(timeline, 0);
	set_state(timeline, STEP_START, 0);
	*array_push(timeline->run_periods, timeline->run_period_count) =
		(struct run_period){ .started = timeline->time,
				     .recorded_ms = event->start.recorded_ms,
				     .headless = event->start.headless };
}

static void add_end(struct timeline *timeline, const struct journal_event *event)
{
	timeline_interrupt(timeline, 0);
	set_state(timeline, STEP_END, event->end.status);
}

static void add_exit(struct timeline *timeline, const struct journal_event *event)
{
	end_process(timeline, table_remove(&timeline->active, NUMBER_KEY(event->exit.pid)),
		    event->exit.status);
}

static void add_inbound(struct timeline *timeline, const struct journal_event *event)
{
	const struct network_action to = { .host = PUBLISHED_HOST, .port = event->port.port };
	struct contacted_host *host = find_host(timeline, to);

	timeline_step(timeline, (struct timeline_step){ .kind = STEP_INBOUND, .host = host });
}

static void add_answer(struct timeline *timeline, const struct journal_event *event)
{
	set_state(timeline, STEP_ANSWER, event->answer.decision.prompt);
}

static void add_pause(struct timeline *timeline, const struct journal_event *event)
{
	set_state(timeline, STEP_PAUSE, event->type == EVENT_PAUSE);
}

static void add_relax(struct timeline *timeline, const struct journal_event *event UNUSED)
{
	set_state(timeline, STEP_TIGHTEN, false);
}

static void add_disk_change(struct timeline *timeline, const struct journal_event *event)
{
	if (event->type == EVENT_CHECKPOINT)
		set_state(timeline, STEP_CHECKPOINT, event->checkpoint.id);
	timeline->disk_changes++;
}

/* What each event other than an action changes, if anything. */
static void (*const handlers[EVENT_TYPE_COUNT])(struct timeline *, const struct journal_event *) = {
	[EVENT_START] = add_start,	  [EVENT_END] = add_end,
	[EVENT_EXIT] = add_exit,	  [EVENT_PROMPT] = add_prompt,
	[EVENT_ANSWER] = add_answer,	  [EVENT_HTTP] = add_response,
	[EVENT_TRAFFIC] = add_traffic,	  [EVENT_PAUSE] = add_pause,
	[EVENT_UNPAUSE] = add_pause,	  [EVENT_LISTEN] = note_port,
	[EVENT_PUBLISH] = note_port,	  [EVENT_UNPUBLISH] = note_port,
	[EVENT_INBOUND] = add_inbound,	  [EVENT_ALERT] = add_alert,
	[EVENT_REPEAT] = add_repeat,	  [EVENT_RELAX] = add_relax,
	[EVENT_MESSAGE] = add_turn,	  [EVENT_NOTE] = add_note,
	[EVENT_SYNC] = add_sync,	  [EVENT_CHECKPOINT] = add_disk_change,
	[EVENT_CHANGE] = add_disk_change, [EVENT_APPLY] = add_disk_change,
	[EVENT_UNDO] = add_disk_change,
};

void timeline_add(struct timeline *timeline, const struct journal_event *event)
{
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
	else if (handlers[event->type])
		handlers[event->type](timeline, event);
	if (steps == timeline->step_count)
		set_state(timeline, STEP_NOTHING, 0);
	if (timeline->run_period_count && (was_running || event->type == EVENT_START))
		timeline->run_periods[timeline->run_period_count - 1].ended = timeline->time;
}

long timeline_read(struct timeline *timeline, struct journal_reader *reader, long limit,
		   struct error *err)
{
	long count = 0;

	for (; !limit || count < limit; count++) {
		scoped_event *event = NULL;
		int more = journal_read(reader, &event, NULL, err);

		if (more <= 0)
			return more < 0 ? -1 : count;
		timeline_add(timeline, event);
	}
	return count;
}

int timeline_load(struct timeline *timeline, int session_dir, struct error *err)
{
	scoped_journal_reader reader = JOURNAL_READER_INIT;

	if (journal_reader_open(&reader, session_dir, err) < 0)
		return -1;
	return timeline_read(timeline, &reader, 0, err) < 0 ? -1 : 0;
}

void timeline_free(struct timeline *timeline)
{
	timeline_seek(timeline, INT64_MAX);
	timeline_free_steps(timeline);
	for (size_t i = 0; i < timeline->owned_count; i++)
		free(timeline->owned[i]);
	for (size_t i = 0; i < timeline->alert_count; i++)
		journal_event_free(timeline->alerts[i].event);
	table_free(&timeline->alerted, NULL);
	table_free(&timeline->unlinked_calls, NULL);
	table_free(&timeline->unlinked_runs, NULL);
	table_free(&timeline->active, NULL);
	table_free(&timeline->file_index, free);
	table_free(&timeline->host_index, free);
	table_free(&timeline->texts, free);
	free(timeline->executions);
	free(timeline->files);
	free(timeline->hosts);
	free(timeline->notes);
	free(timeline->run_periods);
	free(timeline->moments);
	free(timeline->ports);
	free(timeline->alerts);
	free(timeline->turns);
	free(timeline->owned);
	strlist_free(&timeline->remarks);
	*timeline = (struct timeline){ 0 };
}
