/* Reads TLS client hellos, and makes the certificates and TLS sessions of inspected connections. */
#ifndef CORE_GATEWAY_TLS_H
#define CORE_GATEWAY_TLS_H

#include <openssl/types.h>

#include "core/gateway/service.h"
#include "core/util/buffer.h"

enum hello { HELLO_INCOMPLETE, HELLO_READ, HELLO_INVALID };

/* Parses bytes that were peeked at. `name` is left empty if the client gives no server name. */
enum hello tls_read_hello(struct service *, const char *data, size_t length,
			  char name[HOST_MAX + 2]);
/* These three return NULL on failure.  */
SSL *tls_towards_client(
	struct gateway_connection *); /* It has a certificate for the allowed host. */
SSL *tls_towards_server(struct gateway_connection *); /* It verifies the allowed host's name. */
SSL *tls_new_client(SSL_CTX *verifier, int socket, const char *host);
/* Offers the server what the client has offered. Without this, it is offered only HTTP/1.1. */
void tls_offer_protocols(SSL *, const struct tls_hello *);
bool tls_has_chosen_http2(const SSL *);
SSL_CTX *tls_new_verifier(const char *trusted_pem);
char *tls_problem(const SSL *); /* Returns why the last call failed. The caller frees it. */

/* The session's certificate authority. Its key is only ever in memory. */
struct ca *ca_new(const char *name, struct error *); /* Returns NULL on failure. */
void ca_add_pem(const struct ca *, struct buffer *); /* Appends the CA's certificate. */

#endif
