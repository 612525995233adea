/* Parses the HTTP on a connection, one request at a time, and forwards what is allowed. */
#ifndef CORE_GATEWAY_EXCHANGE_H
#define CORE_GATEWAY_EXCHANGE_H

#include "core/gateway/service.h"

void exchange_start(struct gateway_connection *,
		    bool inspects_tls); /* It takes over the connection. */
/* Takes over this socket, and sends the request that awaits its verdict there. */
void exchange_divert(struct exchange *, int broker);
void exchange_take_verdict(struct exchange *, const struct gateway_order *);

#endif
