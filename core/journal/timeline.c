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

static char *reason_of(const json_t *event)
{
	const char *by = field_text(event, "by"), *rule = field_text(event, "rule");
	const char *why = field_text(event, text_equal(by, "user") ? "note" : "why");

	if (!is_denied(event))
		return field_bytes(event, "error");
	return xasprintf("denied by %s%s%s%s%s", by, *rule ? " " : "", rule, *why ? ": " : "", why);
}

static void replace_text(char **slot, char *text)
{
	free(*slot);
	*slot = text;
}

struct run *timeline_run(const struct timeline *timeline, int64_t seq)
{
	size_t low = 0, high = timeline->run_count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (timeline->runs[middle]->seq == seq)
			return timeline->runs[middle];
		if (timeline->runs[middle]->seq < seq)
			low = middle + 1;
		else
			high = middle;
	}
	return NULL;
}

const struct run *run_author(const struct run *run)
{
	return run && run->top ? run->top : run;
}

static struct moment *add_moment(struct timeline *timeline, enum moment_kind kind,
				 const char *subject, const struct run *run, int64_t time)
{
	struct moment *moment = array_push(timeline->moments, timeline->moment_count);

	*moment = (struct moment){ time, subject,   run,   (uint32_t)timeline->seq,
				   kind, OP_CREATE, false, false };
	return moment;
}

static void add_remark(struct timeline *timeline, const json_t *event, int64_t time)
{
	scoped_buffer text = { 0 };

	buffer_printf(&text, "%s  ", field_text(event, "type"));
	event_describe(&text, event);
	strlist_adopt(&timeline->remarks, xstrndup(text.data, RUN_LINE_MAX));
	add_moment(timeline, MOMENT_REMARK, timeline->remarks.items[timeline->remarks.count - 1],
		   NULL, time);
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
	run->notable = run->asked || run->state == RUN_DENIED;
	if (!above)
		return;
	*(above->last_below ? &above->last_below->next : &above->first_below) = run;
	above->last_below = run;
	for (; above; above = above->above) {
		above->descendants++;
		above->notable |= run->notable;
	}
}

static void add_exec(struct timeline *timeline, const struct action *action, const json_t *event,
		     int64_t time)
{
	struct run *run = xcalloc(1, sizeof(*run));
	scoped_buffer line = { 0 };

	command_line_add(&line, action);
	*run = (struct run){
		.seq = timeline->seq,
		.started = time,
		.parent = timeline_run(timeline, action->command),
		.line = xstrndup(line.data, RUN_LINE_MAX),
		.reason = reason_of(event),
		.pid = action->pid,
		.state = is_denied(event) ? RUN_DENIED : RUN_ACTIVE,
		.role = action->role,
		.asked = field_number(event, "prompt") != 0,
	};
	run->top = run->parent ? run->parent->top : NULL;
	if (!run->top && run->role == ROLE_COMMAND)
		run->top = run;
	place_in_tree(run, action);
	timeline_link_run(timeline, run, action);
	add_moment(timeline, MOMENT_EXEC, run->line, run, time);
	if (run->state == RUN_ACTIVE)
		run->replaced = table_put(&timeline->active, NUMBER_KEY(run->pid), run);
	*array_push(timeline->runs, timeline->run_count) = run;
}

static void end_process(struct run *run, const json_t *status, int64_t time)
{
	for (; run; run = run->replaced) {
		run->state = json_is_integer(status) ? RUN_EXITED : RUN_VANISHED;
		run->status = (int)json_integer_value(status);
		run->ended = time;
	}
}

static const struct touched_file *touch_file(struct timeline *timeline, const char *path,
					     const struct action *action, const json_t *event,
					     int64_t time)
{
	struct touched_file *file = table_get(&timeline->file_index, path);

	if (!file) {
		file = xcalloc(1, sizeof(*file));
		file->path = xstrdup(path);
		table_put(&timeline->file_index, path, file);
		*array_push(timeline->files, timeline->file_count) = file;
	}
	file->time = time;
	file->author = timeline_run(timeline, action->command);
	file->op = action->op;
	file->is_dir = action->is_dir;
	file->denied = is_denied(event);
	file->writes++;
	replace_text(&file->reason, reason_of(event));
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
		table_put(&timeline->host_index, host->name, host);
		*array_push(timeline->hosts, timeline->host_count) = host;
	}
	return host;
}

static void add_connect(struct timeline *timeline, const struct action *action, const json_t *event,
			int64_t time)
{
	struct contacted_host *host = find_host(timeline, action);

	host->time = time;
	host->author = timeline_run(timeline, action->command);
	host->last_denied = is_denied(event);
	host->denied += host->last_denied;
	host->allowed += !host->last_denied;
	replace_text(&host->reason, reason_of(event));
	add_moment(timeline, MOMENT_CONNECT, host->name, host->author, time);
}

static void add_request(struct timeline *timeline, const struct action *action, const json_t *event,
			int64_t time)
{
	const struct action place = { .type = ACTION_CONNECT,
				      .host = action->host,
				      .port = action->port };
	struct contacted_host *host = find_host(timeline, &place);
	scoped_buffer text = { 0 };

	action_add_subject(&text, action);
	if (field_number(event, "status"))
		buffer_printf(&text, "  %jd", (intmax_t)field_number(event, "status"));
	strlist_adopt(&timeline->requests, xstrndup(text.data, RUN_LINE_MAX));
	add_moment(timeline, MOMENT_HTTP, timeline->requests.items[timeline->requests.count - 1],
		   timeline_run(timeline, action->command), time);
	host->requests++;
	host->requests_denied += is_denied(event);
	replace_text(&host->reason, reason_of(event));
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
	if (field_is(event, "type", "listen"))
		port->author = timeline_run(timeline, field_number(event, "command"));
	else
		port->published = field_is(event, "type", "publish");
}

uint64_t host_activity(const struct contacted_host *host, int64_t slot)
{
	return slot < 0 || slot > host->activity_slot ||
			       slot <= host->activity_slot - ACTIVITY_SLOTS
		       ? 0
		       : host->activity[slot % ACTIVITY_SLOTS];
}

static void add_activity(struct contacted_host *host, uint64_t bytes, int64_t time)
{
	int64_t slot = MAX(time / ACTIVITY_SLOT_NS, host->activity_slot);

	for (int64_t stale = MAX(host->activity_slot, slot - ACTIVITY_SLOTS) + 1; stale <= slot;
	     stale++)
		host->activity[stale % ACTIVITY_SLOTS] = 0;
	host->activity_slot = slot;
	host->activity[slot % ACTIVITY_SLOTS] += bytes;
}

static void add_traffic(struct timeline *timeline, const json_t *event, int64_t time)
{
	scoped_action action = { 0 };
	struct contacted_host *host;

	action_from_json(&action, "connect", event);
	host = find_host(timeline, &action);
	host->sent += (uint64_t)field_number(event, "sent");
	host->received += (uint64_t)field_number(event, "received");
	add_activity(host,
		     (uint64_t)field_number(event, "sent") +
			     (uint64_t)field_number(event, "received"),
		     time);
	if (*field_text(event, "error"))
		replace_text(&host->reason, field_bytes(event, "error"));
}

/* A file that was only read is no row of the Files pane. */
static const char *keep_path(struct timeline *timeline, const char *path)
{
	if (!table_has(&timeline->read_paths, path))
		table_put(&timeline->read_paths, path, xstrdup(path));
	return table_get(&timeline->read_paths, path);
}

static void add_action(struct timeline *timeline, const struct action *action, const json_t *event,
		       int64_t time)
{
	if (action->type == ACTION_EXEC) {
		add_exec(timeline, action, event, time);
	} else if (action->type == ACTION_CONNECT) {
		add_connect(timeline, action, event, time);
	} else if (action->type == ACTION_HTTP) {
		add_request(timeline, action, event, time);
	} else if (action->op == OP_READ) {
		add_moment(timeline, MOMENT_WRITE, keep_path(timeline, action->path),
			   timeline_run(timeline, action->command), time)
			->op = OP_READ;
	} else {
		const struct touched_file *file =
			touch_file(timeline, action->path, action, event, time);

		if (action->op == OP_RENAME && action->to)
			file = touch_file(timeline, action->to, action, event, time);
		add_moment(timeline, MOMENT_WRITE, file->path, file->author, time)->op = action->op;
	}
	timeline->moments[timeline->moment_count - 1].denied = is_denied(event);
	timeline->moments[timeline->moment_count - 1].asked = field_number(event, "prompt") != 0;
	timeline->denials += is_denied(event);
}

static void add_prompt(struct timeline *timeline, json_t *event, int64_t time)
{
	struct waiting_prompt prompt = { .id = timeline->seq, .time = time };

	if (!action_from_json(&prompt.action, field_text(event, "action"), event))
		return;
	prompt.event = json_incref(event);
	*array_push(timeline->prompts, timeline->prompt_count) = prompt;
}

static void remove_prompt(struct timeline *timeline, int64_t id)
{
	for (size_t i = 0; i < timeline->prompt_count; i++) {
		struct waiting_prompt *prompt = &timeline->prompts[i];

		if (prompt->id != id)
			continue;
		action_free(&prompt->action);
		json_decref(prompt->event);
		memmove(prompt, prompt + 1, (--timeline->prompt_count - i) * sizeof(*prompt));
		return;
	}
}

void timeline_interrupt(struct timeline *timeline, int64_t time)
{
	table_foreach(entry, &timeline->active)
		end_process(entry->value, NULL, time);
	table_free(&timeline->active, NULL);
	while (timeline->prompt_count)
		remove_prompt(timeline, timeline->prompts[timeline->prompt_count - 1].id);
	timeline->paused = timeline->tightened = false;
	timeline->port_count = 0;
	timeline->ended = time;
	timeline->disk_changes++;
}

void timeline_add(struct timeline *timeline, json_t *event)
{
	static const char *const remarks[] = { "alert",	    "notice", "limits", "relax",
					       "refused",   "apply",  "undo",	"pause",
					       "unpause",   "end",    "listen", "publish",
					       "unpublish", NULL };
	const char *type = field_text(event, "type");
	int64_t time = clock_parse(field_text(event, "time"));
	scoped_action action = { 0 };

	timeline->seq = field_number(event, "seq");
	if (text_index(remarks, type) >= 0)
		add_remark(timeline, event, time);
	if (action_from_json(&action, type, event)) {
		add_action(timeline, &action, event, time);
	} else if (text_equal(type, "exit")) {
		end_process(table_remove(&timeline->active, NUMBER_KEY(field_number(event, "pid"))),
			    json_object_get(event, "status"), time);
	} else if (text_equal(type, "prompt")) {
		add_prompt(timeline, event, time);
	} else if (text_equal(type, "answer")) {
		remove_prompt(timeline, field_number(event, "prompt"));
	} else if (text_equal(type, "traffic")) {
		add_traffic(timeline, event, time);
	} else if (text_equal(type, "pause") || text_equal(type, "unpause")) {
		timeline->paused = text_equal(type, "pause");
	} else if (text_equal(type, "listen") || text_ends(type, "publish")) {
		note_port(timeline, event);
	} else if (text_equal(type, "inbound")) {
		const struct action place = { .type = ACTION_CONNECT,
					      .host = PUBLISHED_HOST,
					      .port = (int)field_number(event, "port") };

		find_host(timeline, &place)->allowed++;
	} else if (text_equal(type, "alert")) {
		timeline_add_alert(timeline, event, time);
	} else if (text_equal(type, "repeat")) {
		timeline_add_repeat(timeline, event);
	} else if (text_equal(type, "message")) {
		timeline_add_turn(timeline, event, time);
	} else if (text_equal(type, "relax")) {
		timeline->tightened = false;
	} else if (text_equal(type, "start")) {
		timeline_interrupt(timeline, time);
		timeline->started = time;
		timeline->ended = 0;
	} else if (text_equal(type, "end")) {
		timeline_interrupt(timeline, time);
		timeline->status = (int)field_number(event, "status");
	} else if (text_equal(type, "change") || text_equal(type, "apply") ||
		   text_equal(type, "undo") || text_equal(type, "checkpoint")) {
		timeline->disk_changes++;
	}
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
	timeline_interrupt(timeline, 0);
	for (size_t i = 0; i < timeline->run_count; i++) {
		free(timeline->runs[i]->line);
		free(timeline->runs[i]->reason);
		free(timeline->runs[i]);
	}
	for (size_t i = 0; i < timeline->file_count; i++) {
		free((char *)timeline->files[i]->path);
		free(timeline->files[i]->reason);
	}
	for (size_t i = 0; i < timeline->host_count; i++) {
		free(timeline->hosts[i]->name);
		free(timeline->hosts[i]->reason);
	}
	table_free(&timeline->file_index, free);
	table_free(&timeline->host_index, free);
	table_free(&timeline->read_paths, free);
	free(timeline->runs);
	free(timeline->files);
	free(timeline->hosts);
	free(timeline->prompts);
	free(timeline->moments);
	free(timeline->ports);
	strlist_free(&timeline->remarks);
	strlist_free(&timeline->requests);
	timeline_free_alerts(timeline);
	timeline_free_turns(timeline);
	*timeline = (struct timeline){ 0 };
}
