/* Works out which `assistant.providers` the assistant's settings select, and their addresses. */
#ifndef CORE_POLICY_PROVIDERS_H
#define CORE_POLICY_PROVIDERS_H

#include "core/policy/provider_keys.h"

struct table;

/* An entry of assistant.providers, for one member of its `each`. */
struct provider {
	const struct strlist *fields;
	char *name;
	const char *member, *id;
	struct endpoint at; /* Its host is empty if the provider has no URL. */
	char *host;	    /* With the port. */
	bool is_cleartext, is_loopback;
	struct config_trace trace;
	struct provider_keys keys;
};

struct providers {
	struct provider *items;
	size_t count;
};

/* Whether an earlier session has left a login in this file of the jail's. */
typedef bool has_login_fn(const struct config *, const char *file);

/* Free the list even after a failure. */
int providers_choose(struct providers *out, const struct config *, struct error *);
void providers_free(struct providers *);

/*
 * Fails if a provider would be missing in the jail, so that the assistant would send code to
 * another. `routed` has the names of the keys that the jail gets for the chosen providers.
 */
int providers_check(const struct providers *, const struct config *, const struct table *routed,
		    has_login_fn *, struct error *);

#endif
