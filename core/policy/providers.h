/* From assistant.providers and the assistant's settings to hosts, ports and credentials. */
#ifndef CORE_POLICY_PROVIDERS_H
#define CORE_POLICY_PROVIDERS_H

#include "core/policy/config.h"

/* Whether an earlier session has left a login in this file of the jail's. */
typedef bool has_login_fn(const struct config *, const char *file);

/*
 * Fills a profile with what the chosen providers need, and takes their keys out of the copies of
 * the user's settings. `credentials` are that profile's. Fails where the run would reach another
 * provider than outside, or would need a credential that no profile passes in.
 */
int providers_route(struct config *, json_t *profile, struct gateway_keys *credentials,
		    has_login_fn *, struct error *);

#endif
