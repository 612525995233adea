/* Moves the bytes of an HTTP/2 connection, and gives each of its streams an exchange of its own. */
#ifndef CORE_GATEWAY_MULTIPLEXER_H
#define CORE_GATEWAY_MULTIPLEXER_H

#include "core/gateway/exchange_state.h"

/* Takes over the connection and both links, which are left closed. */
void multiplexer_start(struct gateway_connection *, struct link *client, struct link *server);
struct exchange *multiplexer_find(const struct multiplexer *, int32_t stream); /* Or NULL. */

#endif
