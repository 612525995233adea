/* Edits one setting or variable of a package manager, and records its registry or its token. */
#ifndef CORE_SETUP_REGISTRY_EDIT_H
#define CORE_SETUP_REGISTRY_EDIT_H

#include "core/secrets/known_values.h"
#include "core/setup/layout.h"
#include "core/setup/registry_client.h"

#define REGISTRY_FILE_BYTES_MAX (1 << 20)

struct registry_finder {
	struct layout *layout;
	struct registry_tokens tokens;
	struct gateway_keys credentials; /* Those of the profiles. */
	struct known_values secrets;	 /* Of the host's variables. */
	struct settings_node variables;	 /* The host's, each with the key "$NAME". */
	struct table stand_ins;		 /* By a token's text, as the user has it. */
	struct registry_client *client;
	const char *from;	  /* The file that is being visited, or "the environment". */
	size_t project_variables; /* How many the repository's files have named. */
};

struct stand_in {
	char *text; /* In the same encoding as the token. */
	const char *placeholder;
};

/* Their context is the finder. Every URL has to be visited before the first token. */
settings_visit_fn registry_edit_url, registry_edit_token;

/* Returns the field of the client that has this key as a token, or CLIENT_NAME if none has. */
enum client_field registry_find_encoding(const struct registry_finder *, const char *key,
					 struct capture *);
void registry_replace_token(struct registry_finder *, struct settings_node *,
			    enum client_field encoding, const struct capture *);
/* Returns what the jail gets in place of a token's text, or NULL if the setting is left out. */
const struct stand_in *registry_make_stand_in(struct registry_finder *, struct settings_node *,
					      enum client_field encoding, const char *text,
					      const struct registry_list *);
struct settings_node *registry_find_variable(const struct registry_finder *, const char *name);

#endif
