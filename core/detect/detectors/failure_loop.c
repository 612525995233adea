/* Detects a command that keeps failing while nothing is edited. The detector's state has a counter
 * for each command line. */
#include <signal.h>

#include "core/detect/detector.h"

static void on_exit_event(void *failures, const struct observation *seen)
{
	const struct live_exec *exec = seen->exec;
	int64_t status = seen->event->exit.status.value;
	struct counter *counter;

	if (!exec->is_top || exec->is_ordinary || status == 128 + SIGKILL)
		return;
	if (!status) {
		counters_remove(failures, exec->line);
		return;
	}
	counter = counters_get(failures, exec->line);
	counter->first_seq = counter->first_seq ?: exec->seq;
	if (++counter->count >= criteria_number(seen->criteria, KEY_FAILURES))
		detector_raise(seen,
			       (struct alert){ .severity = SEVERITY_MEDIUM,
					       .events = { counter->first_seq, exec->seq } },
			       exec->line,
			       "'%s' has failed %ju times in a row, with no edit in between",
			       exec->line, (uintmax_t)counter->count);
}

/* An edit in the workspace resets the counts, unless a failing command or a child made it. */
static void on_write(void *state, const struct observation *seen)
{
	struct table *failures = state;
	const struct live_exec *author = seen->author;
	scoped_free char *path = failures->count ? written_path(seen) : NULL;

	if (!path || *path == '/' || *path == '~' || text_starts(path, ".git/"))
		return;
	if (!author || author->role != ROLE_COMMAND ||
	    (author->is_top && !table_has(failures, author->line)))
		counters_free(failures);
}

const struct detector failure_loop_detector = {
	.why = "Nothing changes between the tries, so it only uses up time and tokens.",
	.on[EVENT_EXIT] = on_exit_event,
	.on[EVENT_WRITE] = on_write,
	.state_size = sizeof(struct table),
	.free_state = counters_free,
};
