/* Forwards bytes in both directions without parsing them. */
#ifndef CORE_GATEWAY_RELAY_H
#define CORE_GATEWAY_RELAY_H

#include "core/gateway/service.h"

void relay_start(struct gateway_connection *); /* It takes over the connection. */

#endif
