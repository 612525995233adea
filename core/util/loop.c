#include "core/util/loop.h"

#include <stdlib.h>

static struct event *added(struct event *event, const struct timeval *period)
{
	if (!event || event_add(event, period) < 0)
		abort();
	return event;
}

struct timeval loop_duration(int ms)
{
	return (struct timeval){ .tv_sec = ms / 1000, .tv_usec = ms % 1000 * 1000L };
}

struct event *loop_on_readable(struct event_base *loop, int fd, event_callback_fn run,
			       void *context)
{
	return added(event_new(loop, fd, EV_READ | EV_PERSIST, run, context), NULL);
}

struct event *loop_on_signal(struct event_base *loop, int signal, event_callback_fn run,
			     void *context)
{
	return added(evsignal_new(loop, signal, run, context), NULL);
}

struct event *loop_every(struct event_base *loop, int period_ms, event_callback_fn run,
			 void *context)
{
	const struct timeval period = loop_duration(period_ms);

	return added(event_new(loop, -1, EV_PERSIST, run, context), &period);
}

void loop_soon(struct event *timer, int delay_ms)
{
	const struct timeval delay = loop_duration(delay_ms);

	if (!evtimer_pending(timer, NULL))
		evtimer_add(timer, &delay);
}

void loop_drop(struct event **event)
{
	if (*event)
		event_free(*event);
	*event = NULL;
}
