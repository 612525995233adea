#include <stdarg.h>
#include <stdio.h>

#include "core/detect/detector_parts.h"
#include "core/event/command_line.h"
#include "core/policy/glob.h"
#include "core/util/clock.h"
#include "core/util/path.h"

#define SUBJECTS_MAX 5	  /* Past that, further subjects count as repeats of the last. */
#define MESSAGES_MAX 1024 /* The same, for alerts that were found elsewhere. */
#define LINE_SHOWN_MAX 120
#define REMEMBERED_MAX 8192
#define TALLIES_MAX 256
#define TRACES_MAX 65536
#define REPEAT_EVENTS_MAX 256

struct raised {
	int64_t id, cause, unpause_seq;
	uint64_t count, told;
	struct numbers events; /* Behind the repeats that have not been told. */
};

struct raised_kind {
	size_t subjects;
	struct raised *last;
};

int64_t author_seq(const struct sight *sight)
{
	return sight->author ? sight->author->seq : 0;
}

const char *author_line(const struct sight *sight)
{
	return sight->author ? sight->author->line : "a process";
}

const char *author_rule(const struct sight *sight)
{
	return sight->author && sight->author->role == ROLE_COMMAND ? sight->author->pattern : NULL;
}

uint64_t detectors_number(const struct detectors *self, enum key key)
{
	const struct entry_list *list = &self->keys[key];

	return list->count && list->items[list->count - 1]->number
		       ? list->items[list->count - 1]->number
		       : INT32_MAX;
}

bool detectors_lists(const struct detectors *self, enum key key, const char *text)
{
	for (size_t i = self->keys[key].count; i--;) {
		const char *glob = self->keys[key].items[i]->text;
		bool negated = *glob == '!';

		glob += negated;
		if (glob_matches(glob, text))
			return !negated;
	}
	return false;
}

const struct key_entry *detectors_match_command(const struct detectors *self, enum key key,
						const struct action *action)
{
	for (size_t i = 0; i < self->keys[key].count; i++)
		if (rule_matches_command(self->keys[key].items[i]->rule, action))
			return self->keys[key].items[i];
	return NULL;
}

char *detectors_absolute(const char *cwd, const char *path)
{
	scoped_free char *joined = path_join(*path == '/'	  ? ""
					     : cwd && *cwd == '/' ? cwd
								  : "/",
					     path);

	return path_normalise(joined);
}

char *detectors_place(const struct detectors *self, const char *cwd, const char *path)
{
	const struct memory *memory = &self->memory;
	scoped_free char *full = detectors_absolute(cwd, path);
	const char *inside = memory->workspace ? path_beneath(full, memory->workspace) : NULL;
	const char *in_home = memory->home ? path_beneath(full, memory->home) : NULL;

	return inside ? xstrdup(inside) : in_home ? xasprintf("~/%s", in_home) : xstrdup(full);
}

static void tell_repeats(const struct detectors *self, struct raised *raised)
{
	const struct numbers events = raised->events;
	bool has_news = raised->count > raised->told;

	raised->events = (struct numbers){ 0 };
	raised->told = raised->count;
	if (has_news)
		self->hooks.repeat(
			self->hooks.context,
			EVENT_OF(EVENT_REPEAT,
				 .repeat = { raised->id, (int64_t)raised->count, events }));
	free(events.items);
}

/*
 * Returns whether it is a repeat. They are told in batches, so that they cannot flood the journal.
 */
static bool merge(struct detectors *self, const struct alert *alert, const char *subject,
		  size_t subjects_max, struct raised **out)
{
	scoped_free char *group =
				 xasprintf("%s %d %zu", alert->kind, alert->severity, subjects_max),
			 *key = xasprintf("%s %.300s", group, subject);
	struct raised_kind *kind = table_get(&self->memory.raised_of_kind, group);
	struct raised *raised = table_get(&self->memory.raised, key);

	if (!kind)
		table_put(&self->memory.raised_of_kind, group, kind = xcalloc(1, sizeof(*kind)));
	raised = raised || kind->subjects < subjects_max ? raised : kind->last;
	if (!raised) {
		table_put(&self->memory.raised, key,
			  *out = kind->last = xcalloc(1, sizeof(*raised)));
		kind->subjects++;
		return false;
	}
	/* To go on after a pause allows the rest of that one command, and no other. */
	if (raised->unpause_seq != self->memory.unpause_seq && raised->cause != alert->events[0]) {
		tell_repeats(self, *out = raised);
		return false;
	}
	for (size_t i = 0; i < ALERT_EVENTS_MAX; i++)
		if (alert->events[i])
			*array_push(raised->events.items, raised->events.count) = alert->events[i];
	if (++raised->count >= 2 * raised->told || raised->events.count >= REPEAT_EVENTS_MAX)
		tell_repeats(self, raised);
	return true;
}

static struct raised raise_anew(const struct detectors *self, const struct alert *alert,
				raise_fn *sound)
{
	return (struct raised){ sound(self->hooks.context, alert), alert->events[0],
				self->memory.unpause_seq, .count = 1, .told = 1 };
}

void detectors_merge(struct detectors *self, const struct alert *alert, raise_fn *sound)
{
	struct raised *raised;

	if (!merge(self, alert, alert->message, MESSAGES_MAX, &raised))
		*raised = raise_anew(self, alert, sound);
}

void detectors_raise(struct detectors *self, struct alert alert, const char *subject,
		     const char *format, ...)
{
	const struct entry_list *chosen = &self->keys[KEY_SEVERITY];
	struct raised *raised;
	char message[1024];
	va_list arguments;
	uint64_t severity = alert.severity;

	for (size_t i = 0; i < chosen->count; i++)
		severity = text_equal(chosen->items[i]->name, alert.kind) ? chosen->items[i]->number
									  : severity;
	alert.severity = (enum severity)severity;
	if (severity > SEVERITY_HIGH || merge(self, &alert, subject, SUBJECTS_MAX, &raised))
		return;
	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	alert.message = message;
	*raised = raise_anew(self, &alert, self->hooks.raise);
}

void detectors_remember(struct table *table, const char *key, int64_t seq)
{
	if (table->count >= REMEMBERED_MAX)
		table_free(table, NULL);
	table_put(table, key, (void *)(intptr_t)seq);
}

uint64_t tally_add(struct tally *tally, const struct sight *sight, uint64_t window_s,
		   const char *item)
{
	if (!tally->count || (uint64_t)(sight->time - tally->since) / NS_PER_SECOND > window_s) {
		table_free(&tally->seen, NULL);
		*tally = (struct tally){ sight->time, .first = sight->seq };
	}
	if (!item || tally->seen.count >= TALLIES_MAX || !table_put(&tally->seen, item, tally))
		tally->count++;
	return tally->count;
}

void tally_free(void *tally)
{
	if (tally)
		table_free(&((struct tally *)tally)->seen, NULL);
	free(tally);
}

struct tally *tally_of(struct table *table, const char *key)
{
	struct tally *tally = table_get(table, key);

	if (!tally && table->count >= TALLIES_MAX)
		table_free(table, tally_free);
	if (!tally)
		table_put(table, key, tally = xcalloc(1, sizeof(*tally)));
	return tally;
}

static void trace_free(void *context)
{
	struct trace *trace = context;

	if (!trace)
		return;
	free(trace->name);
	free(trace->line);
	free(trace->pattern);
	free(trace->last_write);
	free(trace->output);
	free(trace->absent_secret);
	free(trace);
}

static void add_exec(struct detectors *self, const struct sight *sight)
{
	struct memory *memory = &self->memory;
	struct trace *trace = xcalloc(1, sizeof(*trace));
	const struct action *action = &sight->event->action;
	scoped_buffer line = { 0 }, pattern = { 0 };

	redact_command_line(self->hooks.redactor, &line, action);
	glob_add_literal(&pattern, path_base(action->exec.path));
	*trace = (struct trace){ sight->seq,
				 action->command,
				 .name = xstrdup(path_base(action->exec.path)),
				 .line = text_shorten(buffer_text(&line), LINE_SHOWN_MAX),
				 .pattern = xasprintf("%s *", buffer_text(&pattern)),
				 .role = action->exec.role };
	detect_exec(self, sight, action, trace);
	memory->latest_exec = sight->seq;
	if (!sight->is_allowed || memory->traces.count >= TRACES_MAX) {
		trace_free(trace);
		return;
	}
	trace->replaced = table_put(&memory->by_pid, NUMBER_KEY(action->pid), trace);
	table_put(&memory->traces, NUMBER_KEY(trace->seq), trace);
}

static void add_exit(struct detectors *self, const struct sight *sight)
{
	struct trace *trace =
		table_remove(&self->memory.by_pid, NUMBER_KEY(sight->event->exit.pid));

	for (struct trace *earlier; trace; trace = earlier) {
		earlier = trace->replaced;
		detect_exit(self, sight, trace);
		table_remove(&self->memory.traces, NUMBER_KEY(trace->seq));
		trace_free(trace);
	}
}

static void forget(struct memory *memory)
{
	free(memory->home);
	free(memory->workspace);
	free(memory->secret_path);
	table_free(&memory->traces, trace_free);
	table_free(&memory->by_pid, NULL);
	table_free(&memory->downloaded, NULL);
	table_free(&memory->temporary, NULL);
	table_free(&memory->made, NULL);
	table_free(&memory->failures, tally_free);
	table_free(&memory->ports, tally_free);
	table_free(&memory->names, tally_free);
	table_free(&memory->hosts.seen, NULL);
	table_foreach(entry, &memory->raised)
		free(((struct raised *)entry->value)->events.items);
	table_free(&memory->raised, free);
	table_free(&memory->raised_of_kind, free);
	*memory = (struct memory){ 0 };
}

static void add_start(struct detectors *self, const struct sight *sight)
{
	detectors_flush(self);
	forget(&self->memory);
	self->memory.home = xstrdup_or_null(sight->event->start.home);
	self->memory.workspace = xstrdup_or_null(sight->event->start.workspace);
}

static void add_limits(struct detectors *self, const struct sight *sight)
{
	self->memory.memory_limit = sight->event->limits.in_force.memory.limit;
}

static void add_unpause(struct detectors *self, const struct sight *sight)
{
	self->memory.unpause_seq = sight->seq;
	self->memory.deletions.count = 0;
}

static void add_message(struct detectors *self, const struct sight *sight)
{
	const char *suspicion = sight->event->message.suspicion;

	if (suspicion && *suspicion)
		detectors_raise(self,
				(struct alert){ "prompt-injection", .severity = SEVERITY_MEDIUM,
						.events = { sight->seq } },
				suspicion,
				"possible prompt injection (a heuristic): a tool's result has %s",
				suspicion);
}

/* A hook may record an event, and so come back here, but never with one of these types. */
void detectors_add(struct detectors *self, const struct journal_event *event)
{
	static void (*const detectors[EVENT_TYPE_COUNT])(struct detectors *,
							 const struct sight *) = {
		[EVENT_WRITE] = detect_write,	  [EVENT_EXEC] = add_exec,
		[EVENT_EXIT] = add_exit,	  [EVENT_READ] = detect_read,
		[EVENT_DECOY_READ] = detect_read, [EVENT_CONNECT] = detect_connect,
		[EVENT_DNS] = detect_lookup,	  [EVENT_REFUSED] = detect_refusal,
		[EVENT_USAGE] = detect_usage,	  [EVENT_MESSAGE] = add_message,
		[EVENT_LIMITS] = add_limits,	  [EVENT_START] = add_start,
		[EVENT_UNPAUSE] = add_unpause,
	};
	int64_t command =
		event->type == EVENT_REFUSED ? event->refused.command : event->action.command;
	const struct sight sight = { event->seq, event->time, event,
				     journal_event_is_allowed(event),
				     table_get(&self->memory.traces, NUMBER_KEY(command)) };

	if (event_kinds[event->type].is_verdict || event->type == EVENT_ANSWER)
		self->memory.last_action_time = event->time;
	if (detectors[event->type])
		detectors[event->type](self, &sight);
}

void detectors_flush(struct detectors *self)
{
	table_foreach(entry, &self->memory.raised)
		tell_repeats(self, entry->value);
}

struct detectors *detectors_new(const struct policy *policy, struct detector_hooks hooks)
{
	struct detectors *self = xcalloc(1, sizeof(*self));

	self->hooks = hooks;
	for (enum key key = KEY_SEVERITY; key < KEY_COUNT; key++)
		policy_foreach(entry, policy, key)
			*array_push(self->keys[key].items, self->keys[key].count) = entry;
	return self;
}

void detectors_free(struct detectors *self)
{
	if (!self)
		return;
	forget(&self->memory);
	for (int key = 0; key < KEY_COUNT; key++)
		free(self->keys[key].items);
	free(self);
}
