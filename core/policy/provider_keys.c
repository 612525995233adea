#include "core/policy/provider_keys.h"

#include <ctype.h>

#include "core/util/path.h"
#include "core/util/table.h"

struct finder {
	struct provider_keys *out;
	const struct config *config;
	bool is_overruled;
	const struct config_file *project;
};

static void find_variable(struct finder, const char *name, const struct setting *naming);

static struct provider_key *add(const struct finder *self, const struct setting *setting,
				const char *label, const char *text)
{
	const struct config_file *file = setting->file;
	struct provider_key *key = array_push(self->out->items, self->out->count);
	bool is_shown = file && file->format != FORMAT_DOTENV;

	*key = (struct provider_key){
		xasprintf("%s%s%s", setting->name, *label ? "_" : "", label),
		.text = xstrdup(text),
		.written = is_shown ? xstrdup(text) : NULL,
		.file = setting->file,
		.value = setting->value,
		.project = self->project,
		.is_overruled = self->is_overruled,
		.is_inside = setting->is_of_profile || (is_shown && file->origin >= CONFIG_FIXED),
	};
	for (char *at = key->name; *at; at++)
		*at = isalnum((unsigned char)*at) ? (char)toupper((unsigned char)*at) : '_';
	return key;
}

void provider_keys_add_part(struct provider_keys *keys, const struct setting *setting,
			    const char *label, const char *part)
{
	add(&(struct finder){ .out = keys }, setting, label, part);
}

/* The setting is the key itself, or refers to it as {env:NAME} or {file:PATH}. */
static void add_value(const struct finder *self, const struct setting *setting, const char *label,
		      const char *text)
{
	scoped_free char *variable = config_substitution(text, "{env:");
	scoped_free char *path = config_substitution(text, "{file:");
	scoped_free char *directory = setting->file ? path_parent(setting->file->name) : NULL;
	scoped_free char *host_directory = NULL;
	struct provider_key *key;

	if (variable && setting->file) {
		find_variable(*self, variable, setting);
	} else if (*text) {
		key = add(self, setting, label, text);
		if (!path || !directory || setting->file->origin != CONFIG_USER) {
			key->is_inside |= path != NULL;
			return;
		}
		host_directory = config_host_path(self->config->policy, directory);
		free(key->text);
		key->source = SOURCE_FILE;
		key->text = *path == '/' || text_starts(path, "~/")
				    ? xstrdup(path)
				    : path_join(host_directory, path);
	}
}

/* `naming` is the setting that chose the variable, or NULL. */
static void find_variable(struct finder self, const char *name, const struct setting *naming)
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
		key = add(&self, &found.items[i], "", found.items[i].text);
		free(key->name);
		key->name = xstrdup(name);
		key->is_variable = true;
	}
}

static void add_header(const struct finder *self, const struct setting *setting, const char *name,
		       const char *value)
{
	static const char *const secret_words[] = { "auth",   "key",  "token",
						    "secret", "pass", "cookie" };
	bool is_secret = strstr(value, "{env:") || strstr(value, "{file:");

	for (size_t i = 0; i < ARRAY_SIZE(secret_words); i++)
		is_secret |= strcasestr(name, secret_words[i]) != NULL;
	value += strspn(value, " \t");
	if (strncasecmp(value, "Bearer ", 7) == 0 || strncasecmp(value, "Basic ", 6) == 0)
		value = strchr(value, ' ') + 1;
	if (is_secret)
		add_value(self, setting, name == setting->key ? "" : name, value);
}

/* A table has a header under each key, and a variable has "Name: value" on each line. */
static void add_headers(const struct finder *self, const struct setting *setting, bool is_variable)
{
	scoped_strlist lines = { 0 };

	if (!is_variable) {
		add_header(self, setting, setting->key ? setting->key : "", setting->text);
		return;
	}
	strlist_split(&lines, setting->text, "\r\n,");
	for (size_t i = 0; i < lines.count; i++) {
		char *colon = strchr(lines.items[i], ':');

		if (!colon)
			continue;
		*colon = '\0';
		add_header(self, setting, lines.items[i] + strspn(lines.items[i], " "), colon + 1);
	}
}

static void find_field(struct finder self, enum provider_field field, const char *reference,
		       const char *member)
{
	bool is_variable = *reference != '.';
	scoped_setting_list found = { 0 };
	struct table highest = { 0 };

	if (field == PROVIDER_KEYS && is_variable) {
		find_variable(self, reference, NULL);
		return;
	}
	config_find(self.config, reference, member, &found);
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
		else if (field == PROVIDER_HEADERS)
			add_headers(&self, setting, is_variable);
		else if (*setting->text && setting->file && setting->file->origin == CONFIG_USER)
			add(&self, setting, "", setting->text)->source = SOURCE_COMMAND;
	}
	table_free(&highest, NULL);
}

void provider_keys_find(struct provider_keys *out, const struct config *config,
			const struct strlist *fields, const char *member)
{
	for (enum provider_field field = PROVIDER_KEYS; field <= PROVIDER_HEADERS; field++)
		for (size_t i = 0; i < fields[field].count; i++)
			find_field((struct finder){ out, .config = config }, field,
				   fields[field].items[i], member);
}

void provider_keys_free(struct provider_keys *keys)
{
	for (size_t i = 0; i < keys->count; i++) {
		free(keys->items[i].name);
		free(keys->items[i].text);
		free(keys->items[i].written);
	}
	free(keys->items);
}
