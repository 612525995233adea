/*
 * A client's connection to one run of a session, on an event loop. It follows the run's status and
 * carries requests, and never blocks. It keeps no timer unless an answer is due.
 */
#ifndef CORE_SESSION_SUBSCRIPTION_H
#define CORE_SESSION_SUBSCRIPTION_H

#include "core/ipc/messages.h"

struct event_base;
struct subscription;

/* Called once. `reply->error` is also set after a timeout, or if the run has ended. */
typedef void reply_fn(void *context, const struct ipc_reply *reply);

enum subscription_news {
	SUBSCRIPTION_CHANGED,
	SUBSCRIPTION_ENDED, /* The supervisor has gone. Only this call may free the subscription. */
};

typedef void subscription_fn(void *context, enum subscription_news);

/* Keeps `status` up to date. Returns NULL and sets errno if no supervisor listens. */
struct subscription *subscription_open(struct event_base *, const char *session_path,
				       struct ipc_subscribe how, struct session_status *status,
				       subscription_fn *, void *context);
/* Takes a request that always gets a reply. `done` may be NULL, and is never called from here. */
void subscription_request(struct subscription *, const struct ipc_request *, reply_fn *done,
			  void *context);
/* Tests whether the supervisor still answers, unless it has lately. */
void subscription_probe(struct subscription *);
void subscription_cancel(struct subscription *, const void *context); /* Drops its callbacks. */
void subscription_free(struct subscription *); /* Calls no callback. Accepts NULL. */

#endif
