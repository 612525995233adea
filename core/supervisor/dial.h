/* Resolves names and connects on the host's network, without blocking the loop. */
#ifndef CORE_SUPERVISOR_DIAL_H
#define CORE_SUPERVISOR_DIAL_H

#include "core/policy/host.h"
#include "core/util/worker.h"

#define DIAL_ADDRESSES_MAX 16

struct dial {
	struct endpoint to;
	struct in6_addr addresses[DIAL_ADDRESSES_MAX];
	size_t count;
	const char *problem; /* Why there is no address, or no connection. */
	int socket;	     /* The connection, for the caller to take, or -1. */

	void (*done)(void *context);
	void *context;
	struct event_base *loop;
	size_t next;
};

/* Fills in the addresses of `to`, and then calls done, perhaps before it returns. */
void dial_resolve(struct dial *, struct workers *, void (*done)(void *), void *context);
/* Tries the addresses in order, and then calls done in the same way. */
void dial_connect(struct dial *, struct event_base *, void (*done)(void *), void *context);

#endif
