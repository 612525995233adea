/* Finds the providers that the assistant's settings select, with their addresses and keys. */
#ifndef CORE_SETUP_PROVIDERS_H
#define CORE_SETUP_PROVIDERS_H

#include "core/setup/assistant_config.h"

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
	bool is_variable; /* The assistant looks for it under that name. */
	bool is_unused;	  /* A higher setting overrides it, or its provider is disabled. */
	bool is_inside;	  /* The jail sees it anyway, or a profile sets it. */
};

/* An entry of assistant.providers, for one member of its `each`. */
struct provider {
	const struct strlist *fields;
	char *name;
	const char *member, *id;
	struct endpoint at; /* Its host is empty if the provider has no URL. */
	char *host;	    /* With the port. */
	bool is_cleartext, is_loopback;
	bool is_disabled; /* It is listed only so that its keys are removed. */
	struct config_trace trace;
	struct provider_key *keys;
	size_t key_count;
};

struct providers {
	const struct config *config;
	struct provider *items;
	size_t count;
	struct strlist enabled,
		disabled;      /* The IDs in the settings that switch providers on and off. */
	struct strlist models; /* The ID of each effective ID/MODEL whose provider is enabled. */
	struct config_trace trace; /* The sources of those models. */
	bool has_main_model;
};

/* Free the list even after a failure. */
int providers_choose(struct providers *out, const struct config *, struct error *);
bool providers_is_enabled(const struct providers *, const char *id);
void providers_free(struct providers *);

/* A catch-all entry covers the providers that no other entry describes. */
bool provider_is_catch_all(const struct key_entry *);

#endif
