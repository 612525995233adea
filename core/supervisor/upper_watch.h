/* Reports what really changed in the workspace's upper layer, whether or not it was trapped. */
#ifndef CORE_SUPERVISOR_UPPER_WATCH_H
#define CORE_SUPERVISOR_UPPER_WATCH_H

#include "core/util/text.h"

struct event_base;
struct upper_watch;

/* Gets the paths of files, links and whiteouts, sorted, a few times a second at most. */
typedef void upper_changed_fn(void *context, const struct strlist *paths);

/* Borrows the descriptor of the layer. */
int upper_watch_open(struct upper_watch **out, struct event_base *, int upper, upper_changed_fn *,
		     void *context, struct error *);
/* Reports what is pending. */
void upper_watch_close(struct upper_watch *);

#endif
