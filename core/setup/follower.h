/* The process that watches the host's workspace during a run, and syncs when it changes. */
#ifndef CORE_SETUP_FOLLOWER_H
#define CORE_SETUP_FOLLOWER_H

#include "core/event/event.h"
#include "core/workspace/jail_edit.h"

struct event_base;
struct follower;

/* Gets each event for the journal, and NULL when the session's records may have changed. */
typedef void follower_report_fn(void *context, const struct journal_event *);

/* It is forked, so the caller has one thread. `directories` are those to watch at first. */
struct follower *follower_start(struct event_base *, const struct jail_fs *,
				const struct strlist *directories, follower_report_fn *,
				void *context, struct error *);
void follower_stop(struct follower *); /* Lets a sync that is writing finish. Accepts NULL. */

#endif
