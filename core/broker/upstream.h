/*
 * The broker's own connection to a token endpoint: one request, over TLS that it verifies. Only a
 * server that the user's settings give with http:// goes without.
 */
#ifndef CORE_BROKER_UPSTREAM_H
#define CORE_BROKER_UPSTREAM_H

#include "core/net/broker_protocol.h"
#include "core/net/proxy.h"

/* What the broker knows from its start. */
struct broker {
	struct broker_config config;
	struct buffer trusted_pem;
	struct proxies proxies;
};

/* Reads a request for a token endpoint from `client`, makes it, and appends the response. */
int upstream_answer(const struct broker *, int client, const struct broker_request *,
		    struct buffer *response, struct error *);

#endif
