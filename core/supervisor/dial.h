/* Resolves a name, and connects to the first of its addresses that answers. */
#ifndef CORE_SUPERVISOR_DIAL_H
#define CORE_SUPERVISOR_DIAL_H

#include "core/policy/host.h"
#include "core/sandbox/sandbox.h"
#include "core/util/loop.h"

#define DIAL_ADDRESSES_MAX 16

struct dial {
	struct endpoint to;
	struct in6_addr addresses[DIAL_ADDRESSES_MAX];
	size_t count;
	const char *problem; /* Why there is no address, or no connection. */
	int socket;	     /* The connection, or -1. */
	size_t next;	     /* The address to try next. */

	struct event_base *loop;
	struct sandbox *jail;
	void (*done)(void *context);
	void *context;
};

void dial_look_up(struct dial *); /* It blocks. */
/* It uses the host's network if `jail` is NULL. It may call `done` before it returns. */
void dial_connect(struct dial *, struct event_base *, struct sandbox *jail,
		  void (*done)(void *context), void *context);
/* Returns a socket that may still be connecting, or -1 with errno. */
int dial_address(struct sandbox *jail, const struct sockaddr *);

#endif
