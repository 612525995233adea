#include "core/review/rename_history.h"

#include "core/event/journal.h"
#include "core/util/file.h"

#define RENAME_MARK "\"op\":\"rename\""

struct rename {
	size_t number;
	char *to;
};

/* The renames of one path, in order. */
struct renames {
	struct rename *items;
	size_t count;
};

static void add_event(struct rename_history *history, const struct write_action *write,
		      size_t number)
{
	const char *from = write->path, *to = write->to;
	struct renames *renames;

	if (!to || *from == '/')
		return;
	if (!(renames = table_get(&history->by_old_path, from))) {
		renames = xcalloc(1, sizeof(*renames));
		table_put(&history->by_old_path, from, renames);
	}
	*array_push(renames->items, renames->count) = (struct rename){ number, xstrdup(to) };
}

/*
 * Few events are renames, and skipping the others by substring is 30 times faster than parsing
 * them.
 */
void rename_history_read(struct rename_history *history, int session_dir)
{
	scoped_lines lines = { .fd = file_open_regular(session_dir, JOURNAL_FILE),
			       .limit = JSON_FILE_MAX };
	const char *line;
	size_t length, number = 0;

	while (lines.fd >= 0 && lines_next(&lines, &line, &length) > 0) {
		scoped_event *event = memmem(line, length, RENAME_MARK, strlen(RENAME_MARK))
					      ? journal_event_parse(line, length)
					      : NULL;

		if (event && event->type == EVENT_WRITE && event->action.write.op == OP_RENAME &&
		    journal_event_is_allowed(event))
			add_event(history, &event->action.write, ++number);
	}
}

/* Cuts off the last name. Returns false if there is only one. */
static bool go_up(char *path)
{
	char *slash = strrchr(path, '/');

	if (slash)
		*slash = '\0';
	return slash != NULL;
}

size_t rename_history_last(const struct rename_history *history, const char *path)
{
	scoped_free char *prefix = xstrdup(path);
	size_t last = 0;

	do {
		const struct renames *renames = table_get(&history->by_old_path, prefix);

		if (renames)
			last = MAX(last, renames->items[renames->count - 1].number);
	} while (go_up(prefix));
	return last;
}

static const struct rename *first_from(const struct renames *renames, size_t number)
{
	size_t low = 0, high = renames->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (renames->items[middle].number < number)
			low = middle + 1;
		else
			high = middle;
	}
	return low < renames->count ? &renames->items[low] : NULL;
}

char *rename_history_follow(const struct rename_history *history, const char *path, size_t *number)
{
	scoped_free char *prefix = xstrdup(path);
	const struct rename *first = NULL;
	const char *rest = NULL;

	do {
		const struct renames *renames = table_get(&history->by_old_path, prefix);
		const struct rename *rename = renames ? first_from(renames, *number) : NULL;

		if (rename && (!first || rename->number < first->number)) {
			first = rename;
			rest = path + strlen(prefix);
		}
	} while (go_up(prefix));
	if (!first)
		return NULL;
	*number = first->number + 1;
	return xasprintf("%s%s", first->to, rest);
}

static void renames_free(void *pointer)
{
	struct renames *renames = pointer;

	for (size_t i = 0; i < renames->count; i++)
		free(renames->items[i].to);
	free(renames->items);
	free(renames);
}

void rename_history_free(struct rename_history *history)
{
	table_free(&history->by_old_path, renames_free);
}
