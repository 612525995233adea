#include "core/policy/provider_routes.h"

#include "core/util/path.h"
#include "core/util/table.h"

#define KEY_LENGTH_MIN 8 /* A shorter key cannot be told from ordinary text. */
#define LOCAL_WORD_MAX 20
#define DECLINED_TAIL 20

struct router {
	struct config *config;
	const struct policy *policy;
	json_t *profile;
	struct gateway_keys *credentials;
	struct gateway_keys all, users; /* The keys of all profiles, and of the user's own. */
	struct table routed;		/* The names of the keys that have been dealt with. */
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

		is_met |= strchr("~/", *need)
				  ? is_granted(self->policy, need)
				  : config_is_passed(self->config, need) &&
					    config_holds(self->config, need, NULL, NULL);
	}
	if (is_met)
		return 0;
	return error_set(err,
			 "the assistant is set to use %s, whose login cannot be kept outside the "
			 "jail; %s",
			 provider->name,
			 advice->count ? advice->items[0] : "pass it in with a profile");
}

/* Allows a host that the user's own settings name, even if its address is private. */
static void allow_host(const struct router *self, const struct provider *provider)
{
	const struct endpoint *at = &provider->at;
	const struct action action = { .type = ACTION_CONNECT,
				       .net.host = at->host,
				       .net.port = at->port };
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

	/* If a profile set the URL, or publishes the port, the server runs inside the jail. */
	if (provider->is_loopback && !provider->trace.project && !provider->trace.is_of_profile &&
	    !ports_have(&self->all.publish, provider->at.port))
		add_once(self->profile, "network", "forward", port);
}

/* Local servers accept any key, so people use dummies such as "not-needed". */
static bool is_dummy_key(const struct provider *provider, const struct provider_key *key)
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

	if (project && key->is_variable && config_is_passed(self->config, key->name))
		return 0;
	if (project && project != key->file && !is_known)
		return error_set(err,
				 "%s would send your %s to %s; if you trust that host, put "
				 "credentials: [{env: %s, hosts: ['%s']}] in a profile",
				 project->name, key->name, provider->host, key->name,
				 provider->host);
	if (is_dummy_key(provider, key)) {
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
	allow_host(self, provider);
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

static int finish_keys(const struct router *self, const struct provider *provider,
		       struct error *err)
{
	for (size_t i = 0; i < provider->keys.count; i++) {
		const struct provider_key *key = &provider->keys.items[i];

		if (key->is_inside && key->file && !is_dummy_key(provider, key) &&
		    !strchr(key->text, '{'))
			key->file->shows_key = true;
		if (key->is_overruled || key->is_inside || table_has(&self->routed, key->name) ||
		    (!key->written && (config_is_passed(self->config, key->name) ||
				       gateway_keys_credential(&self->all, key->name)))) {
			mark_key(self, key);
			continue;
		}
		if (!key->written || !is_dummy_key(provider, key))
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

/*
 * The user's dotenv files are not in the jail, so the variables that profiles pass are set
 * directly.
 */
static void pass_dotenvs(const struct router *self)
{
	for (size_t i = 0; i < self->config->count; i++) {
		const struct config_file *file = &self->config->files[i];
		const char *name;
		json_t *value;

		json_object_foreach(file->format == FORMAT_DOTENV ? file->root : NULL, name,
				    value) {
			scoped_setting_list found = { 0 };

			if (config_is_passed(self->config, name))
				config_find(self->config, name, NULL, &found);
			if (found.count == 1)
				put(self->profile, "env", "set", name, json_string_value(value));
		}
	}
}

/* The entry names a JSON file and a key in it, which lists the suffixes of declined API keys. */
static void withhold_if_declined(const struct router *self, const struct key_entry *entry)
{
	struct credential_source *source = gateway_keys_credential(self->credentials, entry->name);
	size_t length = source && source->value ? strlen(source->value) : 0;
	scoped_strlist ends = { 0 };
	scoped_free char *path = length ? config_read_list(self->policy, entry->text, &ends) : NULL;

	if (!path || source->is_withheld ||
	    !strlist_has(&ends, source->value + length - MIN(length, DECLINED_TAIL)))
		return;
	source->is_withheld = true;
	strlist_adopt(&self->config->notices,
		      xasprintf("%s is not used, since %s says that you declined that key",
				entry->name, path));
}

/*
 * In a profile that has providers, a variable's hosts are only a fallback for when no provider uses
 * it.
 */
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

static void router_free(struct router *self)
{
	table_free(&self->routed, NULL);
	gateway_keys_free(&self->all);
	gateway_keys_free(&self->users);
}

int providers_route(struct config *config, json_t *profile, struct gateway_keys *credentials,
		    has_login_fn *has_login, struct error *err)
{
	const struct policy *policy = config->policy;
	scoped(router_free) struct router self = { config, policy, profile, credentials,
						   .all = policy_gateway_keys(policy) };
	scoped(providers_free) struct providers chosen = { 0 };

	array_foreach(struct profile, layer, policy->layers, policy->count)
		if (!layer->untrusted)
			add_users_credentials(&self.users, layer);
	if (providers_choose(&chosen, config, err) < 0)
		return -1;
	pass_dotenvs(&self);
	for (size_t i = 0; i < chosen.count; i++)
		if (route(&self, &chosen.items[i], err) < 0)
			return -1;
	policy_foreach(entry, policy, KEY_DECLINED)
		withhold_if_declined(&self, entry);
	for (size_t i = 0; i < chosen.count; i++)
		if (finish_keys(&self, &chosen.items[i], err) < 0)
			return -1;
	return providers_check(&chosen, config, &self.routed, has_login, err);
}
