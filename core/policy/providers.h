/* Finds the providers that the assistant's settings select, with their addresses and keys. */
#ifndef CORE_POLICY_PROVIDERS_H
#define CORE_POLICY_PROVIDERS_H

#include "core/policy/assistant_config.h"

enum key_source { SOURCE_VALUE, SOURCE_FILE, SOURCE_COMMAND };

struct provider_key {
	char *name; /* The name of its credential. */
	enum key_source source;
	char *text;		  /* The value, the path or the command. */
	char *written;		  /* The key as the setting spells it, or NULL for a variable. */
	struct config_file *file; /* The file that has the setting. */
	json_t *value;		  /* The setting. */
	/* The workspace file that chose the variable, or NULL. */
	const struct config_file *project;
	bool is_variable;  /* The assistant looks for it under that name. */
	bool is_overruled; /* A setting with higher precedence overrides it. */
	bool is_inside;	   /* The jail sees it anyway, or a profile sets it. */
};

struct provider_keys {
	struct provider_key *items;
	size_t count;
};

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
