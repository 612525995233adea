/* The registries that the user's own settings name, and the tokens that belong to each. */
#ifndef CORE_SETUP_REGISTRY_TOKENS_H
#define CORE_SETUP_REGISTRY_TOKENS_H

#include "core/policy/policy.h"
#include "core/setup/carried.h"

#define REGISTRY_LAYER "registry settings"

struct registry {
	struct endpoint at; /* It always has a port. */
	bool is_cleartext;
	char path[1024]; /* It starts and ends with a slash. */
};

/* A zeroed struct is empty. */
struct registry_list {
	struct registry *items;
	size_t count;
};

/* Reads [SCHEME:]//HOST[:PORT][/PATH], without a login. With no scheme, it is https. */
bool registry_parse(struct registry *, const char *url);
char *registry_url(const struct registry *); /* To free. */
bool registry_contains(const struct registry *outer, const struct registry *inner);
void registry_list_add(struct registry_list *, const struct registry *); /* Unless it has it. */
void registry_list_free(struct registry_list *);
#define scoped_registry_list scoped(registry_list_free) struct registry_list

struct registry_tokens {
	const struct policy *policy;
	struct carried *carried;
	struct registry_list named; /* Those that a setting or a profile gives as a URL. */
	struct gateway_keys keys;   /* The tokens, as credentials. */
	json_t *variables;	    /* What the jail's environment gets, by name. */
};

/*
 * Has the gateway insert the secret for these registries, and returns its placeholder. Returns NULL
 * and says why if it cannot. `client` is the program's name.
 */
const char *registry_tokens_add(struct registry_tokens *, const char *client, const char *secret,
				const struct registry_list *, struct error *);
/* Whether the token with this placeholder is inserted for that registry. */
bool registry_tokens_cover(const struct registry_tokens *, const char *placeholder,
			   const struct registry *);
/* Adds a layer that has the tokens and the variables, and lets the jail reach the registries. */
int registry_tokens_add_layer(const struct registry_tokens *, struct policy *, struct error *);
void registry_tokens_free(struct registry_tokens *);

#endif
