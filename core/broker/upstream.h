/* The broker's own connection to a token endpoint: one request, over TLS that it verifies. */
#ifndef CORE_BROKER_UPSTREAM_H
#define CORE_BROKER_UPSTREAM_H

#include <sys/socket.h>

#include "core/gateway/config.h"
#include "core/gateway/http.h"
#include "core/gateway/message.h"

#define UPSTREAM_BYTES_MAX (256 << 10) /* Of a request or a response. */

/* The way that the supervisor chose for the jail's connection. */
struct upstream_route {
	struct carry_plan carry_plan;
	struct sockaddr_storage address; /* Of the server, or of the proxy. */
};

/* These block. The second replaces `body` with the response's. */
int upstream_read_request(int socket, struct http_message *, struct buffer *body, struct error *);
int upstream_post(const struct upstream_route *, const struct gateway_config *,
		  struct http_message *request, struct http_message *response, struct buffer *body,
		  struct error *);
/* Adds headers and a body, as the last message of its connection. */
void upstream_add_rest(struct buffer *out, struct http_message *, const struct buffer *body);

#endif
