#include "core/detect/detector.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/util/clock.h"

#define PATH_EVENTS_MAX 8192
#define COUNTERS_MAX 256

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

int64_t author_seq(const struct observation *seen)
{
	return seen->author ? seen->author->seq : 0;
}

const char *author_line(const struct observation *seen)
{
	return seen->author ? seen->author->line : "a process";
}

const char *author_rule(const struct observation *seen)
{
	return seen->author && seen->author->role == ROLE_COMMAND ? seen->author->deny_rule : NULL;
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
