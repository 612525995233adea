/*
 * Reports the progress of long operations. Each thread has its own listener, and starts with none.
 */
#ifndef CORE_UTIL_PROGRESS_H
#define CORE_UTIL_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

/* total is 0 when it is not known. */
typedef void progress_fn(void *context, const char *what, uint64_t done, uint64_t total);

void progress_listen(progress_fn *, void *context); /* NULL stops listening. */
/*
 * It is cheap enough for every step. After an initial delay, the listener is called ten times a
 * second.
 */
void progress_report(const char *what, uint64_t done, uint64_t total);

/* A listener can request cancellation. Operations that can stop halfway check for it. */
void progress_cancel(void);
bool progress_is_cancelled(void);

#define PROGRESS_WAITING "waiting for " /* The report of a wait for a lock starts with this. */
/* Takes an exclusive flock, and reports while it waits. Sets errno, to ECANCELED if cancelled. */
int progress_flock(int fd, const char *what);

#endif
