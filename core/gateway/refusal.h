/* Turns a client away in its own protocol: an HTTP error that says why, a TLS alert, or a reset. */
#ifndef CORE_GATEWAY_REFUSAL_H
#define CORE_GATEWAY_REFUSAL_H

#include "core/util/buffer.h"

struct event_base;

void refusal_start(struct event_base *, int client, int status,
		   const char *why); /* Takes client. */
/* The reply to a client's first bytes. It stays empty for an unknown protocol. */
void refusal_compose(struct buffer *, const char *first, size_t length, int status,
		     const char *why);

#endif
