/*
 * Takes the secrets out of an MCP server's entry in the assistant's settings. A secret becomes a
 * credential if its host is known, and is otherwise recorded as left out.
 */
#ifndef CORE_SETUP_SERVER_SECRETS_H
#define CORE_SETUP_SERVER_SECRETS_H

#include "core/setup/assistant_config.h"

/* The start of an http:// or https:// URL. */
struct server_address {
	struct endpoint at; /* Its host is empty if there is no such URL. */
	bool is_cleartext;
};

struct server {
	struct config *config;
	const struct setting *setting;	     /* Its entry. */
	const char *from;		     /* How the record names it. */
	json_t *layer;			     /* The profile that passes its variables. */
	struct gateway_keys *credentials;    /* Those that this run adds. */
	const struct gateway_keys *profiles; /* Those of the profiles. */
	json_t *environment;		     /* Its table of variables, or NULL. */
	struct server_address address;	     /* Where the secrets that follow are sent, if known. */
	const char *mask; /* If set, it replaces each secret, and nothing is granted or recorded. */
	bool is_off;
};

struct server_address server_address_of(const char *url);

/* These edit the JSON string, unless the jail sees the server's file unchanged. */
void server_protect_url(struct server *, json_t *url); /* It also sets the address. */
void server_protect_value(struct server *, const char *name, json_t *value);
void server_protect_words(struct server *, json_t *string_or_array);
/* Only replaces the secrets, in a list of words or in the value of the field `name`. */
void server_mask(struct config *, const char *name, json_t *value, const char *mask);
/* For a variable of the host's that the server reads. */
void server_use_variable(struct server *, const char *name, bool is_secret);
/* Fills in the references to variables that hold no secret. The caller frees the text. */
char *server_expand(const struct server *, const char *text);

#endif
