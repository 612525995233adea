/*
 * The pattern of a rule about signatures: "login ACCOUNT@SERVER" or "sign git", and then perhaps
 * "with KEY". A server is HOST[:PORT] or a host key's fingerprint, and a key is a fingerprint.
 */
#ifndef CORE_POLICY_SIGN_PATTERN_H
#define CORE_POLICY_SIGN_PATTERN_H

#include "core/event/action.h"
#include "core/policy/host.h"

#define SSH_PORT 22

struct sign_pattern {
	enum sign_purpose purpose;
	char *account;		/* A glob. */
	struct endpoint server; /* Its host is empty if the pattern has a host key. */
	char *host_key, *key;	/* Each may be NULL. */
};

/* Sets *out even if it fails. */
int sign_pattern_parse(struct sign_pattern **out, const char *text, struct error *);
/* A pattern that `restricts` also matches other ports, and with the host * an unknown server. */
bool sign_pattern_matches(const struct sign_pattern *, const struct sign_action *, bool restricts);
void sign_pattern_add_exact(struct buffer *, const struct sign_action *);
void sign_pattern_free(struct sign_pattern *); /* Accepts NULL. */

#endif
