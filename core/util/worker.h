/* Runs blocking work on other threads, and its completion back on an event loop. */
#ifndef CORE_UTIL_WORKER_H
#define CORE_UTIL_WORKER_H

#include <stdbool.h>
#include <stddef.h>

#include "core/util/error.h"

struct event_base;
struct workers;

/* At most `threads` jobs run at once; the rest wait in order. */
int workers_new(struct workers **out, struct event_base *, int threads, struct error *);
void workers_run(struct workers *, void (*work)(void *), void (*done)(void *), void *context);
/* Waits for every job and runs its completion, then frees. Accepts NULL. */
void workers_free(struct workers *);
/*
 * Frees without waiting. Instead of its completion, each job gets a call of `discard` on any thread
 * once it no longer runs. So it must borrow nothing, and be safe to kill. Accepts NULL.
 */
void workers_abandon(struct workers *, void (*discard)(void *context));
/* If so, leave with _exit, because exit would clean up libraries that the job still uses. */
bool workers_abandoned_job_runs(void);

/*
 * Runs `work` in parallel on this thread and others, one for each `share` of `count` items, and
 * waits.
 */
void workers_spread(size_t count, size_t share, void (*work)(void *), void *context);

#endif
