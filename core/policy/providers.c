#include "core/policy/providers.h"

#include "core/base/file.h"
#include "core/base/path.h"
#include "core/base/table.h"
#include "core/policy/provider_keys.h"

#define KEY_LENGTH_MIN 8 /* A shorter one cannot be told from other text. */
#define MEMBERS_MAX 512
#define LOCAL_WORD_MAX 20
#define DECLINED_TAIL 20
#define DECLINED_BYTES_MAX (64 << 20)

/* An entry of assistant.providers, for one member of its `each`. */
struct provider {
	const struct strlist *fields;
	char *name;
	const char *member, *id;
	struct endpoint at; /* Its host is empty if the provider has no URL. */
	char *host;	    /* With the port. */
	bool is_cleartext, is_loopback;
	struct config_trace trace;
	struct provider_keys keys;
};

struct router {
	struct config *config;
	const struct policy *policy;
	json_t *profile;
	struct gateway_keys *credentials;
	struct gateway_keys all, users; /* Of every profile, and those that the user chose. */
	has_login_fn *has_login;
	struct provider *providers;
	size_t count;
	struct table routed; /* The names of the keys that have been dealt with. */
};

static void add_once(json_t *profile, const char *section, const char *key, const char *text)
{
	json_t *list = field_child(field_child(profile, section, json_object), key, json_array);
	json_t *item;
	size_t index;

	json_array_foreach(list, index, item)
		if (text_equal(json_string_value(item), text))
			return;
	json_array_append_new(list, json_string(text));
}

static void put(json_t *profile, const char *section, const char *key, const char *name,
		const char *text)
{
	json_object_set_new(
		field_child(field_child(profile, section, json_object), key, json_object), name,
		json_string(text));
}

static bool is_passed(const struct policy *policy, const char *name)
{
	policy_foreach(entry, policy, KEY_ENV_PASS)
		if (glob_matches(entry->text, name))
			return true;
	policy_foreach(entry, policy, KEY_ENV_SET)
		if (text_equal(entry->name, name))
			return true;
	return false;
}

/* REFERENCE holds if it is set and not switched off. REFERENCE=GLOB and REFERENCE!=GLOB compare. */
static bool holds(const struct config *config, const char *condition, const char *member,
		  struct config_trace *trace)
{
	static const char *const off[] = { "0", "false", "no", "off" };
	const char *glob = strchrnul(condition, '=');
	scoped_free char *template = xasprintf("${%.*s}", (int)strcspn(condition, "!="), condition);
	scoped_free char *value = config_expand(config, template, member, trace);

	if (*glob)
		return glob_matches(glob + 1, value ? value : "") !=
		       (glob > condition && glob[-1] == '!');
	for (size_t i = 0; value && i < ARRAY_SIZE(off); i++)
		if (strcasecmp(value, off[i]) == 0)
			return false;
	return value != NULL;
}

static bool any_holds(const struct config *config, const struct strlist *list, const char *member,
		      struct config_trace *trace)
{
	for (size_t i = 0; i < list->count; i++)
		if (holds(config, list->items[i], member, trace))
			return true;
	return false;
}

/* A password in the URL travels in a header, and so is one more key. */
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

static int add_provider(struct router *self, const struct key_entry *entry, const char *member,
			struct error *err)
{
	const struct strlist *fields = entry->fields;
	struct config_trace choice = { 0 };
	bool applies = (!fields[PROVIDER_WHEN].count ||
			any_holds(self->config, &fields[PROVIDER_WHEN], member, &choice)) &&
		       !any_holds(self->config, &fields[PROVIDER_UNLESS], member, NULL);
	struct provider *provider;

	strlist_free(&choice.variables);
	if (!applies)
		return 0;
	provider = array_push(self->providers, self->count);
	*provider = (struct provider){
		fields, xasprintf("%s%s%s", entry->text, member ? " " : "", member ? member : ""),
		.member = member, .id = member ? member : entry->text
	};
	provider_keys_find(&provider->keys, self->config, fields, member);
	if (locate(self->config, provider, err) < 0)
		return -1;
	/* A repository does not open a port of the host by choosing the provider behind it. */
	if (provider->is_loopback && choice.project)
		provider->trace.project = choice.project;
	return 0;
}

/* Such an entry stands for the providers that no other one describes. */
static bool is_catch_all(const struct key_entry *entry)
{
	return entry->fields[PROVIDER_MODEL].count || entry->fields[PROVIDER_DETECTS].count;
}

static int add_providers(struct router *self, const struct key_entry *entry, struct error *err)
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

static bool is_granted(const struct policy *policy, const char *text)
{
	static const enum key keys[] = { KEY_READ, KEY_SCRATCH, KEY_KEEP, KEY_COPY };
	scoped_free char *path = policy_place(policy, text);

	for (size_t i = 0; path && i < ARRAY_SIZE(keys); i++) {
		policy_foreach(entry, policy, keys[i]) {
			scoped_free char *granted = policy_place(policy, entry->text);

			if (granted && (path_beneath(path, granted) || path_beneath(granted, path)))
				return true;
		}
	}
	return false;
}

static int check_needs(const struct router *self, const struct provider *provider,
		       struct error *err)
{
	const struct strlist *needs = &provider->fields[PROVIDER_NEEDS],
			     *keys = &provider->fields[PROVIDER_KEYS],
			     *advice = &provider->fields[PROVIDER_ADVICE];
	bool is_met = !needs->count;

	for (size_t i = 0; i < provider->keys.count; i++)
		is_met |= provider->keys.items[i].is_variable || provider->keys.items[i].written;
	for (size_t i = 0; i < keys->count; i++)
		is_met |= gateway_keys_credential(&self->users, keys->items[i]) != NULL;
	for (size_t i = 0; i < needs->count; i++) {
		const char *need = needs->items[i];

		is_met |= strchr("~/", *need) ? is_granted(self->policy, need)
					      : is_passed(self->policy, need) &&
							holds(self->config, need, NULL, NULL);
	}
	if (is_met)
		return 0;
	return error_set(err,
			 "the assistant is set to use %s, whose login cannot be kept outside the "
			 "jail; %s",
			 provider->name,
			 advice->count ? advice->items[0] : "pass it in with a profile");
}

/* The host that the user's own settings name is theirs to reach, whatever its address. */
static void open_host(const struct router *self, const struct provider *provider)
{
	const struct endpoint *at = &provider->at;
	const struct action action = { .type = ACTION_CONNECT,
				       .host = (char *)at->host,
				       .port = at->port };
	struct decision decision = policy_decide(self->policy, &action);
	scoped_free char *local = xasprintf("localhost:%d", at->port);
	struct endpoint route;

	for (size_t i = 0; i < provider->trace.variables.count; i++)
		add_once(self->profile, "env", "pass", provider->trace.variables.items[i]);
	if (provider->trace.project && provider->is_loopback &&
	    !ports_have(&self->all.forward, at->port))
		strlist_adopt(
			&self->config->notices,
			xasprintf("%s names your %s; to reach it, put network: {forward: [%d]} in "
				  "a profile",
				  provider->trace.project->name, provider->host, at->port));
	if (provider->trace.project || decision.by != BY_DEFAULT)
		return;
	add_once(self->profile, "network", "allow", provider->is_loopback ? local : provider->host);
	if (!provider->is_loopback && !policy_route(self->policy, at->host, at->port, &route))
		put(self->profile, "network", "hosts", provider->host, provider->host);
}

static void forward_port(const struct router *self, const struct provider *provider)
{
	scoped_free char *port = xasprintf("%d", provider->at.port);

	/* A profile's own variable, or a port that it publishes, means a server in the jail. */
	if (provider->is_loopback && !provider->trace.project && !provider->trace.is_of_profile &&
	    !ports_have(&self->all.publish, provider->at.port))
		add_once(self->profile, "network", "forward", port);
}

/* Local servers take any word as a key, and people give them ones like "not-needed". */
static bool is_no_secret(const struct provider *provider, const struct provider_key *key)
{
	size_t length = strlen(key->text);

	return key->source == SOURCE_VALUE &&
	       (length < KEY_LENGTH_MIN ||
		(provider->is_loopback && length < LOCAL_WORD_MAX &&
		 strspn(key->text, "abcdefghijklmnopqrstuvwxyz-_") == length));
}

static struct credential_source *add_credential(const struct router *self,
						const struct provider_key *key)
{
	const struct credential_source *users = gateway_keys_credential(&self->users, key->name);
	struct credential_source *source = gateway_keys_credential(self->credentials, key->name);

	if (source)
		return source;
	source = gateway_keys_put(self->credentials,
				  users ? users
					: &(struct credential_source){
						  key->name, .refresh_s = CREDENTIAL_REFRESH_S });
	if (!source->file && !source->command)
		*(key->source == SOURCE_FILE	  ? &source->file
		  : key->source == SOURCE_COMMAND ? &source->command
						  : &source->value) = xstrdup(key->text);
	return source;
}

static int route_key(struct router *self, const struct provider *provider,
		     const struct provider_key *key, struct error *err)
{
	const struct config_file *project = key->project ? key->project : provider->trace.project;
	const struct credential_source *known = gateway_keys_credential(&self->all, key->name);
	bool is_known = known && hosts_match(&known->hosts, provider->at.host, provider->at.port);
	struct credential_source *source;

	if (project && key->is_variable && is_passed(self->policy, key->name))
		return 0;
	if (project && project != key->file && !is_known)
		return error_set(err,
				 "%s would send your %s to %s; if you trust that host, put "
				 "credentials: [{env: %s, hosts: ['%s']}] in a profile",
				 project->name, key->name, provider->host, key->name,
				 provider->host);
	if (is_no_secret(provider, key)) {
		if (key->is_variable)
			put(self->profile, "env", "set", key->name, key->text);
		if (known && !known->file && !known->command)
			add_credential(self, key)->is_withheld = true;
		return 0;
	}
	source = add_credential(self, key);
	if (!gateway_keys_credential(&self->users, key->name))
		strlist_add_once(&source->hosts, provider->host);
	return 0;
}

/* Passes in the variables that hold keys among other text. The keys in them become placeholders. */
static void pass_headers(const struct router *self, const struct provider *provider)
{
	const struct strlist *headers = &provider->fields[PROVIDER_HEADERS];

	for (size_t i = 0; i < headers->count; i++)
		if (text_is_variable(headers->items[i], "") && getenv(headers->items[i]))
			add_once(self->profile, "env", "pass", headers->items[i]);
}

static void route_logins(const struct router *self, const struct provider *provider)
{
	const struct strlist *logins = &provider->fields[PROVIDER_LOGINS];

	for (size_t i = 0; !provider->trace.project && i < logins->count; i++) {
		scoped_free char *name = xstrdup(logins->items[i]);

		text_replace(&name, "*", provider->member ? provider->member : "");
		json_array_append_new(
			field_child(self->profile, "logins", json_array),
			json_pack("{ss s[s]}", "name", name, "hosts", provider->host));
	}
}

static int route(struct router *self, const struct provider *provider, struct error *err)
{
	if (check_needs(self, provider, err) < 0)
		return -1;
	if (!provider->host)
		return 0;
	open_host(self, provider);
	forward_port(self, provider);
	pass_headers(self, provider);
	route_logins(self, provider);
	if (provider->is_cleartext && (!provider->trace.project || provider->is_loopback))
		strlist_add_once(&self->credentials->cleartext, provider->host);
	for (size_t i = 0; i < provider->keys.count; i++) {
		const struct provider_key *key = &provider->keys.items[i];

		if (key->is_overruled || key->is_inside)
			continue;
		table_put(&self->routed, key->name, self);
		if (route_key(self, provider, key, err) < 0)
			return -1;
	}
	return 0;
}

/* In the jail's copy of a setting, a marker takes the place of the key. */
static void mark_key(const struct router *self, const struct provider_key *key)
{
	const struct credential_source *source =
		gateway_keys_credential(self->credentials, key->name);
	scoped_free char *text = xstrdup_or_null(json_string_value(key->value));
	scoped_free char *marker = NULL;

	if (!text || !key->written || key->is_inside ||
	    (!key->is_overruled && (!source || source->is_withheld)))
		return;
	marker = key->is_overruled
			 ? xstrdup("")
			 : xasprintf("%s" CONFIG_MARKER,
				     key->source == SOURCE_COMMAND ? "echo " : "", key->name);
	if (!text_replace(&text, key->written, marker))
		return;
	json_string_set(key->value, text);
	key->file->is_changed = true;
	strlist_add(&self->config->markers, key->name);
}

static int settle_keys(const struct router *self, const struct provider *provider,
		       struct error *err)
{
	for (size_t i = 0; i < provider->keys.count; i++) {
		const struct provider_key *key = &provider->keys.items[i];

		if (key->is_inside && key->file && !is_no_secret(provider, key) &&
		    !strchr(key->text, '{'))
			key->file->shows_key = true;
		if (key->is_overruled || key->is_inside || table_has(&self->routed, key->name) ||
		    (!key->written && (is_passed(self->policy, key->name) ||
				       gateway_keys_credential(&self->all, key->name)))) {
			mark_key(self, key);
			continue;
		}
		if (!key->written || !is_no_secret(provider, key))
			return error_set(
				err,
				"%s has a key (%s) and no URL, so no host can be given it; set "
				"%s",
				provider->name, key->name,
				provider->fields[PROVIDER_URL].count
					? provider->fields[PROVIDER_URL].items[0]
					: "its url");
	}
	return 0;
}

/* The jail has no dotenv file of the user's, so it gets the variables that profiles pass. */
static void pass_dotenvs(const struct router *self)
{
	for (size_t i = 0; i < self->config->count; i++) {
		const struct config_file *file = &self->config->files[i];
		const char *name;
		json_t *value;

		json_object_foreach(file->format == FORMAT_DOTENV ? file->root : NULL, name,
				    value) {
			scoped_setting_list found = { 0 };

			if (is_passed(self->policy, name))
				config_find(self->config, name, NULL, &found);
			if (found.count == 1)
				put(self->profile, "env", "set", name, json_string_value(value));
		}
	}
}

/* The entry's text is a JSON file and a key in it, which lists the ends of declined values. */
static void withhold_if_declined(const struct router *self, const struct key_entry *entry)
{
	const char *key = strrchr(entry->text, ' ') + 1;
	scoped_free char *place = xstrndup(entry->text, (size_t)(key - 1 - entry->text));
	scoped_free char *inside = policy_place(self->policy, place);
	scoped_free char *path = config_host_path(self->policy, inside);
	struct credential_source *source = gateway_keys_credential(self->credentials, entry->name);
	struct config_file file = { path, .format = FORMAT_JSON };
	scoped_setting_list found = { 0 };
	scoped_buffer text = { 0 };
	struct error ignored;

	if (!source || !source->value || file_read(AT_FDCWD, path, &text, DECLINED_BYTES_MAX) < 0)
		return;
	file.root = config_format_parse(FORMAT_JSON, path, &text, &ignored);
	config_find(&(struct config){ self->policy, .files = &file, .count = 1 }, key, NULL,
		    &found);
	for (size_t i = 0; !source->is_withheld && i < found.count; i++) {
		size_t length = strlen(source->value);

		if (!text_equal(found.items[i].text,
				source->value + length - MIN(length, DECLINED_TAIL)))
			continue;
		source->is_withheld = true;
		strlist_adopt(&self->config->notices,
			      xasprintf("%s is not used, since %s says that you declined that key",
					entry->name, path));
	}
	json_decref(file.root);
}

static bool any_matches(const struct strlist *globs, const char *text)
{
	for (size_t i = 0; i < globs->count; i++)
		if (glob_matches(globs->items[i], text))
			return true;
	return false;
}

/* The variables from which the assistant would detect a provider. */
struct detected {
	const char *left_out;	       /* One that the jail does not get. */
	bool has_listed, has_unlisted; /* A profile brings in the key of such a provider. */
};

static void detect(const struct router *self, const char *name, struct detected *out)
{
	bool is_listed = false;

	if (table_has(&self->routed, name))
		return;
	if (!is_passed(self->policy, name) && !gateway_keys_credential(&self->all, name)) {
		out->left_out = name;
		return;
	}
	policy_foreach(entry, self->policy, KEY_PROVIDERS) {
		const struct strlist *when = &entry->fields[PROVIDER_WHEN];

		if (!any_matches(&entry->fields[PROVIDER_KEYS], name))
			continue;
		is_listed = true;
		/* A token that has other uses, such as GitHub's, shows no choice. */
		out->has_listed |= !when->count || any_matches(when, name);
	}
	out->has_unlisted |= !is_listed;
}

static void list_variables(const struct router *self, struct strlist *out)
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

/* The PROVIDER of the first PROVIDER/MODEL, to free, or NULL. */
static char *find_chosen_id(const struct config *config, const struct strlist *templates)
{
	for (size_t i = 0; i < templates->count; i++) {
		scoped_free char *model = config_expand(config, templates->items[i], NULL, NULL);

		if (model && strchr(model, '/'))
			return xstrndup(model, strcspn(model, "/"));
	}
	return NULL;
}

static bool is_reachable(const struct router *self, const struct strlist *logins, const char *id)
{
	for (const struct provider *each = self->providers; each < self->providers + self->count;
	     each++)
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
static bool has_provider(const struct router *self, const struct strlist *logins)
{
	for (const struct provider *each = self->providers; each < self->providers + self->count;
	     each++)
		if (each->host && (each->member || each->keys.count))
			return true;
	for (size_t i = 0; i < logins->count; i++) {
		const struct login_source *login =
			login_sources_find(&self->all.logins, logins->items[i]);

		if (login && login->file && self->has_login(self->config, login->file))
			return true;
	}
	return false;
}

/* An assistant that misses its provider in the jail would send the code to another. */
static int check_catch_all(const struct router *self, const struct strlist *fields,
			   struct error *err)
{
	const struct strlist *logins = &fields[PROVIDER_LOGINS];
	const char *advice = fields[PROVIDER_ADVICE].count
				     ? fields[PROVIDER_ADVICE].items[0]
				     : "add it to assistant.providers in a profile";
	scoped_free char *id = find_chosen_id(self->config, &fields[PROVIDER_MODEL]);
	scoped_strlist names = { 0 };
	struct detected found = { 0 };

	list_variables(self, &names);
	for (size_t i = 0; i < names.count; i++)
		if (any_matches(&fields[PROVIDER_DETECTS], names.items[i]))
			detect(self, names.items[i], &found);
	if (id && !is_reachable(self, logins, id) && (found.left_out || !found.has_unlisted))
		return error_set(err,
				 "the model's provider, %.64s, has no known URL, so the assistant "
				 "might use another; %s",
				 id, advice);
	if (!id && found.left_out && !found.has_listed && !found.has_unlisted &&
	    !has_provider(self, logins))
		return error_set(
			err,
			"no model is set and %s may choose a provider, but it stays outside the "
			"jail, so the assistant might use another; unset it, or %s",
			found.left_out, advice);
	return 0;
}

static int route_all(struct router *self, struct error *err)
{
	policy_foreach(entry, self->policy, KEY_PROVIDERS)
		if (add_providers(self, entry, err) < 0)
			return -1;
	pass_dotenvs(self);
	for (size_t i = 0; i < self->count; i++)
		if (route(self, &self->providers[i], err) < 0)
			return -1;
	policy_foreach(entry, self->policy, KEY_DECLINED)
		withhold_if_declined(self, entry);
	for (size_t i = 0; i < self->count; i++)
		if (settle_keys(self, &self->providers[i], err) < 0)
			return -1;
	policy_foreach(entry, self->policy, KEY_PROVIDERS)
		if (is_catch_all(entry) && check_catch_all(self, entry->fields, err) < 0)
			return -1;
	return 0;
}

/* Beside providers, a variable's hosts are only those for when no provider names it. */
static void add_users_credentials(struct gateway_keys *users, struct profile *layer)
{
	bool has_providers =
		policy_last(&(struct policy){ NULL, layer, .count = 1 }, KEY_PROVIDERS);

	for (size_t i = 0; i < layer->gateway.credential_count; i++) {
		const struct credential_source *source = &layer->gateway.credentials[i];

		if (!has_providers || source->file || source->command)
			gateway_keys_put(users, source);
	}
}

int providers_route(struct config *config, json_t *profile, struct gateway_keys *credentials,
		    has_login_fn *has_login, struct error *err)
{
	const struct policy *policy = config->policy;
	struct router self = { config,
			       policy,
			       profile,
			       credentials,
			       .all = policy_gateway_keys(policy),
			       .has_login = has_login };
	int result;

	for (struct profile *layer = policy->layers; layer < policy->layers + policy->count;
	     layer++)
		if (!layer->untrusted)
			add_users_credentials(&self.users, layer);
	result = route_all(&self, err);
	for (size_t i = 0; i < self.count; i++) {
		free(self.providers[i].name);
		free(self.providers[i].host);
		strlist_free(&self.providers[i].trace.variables);
		provider_keys_free(&self.providers[i].keys);
	}
	free(self.providers);
	table_free(&self.routed, NULL);
	gateway_keys_free(&self.all);
	gateway_keys_free(&self.users);
	return result;
}
