#include "core/policy/providers.h"

#include "core/util/path.h"
#include "core/util/table.h"

#define MEMBERS_MAX 512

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
		provider_keys_add_part(&provider->keys, &found.items[found.count - 1], "password",
				       password);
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
		struct table seen = { 0 };

		config_find(config, others->items[i], NULL, &found);
		/* The last value of each name is in force. */
		for (size_t n = found.count; n-- && out->count <= MEMBERS_MAX;)
			if (!table_put(&seen, found.items[n].name, out))
				add_id(config_setting_text(&found.items[n], trace), out);
		table_free(&seen, NULL);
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
	struct table seen = { 0 };
	int result = 0;

	if (is_catch_all(entry))
		return 0;
	if (!each->count)
		return add_provider(self, entry, NULL, err);
	config_find(self->config, each->items[0], NULL, &found);
	if (found.count > MEMBERS_MAX)
		return error_set(err, "the assistant's settings have %zu of %s, and %d is the most",
				 found.count, each->items[0], MEMBERS_MAX);
	for (size_t i = 0; result == 0 && i < found.count; i++)
		if (found.items[i].key && !table_put(&seen, found.items[i].key, self))
			result = add_provider(self, entry, found.items[i].key, err);
	table_free(&seen, NULL);
	return result;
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
	for (size_t i = 0; i < list->count; i++) {
		free(list->items[i].name);
		free(list->items[i].host);
		strlist_free(&list->items[i].trace.variables);
		provider_keys_free(&list->items[i].keys);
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
	for (const struct provider *each = self->chosen->items;
	     each < self->chosen->items + self->chosen->count; each++)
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
	for (const struct provider *each = self->chosen->items;
	     each < self->chosen->items + self->chosen->count; each++)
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
	struct checker self = { chosen,		config,
				config->policy, policy_gateway_keys(config->policy),
				routed,		has_login };
	int result = 0;

	policy_foreach(entry, self.policy, KEY_PROVIDERS)
		if (result == 0 && is_catch_all(entry))
			result = check_catch_all(&self, entry->fields, err);
	gateway_keys_free(&self.all);
	return result;
}
