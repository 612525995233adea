/* The real tokens of every login, in one file of the state directory. Only brokers open it. */
#ifndef CORE_BROKER_VAULT_H
#define CORE_BROKER_VAULT_H

#include "core/net/broker_protocol.h"

/* clang-format off */
#define TOKEN_FIELDS(F) \
	F(TEXT, role, .always = true)	/* Its name in a token response, such as "access_token". */ \
	F(TEXT, value, .always = true)	/* Empty if it stands for its login's `variable`. */ \
	F(TEXTS, placeholders, .always = true)	/* Each stands for the value. The latest is last. */

/* A grant is the tokens that one sign-in gave, through all their refreshes. */
#define LOGIN_GRANT_FIELDS(F) \
	F(TEXT, login) \
	F(TEXTS, hosts, .always = true)	/* Those that its file named when it was first seen. */ \
	F(STRUCTS(token), tokens) \
	F(FLAG, is_persistent, .key = "kept", .always = true) /* A persistent file refers to it. */ \
	/* It was stored in clear, and may be an earlier run's placeholder. */ \
	F(FLAG, is_migrated, .key = "migrated", .always = true) \
	/* No profile and no request named its server, so its first login file will. */ \
	F(FLAG, is_unbound, .key = "unbound") \
	F(NUMBER, refreshed, .always = true) \
	F(TEXT, request, .always = true) /* The hash of the last refresh, without its token. */ \
	F(JSON, response)		/* The response to that refresh, with placeholders. */
/* clang-format on */

SCHEMA_STRUCT(token, TOKEN_FIELDS);
SCHEMA_STRUCT(grant, LOGIN_GRANT_FIELDS);

/* Initialise `lock` to -1. Adding or dropping a grant moves the others. */
struct vault {
	int dir, lock;
	struct grant *grants;
	size_t count;
};

/* Reads the vault, and holds its lock until vault_close. It borrows `dir`. */
int vault_open(struct vault *, int dir, struct error *);
int vault_save(const struct vault *, struct error *); /* It is atomic, and calls fsync. */
void vault_close(struct vault *);
#define scoped_vault scoped(vault_close) struct vault
/* Waits for the lock that a login's refreshes share. Closing the result releases it. */
int vault_lock_refresh(int dir, const char *login, struct error *);

/* Makes room by dropping the oldest grant that no file refers to. */
struct grant *vault_add(struct vault *, const char *login);
void vault_drop(struct vault *, struct grant *);
/* Returns the token that has this value or placeholder, or NULL. Also sets *grant. */
struct token *vault_find(const struct vault *, const char *text, struct grant **grant);

/* Sets the value of a role. The placeholder stays, unless it is a JWT, whose claims it shows. */
struct token *grant_set(struct grant *, const char *role, const char *value);
const char *token_placeholder(const struct token *);

#endif
