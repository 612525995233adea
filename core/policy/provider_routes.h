/* From the chosen providers to hosts, ports and credentials. */
#ifndef CORE_POLICY_PROVIDER_ROUTES_H
#define CORE_POLICY_PROVIDER_ROUTES_H

#include "core/policy/providers.h"

/*
 * Fills a profile with what the chosen providers need, and takes their keys out of the copies of
 * the user's settings. `credentials` are that profile's. Fails where the run would reach another
 * provider than outside, or would need a credential that no profile passes in.
 */
int providers_route(struct config *, json_t *profile, struct gateway_keys *credentials,
		    has_login_fn *, struct error *);

#endif
