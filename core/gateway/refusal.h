/* Refuses a client in its own protocol: with an HTTP error, a GOAWAY, a TLS alert, or a reset. */
#ifndef CORE_GATEWAY_REFUSAL_H
#define CORE_GATEWAY_REFUSAL_H

#include "core/util/buffer.h"

struct event_base;

/* Takes over the client's socket, and answers once the client has sent something. */
void refusal_start(struct event_base *, int client, int status, const char *why);
/* Appends the reply to a client's first bytes, or nothing if the protocol is unknown. */
void refusal_compose(struct buffer *, const char *first, size_t length, int status,
		     const char *why);

#endif
