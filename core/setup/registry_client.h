/* An entry of registries.clients: where one program keeps its registries and tokens. */
#ifndef CORE_SETUP_REGISTRY_CLIENT_H
#define CORE_SETUP_REGISTRY_CLIENT_H

#include "core/setup/registry_tokens.h"

/* What a pattern's {id}, {url} or {host} stands for. Without one, it is the id "". */
enum capture_kind { CAPTURE_ID, CAPTURE_URL, CAPTURE_HOST };

struct capture {
	enum capture_kind kind;
	bool is_of_variable; /* It is then in capitals, and has "_" for other characters. */
	char text[1024];
};

struct client_registry {
	struct capture id;
	struct registry registry;
};

/* Start with everything but `entry` zeroed. */
struct registry_client {
	const struct key_entry *entry;
	struct client_registry *registries; /* Those that the user's settings name. */
	size_t count;
};

/* Whether a pattern of the field matches a setting's key, or "$" and a variable's name. */
bool client_matches(const struct registry_client *, enum client_field, const char *key,
		    struct capture *out);
/* Returns the name in a text that is one reference to a variable, to free, or NULL. */
char *client_reference(const struct registry_client *, const char *text);
/* Fills in the host's variables. Returns NULL if one is not set, or is one of `keys`. */
char *client_expand(const struct registry_client *, const struct gateway_keys *keys,
		    const char *text);

/* Records a registry. Its path loses a suffix such as "simple", since the files are beside that. */
void client_add_registry(struct registry_client *, struct registry_tokens *,
			 const struct capture *id, struct registry *);
/* Adds the registries that a token with this capture belongs to. */
void client_find_registries(const struct registry_client *, const struct registry_tokens *,
			    const struct capture *, struct registry_list *out);

#endif
