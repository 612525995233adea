#include "core/detect/detectors.h"

#include "core/detect/detector.h"
#include "core/policy/detector_table.h"
#include "core/util/path.h"

/* Past these limits, a new subject or message counts as a repeat of the latest one of its kind. */
#define SUBJECTS_MAX 5
#define MESSAGES_MAX 1024
#define REPEAT_EVENTS_MAX 256
#define LINE_SHOWN_MAX 120
#define EXECS_MAX 65536

#define DECLARE(detector_name, kind) extern const struct detector detector_name;
#define ROW(detector_name, kind) { &(detector_name), kind },
DETECTORS(DECLARE)

static const struct {
	const struct detector *detector;
	const char *kind;
} rows[] = { DETECTORS(ROW) };

/* An alert that has been raised, and its repeats. */
struct repeats {
	int64_t id, first_event, unpause_seq;
	uint64_t count, reported;
	size_t rank;	       /* It is the nth subject of its kind and severity. */
	struct numbers events; /* The events behind the repeats that are not reported yet. */
};

/* The latest descriptions or result from an MCP server. Only suspect text replaces suspect text. */
struct untrusted_input {
	int64_t seq;
	char *server;
	bool is_suspect;
};

struct detectors {
	struct detector_hooks hooks;
	struct criteria criteria;

	/* The rest is reset at the start of each run. */
	void *states[ARRAY_SIZE(rows)];
	struct table execs, execs_by_pid;
	struct table repeats, latest; /* By subject, and by kind and severity. */
	int64_t unpause_seq;
	struct untrusted_input input;
};

static void report_repeats(const struct detectors *self, struct repeats *repeats)
{
	const struct repeat_event repeat = { repeats->id, (int64_t)repeats->count,
					     repeats->events };
	bool has_news = repeats->count > repeats->reported;

	repeats->events = (struct numbers){ 0 };
	repeats->reported = repeats->count;
	if (has_news)
		self->hooks.repeat(self->hooks.context, EVENT_OF(EVENT_REPEAT, .repeat = repeat));
	free(repeat.events.items);
}

/* Repeats are reported in batches that double in size, so that they cannot flood the journal. */
static void count_repeat(const struct detectors *self, struct repeats *repeats,
			 const struct alert *alert)
{
	for (size_t i = 0; i < ALERT_EVENTS_MAX; i++)
		if (alert->events[i])
			*array_push(repeats->events.items, repeats->events.count) =
				alert->events[i];
	if (++repeats->count >= 2 * repeats->reported || repeats->events.count >= REPEAT_EVENTS_MAX)
		report_repeats(self, repeats);
}

static void raise_or_repeat(struct detectors *self, const struct alert *alert, const char *subject,
			    size_t subjects_max, raise_fn *raise)
{
	scoped_free char *name = xasprintf("%s %d %zu", alert->kind, alert->severity, subjects_max);
	scoped_free char *key = xasprintf("%s %.300s", name, subject);
	struct repeats *latest = table_get(&self->latest, name),
		       *repeats = table_get(&self->repeats, key);

	if (!repeats && latest && latest->rank >= subjects_max)
		repeats = latest;
	/* Unpausing accepts the rest of the command that caused the alert, but no other command. */
	if (repeats && (repeats->unpause_seq == self->unpause_seq ||
			repeats->first_event == alert->events[0])) {
		count_repeat(self, repeats, alert);
		return;
	}
	if (repeats) {
		report_repeats(self, repeats);
	} else {
		repeats = xcalloc(1, sizeof(*repeats));
		repeats->rank = latest ? latest->rank + 1 : 1;
		table_put(&self->repeats, key, repeats);
		table_put(&self->latest, name, repeats);
	}
	*repeats = (struct repeats){ raise(self->hooks.context, alert),
				     alert->events[0],
				     self->unpause_seq,
				     .count = 1,
				     .reported = 1,
				     .rank = repeats->rank };
}

void detectors_merge(struct detectors *self, const struct alert *alert, raise_fn *raise)
{
	raise_or_repeat(self, alert, alert->message, MESSAGES_MAX, raise);
}

static void note_input(struct untrusted_input *input, const struct journal_event *event)
{
	const char *server = event->type == EVENT_MCP_TOOLS	? event->mcp_tools.server
			     : event->type == EVENT_MCP_FINDING ? event->mcp_problem.server
			     : event->type == EVENT_MCP_RESULT	? event->mcp_result.server
								: NULL;
	bool is_suspect = event->type == EVENT_MCP_FINDING ||
			  (event->type == EVENT_MCP_RESULT && event->mcp_result.suspicion &&
			   *event->mcp_result.suspicion);

	if (!server || (input->is_suspect && !is_suspect))
		return;
	free(input->server);
	*input = (struct untrusted_input){ event->seq, xstrdup(server), is_suspect };
}

/* Makes the input a part of the chain. Returns the alert's new message, to free. */
static char *add_input(struct alert *alert, const struct untrusted_input *input)
{
	alert->events[ALERT_EVENTS_MAX - 1] = input->seq;
	if (input->is_suspect)
		alert->severity = SEVERITY_HIGH;
	return xasprintf("%s, following %s from the MCP server %s", alert->message,
			 input->is_suspect ? "a possible prompt injection" : "untrusted text",
			 input->server);
}

/* Applies `detectors.severity`, where `off` is the value after `high`. */
static void on_alert(void *context, size_t row, struct alert alert, const char *subject)
{
	struct detectors *self = context;
	const struct entry_list *chosen = &self->criteria.keys[KEY_SEVERITY];
	scoped_free char *message = NULL;
	uint64_t severity;

	if (rows[row].detector->is_chain && self->input.seq) {
		message = add_input(&alert, &self->input);
		alert.message = message;
	}
	severity = alert.severity;
	alert.kind = rows[row].kind;
	for (size_t i = 0; i < chosen->count; i++)
		if (text_equal(chosen->items[i]->name, alert.kind))
			severity = chosen->items[i]->number;
	alert.severity = (enum severity)severity;
	if (severity <= SEVERITY_HIGH)
		raise_or_repeat(self, &alert, subject, SUBJECTS_MAX, self->hooks.raise);
}

static void dispatch(struct detectors *self, struct observation seen)
{
	for (; seen.detector < ARRAY_SIZE(rows); seen.detector++) {
		const struct detector *detector = rows[seen.detector].detector;
		void **state = &self->states[seen.detector];

		if (!*state && detector->state_size)
			*state = xcalloc(1, detector->state_size);
		if (detector->on[seen.event->type])
			detector->on[seen.event->type](*state, &seen);
	}
}

static struct live_exec *exec_new(const struct detectors *self, const struct observation *seen)
{
	const struct action *action = &seen->event->action;
	const struct live_exec *parent = seen->author;
	struct live_exec *exec = xcalloc(1, sizeof(*exec) + sizeof(self->states));
	const char *name = path_base(action->exec.path);
	scoped_buffer line = { 0 }, rule = { 0 };

	redact_command_line(self->hooks.redactor, &line, action);
	glob_add_literal(&rule, name);
	buffer_add_text(&rule, " *");
	*exec = (struct live_exec){
		.seq = seen->seq,
		.parent = action->command,
		.name = xstrdup(name),
		.line = text_shorten(buffer_text(&line), LINE_SHOWN_MAX),
		.deny_rule = buffer_take(&rule),
		.role = action->exec.role,
		.is_top = action->exec.role == ROLE_COMMAND &&
			  seen->event->decision.by != BY_COVER && !action->housekeeping,
		.is_ordinary = action->housekeeping ||
			       criteria_match_command(&self->criteria, KEY_ORDINARY, action) ||
			       (parent && parent->is_ordinary && parent->role == ROLE_COMMAND),
		.is_builder = criteria_match(&self->criteria, KEY_BUILDERS, name),
	};
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		if (rows[i].detector->exec_state_size)
			exec->states[i] = xcalloc(1, rows[i].detector->exec_state_size);
	return exec;
}

static void exec_free(void *item)
{
	struct live_exec *exec = item;

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		if (rows[i].detector->free_exec_state)
			rows[i].detector->free_exec_state(exec->states[i]);
		free(exec->states[i]);
	}
	free(exec->name);
	free(exec->line);
	free(exec->deny_rule);
	free(exec);
}

static void add_exec(struct detectors *self, struct observation seen)
{
	struct live_exec *exec = exec_new(self, &seen);

	seen.exec = exec;
	dispatch(self, seen);
	if (!seen.is_allowed || self->execs.count >= EXECS_MAX || find_exec(&seen, exec->seq)) {
		exec_free(exec);
		return;
	}
	exec->replaced = table_put(&self->execs_by_pid, NUMBER_KEY(seen.event->action.pid), exec);
	table_put(&self->execs, NUMBER_KEY(exec->seq), exec);
}

/* The detectors see the exit once for each exec that the process made. */
static void add_exit(struct detectors *self, struct observation seen)
{
	struct live_exec *exec =
		table_remove(&self->execs_by_pid, NUMBER_KEY(seen.event->exit.pid));

	for (struct live_exec *earlier; exec; exec = earlier) {
		earlier = exec->replaced;
		seen.exec = exec;
		dispatch(self, seen);
		exec_free(table_remove(&self->execs, NUMBER_KEY(exec->seq)));
	}
}

static void reset(struct detectors *self)
{
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		if (self->states[i] && rows[i].detector->free_state)
			rows[i].detector->free_state(self->states[i]);
		free(self->states[i]);
	}
	table_free(&self->execs, exec_free);
	table_free(&self->execs_by_pid, NULL);
	table_foreach(entry, &self->repeats)
		free(((struct repeats *)entry->value)->events.items);
	table_free(&self->repeats, free);
	table_free(&self->latest, NULL);
	free(self->input.server);
	free(self->criteria.home);
	free(self->criteria.workspace);
	strlist_free(&self->criteria.parts);
	*self = (struct detectors){ self->hooks, .criteria = self->criteria };
}

void detectors_add(struct detectors *self, const struct journal_event *event)
{
	int64_t command =
		event->type == EVENT_REFUSED ? event->refused.command : event->action.command;
	const struct live_exec *author = table_get(&self->execs, NUMBER_KEY(command));
	const struct observation seen = {
		.event = event,
		.seq = event->seq,
		.is_allowed = journal_event_is_allowed(event),
		.author = author,
		.author_seq = author ? author->seq : 0,
		.author_line = author ? author->line : "a process",
		.author_rule = author && author->role == ROLE_COMMAND ? author->deny_rule : NULL,
		.criteria = &self->criteria,
		.execs = &self->execs,
		.raise = on_alert,
		.context = self,
	};

	if (event->type == EVENT_UNPAUSE)
		self->unpause_seq = event->seq;
	if (event->type == EVENT_START) {
		detectors_flush(self);
		reset(self);
		self->criteria.home = xstrdup_or_null(event->start.home);
		self->criteria.workspace = xstrdup_or_null(event->start.workspace);
		array_foreach(const struct start_grant, grant, event->start.grants.items,
			      event->start.grants.count)
			if (text_equal(grant->kind, "write"))
				strlist_add(&self->criteria.parts, grant->what);
	} else if (event->type == EVENT_EXEC) {
		add_exec(self, seen);
	} else if (event->type == EVENT_EXIT) {
		add_exit(self, seen);
	} else if (event->type != EVENT_CONNECT || *event->action.net.host) {
		dispatch(self, seen);
	}
	note_input(&self->input, event);
}

void detectors_named_secrets(const struct detectors *self, const struct action *action,
			     struct strlist *paths)
{
	criteria_named_secrets(&self->criteria, action, paths);
}

void detectors_flush(struct detectors *self)
{
	table_foreach(entry, &self->repeats)
		report_repeats(self, entry->value);
}

struct detectors *detectors_new(const struct policy *policy, struct detector_hooks hooks)
{
	struct detectors *self = xcalloc(1, sizeof(*self));

	self->hooks = hooks;
	for (enum key key = KEY_SEVERITY; key < KEY_COUNT; key++) {
		struct entry_list *list = &self->criteria.keys[key];

		policy_foreach(entry, policy, key)
			*array_push(list->items, list->count) = entry;
	}
	return self;
}

void detectors_free(struct detectors *self)
{
	if (!self)
		return;
	reset(self);
	for (int key = 0; key < KEY_COUNT; key++)
		free(self->criteria.keys[key].items);
	free(self);
}

/* The reasons for the alerts that no detector raises. */
static const char *const reasons[][2] = {
	{ "leak", "A secret that has left cannot be taken back." },
	{ "credential", "A placeholder is of no use elsewhere, but a program that sends it there "
			"would send a real key too." },
	{ "wrong-name", "A server that hosts many names could be made to answer for one that you "
			"did not allow." },
	{ "tool-changed", "A server can win your approval with one description, and then instruct "
			  "the model with another." },
	{ "switched-command",
	  "It changed its arguments while they were being judged, which no honest program does." },
	{ "limit", "The limit kept it from harming the rest of your machine." },
};

static const char *alert_why(const struct alert *alert)
{
	if (text_equal(alert->kind, "leak") && alert->cause == CAUSE_MASKED)
		return "The secret did not leave, but the program in the jail has read it.";
	if (text_equal(alert->kind, "leak") && alert->cause == CAUSE_BLOCKED)
		return "The secret did not leave, but the program that tried to send it may try "
		       "another way.";
	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++)
		if (text_equal(alert->kind, reasons[i][0]))
			return reasons[i][1];
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		if (text_equal(alert->kind, rows[i].kind))
			return rows[i].detector->why;
	return NULL;
}

struct journal_event *alert_to_event(const struct alert *alert)
{
	int64_t causes[ALERT_EVENTS_MAX];
	struct alert_event fields = { alert->kind,
				      alert->severity,
				      alert->message,
				      alert_why(alert),
				      .events.items = causes,
				      .deny_type =
					      alert->rule ? action_names[alert->rule_type] : NULL,
				      .deny = alert->rule };

	for (size_t i = 0; i < ALERT_EVENTS_MAX; i++)
		if (alert->events[i] > 0 && (!i || alert->events[i] != alert->events[i - 1]))
			causes[fields.events.count++] = alert->events[i];
	return journal_event_copy(EVENT_OF(EVENT_ALERT, .alert = fields));
}
