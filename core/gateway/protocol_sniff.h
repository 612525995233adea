/* Peeks at a connection's first bytes to find its protocol. It checks the TLS server name, opens a
 * tunnel through the proxy, and passes the connection to an exchange. */
#ifndef CORE_GATEWAY_PROTOCOL_SNIFF_H
#define CORE_GATEWAY_PROTOCOL_SNIFF_H

#include "core/gateway/service.h"

void protocol_sniff_start(struct gateway_connection *); /* It takes over the connection. */

#endif
