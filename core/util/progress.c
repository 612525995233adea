#include "core/util/progress.h"

#include <errno.h>
#include <sys/file.h>
#include <unistd.h>

#include "core/util/clock.h"

#define QUIET_MS 400
#define PERIOD_MS 100
#define LOCK_RETRY_US 5000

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

int progress_flock(int fd, const char *what)
{
	while (flock(fd, LOCK_EX | LOCK_NB) < 0) {
		if (errno != EAGAIN && errno != EINTR)
			return -1;
		progress_report(what, 0, 0);
		if (progress_is_cancelled()) {
			errno = ECANCELED;
			return -1;
		}
		usleep(LOCK_RETRY_US);
	}
	return 0;
}
