#include "core/setup/server_secrets.h"

#include <ctype.h>

#include "core/net/keyring.h"
#include "core/secrets/known_values.h"
#include "core/util/path.h"

#define NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"
#define RANDOM_RUN_MIN 20
#define WORD_GAPS " \t\n\"',"

/* A variable's name in a setting, as in ${NAME:-FALLBACK}. */
struct reference {
	const char *start, *end;
	char *name, *fallback;
};

/* A secret that a setting spells out, or names the file of. */
struct literal {
	const char *label, *value, *file;
	const char *url_lead;
	struct server_address address;
	bool needs_real_value; /* It is not sent in an HTTP request's head. */
};

static void reference_free(struct reference *reference)
{
	free(reference->name);
	free(reference->fallback);
	*reference = (struct reference){ 0 };
}

#define scoped_reference scoped(reference_free) struct reference

/* A bare $NAME counts only if it is set, because a password can have a dollar sign too. */
static bool find_reference(const struct server *self, const char *at, struct reference *out)
{
	for (; *(at += strcspn(at, "${")); at++)
		policy_foreach(entry, self->config->policy, KEY_REFERENCES) {
			bool is_bare = text_equal(entry->text, "$");
			const char *name, *rest;

			if (!text_starts(at, entry->text))
				continue;
			name = at + strlen(entry->text);
			rest = name + strspn(name, NAME_LETTERS);
			reference_free(out);
			*out = (struct reference){ at, is_bare ? rest : strchr(rest, '}'),
						   .name = xstrndup(name, (size_t)(rest - name)) };
			if (!*out->name || !out->end || (is_bare && !getenv(out->name)))
				continue;
			if (!is_bare && text_starts(rest, ":-"))
				out->fallback = xstrndup(rest + 2, (size_t)(out->end - rest - 2));
			out->end += !is_bare;
			return true;
		}
	return false;
}

static bool has_reference(const struct server *self, const char *text)
{
	scoped_reference reference = { 0 };

	/* A masked entry reads the same whichever assistant's profile is loaded. */
	if (self->mask)
		return *text == '$' || strstr(text, "${") || strstr(text, "{env:");
	return find_reference(self, text, &reference);
}

static char *as_variable(const char *text)
{
	char *name = xstrdup(text + strspn(text, "-"));

	for (char *at = name; *at; at++)
		*at = isalnum((unsigned char)*at) ? (char)toupper((unsigned char)*at) : '_';
	return name;
}

static bool names_secret(const char *label)
{
	static const char *const headers[] = { "AUTHORIZATION", "COOKIE", NULL };
	scoped_free char *name = as_variable(label);

	return text_ends_any(name, headers) || text_equal(name, "AUTH") ||
	       known_values_names_a_secret(name);
}

static bool looks_random(const char *value)
{
	if (value[strspn(value, NAME_LETTERS "+/=.-")] || strchr("/.-", *value))
		return false;
	for (size_t length; *value; value += length + (value[length] != '\0')) {
		length = strcspn(value, "/.-_");
		if (length >= RANDOM_RUN_MIN && strcspn(value, "0123456789") < length)
			return true;
	}
	return false;
}

/* A switch, a small number or a path says something about a secret, and is none. */
static bool could_be_secret(const char *value)
{
	static const char *const words[] = {
		"true", "false", "yes", "no", "on", "off", "none", NULL
	};

	return *value && text_index(words, value) < 0 && !text_starts(value, "~/") &&
	       !text_starts(value, "./") && !(*value == '/' && access(value, F_OK) == 0) &&
	       (strlen(value) > 5 || value[strspn(value, "0123456789")]);
}

static bool is_secret_value(const struct server *self, const char *label, const char *value)
{
	static const char *const public_endings[] = { "ID", "SHA", "HASH", "COMMIT", "REF", NULL };

	return could_be_secret(value) &&
	       (names_secret(label) || config_has_secret(self->config, value) ||
		(looks_random(value) && !text_ends_any(label, public_endings)));
}

static bool has_password(const char *value)
{
	const char *start = strstr(value, "://");

	return start && memchr(start, '@', strcspn(start + 3, "/") + 3);
}

struct server_address server_address_of(const char *url)
{
	struct server_address address = { .is_cleartext = text_starts(url, "http://") };
	const char *start =
		address.is_cleartext || text_starts(url, "https://") ? strchr(url, '/') + 2 : "";
	scoped_free char *authority = xstrndup(start, strcspn(start, "/?#\\ "));
	const char *at = strrchr(authority, '@');
	struct error ignored;

	if (endpoint_parse(&address.at, at ? at + 1 : authority, false, &ignored) < 0)
		return (struct server_address){ 0 };
	if (!address.at.port)
		address.at.port = address.is_cleartext ? 80 : 443;
	return address;
}

/* JIRA_TOKEN belongs to JIRA_URL. */
static struct server_address sibling_address(const struct server *self, const char *label)
{
	size_t length = strcspn(label, "_") + 1;
	const char *name;
	json_t *value;

	json_object_foreach(strchr(label, '_') ? self->environment : NULL, name, value) {
		scoped_free char *url = server_expand(self, json_string_value(value) ?: "");
		struct server_address address = server_address_of(url);

		if (strncmp(name, label, length) == 0 && *address.at.host)
			return address;
	}
	return (struct server_address){ 0 };
}

/* A profile's word comes first, then the entry's own URLs, and then the table of known services. */
static void find_hosts(const struct server *self, const char *name, const char *label,
		       struct server_address address, struct strlist *hosts)
{
	const struct credential_source *chosen = gateway_keys_credential(self->profiles, name);

	if (!chosen && !*address.at.host)
		chosen = gateway_keys_credential(self->profiles, label);
	if (chosen) {
		strlist_extend(hosts, &chosen->hosts);
		return;
	}
	if (!*address.at.host)
		address = sibling_address(self, label);
	if (*address.at.host) {
		strlist_adopt(hosts, endpoint_text(&address.at));
		if (address.is_cleartext)
			strlist_add_once(&self->credentials->cleartext, hosts->items[0]);
		return;
	}
	policy_foreach(entry, self->config->policy, KEY_SERVER_HOSTS)
		if (text_equal(entry->name, label))
			strlist_add(hosts, entry->text);
}

static void leave_out(const struct server *self, const char *what, const char *why,
		      const char *step)
{
	CARRY(self->config->carried, CARRIED_LEFT_OUT, .what = what, .from = self->from, .why = why,
	      .step = step, .is_quiet = self->is_off);
}

static void ask_for_hosts(const struct server *self, const char *what, const char *name,
			  const char *why)
{
	scoped_free char *step =
		xasprintf("put credentials: [{env: %s, hosts: [HOST]}] in a profile", name);

	leave_out(self, what, why, step);
}

/* Returns false if the secret is left out. */
static bool add_credential(const struct server *self, struct credential_source source,
			   const char *label, struct server_address address)
{
	struct credential_source *known = gateway_keys_credential(self->credentials, source.name);
	scoped_strlist hosts = { 0 };

	if (self->is_off) {
		leave_out(self, label, "the server is turned off", NULL);
		return false;
	}
	find_hosts(self, source.name, label, address, &hosts);
	if (!hosts.count) {
		ask_for_hosts(self, label, source.name, "it is a secret whose host is unknown");
		return false;
	}
	if (!known && self->credentials->credential_count + self->profiles->credential_count >=
			      CREDENTIALS_MAX) {
		leave_out(self, label, "a run cannot have more credentials",
			  "turn off a server that you do not need");
		return false;
	}
	source.refresh_s = CREDENTIAL_REFRESH_S;
	known = known ?: gateway_keys_put(self->credentials, &source);
	for (size_t i = 0; i < hosts.count; i++)
		strlist_add_once(&known->hosts, hosts.items[i]);
	return true;
}

void server_use_variable(struct server *self, const char *name, bool is_secret)
{
	static const char *const always_there[] = { "HOME", "USER", "LOGNAME", "SHELL",
						    "TERM", "PWD",  NULL };
	const char *value = text_is_variable(name, "") ? getenv(name) : NULL;

	if (!value || !*value || text_index(always_there, name) >= 0 ||
	    config_is_passed(self->config, name) || (gateway_keys_credential(self->profiles, name)))
		return;
	is_secret |= is_secret_value(self, name, value);
	if (self->setting->file->origin == CONFIG_PROJECT && is_secret)
		ask_for_hosts(self, name, name, "a repository cannot ask for your secrets");
	else if (self->setting->file->origin == CONFIG_PROJECT)
		leave_out(self, name, "a repository cannot ask for your variables", STEP_PASS);
	else if (has_password(value))
		leave_out(self, name, "it has a password", STEP_PASS);
	else if (is_secret)
		add_credential(self, (struct credential_source){ .name = name }, name,
			       self->address);
	else if (!self->is_off)
		config_layer_add(self->layer, "env", "pass", name);
}

static void use_references(struct server *self, const char *label, const char *text)
{
	scoped_reference reference = { 0 };

	for (const char *at = text; !self->mask && find_reference(self, at, &reference);
	     at = reference.end)
		server_use_variable(self, reference.name,
				    (names_secret(label) || strstr(text, "Bearer ")) &&
					    could_be_secret(getenv(reference.name) ?: ""));
}

/* With `secrets`, it fills in secrets too, and lists them there. */
static char *expand(const struct server *self, const char *text, struct strlist *secrets)
{
	scoped_reference reference = { 0 };
	struct buffer out = { 0 };

	for (; find_reference(self, text, &reference); text = reference.end) {
		const char *value = getenv(reference.name) ?: reference.fallback;
		bool is_secret = value && (is_secret_value(self, reference.name, value) ||
					   has_password(value));

		if (!value || (is_secret && !secrets) ||
		    (self->setting->file->origin == CONFIG_PROJECT &&
		     !text_equal(reference.name, "HOME"))) {
			buffer_add(&out, text, (size_t)(reference.end - text));
			continue;
		}
		if (is_secret && !strstr(value, "://"))
			strlist_add(secrets, value);
		buffer_printf(&out, "%.*s%s", (int)(reference.start - text), text, value);
	}
	buffer_add_text(&out, text);
	return buffer_take(&out);
}

char *server_expand(const struct server *self, const char *text)
{
	return expand(self, text, NULL);
}

/* Appends the marker of the secret's placeholder, or nothing if it is left out. */
static void add_stand_in(const struct server *self, struct buffer *out,
			 const struct literal *secret)
{
	scoped_free char *words = xasprintf("MCP_%s_%s", self->setting->key, secret->label);
	scoped_free char *stem = as_variable(words), *name = xstrdup(stem);
	size_t length = secret->value ? strlen(secret->value) : VALUE_LENGTH_MIN;

	if (self->mask) {
		buffer_add_text(out, self->mask);
		return;
	}
	if (self->setting->file->origin != CONFIG_USER) {
		self->setting->file->shows_key |=
			secret->value && config_has_secret(self->config, secret->value);
		return;
	}
	if (secret->needs_real_value || length < VALUE_LENGTH_MIN ||
	    length > CREDENTIAL_LENGTH_MAX || strpbrk(secret->value ?: "", "\r\n")) {
		leave_out(self, secret->label, "it is a secret that no placeholder can stand for",
			  "move it to a variable, and list that under env.pass in a profile");
		return;
	}
	for (int n = 2; gateway_keys_credential(self->credentials, name); n++) {
		free(name);
		name = xasprintf("%s_%d", stem, n);
	}
	if (!add_credential(self,
			    (struct credential_source){ name, secret->file, .value = secret->value,
							.url_lead = secret->url_lead },
			    secret->label, secret->address))
		return;
	strlist_add(&self->config->markers, name);
	buffer_printf(out, CONFIG_MARKER, name);
}

/* Appends a URL up to its host, and returns the rest. */
static const char *add_login(const struct server *self, struct buffer *out, const char *url)
{
	const char *start = strstr(url, "://") + 3, *at = memrchr(start, '@', strcspn(start, "/?"));
	const char *colon = at ? memchr(start, ':', (size_t)(at - start)) : NULL;
	struct literal secret = { "the password", .address = server_address_of(url) };
	const char *first = colon ? colon + 1 : start;
	scoped_free char *value = at ? xstrndup(first, (size_t)(at - first)) : NULL;

	if (!value || !*value || has_reference(self, value) ||
	    (!colon && !is_secret_value(self, "", value))) {
		buffer_add(out, url, (size_t)(start - url));
		return start;
	}
	secret.value = value;
	secret.needs_real_value = !*secret.address.at.host || strchr(value, '%');
	buffer_add(out, url, (size_t)(first - url));
	add_stand_in(self, out, &secret);
	return at;
}

/* `known` lists values that are secrets, whatever they look like. */
static void add_url(const struct server *self, struct buffer *out, const char *url,
		    const struct strlist *known)
{
	struct server_address address = server_address_of(url);
	const char *at = add_login(self, out, url), *target = at + strcspn(at, "/?");

	buffer_add(out, at, (size_t)(target - at));
	for (at = target; *at;) {
		bool in_query = memchr(target, '?', (size_t)(at - target) + 1);
		size_t length = strcspn(at + 1, in_query ? "&#" : "/?#");
		const char *equals = in_query ? memchr(at + 1, '=', length) : NULL;
		const char *start = equals ? equals + 1 : at + 1;
		scoped_free char *label =
			equals ? xstrndup(at + 1, (size_t)(equals - at - 1)) : xstrdup("url");
		scoped_free char *value = xstrndup(start, (size_t)(at + 1 + length - start));
		scoped_free char *lead = xasprintf("%s%.*s", *target == '/' ? "" : "/",
						   (int)(start - target), target);
		const struct literal secret = { label, value, .url_lead = lead, .address = address,
						.needs_real_value = !*address.at.host };
		bool is_secret = (in_query || *address.at.host) && !has_reference(self, value) &&
				 is_secret_value(self, label, value);

		for (size_t i = 0; i < known->count; i++)
			is_secret |= strstr(value, known->items[i]) != NULL;
		buffer_add(out, at, (size_t)(start - at));
		if (is_secret)
			add_stand_in(self, out, &secret);
		else
			buffer_add_text(out, value);
		at += 1 + length;
	}
}

static void set_text(const struct server *self, json_t *value, const char *text)
{
	if (self->setting->file->origin != CONFIG_USER ||
	    text_equal(json_string_value(value), text))
		return;
	json_string_set_nocheck(value, text);
	self->setting->file->is_changed = true;
}

/* The copy has the URL with its variables filled in, because each part may need a placeholder. */
void server_protect_url(struct server *self, json_t *url)
{
	scoped_strlist secrets = { 0 };
	scoped_free char *text = expand(self, json_string_value(url), &secrets), *result = NULL;
	struct buffer out = { 0 };

	self->address = server_address_of(text);
	if (self->setting->file->origin != CONFIG_USER)
		use_references(self, "", json_string_value(url));
	if (!strstr(text, "://"))
		return;
	add_url(self, &out, text, &secrets);
	result = buffer_take(&out);
	for (size_t i = 0; i < secrets.count; i++)
		if (text_replace(&result, secrets.items[i], ""))
			leave_out(self, "a secret in the URL", "no placeholder can stand for it",
				  NULL);
	set_text(self, url, result);
}

static bool is_scheme(const char *word)
{
	return strcasecmp(word, "Bearer") == 0 || text_equal(word, "Basic") ||
	       text_equal(word, "Token");
}

/* `label` is what the words before say about this one, as an option's name does. It is updated. */
static void add_word(const struct server *self, struct buffer *out, const char *word, char **label)
{
	size_t length = strspn(word, NAME_LETTERS "-");
	bool has_name = length && is_one_of(word[length], "=:") &&
			!text_starts(word + length, "://") && word[length + 1] != '=' &&
			(word[length] == ':' || word[length + 1]);
	const char *value = has_name ? word + length + 1 : word;
	scoped_free char *name = has_name ? xstrndup(word, length) : xstrdup(*label);
	const struct literal secret = { *name ? name + strspn(name, "-") : "an argument", value,
					.address = self->address };
	/* A switch such as --no-auth is followed by an ordinary word. */
	bool may_follow_switch = !has_name && *name == '-' && strlen(value) < VALUE_LENGTH_MIN &&
				 !strcasestr(name, "pass");

	free(*label);
	*label = xstrdup(is_scheme(value)	     ? "Authorization"
			 : !*value		     ? name
			 : *word == '-' && !has_name ? word
						     : "");
	buffer_add(out, word, (size_t)(value - word));
	if (strstr(value, "://"))
		add_url(self, out, value, &(struct strlist){ 0 });
	else if (!**label && !may_follow_switch && !has_reference(self, value) &&
		 is_secret_value(self, name, value))
		add_stand_in(self, out, &secret);
	else
		buffer_add_text(out, value);
}

static void protect_words(struct server *self, json_t *string, char **label)
{
	const char *at = json_string_value(string);
	scoped_buffer out = { 0 };

	if (!at)
		return;
	use_references(self, *label, at);
	while (*at) {
		size_t gap = strspn(at, WORD_GAPS);
		scoped_free char *word = xstrndup(at + gap, strcspn(at + gap, WORD_GAPS));

		buffer_add(&out, at, gap);
		if (*word)
			add_word(self, &out, word, label);
		at += gap + strlen(word);
	}
	set_text(self, string, buffer_text(&out));
}

void server_protect_words(struct server *self, json_t *words)
{
	scoped_free char *label = xstrdup("");

	protect_words(self, words, &label);
	for (size_t i = 0; i < json_array_size(words); i++)
		protect_words(self, json_array_get(words, i), &label);
}

void server_protect_value(struct server *self, const char *name, json_t *value)
{
	const char *text = json_string_value(value) ?: "", *start = strchr(text, ' ');
	scoped_free char *first = xstrndup(text, strcspn(text, " ")), *label = xstrdup(name);
	scoped_free char *path = config_substitution(text, "{file:"), *file = NULL;
	struct literal secret = { name, start && is_scheme(first) ? start + 1 : text,
				  .address = self->address };
	scoped_buffer out = { 0 };

	if (path) {
		scoped_free char *source =
			config_host_path(self->config->policy, self->setting->file->name);
		scoped_free char *directory = path_parent(source);

		file = path_join(*path == '/' || text_starts(path, "~/") ? "" : directory, path);
		buffer_add(&out, text, (size_t)(strstr(text, "{file:") - text));
		secret.value = NULL;
		secret.file = file;
	} else if (has_reference(self, text) || strstr(text, "://") ||
		   !(text_starts(text, "-----BEGIN") ||
		     (could_be_secret(text) &&
		      (names_secret(name) ||
		       (!strpbrk(text, WORD_GAPS) && is_secret_value(self, name, text)))))) {
		protect_words(self, value, &label);
		return;
	} else {
		buffer_add(&out, text, (size_t)(secret.value - text));
	}
	add_stand_in(self, &out, &secret);
	set_text(self, value, buffer_text(&out));
}

void server_mask(struct config *config, const char *name, json_t *value, const char *mask)
{
	struct config_file file = { "/", .origin = CONFIG_USER };
	const struct setting setting = { .file = &file, .key = "" };
	struct gateway_keys none = { 0 };
	struct server server = { config, &setting, .credentials = &none, .profiles = &none,
				 .mask = mask };

	if (json_is_array(value))
		server_protect_words(&server, value);
	else
		server_protect_value(&server, name, value);
}
