/* The gateway's uses of TLS: reading a hello, and standing between a client and its server. */
#ifndef CORE_GATEWAY_TLS_H
#define CORE_GATEWAY_TLS_H

#include <openssl/ssl.h>

#include "core/gateway/service.h"

enum hello { HELLO_INCOMPLETE, HELLO_READ, HELLO_INVALID };

/* The server name is left empty if the client gives none. */
enum hello tls_read_hello(struct service *, const char *data, size_t length,
			  char name[HOST_MAX + 2]);
/* These return a connection that has yet to shake hands, or NULL. */
SSL *tls_towards_client(const struct passage *);
SSL *tls_towards_server(const struct passage *); /* It verifies the allowed name. */
char *tls_problem(const SSL *);			 /* Why the last call failed, to free. */

#endif
