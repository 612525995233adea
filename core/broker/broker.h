/*
 * The process that holds a session's logins. Each request to a token endpoint gets a child of it,
 * which finishes and stores the response even if the session ends first.
 */
#ifndef CORE_BROKER_BROKER_H
#define CORE_BROKER_BROKER_H

#include "core/broker/login_file.h"
#include "core/broker/upstream.h"

/* Set the first three fields, and the channel to -1. It starts when it is needed, and again if it
 * dies. */
struct broker {
	int dir; /* The vault's. */
	const struct login_sources *sources;
	const struct gateway_config *config;
	int channel;
};

/* The tokens of the sources, as config_set_tokens reads them. */
int broker_list(struct broker *, struct buffer *tokens, struct error *);
/* login_file_redact, for the file of a source. */
int broker_redact(struct broker *, const struct login_source *, const struct buffer *before,
		  struct buffer *content, struct login_file_outcome *, struct error *);
/*
 * Serves the HTTP request that comes on `client`. Before the response goes back, a byte is written
 * to `stored`, whose other end the caller closes once the gateway knows the new placeholders.
 */
int broker_call(struct broker *, const struct upstream_route *, int64_t seen, int client,
		int stored, struct error *);

#endif
