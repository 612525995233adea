#include "core/journal/timeline.h"

#include "core/base/clock.h"
#include "core/base/path.h"
#include "core/journal/command_line.h"
#include "core/journal/describe.h"
#include "core/journal/timeline_parts.h"

#define RUN_LINE_MAX 1024
#define TREE_DEPTH_MAX 64

static bool is_denied(const json_t *event)
{
	return !field_is(event, "verdict", "allow");
}

/* One copy of each text, which lasts as long as the timeline. Accepts NULL. */
static const char *keep_text(struct timeline *timeline, const char *text)
{
	if (text && !table_has(&timeline->texts, text))
		table_put(&timeline->texts, text, xstrdup(text));
	return text ? table_get(&timeline->texts, text) : NULL;
}

static const char *reason_of(struct timeline *timeline, const json_t *event)
{
	const char *by, *rule, *why;
	scoped_free char *text = NULL;

	if (!is_denied(event))
		return keep_text(timeline, json_string_value(json_object_get(event, "error")));
	by = field_text(event, "by");
	rule = field_text(event, "rule");
	why = field_text(event, text_equal(by, "user") ? "note" : "why");
	text = xasprintf("%sdenied by %s%s%s%s%s",
			 field_is(event, "type", "http") ? "a request was " : "", by,
			 *rule ? " " : "", rule, *why ? ": " : "", why);
	return keep_text(timeline, text);
}

const struct run *run_author(const struct run *run)
{
	return run && run->top ? run->top : run;
}

static struct moment *add_moment(struct timeline *timeline, enum moment_kind kind,
				 const char *subject, const struct run *run)
{
	struct moment *moment = array_push(timeline->moments, timeline->moment_count);

	*moment = (struct moment){ timeline->time,	    subject, run,
				   (uint32_t)timeline->seq, kind,    .op = OP_CREATE };
	return moment;
}

static void add_remark(struct timeline *timeline, const json_t *event)
{
	scoped_buffer text = { 0 };

	buffer_printf(&text, "%s  ", field_text(event, "type"));
	event_describe(&text, event);
	strlist_adopt(&timeline->remarks, xstrndup(text.data, RUN_LINE_MAX));
	add_moment(timeline, MOMENT_REMARK, timeline->remarks.items[timeline->remarks.count - 1],
		   NULL);
}

static void place_in_tree(struct run *run, const struct action *action)
{
	struct run *above = run->parent;
	unsigned int depth = 0;

	if (above && above->role == ROLE_ASSISTANT) {
		run->housekeeping = action->housekeeping || action->role == ROLE_ASSISTANT;
		while (above->above)
			above = above->above;
	} else if (above) {
		run->housekeeping = above->housekeeping;
	}
	if (above && above->hosts && !run->housekeeping)
		above = NULL;
	run->hosts =
		run->role == ROLE_ASSISTANT || (run->role == ROLE_SHELL && !above &&
						(!run->parent || !command_line_script(action)));
	for (const struct run *up = above; up; up = up->above)
		depth++;
	above = depth >= TREE_DEPTH_MAX ? above->above : above;
	run->above = above;
}

static void add_exec(struct timeline *timeline, const struct action *action, const json_t *event)
{
	struct run *run = xcalloc(1, sizeof(*run));
	scoped_buffer line = { 0 };

	command_line_add(&line, action);
	*run = (struct run){
		.seq = timeline->seq,
		.started = timeline->time,
		.parent = timeline_run(timeline, action->command),
		.line = xstrndup(line.data, RUN_LINE_MAX),
		.reason = reason_of(timeline, event),
		.pid = action->pid,
		.state = is_denied(event) ? RUN_DENIED : RUN_ACTIVE,
		.role = action->role,
		.asked = field_number(event, "prompt") != 0,
	};
	run->top = run->parent ? run->parent->top : NULL;
	if (!run->top && run->role == ROLE_COMMAND)
		run->top = run;
	place_in_tree(run, action);
	timeline_step(timeline, (struct timeline_step){ .kind = STEP_RUN, .run = run });
	timeline_link_run(timeline, run, action);
	add_moment(timeline, MOMENT_EXEC, run->line, run);
	if (run->state == RUN_ACTIVE)
		run->replaced = table_put(&timeline->active, NUMBER_KEY(run->pid), run);
	*array_push(timeline->runs, timeline->run_count) = run;
}

static void end_process(struct timeline *timeline, struct run *run, const json_t *status)
{
	timeline_step(timeline, (struct timeline_step){ .kind = STEP_EXIT,
							.run = run,
							.value = json_integer_value(status),
							.flag = json_is_integer(status) });
}

static const struct touched_file *touch_file(struct timeline *timeline, const char *path,
					     const struct action *action, const json_t *event)
{
	struct touched_file *file = table_get(&timeline->file_index, path);

	if (!file) {
		file = xcalloc(1, sizeof(*file));
		file->path = xstrdup(path);
		file->first_seq = (uint32_t)timeline->seq;
		table_put(&timeline->file_index, path, file);
		*array_push(timeline->files, timeline->file_count) = file;
	}
	timeline_step(timeline,
		      (struct timeline_step){ .kind = STEP_FILE,
					      .file = file,
					      .author = timeline_run(timeline, action->command),
					      .reason = reason_of(timeline, event),
					      .op = action->op,
					      .denied = is_denied(event),
					      .flag = action->is_dir });
	return file;
}

static struct contacted_host *find_host(struct timeline *timeline, const struct action *action)
{
	scoped_buffer name = { 0 };
	struct contacted_host *host;

	action_add_subject(&name, action);
	host = table_get(&timeline->host_index, name.data);
	if (!host) {
		host = xcalloc(1, sizeof(*host));
		host->name = buffer_take(&name);
		host->first_seq = (uint32_t)timeline->seq;
		table_put(&timeline->host_index, host->name, host);
		*array_push(timeline->hosts, timeline->host_count) = host;
	}
	return host;
}

static struct contacted_host *use_host(struct timeline *timeline, enum step_kind kind,
				       const struct action *action, const json_t *event)
{
	const struct action place = { .type = ACTION_CONNECT,
				      .host = action->host,
				      .port = action->port,
				      .is_udp = action->is_udp };
	struct contacted_host *host = find_host(timeline, &place);

	timeline_step(timeline,
		      (struct timeline_step){ .kind = kind,
					      .host = host,
					      .author = timeline_run(timeline, action->command),
					      .reason = reason_of(timeline, event),
					      .denied = is_denied(event) });
	return host;
}

static void add_connect(struct timeline *timeline, const struct action *action, const json_t *event)
{
	const struct contacted_host *host = use_host(timeline, STEP_CONNECT, action, event);

	add_moment(timeline, MOMENT_CONNECT, host->name, host->author);
}

static const char *describe_request(struct timeline *timeline, const struct action *action,
				    const json_t *event)
{
	scoped_buffer text = { 0 };

	action_add_subject(&text, action);
	if (field_number(event, "status"))
		buffer_printf(&text, "  %jd", (intmax_t)field_number(event, "status"));
	event_describe_masks(&text, event);
	strlist_adopt(&timeline->requests, xstrndup(text.data, RUN_LINE_MAX));
	return timeline->requests.items[timeline->requests.count - 1];
}

static void add_request(struct timeline *timeline, const struct action *action, const json_t *event)
{
	add_moment(timeline, MOMENT_HTTP, describe_request(timeline, action, event),
		   timeline_run(timeline, action->command));
	use_host(timeline, STEP_REQUEST, action, event);
}

static int compare_moment(const void *seq, const void *moment)
{
	int64_t wanted = *(const int64_t *)seq, found = ((const struct moment *)moment)->seq;

	return (wanted > found) - (wanted < found);
}

struct moment *timeline_moment(const struct timeline *timeline, int64_t seq)
{
	return timeline->moment_count ? bsearch(&seq, timeline->moments, timeline->moment_count,
						sizeof(struct moment), compare_moment)
				      : NULL;
}

static void add_response(struct timeline *timeline, const json_t *event)
{
	struct moment *moment = timeline_moment(timeline, field_number(event, "request"));
	scoped_action action = { 0 };

	if (moment && moment->kind == MOMENT_HTTP && event_read_action(&action, event))
		moment->subject = describe_request(timeline, &action, event);
}

static void note_port(struct timeline *timeline, const json_t *event)
{
	struct open_port *port = timeline->ports;

	while (port < timeline->ports + timeline->port_count &&
	       port->port != field_number(event, "port"))
		port++;
	if (port == timeline->ports + timeline->port_count)
		port = array_push(timeline->ports, timeline->port_count);
	port->port = (int)field_number(event, "port");
	port->has_listened |= field_is(event, "type", "listen");
	if (field_is(event, "type", "listen"))
		port->author = timeline_run(timeline, field_number(event, "command"));
	else
		port->published = field_is(event, "type", "publish");
}

static void add_traffic(struct timeline *timeline, const json_t *event)
{
	scoped_action action = { 0 };
	struct contacted_host *host;

	action_from_json(&action, "connect", event);
	host = find_host(timeline, &action);
	timeline_step(timeline, (struct timeline_step){
					.kind = STEP_TRAFFIC,
					.host = host,
					.sent = (uint64_t)field_number(event, "sent"),
					.received = (uint64_t)field_number(event, "received") });
	if (*field_text(event, "error"))
		timeline_step(timeline,
			      (struct timeline_step){
				      .kind = STEP_TROUBLE,
				      .host = host,
				      .reason = keep_text(timeline, field_text(event, "error")) });
}

static void add_action(struct timeline *timeline, const struct action *action, const json_t *event)
{
	if (action->type == ACTION_EXEC) {
		add_exec(timeline, action, event);
	} else if (action->type == ACTION_CONNECT) {
		add_connect(timeline, action, event);
	} else if (action->type == ACTION_HTTP) {
		add_request(timeline, action, event);
	} else if (action->op == OP_READ) {
		/* A file that was only read is no row of the Files pane. */
		add_moment(timeline, MOMENT_WRITE, keep_text(timeline, action->path),
			   timeline_run(timeline, action->command))
			->op = OP_READ;
	} else {
		const struct touched_file *file = touch_file(timeline, action->path, action, event);

		if (action->op == OP_RENAME && action->to)
			file = touch_file(timeline, action->to, action, event);
		add_moment(timeline, MOMENT_WRITE, file->path, file->author)->op = action->op;
	}
	timeline->moments[timeline->moment_count - 1].denied = is_denied(event);
	timeline->moments[timeline->moment_count - 1].asked = field_number(event, "prompt") != 0;
	timeline->denials += is_denied(event);
}

static void add_prompt(struct timeline *timeline, json_t *event)
{
	struct waiting_prompt *prompt = xcalloc(1, sizeof(*prompt));

	if (!action_from_json(&prompt->action, field_text(event, "action"), event)) {
		free(prompt);
		return;
	}
	prompt->id = timeline->seq;
	prompt->time = timeline->time;
	prompt->event = json_incref(event);
	timeline_step(timeline, (struct timeline_step){ .kind = STEP_ASK, .prompt = prompt });
}

static void add_note(struct timeline *timeline, const json_t *event)
{
	*array_push(timeline->notes, timeline->note_count) = (struct left_note){
		timeline->seq,
		timeline->time,
		field_number(event, "event"),
		field_bytes(event, "hunk"),
		field_bytes(event, "path"),
		xstrdup(field_text(event, "author")),
		xstrdup(field_text(event, "text")),
	};
}

static void add_sync(struct timeline *timeline, const json_t *event)
{
	const char *behind =
		keep_text(timeline, json_string_value(json_object_get(event, "behind")));
	size_t conflicts = json_array_size(json_object_get(event, "conflicts"));

	add_remark(timeline, event);
	timeline->moments[timeline->moment_count - 1].is_routine =
		behind == timeline->behind && conflicts == timeline->sync_conflicts &&
		json_object_get(event, "files") && !json_object_get(event, "commit");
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
		end_process(timeline, entry->value, NULL);
	table_free(&timeline->active, NULL);
	set_state(timeline, STEP_INTERRUPT, 0);
	timeline->port_count = 0;
	timeline->disk_changes++;
}

/* For all but actions. */
static void add_other(struct timeline *timeline, const char *type, json_t *event)
{
	if (text_equal(type, "exit")) {
		end_process(timeline,
			    table_remove(&timeline->active, NUMBER_KEY(field_number(event, "pid"))),
			    json_object_get(event, "status"));
	} else if (text_equal(type, "prompt")) {
		add_prompt(timeline, event);
	} else if (text_equal(type, "answer")) {
		set_state(timeline, STEP_SETTLE, field_number(event, "prompt"));
	} else if (text_equal(type, "http")) {
		add_response(timeline, event);
	} else if (text_equal(type, "traffic")) {
		add_traffic(timeline, event);
	} else if (text_equal(type, "pause") || text_equal(type, "unpause")) {
		set_state(timeline, STEP_PAUSE, text_equal(type, "pause"));
	} else if (text_equal(type, "listen") || text_ends(type, "publish")) {
		note_port(timeline, event);
	} else if (text_equal(type, "inbound")) {
		const struct action place = { .type = ACTION_CONNECT,
					      .host = PUBLISHED_HOST,
					      .port = (int)field_number(event, "port") };

		timeline_step(timeline,
			      (struct timeline_step){ .kind = STEP_INBOUND,
						      .host = find_host(timeline, &place) });
	} else if (text_equal(type, "alert")) {
		timeline_add_alert(timeline, event);
	} else if (text_equal(type, "repeat")) {
		timeline_add_repeat(timeline, event);
	} else if (text_equal(type, "message")) {
		timeline_add_turn(timeline, event);
	} else if (text_equal(type, "note")) {
		add_note(timeline, event);
	} else if (text_equal(type, "sync")) {
		add_sync(timeline, event);
	} else if (text_equal(type, "relax")) {
		set_state(timeline, STEP_TIGHTEN, false);
	} else if (text_equal(type, "start")) {
		timeline_interrupt(timeline, 0);
		set_state(timeline, STEP_START, 0);
		*array_push(timeline->sittings, timeline->sitting_count) =
			(struct sitting){ .started = timeline->time,
					  .recorded_ms = field_number(event, "recorded_ms"),
					  .headless = field_flag(event, "headless") };
	} else if (text_equal(type, "end")) {
		timeline_interrupt(timeline, 0);
		set_state(timeline, STEP_END, field_number(event, "status"));
	} else if (text_equal(type, "checkpoint")) {
		set_state(timeline, STEP_CHECKPOINT, field_number(event, "id"));
		timeline->disk_changes++;
	} else if (text_equal(type, "change") || text_equal(type, "apply") ||
		   text_equal(type, "undo")) {
		timeline->disk_changes++;
	}
}

void timeline_add(struct timeline *timeline, json_t *event)
{
	static const char *const remarks[] = { "alert",	    "notice", "limits", "relax",
					       "refused",   "apply",  "undo",	"pause",
					       "unpause",   "end",    "listen", "publish",
					       "unpublish", "check",  "note",	"redact",
					       NULL };
	const char *type = field_text(event, "type");
	int64_t seq = field_number(event, "seq"), time = clock_parse(field_text(event, "time"));
	bool was_running =
		!timeline->ended && !journal_may_follow_end(type) && !text_equal(type, "redact");
	size_t steps = timeline->step_count;
	scoped_action action = { 0 };

	/* Only a forged journal has such an event, and every search here relies on the order. */
	if (seq < timeline->seq || seq > UINT32_MAX)
		return;
	timeline->seq = seq;
	timeline->time = MAX(timeline->time, time);
	if (action_from_json(&action, type, event)) {
		add_action(timeline, &action, event);
	} else {
		if (text_index(remarks, type) >= 0)
			add_remark(timeline, event);
		add_other(timeline, type, event);
	}
	if (steps == timeline->step_count)
		set_state(timeline, STEP_NOTHING, 0);
	if (timeline->sitting_count && (was_running || text_equal(type, "start")))
		timeline->sittings[timeline->sitting_count - 1].ended = timeline->time;
}

long timeline_read(struct timeline *timeline, struct journal_reader *reader, long limit,
		   struct error *err)
{
	long count = 0;

	for (; !limit || count < limit; count++) {
		scoped_json *event = NULL;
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

	return journal_reader_open(&reader, session_dir, err) < 0 ||
			       timeline_read(timeline, &reader, 0, err) < 0
		       ? -1
		       : 0;
}

void timeline_free(struct timeline *timeline)
{
	timeline_seek(timeline, INT64_MAX);
	timeline_free_steps(timeline);
	for (size_t i = 0; i < timeline->note_count; i++) {
		free(timeline->notes[i].hunk);
		free(timeline->notes[i].path);
		free(timeline->notes[i].author);
		free(timeline->notes[i].text);
	}
	for (size_t i = 0; i < timeline->run_count; i++) {
		free(timeline->runs[i]->line);

		free(timeline->runs[i]);
	}
	for (size_t i = 0; i < timeline->file_count; i++)
		free((char *)timeline->files[i]->path);
	for (size_t i = 0; i < timeline->host_count; i++)
		free(timeline->hosts[i]->name);
	table_free(&timeline->active, NULL);
	table_free(&timeline->file_index, free);
	table_free(&timeline->host_index, free);
	table_free(&timeline->texts, free);
	free(timeline->runs);
	free(timeline->files);
	free(timeline->hosts);
	free(timeline->notes);
	free(timeline->sittings);
	free(timeline->moments);
	free(timeline->ports);
	strlist_free(&timeline->remarks);
	strlist_free(&timeline->requests);
	timeline_free_alerts(timeline);
	timeline_free_turns(timeline);
	*timeline = (struct timeline){ 0 };
}
