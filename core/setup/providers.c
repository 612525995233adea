#include "core/setup/providers.h"

#include <ctype.h>

#include "core/util/path.h"
#include "core/util/table.h"

#define MEMBERS_MAX 512

struct key_finder {
	struct provider *out;
	const struct config *config;
	bool is_overruled;
	const struct config_file *project;
};

static struct provider_key *add_key(const struct key_finder *self, const struct setting *setting,
				    const char *label, const char *text)
{
	const struct config_file *file = setting->file;
	struct provider_key *key = array_push(self->out->keys, self->out->key_count);
	bool is_shown = file && file->format != FORMAT_DOTENV;

	*key = (struct provider_key){
		xasprintf("%s%s%s", setting->name, *label ? "_" : "", label),
		.text = xstrdup(text),
		.written = is_shown ? xstrdup(text) : NULL,
		.file = setting->file,
		.value = setting->value,
		.project = self->project,
		.is_unused = self->is_overruled || self->out->is_disabled,
		.is_inside = setting->is_from_profile || (is_shown && file->origin >= CONFIG_FIXED),
	};
	for (char *at = key->name; *at; at++)
		*at = isalnum((unsigned char)*at) ? (char)toupper((unsigned char)*at) : '_';
	return key;
}

/* `naming` is the setting that chose the variable, or NULL. */
static void find_variable(struct key_finder self, const char *name, const struct setting *naming)
{
	scoped_setting_list found = { 0 };
	bool is_overruled = self.is_overruled;

	if (!text_is_variable(name, ""))
		return;
	if (naming && naming->file && naming->file->origin == CONFIG_PROJECT)
		self.project = naming->file;
	config_find(self.config, name, NULL, &found);
	for (size_t i = 0; i < found.count; i++) {
		struct provider_key *key;

		self.is_overruled = is_overruled || i + 1 < found.count;
		if (!*found.items[i].text)
			continue;
		key = add_key(&self, &found.items[i], "", found.items[i].text);
		free(key->name);
		key->name = xstrdup(name);
		key->is_variable = true;
	}
}

/* The setting is the key itself, or refers to it as {env:NAME} or {file:PATH}. */
static void add_value(const struct key_finder *self, const struct setting *setting,
		      const char *label, const char *text)
{
	scoped_free char *variable = config_substitution(text, "{env:");
	scoped_free char *path = config_substitution(text, "{file:");
	struct provider_key *key = NULL;

	if (variable && setting->file)
		find_variable(*self, variable, setting);
	else if (*text)
		key = add_key(self, setting, label, text);
	if (key && path && setting->file && setting->file->origin == CONFIG_USER) {
		scoped_free char *directory = path_parent(setting->file->name);
		scoped_free char *on_host = config_host_path(self->config->policy, directory);

		free(key->text);
		key->source = SOURCE_FILE;
		key->text = path_join(*path == '/' || text_starts(path, "~/") ? "" : on_host, path);
	} else if (key && path) {
		key->is_inside = true;
	}
}

static void add_header(const struct key_finder *self, const struct setting *setting,
		       const char *name, const char *value)
{
	static const char *const secret_words[] = { "auth", "key",    "token", "secret",
						    "pass", "cookie", NULL };
	bool is_secret = strstr(value, "{env:") || strstr(value, "{file:") ||
			 text_has_any(name, secret_words);

	value += strspn(value, " \t");
	if (strncasecmp(value, "Bearer ", 7) == 0 || strncasecmp(value, "Basic ", 6) == 0)
		value = strchr(value, ' ') + 1;
	if (is_secret)
		add_value(self, setting, name == setting->key ? "" : name, value);
}

/* The variable has "Name: value" on each line. */
static void add_header_lines(const struct key_finder *self, const struct setting *setting)
{
	scoped_strlist lines = { 0 };

	strlist_split(&lines, setting->text, "\r\n,");
	for (size_t i = 0; i < lines.count; i++) {
		char *colon = strchr(lines.items[i], ':');

		if (!colon)
			continue;
		*colon = '\0';
		add_header(self, setting, lines.items[i] + strspn(lines.items[i], " "), colon + 1);
	}
}

static void find_field(struct key_finder self, enum provider_field field, const char *reference)
{
	bool is_variable = *reference != '.';
	scoped_setting_list found = { 0 };
	scoped_table highest = { 0 };

	if (field == PROVIDER_KEYS && is_variable) {
		find_variable(self, reference, NULL);
		return;
	}
	config_find(self.config, reference, self.out->member, &found);
	for (size_t i = 0; i < found.count; i++)
		table_put(&highest, is_variable ? "" : found.items[i].name, &found.items[i]);
	for (size_t i = 0; i < found.count; i++) {
		const struct setting *setting = &found.items[i];

		self.is_overruled =
			table_get(&highest, is_variable ? "" : setting->name) != setting;
		if (field == PROVIDER_KEYS)
			add_value(&self, setting, "", setting->text);
		else if (field == PROVIDER_KEY_VARIABLES)
			find_variable(self, setting->text, setting);
		else if (field == PROVIDER_HEADERS && is_variable)
			add_header_lines(&self, setting);
		else if (field == PROVIDER_HEADERS)
			add_header(&self, setting, setting->key, setting->text);
		else if (*setting->text && setting->file && setting->file->origin == CONFIG_USER)
			add_key(&self, setting, "", setting->text)->source = SOURCE_COMMAND;
	}
}

static bool any_holds(const struct config *config, const struct strlist *list, const char *member,
		      struct config_trace *trace)
{
	for (size_t i = 0; i < list->count; i++)
		if (config_holds(config, list->items[i], member, trace))
			return true;
	return false;
}

/* A password in the URL is sent in a header, so it is treated as another key. */
static void find_password(const struct config *config, struct provider *provider,
			  const char *template, const char *login)
{
	scoped_free char *reference = config_substitution(template, "${");
	const char *password = strchr(login, ':') ? strchr(login, ':') + 1 : login;
	scoped_setting_list found = { 0 };

	if (reference && !strchr(password, '%'))
		config_find(config, reference, provider->member, &found);
	if (found.count)
		add_key(&(struct key_finder){ .out = provider }, &found.items[found.count - 1],
			"password", password);
}

static int locate(const struct config *config, struct provider *provider, struct error *err)
{
	const struct strlist *templates = &provider->fields[PROVIDER_URL];
	scoped_free char *url = NULL, *authority = NULL;
	const char *template = NULL, *start;
	char *at;

	for (size_t i = 0; !url && i < templates->count; i++) {
		template = templates->items[i];
		url = config_expand(config, template, provider->member, &provider->trace);
	}
	if (!url)
		return 0;
	start = url + strspn(url, " \t");
	provider->is_cleartext = strncasecmp(start, "http://", 7) == 0;
	if (!provider->is_cleartext && strncasecmp(start, "https://", 8) != 0)
		return error_set(err, "%s, the URL of %s, has to start with https:// or http://",
				 template, provider->name);
	start = strchr(start, '/') + 2;
	authority = xstrndup(start, strcspn(start, "/?#\\ \t\r\n"));
	at = strrchr(authority, '@');
	if (at) {
		*at = '\0';
		find_password(config, provider, template, authority);
	}
	if (endpoint_parse(&provider->at, at ? at + 1 : authority, false, err) < 0)
		return error_wrap(err, "%s, the URL of %s", template, provider->name);
	if (!provider->at.port)
		provider->at.port = provider->is_cleartext ? 80 : 443;
	provider->host = endpoint_text(&provider->at);
	provider->is_loopback = host_is_loopback(provider->at.host);
	return 0;
}

bool providers_is_enabled(const struct providers *self, const char *id)
{
	return (!self->enabled.count || strlist_has(&self->enabled, id)) &&
	       !strlist_has(&self->disabled, id);
}

/* Frees the ID/MODEL, which may be NULL. Returns whether it names an enabled provider. */
static bool add_model(struct providers *self, char *text)
{
	scoped_free char *id = text;

	if (!id || !strchr(id, '/'))
		return false;
	*strchr(id, '/') = '\0';
	if (providers_is_enabled(self, id))
		strlist_add_once(&self->models, id);
	return strlist_has(&self->models, id);
}

static void find_models(struct providers *self, const struct strlist *fields)
{
	const struct strlist *first = &fields[PROVIDER_MODEL], *others = &fields[PROVIDER_MODELS];

	if (fields[PROVIDER_ENABLED].count)
		config_list(self->config, fields[PROVIDER_ENABLED].items[0], NULL, &self->enabled);
	if (fields[PROVIDER_DISABLED].count)
		config_list(self->config, fields[PROVIDER_DISABLED].items[0], NULL,
			    &self->disabled);
	for (size_t i = 0; !self->has_main_model && i < first->count; i++)
		self->has_main_model = add_model(
			self, config_expand(self->config, first->items[i], NULL, &self->trace));
	for (size_t i = 0; i < others->count; i++) {
		scoped_setting_list found = { 0 };
		scoped_table seen = { 0 };

		config_find(self->config, others->items[i], NULL, &found);
		/* The last value of each name is in force. */
		for (size_t n = found.count; n-- && self->models.count <= MEMBERS_MAX;)
			if (!table_put(&seen, found.items[n].name, self))
				add_model(self, config_setting_text(&found.items[n], &self->trace));
	}
}

static int add_provider(struct providers *self, const struct key_entry *entry, const char *member,
			struct error *err)
{
	const struct strlist *fields = entry->fields, *when = &fields[PROVIDER_WHEN],
			     *ids = &fields[PROVIDER_ID];
	const char *id = member ?: entry->text;
	bool is_named = false, is_enabled = !ids->count && providers_is_enabled(self, id), applies;
	struct config_trace choice = { 0 };
	struct provider *provider;

	for (size_t i = 0; i < self->models.count; i++)
		is_named |= globs_match(ids, self->models.items[i]);
	for (size_t i = 0; i < ids->count; i++)
		is_enabled |= is_named || providers_is_enabled(self, ids->items[i]);
	applies = is_named || (!when->count && !ids->count) ||
		  any_holds(self->config, when, member, &choice);
	strlist_free(&choice.variables);
	if (!applies || any_holds(self->config, &fields[PROVIDER_UNLESS], member, NULL))
		return 0;
	provider = array_push(self->items, self->count);
	*provider = (struct provider){
		fields, xasprintf("%s%s%s", entry->text, member ? " " : "", member ?: ""), member,
		id, .is_disabled = !is_enabled
	};
	for (enum provider_field field = PROVIDER_KEYS; field <= PROVIDER_HEADERS; field++)
		for (size_t i = 0; i < fields[field].count; i++)
			find_field((struct key_finder){ provider, .config = self->config }, field,
				   fields[field].items[i]);
	if (locate(self->config, provider, err) < 0 && is_enabled)
		return -1;
	/* A repository must not be able to open a local port by choosing the provider behind it. */
	if (provider->is_loopback && !provider->trace.project)
		provider->trace.project = is_named ? self->trace.project : choice.project;
	return 0;
}

bool provider_is_catch_all(const struct key_entry *entry)
{
	return entry->fields[PROVIDER_MODEL].count || entry->fields[PROVIDER_DETECTS].count;
}

static int add_providers(struct providers *self, const struct key_entry *entry, struct error *err)
{
	const struct strlist *each = &entry->fields[PROVIDER_EACH];
	scoped_setting_list found = { 0 };
	scoped_table seen = { 0 };

	if (!each->count)
		return add_provider(self, entry, NULL, err);
	config_find(self->config, each->items[0], NULL, &found);
	if (found.count > MEMBERS_MAX)
		return error_set(err,
				 "%s has %zu entries in the assistant's settings; the limit is %d",
				 each->items[0], found.count, MEMBERS_MAX);
	for (size_t i = 0; i < found.count; i++)
		if (found.items[i].key && !table_put(&seen, found.items[i].key, self) &&
		    add_provider(self, entry, found.items[i].key, err) < 0)
			return -1;
	return 0;
}

int providers_choose(struct providers *self, const struct config *config, struct error *err)
{
	self->config = config;
	policy_foreach(entry, config->policy, KEY_PROVIDERS)
		find_models(self, entry->fields);
	if (self->models.count > MEMBERS_MAX)
		return error_set(err, "the assistant's models name more than %d providers",
				 MEMBERS_MAX);
	policy_foreach(entry, config->policy, KEY_PROVIDERS)
		if (!provider_is_catch_all(entry) && add_providers(self, entry, err) < 0)
			return -1;
	return 0;
}

void providers_free(struct providers *self)
{
	array_foreach(struct provider, each, self->items, self->count) {
		array_foreach(struct provider_key, key, each->keys, each->key_count) {
			free(key->name);
			free(key->text);
			free(key->written);
		}
		free(each->keys);
		free(each->name);
		free(each->host);
		strlist_free(&each->trace.variables);
	}
	free(self->items);
	strlist_free(&self->enabled);
	strlist_free(&self->disabled);
	strlist_free(&self->models);
	strlist_free(&self->trace.variables);
}
