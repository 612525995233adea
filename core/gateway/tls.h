/* The gateway's uses of TLS: reading a hello, and standing between a client and its server. */
#ifndef CORE_GATEWAY_TLS_H
#define CORE_GATEWAY_TLS_H

#include <openssl/types.h>

#include "core/gateway/service.h"

enum hello { HELLO_INCOMPLETE, HELLO_READ, HELLO_INVALID };

/* Of bytes that were peeked at. The server name is left empty if the client gives none. */
enum hello tls_read_hello(struct gateway_connection *, const char *data, size_t length,
			  char name[HOST_MAX + 2]);
SSL *tls_towards_client(
	struct gateway_connection *); /* It goes on from that hello. NULL on failure. */
/* The handshake will verify the allowed host's name. Returns NULL on failure. */
SSL *tls_towards_server(struct gateway_connection *);
/* For a process that makes one connection: it verifies the host against `trust`. Or NULL. */
SSL *tls_new_client(const char *trust, const char *host);
char *tls_problem(const SSL *); /* Why the last call failed, to free. */

#endif
