/* Helpers for adding events to a libevent loop. */
#ifndef CORE_UTIL_LOOP_H
#define CORE_UTIL_LOOP_H

#include <event2/event.h>

/* These return an event that is already added, and that repeats. */
struct event *loop_on_readable(struct event_base *, int fd, event_callback_fn, void *context);
struct event *loop_on_signal(struct event_base *, int signal, event_callback_fn, void *context);
struct event *loop_every(struct event_base *, int period_ms, event_callback_fn, void *context);
/* Starts a timer, unless it is already counting. */
void loop_soon(struct event *timer, int delay_ms);
void loop_drop(struct event **); /* Frees and clears. Accepts NULL. */
struct timeval loop_duration(int ms);

#endif
