/*
 * One request of the jail's to a token endpoint. Placeholders become tokens on the way out, and
 * tokens become placeholders on the way back. A refresh that another session has just made is
 * answered from the vault.
 */
#ifndef CORE_BROKER_OAUTH_H
#define CORE_BROKER_OAUTH_H

#include "core/broker/vault.h"
#include "core/policy/host.h"
#include "core/policy/login_keys.h"

struct oauth_call {
	int dir; /* The vault's. */
	const struct login_sources *sources;
	const struct endpoint *server;
	const char *target;
	bool is_form;
	int64_t seen; /* The session already has what was refreshed before this time. */
	/* Replaces the request's body with the response's, and returns its status, or -1. */
	int (*post)(void *context, struct buffer *body, struct error *);
	void *context;
};

/* As `post`. Whatever the response gave is on disk by the time that it returns. */
int oauth_call(const struct oauth_call *, struct buffer *body, struct error *);

/* As `post`, for such a GET. The hosts that the server names join the logins that it already gets.
 */
int oauth_discover(const struct oauth_call *, struct buffer *body, struct error *);

#endif
