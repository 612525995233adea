/*
 * Notices the user's own changes to the workspace, of which a running overlay keeps a stale view.
 */
#ifndef CORE_WATCH_LOWER_H
#define CORE_WATCH_LOWER_H

#include "core/base/text.h"
#include "core/base/worker.h"
#include "core/jail/jail.h"

struct lower_watch;

/* Borrows the workspace's descriptor, and takes the folders to watch out of the list. */
struct lower_watch *lower_watch_open(struct event_base *, const struct jail *, int workspace,
				     struct strlist *folders, struct error *);
void lower_watch_close(struct lower_watch *); /* Leaves inotify open, as upper.h says. */

#endif
