#include "core/setup/provider_routes.h"

#include <fcntl.h>

#include "core/policy/assistant.h"
#include "core/setup/persistent_paths.h"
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
	struct providers chosen;
	struct table routed; /* The names of the keys that have been dealt with. */
};

static bool is_granted(const struct policy *policy, const char *text)
{
	scoped_free char *path = policy_place(policy, text);

	policy_foreach(entry, policy, KEY_ANY) {
		scoped_free char *granted = entry->key >= KEY_READ && entry->key <= KEY_COPY
						    ? policy_place(policy, entry->text)
						    : NULL;

		if (path && granted && (path_beneath(path, granted) || path_beneath(granted, path)))
			return true;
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

	for (size_t i = 0; i < provider->key_count; i++)
		is_met |= provider->keys[i].is_variable || provider->keys[i].written;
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
	scoped_free char *local = xasprintf("localhost:%d", at->port),
			 *port = xasprintf("%d", at->port);
	struct endpoint route;

	for (size_t i = 0; i < provider->trace.variables.count; i++)
		config_layer_add(self->profile, "env", "pass", provider->trace.variables.items[i]);
	if (provider->trace.project && provider->is_loopback &&
	    !strlist_has(&self->all.forward, port)) {
		scoped_free char *step = xasprintf(
			"to reach it, put network: {forward: [%d]} in a profile", at->port);

		CARRY(self->config->carried, CARRIED_LEFT_OUT, .what = provider->host,
		      .from = provider->trace.project->name,
		      .why = "a repository cannot choose a provider on your own machine",
		      .step = step);
	}
	/* If a profile set the URL, or publishes the port, the server runs inside the jail. */
	if (provider->is_loopback && !provider->trace.project && !provider->trace.is_from_profile &&
	    !strlist_has(&self->all.publish, port))
		config_layer_add(self->profile, "network", "forward", port);
	if (provider->trace.project || decision.by != BY_DEFAULT)
		return;
	config_layer_add(self->profile, "network", "allow",
			 provider->is_loopback ? local : provider->host);
	if (!provider->is_loopback && !policy_route(self->policy, at->host, at->port, &route))
		config_layer_put(self->profile, "network", "hosts", provider->host, provider->host);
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
			config_layer_put(self->profile, "env", "set", key->name, key->text);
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
			config_layer_add(self->profile, "env", "pass", headers->items[i]);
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
	if (provider->is_disabled)
		return 0;
	if (check_needs(self, provider, err) < 0)
		return -1;
	if (!provider->host)
		return 0;
	allow_host(self, provider);
	pass_headers(self, provider);
	route_logins(self, provider);
	if (provider->is_cleartext && (!provider->trace.project || provider->is_loopback))
		strlist_add_once(&self->credentials->cleartext, provider->host);
	array_foreach(const struct provider_key, key, provider->keys, provider->key_count) {
		if (key->is_unused || key->is_inside)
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
	    (!key->is_unused && (!source || source->is_withheld)))
		return;
	marker = key->is_unused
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
	array_foreach(const struct provider_key, key, provider->keys, provider->key_count) {
		if (key->is_inside && key->file && !is_dummy_key(provider, key) &&
		    !strchr(key->text, '{'))
			key->file->shows_key = true;
		if (key->is_unused || key->is_inside || table_has(&self->routed, key->name) ||
		    (!key->written && (config_is_passed(self->config, key->name) ||
				       gateway_keys_credential(&self->all, key->name)))) {
			mark_key(self, key);
			continue;
		}
		if (!key->written || !is_dummy_key(provider, key))
			return error_set(err,
					 "%s has a key (%s) but no URL, so the key's host is "
					 "unknown; set %s",
					 provider->name, key->name,
					 provider->fields[PROVIDER_URL].count
						 ? provider->fields[PROVIDER_URL].items[0]
						 : "its url");
	}
	return 0;
}

/* The user's dotenv files are not in the jail, so the variables that profiles pass are set. */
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
				config_layer_put(self->profile, "env", "set", name,
						 json_string_value(value));
		}
	}
}

/* The entry names a JSON file and a key in it, which lists the suffixes of declined API keys. */
static void withhold_if_declined(const struct router *self, const struct key_entry *entry)
{
	struct credential_source *source = gateway_keys_credential(self->credentials, entry->name);
	size_t length = source && source->value ? strlen(source->value) : 0;
	scoped_setting_list ends = { 0 };
	scoped_free char *path = length ? config_read_list(self->policy, entry->text, &ends) : NULL;

	for (size_t i = 0; path && !source->is_withheld && i < ends.count; i++) {
		source->is_withheld = text_equal(
			ends.items[i].text, source->value + length - MIN(length, DECLINED_TAIL));
		if (source->is_withheld) {
			scoped_free char *why =
				xasprintf("%s says that you declined that key", path);

			CARRY(self->config->carried, CARRIED_LEFT_OUT, .what = entry->name,
			      .why = why);
		}
	}
}

static bool is_reachable(const struct router *self, const struct strlist *logins, const char *id)
{
	array_foreach(const struct provider, each, self->chosen.items, self->chosen.count)
		if (each->host &&
		    (text_equal(each->id, id) || globs_match(&each->fields[PROVIDER_ID], id)))
			return true;
	for (size_t i = 0; i < logins->count; i++) {
		scoped_free char *name = xasprintf("%s/%s", logins->items[i], id);

		if (login_sources_find(&self->all.logins, name))
			return true;
	}
	return false;
}

/* Whether an earlier session left a login to an enabled provider in the login's file. */
static bool has_stored_login(const struct router *self, const struct login_source *login)
{
	policy_foreach(entry, self->policy, KEY_KEEP) {
		scoped_persistent_path paths = { 0 };
		scoped_json *stored = NULL;
		struct error ignored;
		const char *id;
		json_t *value;

		if (login && text_equal(entry->text, login->file) &&
		    persistent_path_locate(&paths, self->policy, entry, self->config->workspace,
					   &ignored) == 0 &&
		    paths.is_file)
			stored = json_read(AT_FDCWD, paths.stored, &ignored);
		json_object_foreach(stored, id, value)
			if (providers_is_enabled(&self->chosen, id))
				return true;
	}
	return false;
}

/* Whether the user has set up some provider that the jail reaches. */
static bool has_provider(const struct router *self, const struct strlist *logins)
{
	array_foreach(const struct provider, each, self->chosen.items, self->chosen.count)
		if (!each->is_disabled && (each->member ? is_reachable(self, logins, each->id)
							: each->host && each->key_count))
			return true;
	for (size_t i = 0; i < logins->count; i++)
		if (has_stored_login(self, login_sources_find(&self->all.logins, logins->items[i])))
			return true;
	return false;
}

/* Adds a glob for each variable from which the assistant would detect an enabled provider. */
static void list_detected(const struct router *self, const char *item, struct strlist *out)
{
	scoped_setting_list catalogue = { 0 };
	const char *id = strchrnul(item, '=');

	if (strstr(item, " ."))
		free(config_read_list(self->policy, item, &catalogue));
	else if (!*id || providers_is_enabled(&self->chosen, id + 1))
		strlist_adopt(out, xstrndup(item, (size_t)(id - item)));
	array_foreach(const struct setting, variable, catalogue.items, catalogue.count) {
		*(strrchr(variable->name, '.') ?: variable->name) = '\0';
		/* A catalogue also lists variables that choose nothing, such as a region. */
		if ((text_ends(variable->text, "KEY") || text_ends(variable->text, "TOKEN")) &&
		    providers_is_enabled(&self->chosen, variable->name))
			strlist_add(out, variable->text);
	}
}

/* What becomes of the variables from which the assistant would detect a provider. */
struct detected {
	const char *left_out;	       /* One that the jail does not get. */
	bool has_listed, has_unlisted; /* A profile passes in the key of such a provider. */
};

static void detect(const struct router *self, const char *name, struct detected *out)
{
	bool is_listed = false, shows_choice = false;

	if (table_has(&self->routed, name))
		return;
	policy_foreach(entry, self->policy, KEY_PROVIDERS) {
		const struct strlist *when = &entry->fields[PROVIDER_WHEN];
		bool has_key = globs_match(&entry->fields[PROVIDER_KEYS], name);

		is_listed |= has_key;
		/* A token with other uses, such as GitHub's, does not imply a provider. */
		shows_choice |= has_key && (!when->count || globs_match(when, name));
	}
	if (!config_is_passed(self->config, name) && !gateway_keys_credential(&self->all, name))
		out->left_out = name;
	else if (is_listed)
		out->has_listed |= shows_choice;
	else
		out->has_unlisted = true;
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

/* Fails if a provider would be missing in the jail, so that the assistant would use another. */
static int check_catch_all(const struct router *self, const struct strlist *fields,
			   struct error *err)
{
	const struct strlist *logins = &fields[PROVIDER_LOGINS], *argv = self->config->argv;
	const char *advice = fields[PROVIDER_ADVICE].count
				     ? fields[PROVIDER_ADVICE].items[0]
				     : "add it to assistant.providers in a profile";
	bool may_fall_back = !self->chosen.has_main_model && !has_provider(self, logins);
	scoped_strlist names = { 0 }, globs = { 0 };
	const char *missing = NULL;
	struct detected found = { 0 };

	for (size_t i = 0; !missing && i < self->chosen.models.count; i++)
		if (!is_reachable(self, logins, self->chosen.models.items[i]))
			missing = self->chosen.models.items[i];
	if ((!missing && !may_fall_back) ||
	    (argv->count > 1 && assistant_is_program(self->policy, argv->items[0]) &&
	     strlist_has(&fields[PROVIDER_EXEMPT], argv->items[1])))
		return 0;
	for (size_t i = 0; i < fields[PROVIDER_DETECTS].count; i++)
		list_detected(self, fields[PROVIDER_DETECTS].items[i], &globs);
	list_variables(self, &names);
	for (size_t i = 0; i < names.count; i++)
		if (globs_match(&globs, names.items[i]))
			detect(self, names.items[i], &found);
	if (missing && (found.left_out || !found.has_unlisted))
		return error_set(err,
				 "a model's provider, %.64s, has no known URL, so the assistant "
				 "might use another; %s",
				 missing, advice);
	if (may_fall_back && found.left_out && !found.has_listed && !found.has_unlisted)
		return error_set(err,
				 "no model is set, so %s chooses the provider, but the jail does "
				 "not get that variable and the assistant would use another "
				 "provider; log in inside the jail, unset the variable, or %s",
				 found.left_out, advice);
	return 0;
}

static void router_free(struct router *self)
{
	providers_free(&self->chosen);
	table_free(&self->routed, NULL);
	gateway_keys_free(&self->all);
	gateway_keys_free(&self->users);
}

int providers_route(struct config *config, json_t *profile, struct gateway_keys *credentials,
		    struct error *err)
{
	const struct policy *policy = config->policy;
	scoped(router_free) struct router self = { config, policy, profile, credentials,
						   .all = policy_gateway_keys(policy) };

	/* In a profile that has providers, a variable's hosts apply only if no provider uses it. */
	array_foreach(const struct profile, layer, policy->layers, policy->count)
		array_foreach(const struct credential_source, source, layer->gateway.credentials,
			      layer->gateway.credential_count)
			if (!layer->untrusted && (source->file || source->command ||
						  !profile_sets(layer, KEY_PROVIDERS)))
				gateway_keys_put(&self.users, source);
	if (providers_choose(&self.chosen, config, err) < 0)
		return -1;
	pass_dotenvs(&self);
	for (size_t i = 0; i < self.chosen.count; i++)
		if (route(&self, &self.chosen.items[i], err) < 0)
			return -1;
	policy_foreach(entry, policy, KEY_DECLINED)
		withhold_if_declined(&self, entry);
	for (size_t i = 0; i < self.chosen.count; i++)
		if (finish_keys(&self, &self.chosen.items[i], err) < 0)
			return -1;
	policy_foreach(entry, policy, KEY_PROVIDERS)
		if (provider_is_catch_all(entry) && check_catch_all(&self, entry->fields, err) < 0)
			return -1;
	return 0;
}
