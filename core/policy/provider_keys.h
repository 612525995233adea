/* Finds a provider's keys: in variables, settings, headers, files and commands. */
#ifndef CORE_POLICY_PROVIDER_KEYS_H
#define CORE_POLICY_PROVIDER_KEYS_H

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

/* `fields` are those of an entry of assistant.providers. */
void provider_keys_find(struct provider_keys *out, const struct config *,
			const struct strlist *fields, const char *member);
/* Takes a part of a setting, such as the password in a URL, as a key. */
void provider_keys_add_part(struct provider_keys *, const struct setting *, const char *label,
			    const char *part);
void provider_keys_free(struct provider_keys *);

#endif
