/*
 * Moves the bytes of a connection. It parses HTTP, one request at a time, and forwards what is
 * allowed. It passes HTTP/2 on to a multiplexer, and relays other protocols unchanged.
 */
#ifndef CORE_GATEWAY_EXCHANGE_H
#define CORE_GATEWAY_EXCHANGE_H

#include "core/gateway/service.h"

enum exchange_mode { EXCHANGE_RELAY, EXCHANGE_HTTP, EXCHANGE_HTTP2, EXCHANGE_HTTPS };

void exchange_start(struct gateway_connection *,
		    enum exchange_mode); /* It takes over the connection. */
/* Unless *broker is -1, it takes over that socket, and sends the waiting request there. */
void exchange_take_verdict(struct gateway_connection *, const struct gateway_order *, int *broker);

#endif
