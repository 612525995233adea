/*
 * Carries a connection inside TLS to an https:// proxy. The rest of the gateway gets one end of a
 * socket pair in place of the server's socket, and uses it as it would a plain HTTP proxy's.
 */
#ifndef CORE_GATEWAY_PROXY_TLS_H
#define CORE_GATEWAY_PROXY_TLS_H

#include "core/gateway/service.h"

/* Takes over the connection and the pair. Calls `on_verified` unless it refuses the connection. */
void proxy_tls_start(struct gateway_connection *, int pair[2],
		     void (*on_verified)(struct gateway_connection *));

#endif
