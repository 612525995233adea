/* The broker's own connection to a token endpoint: one request, over TLS that it verifies. */
#ifndef CORE_BROKER_UPSTREAM_H
#define CORE_BROKER_UPSTREAM_H

#include "core/net/broker_protocol.h"
#include "core/net/proxy.h"

/* The host's settings for outgoing connections. */
struct upstream_settings {
	struct buffer trusted_pem;
	struct proxies proxies;
};

/* Reads a request for a token endpoint from `client`, makes it, and appends the response. */
int upstream_answer(int client, const struct broker_request *, const struct upstream_settings *,
		    const struct login_sources *, struct buffer *response, struct error *);

#endif
