#include "core/broker/login_file.h"

#include <ctype.h>

#include "core/util/path.h"
#include "core/util/table.h"

#define GRANTS_MAX 512
#define STRINGS_MAX 4096 /* The limit on strings that look like secrets, in one file. */
#define UNNAMED_LENGTH_MIN 16

struct redaction {
	const struct login_file *file;
	struct vault *vault;
	struct login_file_outcome *outcome;
	size_t strings;
	bool is_migration, changes_file;
};

bool login_hosts(const struct login_sources *sources, const struct grant *grant,
		 struct strlist *hosts)
{
	bool is_known = false;

	for (size_t i = 0; i < sources->count; i++) {
		const char *rest = path_beneath(grant->login, sources->items[i].name);

		is_known |= rest != NULL;
		if (rest && !*rest)
			strlist_extend(hosts, &sources->items[i].hosts);
	}
	strlist_extend(hosts, &grant->hosts);
	return is_known;
}

static const struct credential *variable_credential(const struct login_sources *sources,
						    const struct keyring *keyring,
						    const char *login)
{
	const struct login_source *source = login_sources_find(sources, login);

	return source ? keyring_find(keyring, source->variable) : NULL;
}

const struct credential *login_credential(const struct login_sources *sources,
					  const struct keyring *keyring, const struct grant *grant,
					  const struct token *token)
{
	const struct credential *credential = variable_credential(sources, keyring, grant->login);

	return credential && (!*token->value ||
			      (grant->is_migrated &&
			       credential_could_be_placeholder(token->value, credential->value)))
		       ? credential
		       : NULL;
}

static json_t *json_at(json_t *json, const char *path)
{
	scoped_strlist names = { 0 };

	strlist_split(&names, path, "/");
	for (size_t i = 0; i < names.count; i++)
		json = text_equal(names.items[i], ".") ? json
						       : json_object_get(json, names.items[i]);
	return json;
}

static bool is_full(const struct redaction *self)
{
	return self->vault->count > GRANTS_MAX || self->strings > STRINGS_MAX;
}

/*
 * Replaces a string's text from `start` on. Sets *grant to the grant that this entry of the file is
 * the first to have: a new one, or one that was unbound.
 */
static void redact(struct redaction *self, json_t *string, size_t start, const char *login,
		   const char *role, struct grant **grant)
{
	const char *text = json_string_value(string), *value = text + start;
	const struct credential *credential =
		variable_credential(self->file->sources, self->file->keyring, login);
	struct grant *owner;
	struct token *token;
	scoped_free char *redacted = NULL;

	self->strings++;
	if (is_full(self))
		return;
	token = vault_find(self->vault, value, &owner);
	if (token && owner->is_unbound && !*grant) {
		*grant = owner;
		owner->is_unbound = false;
		schema_set_text(&owner->login, login);
		owner->is_persistent = self->outcome->changes_vault = true;
	}
	if (token && !text_equal(token->value, value))
		return;
	if (!token) {
		bool is_variable = credential && text_equal(credential->placeholder, value);

		if (!*grant) {
			*grant = vault_add(self->vault, login);
			(*grant)->is_persistent = self->outcome->changes_vault = true;
			(*grant)->is_migrated = self->is_migration;
		}
		token = grant_set(*grant, role, is_variable ? "" : value);
		if (is_variable)
			strlist_add(&token->placeholders, value);
	}
	redacted = xasprintf("%.*s%s", (int)start, text, token_placeholder(token));
	json_string_set(string, redacted);
	self->changes_file = true;
}

/* A loopback port is added under the name that the list has for it. */
static void add_if_listed(struct strlist *hosts, const struct endpoint *at,
			  const struct strlist *list)
{
	for (size_t i = 0; i < list->count; i++) {
		struct endpoint listed;
		struct error ignored;

		if (endpoint_parse(&listed, list->items[i], false, &ignored) == 0 &&
		    listed.port == (at->port ?: 80) &&
		    (text_equal(listed.host, at->host) ||
		     (host_is_loopback(listed.host) && host_is_loopback(at->host))))
			strlist_add_once(hosts, list->items[i]);
	}
}

void login_add_host_of(struct strlist *hosts, const char *url, const struct strlist *cleartext)
{
	const bool is_plain = url && text_starts(url, "http://");
	const char *start =
		is_plain || (url && text_starts(url, "https://")) ? strchr(url, '/') + 2 : "";
	scoped_free char *host = xstrndup(start, strcspn(start, "/?#"));
	struct endpoint endpoint;
	struct error ignored;

	if (endpoint_parse(&endpoint, host, false, &ignored) < 0)
		return;
	if (is_plain)
		add_if_listed(hosts, &endpoint, cleartext);
	else
		strlist_add_once(hosts, host);
}

/* Each of `urls` is a path, or the start of a URL and then ${PATH}. */
static void add_hosts(const struct redaction *self, struct grant *grant,
		      const struct login_source *source, json_t *object)
{
	for (size_t i = 0; source && i < source->urls.count; i++) {
		const char *text = source->urls.items[i], *brace = strstr(text, "${");
		scoped_free char *path =
			brace ? xstrndup(brace + 2, strcspn(brace + 2, "}")) : xstrdup(text);
		const char *value = json_string_value(json_at(object, path));
		scoped_free char *url =
			value ? xasprintf("%.*s%s", brace ? (int)(brace - text) : 0, text, value)
			      : NULL;

		login_add_host_of(&grant->hosts, url, &self->file->cleartext);
	}
}

static void note_if_hostless(struct redaction *self, const struct grant *grant)
{
	scoped_strlist hosts = { 0 };

	self->outcome->has_unnamed |=
		grant && login_hosts(self->file->sources, grant, &hosts) && !hosts.count;
}

/* The hosts are read only now, so that no later jail can send the tokens elsewhere. */
static void redact_login(struct redaction *self, const struct login_source *source,
			 const char *login, json_t *object)
{
	struct grant *grant = NULL;

	for (size_t i = 0; i < source->fields.keys.count; i++) {
		json_t *string = json_at(object, source->fields.keys.items[i]);

		if (json_string_length(string) >= VALUE_LENGTH_MIN)
			redact(self, string, 0, login, source->fields.values.items[i], &grant);
	}
	if (!grant)
		return;
	add_hosts(self, grant, source, object);
	add_hosts(self, grant, login_sources_find(self->file->sources, login), object);
	note_if_hostless(self, grant);
}

static void redact_source(struct redaction *self, const struct login_source *source, json_t *root)
{
	json_t *members = source->each ? json_at(root, source->each) : NULL, *member;
	const char *key;

	if (!source->each)
		redact_login(self, source, source->name, root);
	for (size_t i = 0; i < json_array_size(members); i++) {
		scoped_free char *login = xasprintf("%s/%zu", source->name, i);

		redact_login(self, source, login, json_array_get(members, i));
	}
	json_object_foreach(members, key, member) {
		scoped_free char *login = xasprintf("%s/%s", source->name, key);

		redact_login(self, source, login, member);
	}
}

static bool names_a_secret(const char *key)
{
	static const char *const endings[] = { "token",	     "secret",	      "secrets",
					       "password",   "apikey",	      "accesskey",
					       "privatekey", "authorization", NULL };
	scoped_buffer letters = { 0 };

	for (; *key; key++)
		if (isalnum((unsigned char)*key))
			buffer_add_byte(&letters, *key);
	return text_ends_any(buffer_text(&letters), endings);
}

static bool is_credential_placeholder(const struct keyring *keyring, const char *placeholder)
{
	for (size_t i = 0; i < keyring->credentials.count; i++)
		if (text_equal(keyring->credentials.items[i].placeholder, placeholder))
			return true;
	return false;
}

/* Redacts strings that no source names but whose key suggests a secret. The JSON path names the
 * login. */
static void redact_rest(struct redaction *self, json_t *json, struct buffer *path, bool is_secret)
{
	const char *text = json_string_value(json), *key;
	size_t length = path->length;
	json_t *item;

	if (text && is_secret) {
		size_t start = text_starts(text, "Bearer ") ? strlen("Bearer ") : 0;
		struct grant *grant = NULL;

		if (strlen(text + start) >= UNNAMED_LENGTH_MIN && !strstr(text, "${") &&
		    text[start + strspn(text + start, "x")] &&
		    !is_credential_placeholder(self->file->keyring, text + start))
			redact(self, json, start, path->data, "key", &grant);
		note_if_hostless(self, grant);
	}
	for (size_t i = 0; i < json_array_size(json); i++)
		redact_rest(self, json_array_get(json, i), path, is_secret);
	json_object_foreach(json, key, item) {
		buffer_printf(path, "/%.100s", key);
		redact_rest(self, item, path, is_secret || names_a_secret(key));
		buffer_truncate(path, length);
	}
}

/* Adds each string in the JSON value to the table, as a key. */
static void collect_strings(struct table *strings, json_t *json)
{
	const char *text = json_string_value(json), *key;
	json_t *item;

	if (text)
		table_put(strings, strrchr(text, ' ') ? strrchr(text, ' ') + 1 : text, strings);
	for (size_t i = 0; i < json_array_size(json); i++)
		collect_strings(strings, json_array_get(json, i));
	json_object_foreach(json, key, item) {
		collect_strings(strings, item);
	}
}

static bool refers_to(const struct table *strings, const struct grant *grant)
{
	for (size_t i = 0; i < grant->tokens.count; i++)
		for (size_t j = 0; j < grant->tokens.items[i].placeholders.count; j++)
			if (table_has(strings, grant->tokens.items[i].placeholders.items[j]))
				return true;
	return false;
}

/* A grant that a new sign-in has replaced stays for a while, since a session may still use it. */
static void update_references(struct redaction *self, json_t *root)
{
	scoped_json *old = json_loads(self->file->before, JSON_ALLOW_NUL, NULL);
	struct table before = { 0 }, after = { 0 }, signed_in = { 0 };
	struct vault *vault = self->vault;
	bool is_usable = false;

	collect_strings(&before, old);
	collect_strings(&after, root);
	array_foreach(struct grant, grant, vault->grants, vault->count) {
		if (!refers_to(&after, grant))
			continue;
		table_put(&signed_in, grant->login, vault);
		self->outcome->changes_vault |= !grant->is_persistent;
		grant->is_persistent = true;
		is_usable |= *grant->tokens.items->value ||
			     login_credential(self->file->sources, self->file->keyring, grant,
					      grant->tokens.items);
	}
	self->outcome->is_void = signed_in.count && !is_usable;
	for (size_t i = vault->count; i--;) {
		struct grant *grant = &vault->grants[i];

		if (!refers_to(&before, grant) || refers_to(&after, grant))
			continue;
		grant->is_persistent = false;
		self->outcome->changes_vault = true;
		if (!table_has(&signed_in, grant->login))
			vault_drop(vault, grant);
	}
	table_free(&before, NULL);
	table_free(&after, NULL);
	table_free(&signed_in, NULL);
}

int login_file_redact(const struct login_file *file, struct vault *vault, struct buffer *content,
		      struct login_file_outcome *outcome, struct error *err)
{
	struct redaction self = { file, vault, outcome,
				  .is_migration = text_equal(file->before, buffer_text(content)) };
	scoped_json *root = json_loadb(buffer_text(content), content->length,
				       JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, NULL);
	scoped_buffer path = { 0 };

	*outcome = (struct login_file_outcome){ 0 };
	if (content->length && !root)
		return error_set(err, "it is not JSON, so its secrets cannot be taken out");
	for (size_t i = 0; i < file->sources->count; i++) {
		const struct login_source *source = &file->sources->items[i];

		if (!text_equal(source->file, file->name))
			continue;
		redact_source(&self, source, root);
		buffer_add_text(&path, path.length ? "" : source->name);
	}
	redact_rest(&self, root, &path, false);
	if (is_full(&self))
		return error_set(err, "it has too many secrets; all logins together can have %d",
				 GRANTS_MAX);
	update_references(&self, root);
	if (self.changes_file) {
		buffer_truncate(content, 0);
		json_add_line(content, root);
	}
	return 0;
}
