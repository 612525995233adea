/* Turns the chosen providers into allowed hosts, forwarded ports and credentials. */
#ifndef CORE_SETUP_PROVIDER_ROUTES_H
#define CORE_SETUP_PROVIDER_ROUTES_H

#include "core/setup/providers.h"

/*
 * Fills a profile with what the chosen providers need, and removes their keys from the jail's
 * copies of the user's settings. `credentials` receives that profile's credentials. It fails if the
 * assistant would use another provider in the jail than outside, or would need a credential that no
 * profile passes in.
 */
int providers_route(struct config *, json_t *profile, struct gateway_keys *credentials,
		    struct error *);

#endif
