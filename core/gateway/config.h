/* All that the gateway knows. It gets a copy when it is forked, and can open no file after that. */
#ifndef CORE_GATEWAY_CONFIG_H
#define CORE_GATEWAY_CONFIG_H

#include "core/gateway/proxy.h"
#include "core/policy/gateway_keys.h"
#include "core/secrets/redact.h"
#include "core/util/table.h"

struct credential {
	const struct credential_source *source;
	char *placeholder, *value;
	char *previous; /* The value before the last refresh, or NULL. */
};

#define LOGIN_NAME_START "login "
#define LOGIN_VALUE_NAME LOGIN_NAME_START "%.100s" /* What the journal calls a login's tokens. */

/* One placeholder of a login. */
struct login_token {
	char *login, *placeholder, *value;
	struct strlist hosts;
	int credential; /* The index of the one whose value and hosts it has, or -1. */
	bool is_kept;
};

struct gateway_config {
	struct credential credentials[CREDENTIALS_MAX];
	size_t credential_count;
	struct login_token *tokens;
	size_t token_count;
	struct table
		known_tokens; /* Those values and placeholders that are among the known values. */
	struct known_values values; /* With each credential's value and placeholder. */
	struct redactor
		*redactor; /* It masks each of those values, also one that is added later. */
	struct buffer secret_rules, injection_rules;
	bool records_text;    /* Of conversations. */
	struct ca *authority; /* NULL if no TLS is opened. */
	struct buffer trust;  /* The host's certificates, as PEM. */
	struct proxies proxies;
	int dns, errors; /* The jail's sockets for name lookups, and for ICMP. */
};

/* Takes a new value in, and keeps the one before. */
void config_set_credential(struct gateway_config *, size_t index, const char *value);
char *credential_placeholder(const char *value); /* Random, and of the same shape. To free. */
bool credential_could_be_placeholder(const char *text, const char *value);

/* Appends the known values from this index on, as the list that config_add_values takes. */
void config_list_values(const struct gateway_config *, size_t first, struct buffer *list);
void config_add_values(struct gateway_config *, const char *list);

json_t *login_token_to_json(const struct login_token *);
/* Takes a JSON array of those in place of the last. The earlier ones remain known values. */
void config_set_tokens(struct gateway_config *, const char *list);
/* Whether a token goes to that server: any, or the one with this name among the known values. */
bool config_has_token_for(const struct gateway_config *, const char *host, int port,
			  const char *name);

#endif
