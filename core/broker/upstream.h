/* The broker's own connection to a token endpoint: one request, over TLS that it verifies. */
#ifndef CORE_BROKER_UPSTREAM_H
#define CORE_BROKER_UPSTREAM_H

#include "core/gateway/http.h"
#include "core/net/broker_protocol.h"
#include "core/net/proxy.h"

#define UPSTREAM_BYTES_MAX (256 << 10) /* The limit for a request or a response. */

/* The host's settings for outgoing connections. */
struct upstream_settings {
	struct buffer trusted_pem;
	struct proxies proxies;
};

/* These block. The second replaces `body` with the response's. */
int upstream_read_request(int socket, struct http_message *, struct buffer *body, struct error *);
int upstream_post(const struct upstream_route *, const struct upstream_settings *,
		  struct http_message *request, struct http_message *response, struct buffer *body,
		  struct error *);
/* Appends the headers and the body, with "Connection: close". */
void upstream_add_rest(struct buffer *out, struct http_message *, const struct buffer *body);

#endif
