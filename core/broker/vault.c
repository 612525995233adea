#include "core/broker/vault.h"

#include <stdio.h>
#include <sys/file.h>

#include "core/util/file.h"

#define FORMAT 1
#define UNREFERENCED_MAX 16
#define PLACEHOLDERS_MAX 8
#define SIGNATURE_LENGTH 43

SCHEMA_DEFINE(token, TOKEN_FIELDS)
SCHEMA_DEFINE(grant, LOGIN_GRANT_FIELDS)

static int take_lock(int dir, const char *name, struct error *err)
{
	scoped_fd int fd = openat(dir, name, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	if (fd < 0 || TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) < 0)
		return error_errno(err, "lock " VAULT_DIRECTORY "/%s in the state directory", name);
	return take_fd(&fd);
}

int vault_lock_refresh(int dir, const char *login, struct error *err)
{
	scoped_free char *name = xasprintf("%.16s.lock", hash_bytes(login, strlen(login)).hex);

	return take_lock(dir, name, err);
}

int vault_open(struct vault *vault, int dir, struct error *err)
{
	scoped_json *json = NULL;
	const json_t *grants;

	*vault = (struct vault){ dir, .lock = take_lock(dir, "lock", err) };
	if (vault->lock < 0)
		return -1;
	if (faccessat(dir, VAULT_FILE, F_OK, 0) < 0 && errno == ENOENT)
		return 0;
	json = json_read(dir, VAULT_FILE, err);
	if (field_number(json, "format") != FORMAT)
		return error_set(err, VAULT_DIRECTORY
				 "/" VAULT_FILE " in the state directory is damaged, or "
				 "from a later release; delete it, and log in again");
	grants = json_object_get(json, "grants");
	for (size_t i = 0; i < json_array_size(grants); i++)
		schema_from_json(grant_schema(), array_push(vault->grants, vault->count),
				 json_array_get(grants, i));
	return 0;
}

int vault_save(const struct vault *vault, struct error *err)
{
	scoped_json *json = json_pack("{si s[]}", "format", FORMAT, "grants");

	for (size_t i = 0; i < vault->count; i++)
		json_array_append_new(
			json_object_get(json, "grants"),
			schema_to_json(grant_schema(), &vault->grants[i], json_object()));
	if (json_save(vault->dir, "draft", json, err) < 0)
		return -1;
	if (file_sync(vault->dir, "draft") < 0 ||
	    renameat(vault->dir, "draft", vault->dir, VAULT_FILE) < 0 ||
	    file_sync(vault->dir, ".") < 0)
		return error_errno(err, "write " VAULT_DIRECTORY "/" VAULT_FILE
					" in the state directory");
	return 0;
}

void vault_drop(struct vault *vault, struct grant *grant)
{
	schema_free(grant_schema(), grant);
	memmove(grant, grant + 1,
		(size_t)(vault->grants + --vault->count - grant) * sizeof(*grant));
}

void vault_close(struct vault *vault)
{
	while (vault->count)
		vault_drop(vault, &vault->grants[vault->count - 1]);
	free(vault->grants);
	vault->grants = NULL;
	close_fd(&vault->lock);
}

struct grant *vault_add(struct vault *vault, const char *login)
{
	struct grant *grant;

	for (size_t i = vault->count, unreferenced = 0; i--;)
		if (!vault->grants[i].is_persistent && ++unreferenced >= UNREFERENCED_MAX)
			vault_drop(vault, &vault->grants[i]);
	grant = array_push(vault->grants, vault->count);
	*grant = (struct grant){ .login = xstrdup(login) };
	return grant;
}

struct token *vault_find(const struct vault *vault, const char *text, struct grant **found)
{
	array_foreach(struct grant, grant, vault->grants, vault->count)
		array_foreach(struct token, token, grant->tokens.items, grant->tokens.count)
			if (*text && (text_equal(token->value, text) ||
				      strlist_has(&token->placeholders, text))) {
				*found = grant;
				return token;
			}
	return NULL;
}

/* Only the signature of a JWT is replaced, because clients read their plan and account from the
 * rest. */
static char *jwt_placeholder(const char *value)
{
	const char *first = strchr(value, '.'), *last = strrchr(value, '.');
	char signature[SIGNATURE_LENGTH + 1];

	if (!text_starts(value, "eyJ") || !first || strchr(first + 1, '.') != last)
		return NULL;
	hash_random(signature, SIGNATURE_LENGTH);
	return xasprintf("%.*s.%s", (int)(last - value), value, signature);
}

struct token *grant_set(struct grant *grant, const char *role, const char *value)
{
	struct token *token = NULL;
	struct strlist *placeholders;
	char *jwt;

	for (size_t i = 0; i < grant->tokens.count; i++)
		token = text_equal(grant->tokens.items[i].role, role) ? &grant->tokens.items[i]
								      : token;
	if (!token) {
		token = array_push(grant->tokens.items, grant->tokens.count);
		token->role = xstrdup(role);
	}
	if (text_equal(token->value, value))
		return token;
	schema_set_text(&token->value, value);
	placeholders = &token->placeholders;
	jwt = jwt_placeholder(value);
	if (jwt || (*value && !placeholders->count))
		strlist_adopt(placeholders, jwt ? jwt : credential_placeholder(value));
	if (placeholders->count > PLACEHOLDERS_MAX) {
		free(*placeholders->items);
		memmove(placeholders->items, placeholders->items + 1,
			placeholders->count-- * sizeof(char *));
	}
	return token;
}

const char *token_placeholder(const struct token *token)
{
	return token->placeholders.count ? token->placeholders.items[token->placeholders.count - 1]
					 : "";
}
