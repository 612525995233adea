/* The real tokens of every login, in one file of the state directory. Only brokers open it. */
#ifndef CORE_BROKER_VAULT_H
#define CORE_BROKER_VAULT_H

#include "core/net/broker_protocol.h"

struct token {
	char *role;  /* Its name in a token endpoint's response, such as "access_token". */
	char *value; /* Empty if it stands for the credential in its login's `variable`. */
	struct strlist placeholders; /* The latest is last. Each stands for the present value. */
};

/* The tokens that one sign-in gave, through all their refreshes. */
struct grant {
	char *login;
	struct strlist hosts; /* The hosts that its file named when it was first seen. */
	struct token *tokens;
	size_t count;
	bool is_persistent; /* A persistent file has its placeholders. */
	bool is_migrated;   /* It was stored in clear, and may be an earlier run's placeholder. */
	int64_t refreshed;
	struct digest request; /* The hash of the last refresh request, without its token. */
	json_t *response;      /* The response to that request, with placeholders. */
};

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
