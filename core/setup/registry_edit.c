#include "core/setup/registry_edit.h"

#include "core/net/keyring.h"
#include "core/secrets/scrub.h"
#include "core/util/encoding.h"

#define BLANKS " \t\r\n"

static const char *name_of(const struct settings_node *node)
{
	return node->key + (*node->key == '$');
}

static void leave_out(const struct registry_finder *self, struct settings_node *node,
		      const char *why, const char *step)
{
	scoped_buffer what = { 0 };

	node->is_removed = true;
	if (*node->key == '$' && config_is_passed(&self->layout->config, node->name)) {
		/* A profile that passes a token in has chosen to give the jail its real value. */
		if (!strstr(node->value, "://"))
			return;
		field_set_text(self->tokens.variables, node->name, "");
	}
	scrub_urls(&what, name_of(node));
	CARRY(self->tokens.carried, CARRIED_LEFT_OUT, .what = buffer_text(&what),
	      .from = self->from, .why = why, .step = step);
}

/* Returns the placeholder, or NULL if the setting is left out. */
static const char *add_token(struct registry_finder *self, struct settings_node *node,
			     const char *secret, const struct registry_list *registries)
{
	struct error err;
	const char *placeholder = registry_tokens_add(&self->tokens, self->client->entry->text,
						      secret, registries, &err);
	scoped_free char *url = registry_url(&registries->items[0]);
	scoped_free char *why = xasprintf("is for downloads from %s", url);
	scoped_buffer what = { 0 };

	scrub_urls(&what, name_of(node));
	if (placeholder)
		CARRY(self->tokens.carried, CARRIED_PLACEHOLDER, .what = buffer_text(&what),
		      .from = self->from, .why = why);
	else
		leave_out(self, node, err.message, "correct it");
	return placeholder;
}

/* A variable can put a secret anywhere in a text, such as in the path of a URL. */
static bool leave_out_if_secret(const struct registry_finder *self, struct settings_node *node,
				const char *text)
{
	array_foreach(const struct known_value, secret, self->secrets.items, self->secrets.count)
		if (!secret->is_uncertain && strstr(text, secret->value)) {
			leave_out(self, node, "it has a secret that no placeholder can stand for",
				  "give the token as a login, or as a setting of its own");
			return true;
		}
	return false;
}

/* Gives the jail this text for the setting. */
static void accept_text(struct registry_finder *self, struct settings_node *node, const char *text)
{
	if (leave_out_if_secret(self, node, text))
		return;
	if (!text_equal(node->value, text))
		settings_set(node, text);
	node->is_safe = true;
	if (*node->key == '$')
		json_object_set_new(self->tokens.variables, node->name, json_string(text));
}

/* Appends the login of a URL. A user name is the token if the password is none. */
static bool add_login(struct registry_finder *self, struct settings_node *node, const char *login,
		      struct registry *registry, struct buffer *out)
{
	const char *colon = strchrnul(login, ':'), *placeholder;
	bool is_in_name = !*colon || !colon[1] || text_equal(colon, ":x-oauth-basic");
	scoped_buffer secret = { 0 };

	decode_percent(&secret, is_in_name ? login : colon + 1,
		       is_in_name ? (size_t)(colon - login) : strlen(colon + 1));
	if (!secret.length)
		return true;
	placeholder = add_token(self, node, secret.data, &(struct registry_list){ registry, 1 });
	if (placeholder && is_in_name)
		buffer_printf(out, "%s%s@", placeholder, colon);
	else if (placeholder)
		buffer_printf(out, "%.*s:%s@", (int)(colon - login), login, placeholder);
	return placeholder != NULL;
}

/*
 * Copies one URL and what comes before it, and returns what follows, or NULL if the setting is left
 * out. `slashes` is the URL's "://". In a list such as uv's, a URL may follow "ID=".
 */
static const char *copy_url(struct registry_finder *self, struct settings_node *node,
			    struct capture id, const char *text, const char *slashes,
			    struct buffer *out)
{
	const char *start = slashes + strlen("://"), *scheme = slashes, *word;
	const char *at = memrchr(start, '@', strcspn(start, "/" BLANKS)),
		   *host = at ? at + 1 : start;
	const char *end = host + strcspn(host, ",|" BLANKS);
	scoped_free char *url = NULL, *login = at ? xstrndup(start, (size_t)(at - start)) : NULL;
	struct registry registry;

	while (scheme > text && !is_one_of(scheme[-1], "+=,|" BLANKS))
		scheme--;
	for (word = scheme; word > text && !is_one_of(word[-1], ",|" BLANKS);)
		word--;
	if (scheme > word && scheme[-1] == '=' && (size_t)(scheme - word) < sizeof(id.text)) {
		id = (struct capture){ .kind = CAPTURE_ID };
		memcpy(id.text, word, (size_t)(scheme - 1 - word));
	}
	url = xasprintf("%.*s%.*s", (int)(start - scheme), scheme, (int)(end - host), host);
	if (strncasecmp(url, "http", 4) != 0) {
		scoped_free char *other = xstrndup(text, (size_t)(end - text));

		scrub_urls(out, other);
		return end;
	}
	if (!registry_parse(&registry, url)) {
		leave_out(self, node, "it is not a URL",
			  "correct it, and write a \"/\" in a password as %2F");
		return NULL;
	}
	if (leave_out_if_secret(self, node, registry.path))
		return NULL;
	client_add_registry(self->client, &self->tokens, &id, &registry);
	buffer_add(out, text, (size_t)(start - text));
	if (login && !add_login(self, node, login, &registry, out))
		return NULL;
	buffer_add(out, host, (size_t)(end - host));
	return end;
}

static const char *text_of_item(const struct settings_node *table, const char *name)
{
	settings_foreach(item, table)
		if (text_equal(item->name, name))
			return item->value;
	return NULL;
}

/* Maven's own settings have a mirror at http://0.0.0.0/, which only stops requests. */
static bool is_blocked(const struct settings_node *mirror)
{
	return text_equal(text_of_item(mirror, "blocked"), "true");
}

void registry_edit_url(void *context, struct settings_node *node, struct settings_node *parent)
{
	struct registry_finder *self = context;
	scoped_free char *text = NULL;
	scoped_buffer out = { 0 };
	struct capture id;
	const char *rest, *slashes;

	if (!client_matches(self->client, CLIENT_URLS, node->key, &id) || is_blocked(parent))
		return;
	rest = text = client_expand(self->client, &self->credentials, node->value);
	/* Maven has references of its own, such as ${project.basedir}. */
	if (!text || strstr(text, "${"))
		return;
	while (rest && (slashes = strstr(rest, "://")))
		rest = copy_url(self, node, id, rest, slashes, &out);
	if (!rest)
		return;
	buffer_add_text(&out, rest);
	accept_text(self, node, buffer_text(&out));
}

enum client_field registry_find_encoding(const struct registry_finder *self, const char *key,
					 struct capture *capture)
{
	scoped_free char *expanded = client_expand(self->client, &self->credentials, key);

	for (enum client_field field = CLIENT_TOKENS; expanded && field <= CLIENT_LOGINS; field++)
		if (client_matches(self->client, field, expanded, capture))
			return field;
	return CLIENT_NAME;
}

const struct stand_in *registry_make_stand_in(struct registry_finder *self,
					      struct settings_node *node,
					      enum client_field encoding, const char *text,
					      const struct registry_list *registries)
{
	bool is_base64 =
		encoding == CLIENT_BASE64 || (encoding == CLIENT_LOGINS && !strchr(text, ':'));
	scoped_buffer plain = { 0 }, encoded = { 0 };
	struct stand_in *stand_in = table_get(&self->stand_ins, text);
	const char *secret, *placeholder;

	if (is_base64)
		decode_base64(&plain, text, strlen(text));
	else
		buffer_add_text(&plain, text);
	secret = buffer_text(&plain);
	/* Some registries take any text after "Basic", so it need not be a login in base64. */
	if (is_base64 && encoding == CLIENT_LOGINS &&
	    (strlen(secret) < plain.length || !strchr(secret, ':')))
		return registry_make_stand_in(self, node, CLIENT_TOKENS, text, registries);
	if (encoding == CLIENT_LOGINS && !text_ends(secret, ":"))
		secret = strchr(secret, ':') + 1;
	else if (encoding == CLIENT_TOKENS &&
		 (text_starts(secret, "Bearer ") || text_starts(secret, "Basic ")))
		secret = strchr(secret, ' ') + 1;
	if (!*secret) {
		leave_out(self, node, "it has no password", "correct it");
		return NULL;
	}
	placeholder = add_token(self, node, secret, registries);
	if (!placeholder)
		return NULL;
	buffer_truncate(&plain, (size_t)(secret - plain.data));
	buffer_add_text(&plain, placeholder);
	encode_base64(&encoded, plain.data, plain.length);
	if (!stand_in)
		table_put(&self->stand_ins, text, stand_in = xcalloc(1, sizeof(*stand_in)));
	free(stand_in->text);
	*stand_in = (struct stand_in){ buffer_take(is_base64 ? &encoded : &plain), placeholder };
	return stand_in;
}

static void add_listed(const struct policy *policy, const char *name, struct registry_list *out)
{
	struct registry registry;

	policy_foreach(entry, policy, KEY_REGISTRY_TOKENS)
		if (text_equal(entry->name, name) && registry_parse(&registry, entry->text))
			registry_list_add(out, &registry);
}

static void leave_out_unplaced(const struct registry_finder *self, struct settings_node *node,
			       const struct capture *capture, const char *name)
{
	bool is_host = capture->kind == CAPTURE_HOST && !text_equal(capture->text, "default");
	scoped_free char *step =
		is_host ? xasprintf("if it is one, put registries: {urls: ['https://%s/']} in a "
				    "profile",
				    capture->text)
			: xasprintf("put registries: {tokens: {'%s': [URL]}} in a profile", name);

	leave_out(self, node,
		  is_host ? "that host is no registry in your settings"
			  : "your own settings give no URL for it",
		  step);
}

static bool is_encrypted(const struct registry_finder *self, const char *text)
{
	return globs_match(&self->client->entry->fields[CLIENT_ENCRYPTED], text);
}

void registry_replace_token(struct registry_finder *self, struct settings_node *node,
			    enum client_field encoding, const struct capture *capture)
{
	bool is_variable = *node->key == '$';
	scoped_free char *text =
		is_variable ? xstrdup(node->value)
			    : client_expand(self->client, &self->credentials, node->value);
	scoped_free char *reference = client_reference(self->client, node->value);
	scoped_free char *name =
		is_variable ? xstrdup(node->name)
			    : xasprintf("%s/%s", self->client->entry->text, capture->text);
	scoped_registry_list registries = { 0 };
	const struct stand_in *stand_in;

	if (!text || !*text) {
		node->is_safe = reference && !strchr(node->value, '-');
		if (text && !is_variable)
			settings_set(node, "");
		return;
	}
	if (leave_out_if_secret(self, node, capture->text))
		return;
	add_listed(self->tokens.policy, name, &registries);
	if (!registries.count)
		client_find_registries(self->client, &self->tokens, capture, &registries);
	if (!reference && is_encrypted(self, text))
		leave_out(self, node, "it is encrypted",
			  "keep the password in a variable, and refer to that in the file");
	else if (!registries.count)
		leave_out_unplaced(self, node, capture, name);
	else if ((stand_in = registry_make_stand_in(self, node, encoding, text, &registries)))
		accept_text(self, node, stand_in->text);
}

static bool is_kept(const struct registry_finder *self, const struct settings_node *node)
{
	scoped_free char *setting = xasprintf("%s=%s", node->key, node->value);
	struct capture ignored;

	return client_matches(self->client, CLIENT_KEEPS, setting, &ignored);
}

/* As in a URL, the login of a netrc entry is the token if its password is none. */
static struct settings_node *find_netrc_secret(struct settings_node *password,
					       struct settings_node *machine)
{
	if (*password->value && !text_equal(password->value, "x-oauth-basic"))
		return password;
	settings_foreach(item, machine)
		if (text_equal(item->name, "login")) {
			password->is_safe = true;
			return item;
		}
	return password;
}

/*
 * The gateway inserts a weak token only into Authorization. Returns false unless the setting is a
 * weak value of another header, which it then keeps or leaves out.
 */
static bool edit_weak_header(struct registry_finder *self, struct settings_node *node,
			     const struct settings_node *property)
{
	scoped_free char *text = client_expand(self->client, &self->credentials, node->value);
	const char *header = text_of_item(property, "name");

	if (!text_equal(node->name, "value") || !header || !text || !token_is_weak(text) ||
	    strcasecmp(header, "Authorization") == 0)
		return false;
	if (scrub_is_about_logins(header))
		leave_out(self, node, "it is too short to be found in a response",
			  "use a longer token");
	else
		accept_text(self, node, text);
	return true;
}

void registry_edit_token(void *context, struct settings_node *node, struct settings_node *parent)
{
	struct registry_finder *self = context;
	struct capture capture;
	enum client_field encoding = registry_find_encoding(self, node->key, &capture);
	scoped_free char *text = NULL;

	if (encoding != CLIENT_NAME && edit_weak_header(self, node, parent))
		return;
	if (encoding != CLIENT_NAME) {
		if (capture.kind == CAPTURE_HOST)
			node = find_netrc_secret(node, parent);
		registry_replace_token(self, node, encoding, &capture);
		/* A netrc entry without its password would make a client send the wrong login. */
		parent->is_removed |=
			node->is_removed && capture.kind == CAPTURE_HOST && parent->key;
	} else if (client_matches(self->client, CLIENT_USERS, node->key, &capture)) {
		text = client_expand(self->client, &self->credentials, node->value);
		if (text)
			accept_text(self, node, text);
	} else if (is_kept(self, node)) {
		accept_text(self, node, node->value);
	}
	/* A key such as //${HOST}/:_authToken names a variable that the jail does not have. */
	if (node->is_safe && node->name && strstr(node->name, "${")) {
		char *name = client_expand(self->client, &self->credentials, node->name);

		if (name) {
			free(node->name);
			node->name = name;
		}
	}
}

struct settings_node *registry_find_variable(const struct registry_finder *self, const char *name)
{
	array_foreach(struct settings_node, each, self->variables.items, self->variables.count)
		if (text_equal(each->name, name))
			return each;
	return NULL;
}
