#include "core/setup/assistant_servers.h"

#include "core/sandbox/planner.h"
#include "core/setup/server_fields.h"
#include "core/setup/server_secrets.h"
#include "core/util/path.h"

#define SERVERS_MAX 256
#define PLUGINS "/plugins/cache/"
#define EXTENSIONS "/extensions/"
#define DOCKER_SOCKET "/run/docker.sock"

static json_t *field_of(const struct server *self, enum server_field role)
{
	return server_field(self->config->policy, self->setting->value, role);
}

static void add_words(const struct server *self, const json_t *value, struct strlist *out)
{
	if (json_is_string(value))
		strlist_adopt(out, server_expand(self, json_string_value(value)));
	for (size_t i = 0; i < json_array_size(value); i++)
		add_words(self, json_array_get(value, i), out);
}

static void list_words(const struct server *self, struct strlist *out)
{
	add_words(self, field_of(self, SERVER_COMMAND), out);
	add_words(self, field_of(self, SERVER_ARGUMENTS), out);
}

/* A bridge such as mcp-remote gets a URL, and the headers to send there. */
static struct server_address bridged_address(const struct server *self)
{
	scoped_strlist words = { 0 };
	bool has_headers = false;

	list_words(self, &words);
	for (size_t i = 0; i < words.count; i++)
		has_headers |= text_starts(words.items[i], "--header");
	for (size_t i = 0; has_headers && i < words.count; i++) {
		struct server_address address = server_address_of(words.items[i]);

		if (*address.at.host)
			return address;
	}
	return (struct server_address){ 0 };
}

/* The value is a variable's name, or a list or table of them. */
static void use_variables(struct server *self, json_t *value, bool is_secret)
{
	const char *key;
	json_t *item;

	if (json_is_string(value))
		server_use_variable(self, json_string_value(value), is_secret);
	for (size_t i = 0; i < json_array_size(value); i++)
		use_variables(self, json_array_get(value, i), false);
	json_object_foreach(value, key, item) {
		use_variables(self, item, text_equal(key, "Authorization"));
	}
}

static void protect_table(struct server *self, const char *name, json_t *value)
{
	const char *key;
	json_t *item;

	if (json_is_string(value))
		server_protect_value(self, name, value);
	json_object_foreach(value, key, item) {
		protect_table(self, key, item);
	}
}

static void protect(struct server *self)
{
	json_t *url = field_of(self, SERVER_URL), *value;
	struct server_address address;
	const char *key;

	if (json_is_string(url))
		server_protect_url(self, url);
	else
		self->address = bridged_address(self);
	address = self->address;
	json_object_foreach(self->setting->value, key, value) {
		enum server_field role = server_role_of(self->config->policy, key);

		self->address = address;
		if (role == SERVER_OTHER)
			self->address = (struct server_address){ 0 };
		if (role == SERVER_COMMAND || role == SERVER_ARGUMENTS)
			server_protect_words(self, value);
		else if (role == SERVER_VARIABLES)
			use_variables(self, value, true);
		else if (value != url)
			protect_table(self, key, value);
	}
	self->address = address;
}

static void grant_programs(const struct server *self, struct script_finder *finder)
{
	static const char *const directory_options[] = { "--directory", "--project", "--prefix",
							 "--cwd", NULL };
	scoped_strlist words = { 0 }, directories = { 0 }, values = { 0 };
	const char *key;
	json_t *value;

	list_words(self, &words);
	if (words.count && text_equal(path_base(words.items[0]), "docker") &&
	    !plan_shows(self->config->plan, DOCKER_SOCKET))
		CARRY(self->config->carried, CARRIED_LEFT_OUT, .what = "Docker", .from = self->from,
		      .why = "its socket gives control of your machine",
		      .step = "run the server without Docker, or list the socket under "
			      "mounts.sockets");
	add_words(self, field_of(self, SERVER_DIRECTORY), &directories);
	for (size_t i = 1; i + 1 < words.count; i++)
		if (text_index(directory_options, words.items[i]) >= 0)
			strlist_add(&directories, words.items[i + 1]);
	json_object_foreach(self->environment, key, value)
		if (is_one_of(*(json_string_value(value) ?: ""), "/~$"))
			add_words(self, value, &values);
	strlist_extend(&words, &values);
	scripts_grant_server(finder, self->setting, self->from, &words,
			     directories.count ? directories.items[directories.count - 1] : NULL);
}

/* Whether one of the user's own profiles says what happens to hosts that no rule names. */
static bool has_chosen_default(const struct policy *policy)
{
	array_foreach(const struct profile, layer, policy->layers, policy->count)
		if (!layer->is_default && layer->sections[ACTION_CONNECT].has_default)
			return true;
	return false;
}

/* The user's own settings name the host, so it is allowed even if its address is private. */
static void allow_host(const struct server *self)
{
	const struct endpoint *at = &self->address.at;
	const struct policy *policy = self->config->policy;
	const struct action action = { .type = ACTION_CONNECT,
				       .net.host = at->host,
				       .net.port = at->port };
	bool is_loopback = host_is_loopback(at->host),
	     is_project = self->setting->file->origin == CONFIG_PROJECT;
	bool is_open = !is_project && !has_chosen_default(policy) &&
		       policy_decide(policy, &action).by == BY_DEFAULT;
	scoped_free char *port = xasprintf("%d", at->port);
	scoped_free char *host = is_loopback ? xasprintf("localhost:%s", port) : endpoint_text(at);
	scoped_free char *step = xasprintf("put network: {forward: [%s]} in a profile", port);
	struct endpoint route;

	if (is_loopback && (ports_have(&self->profiles->forward, at->port) ||
			    ports_have(&self->profiles->publish, at->port)))
		return;
	if (is_loopback && !is_open)
		CARRY(self->config->carried, CARRIED_LEFT_OUT, .what = host, .from = self->from,
		      .why = "it is a port of your own machine", .step = step);
	if (!is_open)
		return;
	config_layer_add(self->layer, "network", "allow", host);
	if (is_loopback)
		config_layer_add(self->layer, "network", "forward", port);
	else if (!policy_route(policy, at->host, at->port, &route))
		config_layer_put(self->layer, "network", "hosts", host, host);
}

/* Adds the values of the dotted keys and options in that role. */
static void find_switches(const struct server *self, enum server_field role, const char *member,
			  struct setting_list *out)
{
	policy_foreach(entry, self->config->policy, KEY_SERVER_FIELDS)
		if (entry->number == role && is_one_of(*entry->text, ".-"))
			config_find(self->config, entry->text, member, out);
}

/* A plugin is in .../plugins/cache/MARKET/NAME/. Returns false for a server of no plugin. */
static bool find_plugin(const struct server *self, struct strlist *market_and_name)
{
	const char *rest = strstr(self->setting->file->name, PLUGINS);

	strlist_split(market_and_name, rest ? rest + strlen(PLUGINS) : NULL, "/");
	return market_and_name->count >= 2;
}

/* Such a list has a plugin's server as plugin:NAME:SERVER. */
static bool is_listed_as_disabled(const struct server *self)
{
	scoped_setting_list disabled = { 0 };
	scoped_strlist names = { 0 };
	scoped_free char *id = find_plugin(self, &names) ? xasprintf("plugin:%s:%s", names.items[1],
								     self->setting->key)
							 : xstrdup(self->setting->key);

	find_switches(self, SERVER_DISABLED, NULL, &disabled);
	array_foreach(const struct setting, each, disabled.items, disabled.count)
		if (text_equal(each->text, id))
			return true;
	return false;
}

/* A rule is a directory with its final slash, and then a star if it covers those beneath. */
static bool rule_covers(const char *rule, const char *cwd)
{
	scoped_free char *directory = xasprintf("%s/", cwd);

	return text_ends(rule, "*") ? strncmp(directory, rule, strlen(rule) - 1) == 0
				    : text_equal(directory, rule);
}

/* Options that choose extensions decide. Otherwise the last rule does, and "!" turns it off. */
static bool is_of_unused_extension(const struct server *self)
{
	const struct config_file *file = self->setting->file;
	const char *name = field_text(file->root, "name");
	scoped_setting_list switches = { 0 };
	scoped_strlist chosen = { 0 };
	bool is_off = false;

	if (!*name || !strstr(file->name, EXTENSIONS))
		return false;
	find_switches(self, SERVER_EXTENSIONS, name, &switches);
	array_foreach(const struct setting, each, switches.items, switches.count)
		if (!each->file)
			strlist_split(&chosen, each->text, ", ");
		else if (each->file->origin != CONFIG_PROJECT &&
			 rule_covers(each->text + (*each->text == '!'), self->config->cwd))
			is_off = *each->text == '!';
	for (size_t i = 0; i < chosen.count; i++)
		if (strcasecmp(chosen.items[i], name) == 0)
			return false;
	return is_off || chosen.count;
}

/* A setting for NAME@MARKET switches a plugin on. */
static bool is_of_unused_plugin(const struct server *self)
{
	scoped_setting_list switches = { 0 };
	const struct setting *by_project = NULL;
	scoped_strlist names = { 0 };
	scoped_free char *id = NULL;
	bool is_on = false;

	if (!find_plugin(self, &names))
		return false;
	id = xasprintf(".%s@%s.", names.items[1], names.items[0]);
	find_switches(self, SERVER_ENABLED, NULL, &switches);
	array_foreach(const struct setting, each, switches.items, switches.count) {
		scoped_free char *name = xasprintf("%s.", each->name);

		if (!strstr(name, id))
			continue;
		if (each->file->origin != CONFIG_PROJECT)
			is_on = json_is_true(each->value);
		else if (json_is_true(each->value))
			by_project = each;
	}
	if (by_project && !is_on)
		CARRY(self->config->carried, CARRIED_LEFT_OUT, .what = "what is needed",
		      .from = self->from, .why = "only the repository turns that plugin on",
		      .step = "turn it on in your own settings");
	return !is_on;
}

static void carry(struct server self, struct script_finder *finder)
{
	const struct config_file *file = self.setting->file;
	scoped_free char *source = config_host_path(self.config->policy, file->name);
	scoped_free char *what = xasprintf("the MCP server %s", self.setting->key);
	scoped_free char *from = xasprintf("%s of %s", what, source);

	if (!field_of(&self, SERVER_COMMAND) && !field_of(&self, SERVER_URL))
		return;
	self.from = from;
	self.environment = field_of(&self, SERVER_ENV);
	self.is_off = json_is_false(field_of(&self, SERVER_ENABLED)) ||
		      is_listed_as_disabled(&self) || is_of_unused_extension(&self) ||
		      is_of_unused_plugin(&self);
	protect(&self);
	if (self.is_off)
		return;
	CARRY(self.config->carried, CARRIED_IN, .what = what, .from = source);
	grant_programs(&self, finder);
	if (*self.address.at.host)
		allow_host(&self);
	/* The tokens of a login there have to be inserted without TLS too. */
	if (self.address.is_cleartext && file->origin != CONFIG_PROJECT) {
		scoped_free char *host = endpoint_text(&self.address.at);

		strlist_add_once(&self.credentials->cleartext, host);
	}
}

void servers_carry(struct config *config, struct script_finder *finder, json_t *layer,
		   struct gateway_keys *credentials)
{
	scoped(gateway_keys_free) struct gateway_keys profiles =
		policy_gateway_keys(config->policy);
	size_t from_project = 0;

	policy_foreach(entry, config->policy, KEY_SERVERS) {
		const char *space = strrchr(entry->text, ' ');
		scoped_free char *files =
			space ? xstrndup(entry->text, (size_t)(space - entry->text)) : xstrdup("*");
		scoped_setting_list found = { 0 };

		config_find(config, space ? space + 1 : entry->text, NULL, &found);
		array_foreach(const struct setting, setting, found.items, found.count)
			if (json_is_object(setting->value) &&
			    glob_matches(files, setting->file->name) &&
			    (setting->file->origin != CONFIG_PROJECT ||
			     ++from_project <= SERVERS_MAX))
				carry((struct server){ config, setting, .layer = layer,
						       .credentials = credentials,
						       .profiles = &profiles },
				      finder);
	}
}
