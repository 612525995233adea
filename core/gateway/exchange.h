/* Reads the HTTP on a connection, one request at a time, and passes on what is allowed. */
#ifndef CORE_GATEWAY_EXCHANGE_H
#define CORE_GATEWAY_EXCHANGE_H

#include "core/gateway/service.h"

void exchange_start(struct gateway_connection *, bool opens_tls); /* Takes it. */
/* Sends the request that awaits its verdict to this socket, which it takes, and not to the server.
 */
void exchange_divert(struct exchange *, int broker);
void exchange_take_verdict(struct exchange *, const struct gateway_order *);

#endif
