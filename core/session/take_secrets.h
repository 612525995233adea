/*
 * Keeps a secret out of a session that would not recognise it. That session would neither hold the
 * file in review, nor mask the value in its records and packs, nor stop it at the gateway.
 */
#ifndef CORE_SESSION_TAKE_SECRETS_H
#define CORE_SESSION_TAKE_SECRETS_H

#include "core/secrets/redact.h"
#include "core/store/session.h"

/* Start with everything but the sessions zeroed. */
struct take_secrets {
	const struct session *source, *target;
	struct redactor *of_source, *of_target;
};

/* Fails if `after` has a secret that only the source knows, and that `before` lacks. */
int take_secrets_check(struct take_secrets *, const struct buffer *before,
		       const struct buffer *after, struct error *);
void take_secrets_free(struct take_secrets *);

#endif
