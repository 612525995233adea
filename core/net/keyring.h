/*
 * The real credentials and login tokens of a run, and the placeholders that the jail has instead.
 */
#ifndef CORE_NET_KEYRING_H
#define CORE_NET_KEYRING_H

#include "core/policy/host.h"
#include "core/util/schema.h"

#define CREDENTIAL_LENGTH_MAX 4096
#define LOGIN_NAME_START "login " /* With the login's name, it names a token in the journal. */

/* clang-format off */
#define CREDENTIAL_FIELDS(F) \
	F(TEXT, name) \
	F(TEXTS, hosts) \
	F(TEXTS, scopes)	/* For a registry's token: each HOST:PORT/PATH/ that gets it. */ \
	F(TEXTS, downloads)	/* For such a token: registries.downloads. */ \
	F(TEXT, placeholder) \
	F(TEXT, value) \
	F(TEXT, previous, .optional = true)	/* The value before the last refresh. */ \
	F(TEXT, login, .optional = true)	/* The login that a token belongs to. */ \
	/* For a secret in a URL: all of the path and the query that comes before it. */ \
	F(TEXT, url_lead, .optional = true) \
	F(FLAG, is_persistent)			/* A persistent file has the token's placeholder. */

/*
 * `tokens` has an item for each placeholder of each login. One that stands for a credential has
 * that credential's name and hosts, and an empty value.
 */
#define KEYRING_FIELDS(F) \
	F(STRUCTS(credential), credentials) \
	F(STRUCTS(credential), tokens)
/* clang-format on */

SCHEMA_STRUCT(credential, CREDENTIAL_FIELDS);
SCHEMA_STRUCT(keyring, KEYRING_FIELDS);

void keyring_free(struct keyring *);
/* Returns the credential with this name, or NULL. The name may be NULL. */
const struct credential *keyring_find(const struct keyring *, const char *name);
bool credentials_have_host(const struct credential_list *, const char *host, int port);
/* Whether a request to this server, for this target, may get the real value. */
bool credential_covers(const struct credential *, const struct endpoint *server,
		       const char *target);
/* Whether a request that a registry's token covers only fetches something. */
bool credential_is_download(const struct credential *, const struct endpoint *server,
			    const char *method, const char *target);
/* A short password or a plain word, which would be found in ordinary text. */
bool credential_is_weak(const struct credential *);
bool token_is_weak(const char *value);

/* Returns random text of the same shape as the value. The caller frees it. */
char *credential_placeholder(const char *value);
/* Whether credential_placeholder could have made `text` from `value`. */
bool credential_could_be_placeholder(const char *text, const char *value);

#endif
