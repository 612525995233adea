#include "core/detect/detector.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/event/command_line.h"
#include "core/util/clock.h"
#include "core/util/path.h"

#define PATH_EVENTS_MAX 8192
#define COUNTERS_MAX 256

uint64_t criteria_number(const struct criteria *self, enum key key)
{
	const struct entry_list *list = &self->keys[key];

	return list->count && list->items[list->count - 1]->number
		       ? list->items[list->count - 1]->number
		       : INT32_MAX;
}

bool criteria_match(const struct criteria *self, enum key key, const char *text)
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

const struct key_entry *criteria_match_command(const struct criteria *self, enum key key,
					       const struct action *action)
{
	for (size_t i = 0; i < self->keys[key].count; i++)
		if (rule_matches(self->keys[key].items[i]->rule, action))
			return self->keys[key].items[i];
	return NULL;
}

char *criteria_short_path(const struct criteria *self, const char *path)
{
	scoped_free char *plain = *path == '/' ? path_normalise(path) : NULL;
	const char *inside = plain && self->workspace ? path_beneath(plain, self->workspace) : NULL;
	const char *in_home = plain && self->home ? path_beneath(plain, self->home) : NULL;

	for (size_t i = 0; plain && self->workspace && i < self->parts.count; i++)
		if (path_beneath(plain, self->parts.items[i]))
			return path_relative(plain, self->workspace);
	return in_home && !inside ? xasprintf("~/%s", in_home) : xstrdup(inside ?: plain ?: path);
}

void criteria_named_secrets(const struct criteria *self, const struct action *action,
			    struct strlist *paths)
{
	scoped_strlist named = { 0 };

	if (!action->housekeeping &&
	    criteria_match(self, KEY_READERS, path_base(action->exec.path)))
		command_line_files(action, &named);
	for (size_t i = 0; i < named.count; i++) {
		scoped_free char *path = criteria_short_path(self, named.items[i]);

		if (criteria_match(self, KEY_SECRET_FILES, path))
			strlist_add(paths, named.items[i]);
	}
}

void detector_raise(const struct observation *seen, struct alert alert, const char *subject,
		    const char *format, ...)
{
	char message[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	alert.message = message;
	seen->raise(seen->context, seen->detector, alert, subject);
}

const struct live_exec *find_exec(const struct observation *seen, int64_t seq)
{
	return table_get(seen->execs, NUMBER_KEY(seq));
}

void *exec_state(const struct observation *seen, const struct live_exec *exec)
{
	return exec ? exec->states[seen->detector] : NULL;
}

char *written_path(const struct observation *seen)
{
	const struct write_action *write = &seen->event->action.write;

	if (write->is_dir || write->op == OP_CHMOD)
		return NULL;
	return criteria_short_path(seen->criteria,
				   write->op == OP_RENAME && write->to ? write->to : write->path);
}

char *host_rule(const char *host)
{
	return strchr(host, ':') ? xasprintf("[%s]", host) : xstrdup(host);
}

char *tool_rule(const char *server, const char *tool)
{
	const struct action call = { ACTION_MCP, .mcp = { .server = server, .tool = tool } };
	scoped_strlist patterns = { 0 };

	if (tool && *tool)
		rule_exact_patterns(&patterns, &call, NULL);
	return patterns.count ? xstrdup(patterns.items[0]) : NULL;
}

void path_events_put(struct table *table, const char *path, int64_t seq)
{
	if (seq && table->count >= PATH_EVENTS_MAX)
		table_free(table, NULL);
	if (seq)
		table_put(table, path, (void *)(intptr_t)seq);
	else
		table_remove(table, path);
}

int64_t path_events_get(const struct table *table, const char *path)
{
	return (intptr_t)table_get(table, path);
}

void path_events_free(void *table)
{
	table_free(table, NULL);
}

uint64_t counter_add(struct counter *counter, const struct observation *seen, const char *item)
{
	uint64_t age_s = (uint64_t)(seen->event->time - counter->since) / NS_PER_SECOND;

	if (!counter->count || age_s > criteria_number(seen->criteria, KEY_WINDOW)) {
		table_free(&counter->seen, NULL);
		*counter = (struct counter){ seen->event->time, .first_seq = seen->seq };
	}
	if (!item || counter->seen.count >= COUNTERS_MAX ||
	    !table_put(&counter->seen, item, counter))
		counter->count++;
	return counter->count;
}

static void counter_free(void *counter)
{
	if (counter)
		table_free(&((struct counter *)counter)->seen, NULL);
	free(counter);
}

struct counter *counters_get(struct table *table, const char *key)
{
	struct counter *counter = table_get(table, key);

	if (!counter && table->count >= COUNTERS_MAX)
		counters_free(table);
	if (!counter)
		table_put(table, key, counter = xcalloc(1, sizeof(*counter)));
	return counter;
}

void counters_remove(struct table *table, const char *key)
{
	counter_free(table_remove(table, key));
}

void counters_free(void *table)
{
	table_free(table, counter_free);
}
