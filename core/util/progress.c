#include "core/util/progress.h"

#include "core/util/clock.h"

#define QUIET_MS 400
#define PERIOD_MS 100

static _Thread_local struct {
	progress_fn *callback;
	void *context;
	int64_t due_ms;
	bool is_cancelled;
} listener;

void progress_listen(progress_fn *callback, void *context)
{
	listener.callback = callback;
	listener.is_cancelled = false;
	listener.context = context;
	listener.due_ms = clock_steady_ms() + QUIET_MS;
}

void progress_report(const char *what, uint64_t done, uint64_t total)
{
	if (!listener.callback || clock_steady_ms() < listener.due_ms)
		return;
	listener.callback(listener.context, what, done, total);
	listener.due_ms = clock_steady_ms() + PERIOD_MS;
}

void progress_cancel(void)
{
	listener.is_cancelled = true;
}

bool progress_is_cancelled(void)
{
	return listener.is_cancelled;
}
