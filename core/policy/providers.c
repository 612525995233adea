#include "core/policy/providers.h"

#include <ctype.h>

#include "core/util/path.h"
#include "core/util/table.h"

#define MEMBERS_MAX 512

struct key_finder {
	struct provider_keys *out;
	const struct config *config;
	bool is_overruled;
	const struct config_file *project;
};

static void find_variable(struct key_finder, const char *name, const struct setting *naming);

static struct provider_key *add_key(const struct key_finder *self, const struct setting *setting,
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

/* The setting is the key itself, or refers to it as {env:NAME} or {file:PATH}. */
static void add_value(const struct key_finder *self, const struct setting *setting,
		      const char *label, const char *text)
{
	scoped_free char *variable = config_substitution(text, "{env:");
	scoped_free char *path = config_substitution(text, "{file:");
	scoped_free char *directory = setting->file ? path_parent(setting->file->name) : NULL;
	scoped_free char *host_directory = NULL;
	struct provider_key *key;

	if (variable && setting->file) {
		find_variable(*self, variable, setting);
	} else if (*text) {
		key = add_key(self, setting, label, text);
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

/* A table has a header under each key, and a variable has "Name: value" on each line. */
static void add_headers(const struct key_finder *self, const struct setting *setting,
			bool is_variable)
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

static void find_field(struct key_finder self, enum provider_field field, const char *reference,
		       const char *member)
{
	bool is_variable = *reference != '.';
	scoped_setting_list found = { 0 };
	scoped_table highest = { 0 };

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
			add_key(&self, setting, "", setting->text)->source = SOURCE_COMMAND;
	}
}

/* `fields` are those of an entry of assistant.providers. */
static void provider_keys_find(struct provider_keys *out, const struct config *config,
			       const struct strlist *fields, const char *member)
{
	for (enum provider_field field = PROVIDER_KEYS; field <= PROVIDER_HEADERS; field++)
		for (size_t i = 0; i < fields[field].count; i++)
			find_field((struct key_finder){ out, .config = config }, field,
				   fields[field].items[i], member);
}

struct chooser {
	struct providers *out;
	const struct config *config;
	struct strlist models;	   /* The ID of each effective ID/MODEL. */
	struct config_trace trace; /* The sources of those models. */
};

struct checker {
	const struct providers *chosen;
	const struct config *config;
	const struct policy *policy;
	struct gateway_keys all; /* The keys of all profiles. */
	const struct table *routed;
	has_login_fn *has_login;
};

static bool any_matches(const struct strlist *globs, const char *text)
{
	for (size_t i = 0; i < globs->count; i++)
		if (glob_matches(globs->items[i], text))
			return true;
	return false;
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
		add_key(&(struct key_finder){ .out = &provider->keys },
			&found.items[found.count - 1], "password", password);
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

/* Adds the ID of an ID/MODEL, if the text is one. Frees the text, which may be NULL. */
static bool add_id(char *text, struct strlist *out)
{
	scoped_free char *model = text;

	if (!model || !strchr(model, '/'))
		return false;
	*strchr(model, '/') = '\0';
	strlist_add_once(out, model);
	return true;
}

/* Adds the provider of each model that the entry finds. Returns whether a main model is set. */
static bool find_models(const struct config *config, const struct strlist *fields,
			struct strlist *out, struct config_trace *trace)
{
	const struct strlist *first = &fields[PROVIDER_MODEL], *others = &fields[PROVIDER_MODELS];
	bool has_main = false;

	for (size_t i = 0; !has_main && i < first->count; i++)
		has_main = add_id(config_expand(config, first->items[i], NULL, trace), out);
	for (size_t i = 0; i < others->count; i++) {
		scoped_setting_list found = { 0 };
		scoped_table seen = { 0 };

		config_find(config, others->items[i], NULL, &found);
		/* The last value of each name is in force. */
		for (size_t n = found.count; n-- && out->count <= MEMBERS_MAX;)
			if (!table_put(&seen, found.items[n].name, out))
				add_id(config_setting_text(&found.items[n], trace), out);
	}
	return has_main;
}

static bool is_chosen(const struct chooser *self, const struct strlist *fields, const char *member,
		      struct config_trace *choice)
{
	if (any_holds(self->config, &fields[PROVIDER_UNLESS], member, NULL))
		return false;
	for (size_t i = 0; i < self->models.count; i++)
		if (any_matches(&fields[PROVIDER_ID], self->models.items[i])) {
			choice->project = self->trace.project;
			return true;
		}
	return (!fields[PROVIDER_WHEN].count && !fields[PROVIDER_ID].count) ||
	       any_holds(self->config, &fields[PROVIDER_WHEN], member, choice);
}

static int add_provider(struct chooser *self, const struct key_entry *entry, const char *member,
			struct error *err)
{
	const struct strlist *fields = entry->fields;
	struct config_trace choice = { 0 };
	bool applies = is_chosen(self, fields, member, &choice);
	struct provider *provider;

	strlist_free(&choice.variables);
	if (!applies)
		return 0;
	provider = array_push(self->out->items, self->out->count);
	*provider = (struct provider){
		fields, xasprintf("%s%s%s", entry->text, member ? " " : "", member ? member : ""),
		.member = member, .id = member ? member : entry->text
	};
	provider_keys_find(&provider->keys, self->config, fields, member);
	if (locate(self->config, provider, err) < 0)
		return -1;
	/* A repository must not be able to open a local port by choosing the provider behind it. */
	if (provider->is_loopback && choice.project)
		provider->trace.project = choice.project;
	return 0;
}

/* A catch-all entry covers the providers that no other entry describes. */
static bool is_catch_all(const struct key_entry *entry)
{
	return entry->fields[PROVIDER_MODEL].count || entry->fields[PROVIDER_DETECTS].count;
}

static int add_providers(struct chooser *self, const struct key_entry *entry, struct error *err)
{
	const struct strlist *each = &entry->fields[PROVIDER_EACH];
	scoped_setting_list found = { 0 };
	scoped_table seen = { 0 };

	if (is_catch_all(entry))
		return 0;
	if (!each->count)
		return add_provider(self, entry, NULL, err);
	config_find(self->config, each->items[0], NULL, &found);
	if (found.count > MEMBERS_MAX)
		return error_set(err, "the assistant's settings have %zu of %s, and %d is the most",
				 found.count, each->items[0], MEMBERS_MAX);
	for (size_t i = 0; i < found.count; i++)
		if (found.items[i].key && !table_put(&seen, found.items[i].key, self) &&
		    add_provider(self, entry, found.items[i].key, err) < 0)
			return -1;
	return 0;
}

int providers_choose(struct providers *out, const struct config *config, struct error *err)
{
	struct chooser self = { out, .config = config };
	int result = 0;

	policy_foreach(entry, config->policy, KEY_PROVIDERS)
		find_models(config, entry->fields, &self.models, &self.trace);
	if (self.models.count > MEMBERS_MAX)
		result = error_set(err, "the assistant's models name more than %d providers",
				   MEMBERS_MAX);
	policy_foreach(entry, config->policy, KEY_PROVIDERS)
		if (result == 0)
			result = add_providers(&self, entry, err);
	strlist_free(&self.models);
	strlist_free(&self.trace.variables);
	return result;
}

void providers_free(struct providers *list)
{
	array_foreach(struct provider, each, list->items, list->count) {
		for (size_t i = 0; i < each->keys.count; i++) {
			free(each->keys.items[i].name);
			free(each->keys.items[i].text);
			free(each->keys.items[i].written);
		}
		free(each->keys.items);
		free(each->name);
		free(each->host);
		strlist_free(&each->trace.variables);
	}
	free(list->items);
}

/* The variables from which the assistant would detect a provider. */
struct detected {
	const char *left_out;	       /* One that the jail does not get. */
	bool has_listed, has_unlisted; /* A profile brings in the key of such a provider. */
};

static void detect(const struct checker *self, const char *name, struct detected *out)
{
	bool is_listed = false, is_on = false, shows_choice = false;

	policy_foreach(entry, self->policy, KEY_PROVIDERS) {
		const struct strlist *when = &entry->fields[PROVIDER_WHEN];

		if (!any_matches(&entry->fields[PROVIDER_KEYS], name))
			continue;
		is_listed = true;
		is_on |= !any_holds(self->config, &entry->fields[PROVIDER_UNLESS], NULL, NULL);
		/* A token with other uses, such as GitHub's, does not imply a provider. */
		shows_choice |= !when->count || any_matches(when, name);
	}
	if (table_has(self->routed, name) || (is_listed && !is_on))
		return;
	if (!config_is_passed(self->config, name) && !gateway_keys_credential(&self->all, name))
		out->left_out = name;
	else if (is_listed)
		out->has_listed |= shows_choice;
	else
		out->has_unlisted = true;
}

static void list_variables(const struct checker *self, struct strlist *out)
{
	for (char **each = environ; *each; each++) {
		size_t length = strcspn(*each, "=");

		if ((*each)[length] && (*each)[length + 1])
			strlist_adopt(out, xstrndup(*each, length));
	}
	for (size_t i = 0; i < self->all.credential_count; i++)
		if (self->all.credentials[i].file || self->all.credentials[i].command)
			strlist_add(out, self->all.credentials[i].name);
	policy_foreach(entry, self->policy, KEY_ENV_SET)
		strlist_add(out, entry->name);
}

static bool is_reachable(const struct checker *self, const struct strlist *logins, const char *id)
{
	array_foreach(const struct provider, each, self->chosen->items, self->chosen->count)
		if (each->host &&
		    (text_equal(each->id, id) || any_matches(&each->fields[PROVIDER_ID], id)))
			return true;
	for (size_t i = 0; i < logins->count; i++) {
		scoped_free char *name = xasprintf("%s/%s", logins->items[i], id);

		if (login_sources_find(&self->all.logins, name))
			return true;
	}
	return false;
}

/* Whether the user has set up some provider that the jail reaches. */
static bool has_provider(const struct checker *self, const struct strlist *logins)
{
	array_foreach(const struct provider, each, self->chosen->items, self->chosen->count)
		if (each->member ? is_reachable(self, logins, each->id)
				 : each->host && each->keys.count)
			return true;
	for (size_t i = 0; i < logins->count; i++) {
		const struct login_source *login =
			login_sources_find(&self->all.logins, logins->items[i]);

		if (login && login->file && self->has_login(self->config, login->file))
			return true;
	}
	return false;
}

/* A catalogue also lists variables that choose nothing by themselves, such as a region. */
static bool names_a_key(const char *variable)
{
	return text_ends(variable, "KEY") || text_ends(variable, "TOKEN");
}

static bool uses_no_model(const struct checker *self, const struct strlist *subcommands)
{
	const struct strlist *argv = self->config->argv;
	scoped_strlist programs = { 0 };

	policy_texts(self->policy, KEY_PROGRAMS, &programs);
	return argv->count > 1 && strlist_has(&programs, path_base(argv->items[0])) &&
	       strlist_has(subcommands, argv->items[1]);
}

static int check_catch_all(const struct checker *self, const struct strlist *fields,
			   struct error *err)
{
	const struct strlist *logins = &fields[PROVIDER_LOGINS],
			     *detects = &fields[PROVIDER_DETECTS];
	const char *advice = fields[PROVIDER_ADVICE].count
				     ? fields[PROVIDER_ADVICE].items[0]
				     : "add it to assistant.providers in a profile";
	scoped_strlist ids = { 0 }, names = { 0 }, cached = { 0 };
	bool has_main = find_models(self->config, fields, &ids, NULL);
	bool may_fall_back = !has_main && !has_provider(self, logins);
	const char *missing = NULL;
	struct detected found = { 0 };

	for (size_t i = 0; !missing && i < ids.count; i++)
		if (!is_reachable(self, logins, ids.items[i]))
			missing = ids.items[i];
	if ((!missing && !may_fall_back) || uses_no_model(self, &fields[PROVIDER_EXEMPT]))
		return 0;
	for (size_t i = 0; i < detects->count; i++)
		if (strstr(detects->items[i], " ."))
			free(config_read_list(self->policy, detects->items[i], &cached));
	list_variables(self, &names);
	for (size_t i = 0; i < names.count; i++)
		if (any_matches(detects, names.items[i]) ||
		    (names_a_key(names.items[i]) && strlist_has(&cached, names.items[i])))
			detect(self, names.items[i], &found);
	if (missing && (found.left_out || !found.has_unlisted))
		return error_set(err,
				 "a model's provider, %.64s, has no known URL, so the assistant "
				 "might use another; %s",
				 missing, advice);
	if (may_fall_back && found.left_out && !found.has_listed && !found.has_unlisted)
		return error_set(
			err,
			"no model is set, so %s chooses the provider; it stays outside the "
			"jail, where the assistant would use another; log in inside, unset it, or "
			"%s",
			found.left_out, advice);
	return 0;
}

int providers_check(const struct providers *chosen, const struct config *config,
		    const struct table *routed, has_login_fn *has_login, struct error *err)
{
	scoped(gateway_keys_free) struct gateway_keys all = policy_gateway_keys(config->policy);
	const struct checker self = { chosen, config, config->policy, all, routed, has_login };

	policy_foreach(entry, self.policy, KEY_PROVIDERS)
		if (is_catch_all(entry) && check_catch_all(&self, entry->fields, err) < 0)
			return -1;
	return 0;
}
