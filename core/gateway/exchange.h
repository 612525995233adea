/* Reads the HTTP on a connection, one request at a time, and passes on what is allowed. */
#ifndef CORE_GATEWAY_EXCHANGE_H
#define CORE_GATEWAY_EXCHANGE_H

#include "core/gateway/service.h"

void exchange_start(struct passage *, bool opens_tls); /* Takes it. */
void exchange_take_verdict(struct exchange *, const struct gateway_order *);

#endif
