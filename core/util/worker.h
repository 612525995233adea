/* Runs blocking work on other threads, and its completion back on an event loop. */
#ifndef CORE_UTIL_WORKER_H
#define CORE_UTIL_WORKER_H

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
 * Runs `work` in parallel on this thread and others, one for each `share` of `count` items, and
 * waits.
 */
void workers_spread(size_t count, size_t share, void (*work)(void *), void *context);

#endif
