/*
 * One request of the jail's to a token endpoint. Placeholders become tokens on the way out, and
 * tokens become placeholders on the way back. A refresh that another session has just made is
 * answered from the vault.
 */
#ifndef CORE_BROKER_OAUTH_H
#define CORE_BROKER_OAUTH_H

#include "core/broker/vault.h"
#include "core/policy/gateway_keys.h"
#include "core/policy/host.h"

struct oauth_call {
	int dir; /* The vault's directory. */
	const struct login_sources *sources;
	const struct endpoint *server;
	const char *target;
	bool is_form, by_assistant;
	int64_t seen; /* The session already has what was refreshed before this time. */
	/* Replaces the request's body with the response's, and returns its status, or -1. */
	int (*post)(void *context, struct buffer *body, struct error *);
	void *context;
	struct strlist cleartext; /* As in broker_config. */
	bool is_cleartext;	  /* The request goes without TLS. */
};

/* Makes the request, and returns as `post` does. New tokens are on disk when it returns. */
int oauth_call(const struct oauth_call *, struct buffer *body, struct error *);

/* Makes an OAuth discovery request, and returns as `post` does. Each login that this server gets
 * may from then on also go to the hosts that the response names. */
int oauth_discover(const struct oauth_call *, struct buffer *body, struct error *);

#endif
