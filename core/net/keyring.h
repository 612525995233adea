/*
 * The real credentials and login tokens of a run, and the placeholders that the jail has instead.
 */
#ifndef CORE_NET_KEYRING_H
#define CORE_NET_KEYRING_H

#include "core/util/schema.h"

#define CREDENTIAL_LENGTH_MAX 4096
#define LOGIN_NAME_START "login "
#define LOGIN_VALUE_NAME LOGIN_NAME_START "%.100s" /* The journal's name for a login's tokens. */

/* clang-format off */
#define CREDENTIAL_FIELDS(F) \
	F(TEXT, name) \
	F(TEXTS, hosts) \
	F(TEXT, placeholder) \
	F(TEXT, value) \
	F(TEXT, previous, .optional = true)	/* The value before the last refresh. */

/* A login has one of these for each of its placeholders. */
#define LOGIN_TOKEN_FIELDS(F) \
	F(TEXT, login) \
	F(TEXTS, hosts) \
	F(TEXT, placeholder) \
	F(TEXT, value) \
	F(INT, credential)	/* The index of the credential that it stands for, or -1. */ \
	F(FLAG, is_persistent)	/* A persistent file has the placeholder. */

#define KEYRING_FIELDS(F) \
	F(STRUCTS(credential), credentials) \
	F(STRUCTS(login_token), tokens)
/* clang-format on */

SCHEMA_STRUCT(credential, CREDENTIAL_FIELDS);
SCHEMA_STRUCT(login_token, LOGIN_TOKEN_FIELDS);
SCHEMA_STRUCT(keyring, KEYRING_FIELDS);

void keyring_free(struct keyring *);
/* Returns the credential with this name, or NULL. The name may be NULL. */
const struct credential *keyring_find(const struct keyring *, const char *name);
/* Whether that server gets a login's token. Unless `name` is NULL, it is its LOGIN_VALUE_NAME. */
bool keyring_has_token_for(const struct keyring *, const char *host, int port, const char *name);

/* Returns random text of the same shape as the value. The caller frees it. */
char *credential_placeholder(const char *value);
/* Whether credential_placeholder could have made `text` from `value`. */
bool credential_could_be_placeholder(const char *text, const char *value);

#endif
