#include "core/supervisor/logins.h"

#include "core/broker/oauth.h"
#include "core/policy/assistant.h"
#include "core/policy/glob.h"
#include "core/sandbox/home_files.h"
#include "core/store/directories.h"
#include "core/supervisor/network.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/loop.h"
#include "core/util/path.h"
#include "core/workspace/file_state.h"

#define SETTINGS_BYTES_MAX (16 << 20)
#define RECENT_S 60 /* A refresh from just before the start may not be in the kept file yet. */

struct logins {
	struct network *network;
	struct broker broker;
	struct file_state listed; /* The vault, when the gateway's tokens were read. */
	int64_t seen; /* The jail has, or has had rejected, what was refreshed before. */
};

static int list_tokens(struct logins *self, struct error *err)
{
	struct network *network = self->network;
	scoped_buffer tokens = { 0 };
	scoped_fd int fd = -1;
	struct file_state now;

	if (file_state_stat(&now, self->broker.dir, VAULT_FILE, err) < 0)
		return -1;
	if (now.kind == self->listed.kind && file_state_untouched(&now, &self->listed))
		return 0;
	if (broker_list(&self->broker, &tokens, err) < 0)
		return -1;
	self->listed = now;
	config_set_tokens(&network->config, buffer_text(&tokens));
	if (!network->reports)
		return 0;
	fd = file_from_bytes(tokens.data, tokens.length);
	gateway_send(&network->gateway, &(struct gateway_order){ .kind = ORDER_TOKENS }, &fd, 1);
	return 0;
}

void logins_update(struct logins *self)
{
	struct error err;

	if (self && list_tokens(self, &err) < 0 &&
	    network_is_first_report(self->network, err.message))
		recorder_notice(self->network->supervisor->recorder, "logins are not updated: %s",
				err.message);
}

int logins_open(struct logins **out, struct network *network, struct error *err)
{
	scoped_free char *state = NULL;
	scoped_free char *directory = NULL;
	int dir;

	if (!network->keys.logins.count)
		return 0;
	state = directory_state(err);
	if (!state)
		return -1;
	directory = path_join(state, VAULT_DIRECTORY);
	if ((mkdir(directory, 0700) < 0 && errno != EEXIST) ||
	    (dir = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
		return error_errno(err, "make %s", directory);
	*out = xcalloc(1, sizeof(**out));
	**out = (struct logins){ network,
				 { dir, &network->keys.logins, &network->config, -1 },
				 .seen = clock_now() - RECENT_S * NS_PER_SECOND };
	return list_tokens(*out, err);
}

static bool has_variable(const struct strlist *environment, const struct strlist *names)
{
	for (size_t i = 0; i < environment->count; i++) {
		const char *variable = environment->items[i], *value = strchr(variable, '=') + 1;
		scoped_free char *name = xstrndup(variable, (size_t)(value - 1 - variable));

		for (size_t j = 0; *value && j < names->count; j++)
			if (glob_matches(names->items[j], name))
				return true;
	}
	return false;
}

static bool wants_settings(const struct network *network, const struct login_source *source)
{
	const struct strlist *environment = &network->supervisor->environment;
	bool is_signed_in = has_variable(environment, &source->settings_if);

	for (size_t i = 0; i < network->config.token_count; i++)
		is_signed_in |= network->config.tokens[i].is_kept &&
				text_equal(network->config.tokens[i].login, source->name);
	return is_signed_in && !has_variable(environment, &source->settings_unless);
}

/* A choice of the user's stays. Returns whether anything was added. */
static bool fill_in(json_t *settings, json_t *defaults)
{
	bool changed = false;
	const char *key;
	json_t *value;

	json_object_foreach(defaults, key, value) {
		json_t *present = json_object_get(settings, key);

		if (json_is_object(present))
			changed |= fill_in(present, value);
		else if (!present || json_is_false(present) || json_is_null(present))
			changed |= json_object_set(settings, key, value) == 0;
	}
	return changed;
}

static void add_settings(struct supervisor *supervisor, const char *file, const char *text)
{
	scoped_free char *path = policy_place(&supervisor->policy, file);
	scoped_json *defaults = json_loads(text, 0, NULL), *settings = NULL;
	int root = supervisor->sandbox->root;
	scoped_buffer content = { 0 };
	struct error err;

	if (home_read(root, path, &content, SETTINGS_BYTES_MAX) < 0 && errno != ENOENT)
		return;
	settings = content.length ? json_loadb(content.data, content.length, JSON_ALLOW_NUL, NULL)
				  : json_object();
	if (!fill_in(settings, defaults))
		return;
	buffer_truncate(&content, 0);
	json_add_line(&content, settings);
	if (home_write(root, path, &content, 0600, &err) < 0)
		recorder_notice(supervisor->recorder, "%s lacks the settings of its login: %s",
				path, err.message);
}

static void tell_of_hostless(struct logins *self)
{
	const struct gateway_config *config = &self->network->config;

	for (const struct login_token *token = config->tokens;
	     token < config->tokens + config->token_count; token++)
		if (token->is_kept && !token->hosts.count &&
		    network_is_first_report(self->network, token->login))
			recorder_notice(self->network->supervisor->recorder,
					"the secret of %.200s is kept outside the jail, and no "
					"host gets it; to "
					"use it, put 'logins: [{name: \"%.200s\", hosts: "
					"[HOST]}]' in a profile",
					token->login, token->login);
}

void logins_populate(struct logins *self)
{
	if (!self)
		return;
	tell_of_hostless(self);
	for (size_t i = 0; i < self->broker.sources->count; i++) {
		const struct login_source *source = &self->broker.sources->items[i];

		for (size_t j = 0;
		     j < source->settings.keys.count && wants_settings(self->network, source); j++)
			add_settings(self->network->supervisor, source->settings.keys.items[j],
				     source->settings.values.items[j]);
	}
}

const struct login_source *logins_of_file(const struct logins *self, const char *path)
{
	for (size_t i = 0; self && i < self->broker.sources->count; i++) {
		const struct login_source *source = &self->broker.sources->items[i];
		scoped_free char *its =
			source->file
				? policy_place(&self->network->supervisor->policy, source->file)
				: NULL;

		if (text_equal(its, path))
			return source;
	}
	return NULL;
}

int logins_redact(struct logins *self, const struct login_source *source,
		  const struct buffer *before, struct buffer *content,
		  struct login_file_outcome *outcome, struct error *err)
{
	return broker_redact(&self->broker, source, before, content, outcome, err) < 0
		       ? -1
		       : list_tokens(self, err);
}

bool logins_have_host(const struct logins *self, const char *host, int port)
{
	if (!self)
		return false;
	for (size_t i = 0; i < self->broker.sources->count; i++)
		if (hosts_match(&self->broker.sources->items[i].hosts, host, port))
			return true;
	return config_has_token_for(&self->network->config, host, port, NULL);
}

bool logins_may_start(const struct logins *self, const struct action *action)
{
	return self && action->by_assistant && action->net.port == HTTPS_PORT &&
	       !action->net.is_forwarded && login_of_any_server(self->broker.sources) &&
	       !assistant_owns_host(&self->network->supervisor->policy, action);
}

static const struct login_source *find_endpoint(const struct logins *self,
						const struct action *action)
{
	for (size_t i = 0; i < self->broker.sources->count; i++)
		if (login_source_has_endpoint(&self->broker.sources->items[i], action->net.host,
					      action->net.port, action->net.path))
			return &self->broker.sources->items[i];
	return NULL;
}

static bool has_discovered_login(const struct logins *self, const struct action *action)
{
	const struct gateway_config *config = &self->network->config;

	for (size_t i = 0; i < config->token_count; i++)
		if (login_is_discovered(self->broker.sources, config->tokens[i].login) &&
		    hosts_match(&config->tokens[i].hosts, action->net.host, action->net.port))
			return true;
	return false;
}

static bool is_for_broker(const struct logins *self, const struct action *action, bool may_be_grant)
{
	scoped_free char *path = xstrndup(action->net.path, strcspn(action->net.path, "?"));
	bool may_be_first_login = action->by_assistant && action->net.port == HTTPS_PORT;

	if (text_equal(action->net.method, "GET"))
		return oauth_is_discovery(action->net.path) && has_discovered_login(self, action);
	return text_equal(action->net.method, "POST") &&
	       (find_endpoint(self, action) ||
		((may_be_grant || text_ends(path, "token") || text_ends(path, "token/")) &&
		 (may_be_first_login || has_discovered_login(self, action))));
}

static void on_stored(evutil_socket_t fd, short what UNUSED, void *context)
{
	struct logins *self = context;
	char byte;

	if (read(fd, &byte, 1) == 1) {
		self->seen = clock_now();
		logins_update(self);
	}
	close(fd);
}

static int open_pair(int *ours, int *theirs)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return -1;
	*ours = ends[0];
	*theirs = ends[1];
	return file_set_nonblocking(*ours);
}

int logins_divert(struct logins *self, const struct upstream_route *route,
		  const struct action *action, bool may_be_grant, int *broker, struct error *err)
{
	scoped_fd int client = -1, stored = -1, far_client = -1, far_stored = -1;

	if (!self || !is_for_broker(self, action, may_be_grant))
		return 0;
	if (open_pair(&client, &far_client) < 0 || open_pair(&stored, &far_stored) < 0)
		return error_errno(err, "reach the broker");
	if (broker_call(&self->broker, route, self->seen, far_client, far_stored, err) < 0)
		return -1;
	event_base_once(self->network->supervisor->loop, take_fd(&stored), EV_READ, on_stored, self,
			NULL);
	*broker = take_fd(&client);
	return 0;
}

bool logins_expect(const struct logins *self, const struct action *action, const char *name,
		   const char *hash)
{
	const struct login_source *source = self ? find_endpoint(self, action) : NULL;

	if (source && strlist_has(&source->expects, name))
		return true;
	for (size_t i = 0; self && i < self->network->config.token_count; i++) {
		const struct login_token *token = &self->network->config.tokens[i];

		if (hosts_match(&token->hosts, action->net.host, action->net.port) &&
		    text_equal(hash_bytes(token->value, strlen(token->value)).hex, hash))
			return true;
	}
	return false;
}

void logins_note_rejection(struct logins *self, int64_t sent)
{
	if (self)
		self->seen = MAX(self->seen, sent);
}
