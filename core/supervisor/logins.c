#include "core/supervisor/logins.h"

#include "core/policy/assistant.h"
#include "core/policy/glob.h"
#include "core/sandbox/home_files.h"
#include "core/util/channel.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/loop.h"
#include "core/util/table.h"
#include "core/workspace/file_state.h"

#define SETTINGS_BYTES_MAX (16 << 20)
/* A refresh from this long before the start may not be in the persistent file yet. */
#define RECENT_S 60
#define KNOWN_TOKENS_MAX 4096
#define KNOWN_TOKEN_LENGTH_MIN 16

struct logins {
	struct keyring_spec spec;
	const struct login_sources *sources;
	struct file_state listed; /* The vault's file, when its tokens were last listed. */
	struct table known;	  /* The tokens and placeholders that are among the known values. */
	int64_t seen; /* The jail has had all tokens that were refreshed before this time. */
};

/* `contents` are two more files to attach, or NULL. Returns the reply's content, or -1. */
static int ask_broker(const struct logins *self, struct broker_request request, const int *contents,
		      struct login_file_outcome *outcome, struct error *err)
{
	const struct keyring credentials = { .credentials = self->spec.keyring->credentials };
	scoped_fd int file = payload_write(keyring_schema(), &credentials), socket = -1;

	if (file < 0)
		return error_errno(err, "pass the credentials to the broker");
	socket = contents ? broker_send(self->spec.broker, &request,
					(int[]){ file, contents[0], contents[1] }, 3, err)
			  : broker_send(self->spec.broker, &request, &file, 1, err);
	return broker_receive(socket, outcome, err);
}

/* The jail chooses what its login files hold, and must not get a command of its choice masked. */
static void add_known_value(struct logins *self, const char *name, const char *text,
			    bool is_placeholder)
{
	struct known_values *values = self->spec.values;

	if (self->known.count >= KNOWN_TOKENS_MAX ||
	    strlen(text) < (is_placeholder ? VALUE_LENGTH_MIN : KNOWN_TOKEN_LENGTH_MIN) ||
	    table_put(&self->known, text, self))
		return;
	known_values_add(values, name, text, is_placeholder);
	values->items[values->count - 1].is_tracked = true;
}

/* Replaces the keyring's tokens with the stored ones, if those have changed. */
static int list_tokens(struct logins *self, struct error *err)
{
	struct credential_list *tokens = &self->spec.keyring->tokens;
	const struct credential_list old = *tokens;
	scoped(keyring_free) struct keyring listed = { 0 };
	scoped_fd int content = -1;
	struct file_state now;

	if (!self->sources->count)
		return 0;
	if (file_state_stat(&now, self->spec.vault_dir, VAULT_FILE, err) < 0)
		return -1;
	if (now.kind == self->listed.kind && file_state_untouched(&now, &self->listed))
		return 0;
	content = ask_broker(self, (struct broker_request){ .kind = BROKER_LIST_TOKENS }, NULL,
			     NULL, err);
	if (content < 0)
		return -1;
	if (payload_read(keyring_schema(), &listed, content) < 0)
		return error_errno(err, "read the broker's reply");
	*tokens = listed.tokens;
	listed.tokens = old;
	self->listed = now;
	array_foreach(const struct credential, token, tokens->items, tokens->count) {
		add_known_value(self, token->name, token->placeholder, true);
		add_known_value(self, token->name, token->value, false);
	}
	gateway_update_secrets(self->spec.gateway);
	return 0;
}

void logins_update(struct logins *self)
{
	struct error err;

	if (list_tokens(self, &err) < 0 && recorder_is_first(self->spec.recorder, err.message))
		recorder_notice(self->spec.recorder, "logins are not updated: %s", err.message);
}

int logins_open(struct logins **out, struct keyring_spec spec, struct error *err)
{
	*out = xcalloc(1, sizeof(**out));
	**out = (struct logins){ spec, &spec.keys->logins,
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

static bool wants_settings(const struct login_source *source, const struct credential_list *tokens,
			   const struct strlist *environment)
{
	bool is_signed_in = has_variable(environment, &source->settings_if);

	for (size_t i = 0; i < tokens->count; i++)
		is_signed_in |= tokens->items[i].is_persistent &&
				text_equal(tokens->items[i].login, source->name);
	return is_signed_in && !has_variable(environment, &source->settings_unless);
}

/* Values that the user has set stay as they are. Returns whether anything was added. */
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

static void add_settings(const struct logins *self, int root, const char *file, const char *text)
{
	scoped_free char *path = policy_place(self->spec.policy, file);
	scoped_json *defaults = json_loads(text, 0, NULL), *settings = NULL;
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
		recorder_notice(self->spec.recorder, "%s lacks the settings of its login: %s", path,
				err.message);
}

static void report_tokens_without_hosts(const struct logins *self)
{
	const struct credential_list *tokens = &self->spec.keyring->tokens;

	array_foreach(const struct credential, token, tokens->items, tokens->count)
		if (token->is_persistent && !token->hosts.count &&
		    recorder_is_first(self->spec.recorder, token->login))
			recorder_notice(self->spec.recorder,
					"the secret of %.200s is kept outside the jail, and no "
					"host gets it; to use it, put 'logins: [{name: \"%.200s\", "
					"hosts: [HOST]}]' in a profile",
					token->login, token->login);
}

void logins_populate(struct logins *self, int root, const struct strlist *environment)
{
	report_tokens_without_hosts(self);
	for (size_t i = 0; i < self->sources->count; i++) {
		const struct login_source *source = &self->sources->items[i];

		for (size_t j = 0; j < source->settings.keys.count &&
				   wants_settings(source, &self->spec.keyring->tokens, environment);
		     j++)
			add_settings(self, root, source->settings.keys.items[j],
				     source->settings.values.items[j]);
	}
}

int logins_redact(struct logins *self, const char *path, const int contents[2],
		  struct login_file_outcome *outcome, struct error *err)
{
	for (size_t i = 0; i < self->sources->count; i++) {
		const char *file = self->sources->items[i].file;
		scoped_free char *its = file ? policy_place(self->spec.policy, file) : NULL;
		scoped_fd int redacted = -1;

		if (!text_equal(its, path))
			continue;
		redacted = ask_broker(self, (struct broker_request){ BROKER_REDACT, .index = i },
				      contents, outcome, err);
		return redacted < 0 || list_tokens(self, err) < 0 ? -1 : take_fd(&redacted);
	}
	return error_set(err, "no login uses this file");
}

bool logins_have_host(const struct logins *self, const char *host, int port)
{
	for (size_t i = 0; i < self->sources->count; i++)
		if (hosts_match(&self->sources->items[i].hosts, host, port))
			return true;
	return credentials_have_host(&self->spec.keyring->tokens, host, port);
}

bool logins_may_start(const struct logins *self, const struct action *action)
{
	return action->by_assistant && !action->net.is_forwarded &&
	       login_of_any_server(self->sources) &&
	       !assistant_owns_host(self->spec.policy, action);
}

static const struct login_source *find_endpoint(const struct logins *self,
						const struct action *action)
{
	for (size_t i = 0; i < self->sources->count; i++)
		if (login_source_has_endpoint(&self->sources->items[i], action->net.host,
					      action->net.port, action->net.path))
			return &self->sources->items[i];
	return NULL;
}

static bool has_discovered_login(const struct logins *self, const struct endpoint *server)
{
	const struct credential_list *tokens = &self->spec.keyring->tokens;

	for (size_t i = 0; i < tokens->count; i++)
		if (login_is_discovered(self->sources, tokens->items[i].login) &&
		    hosts_match(&tokens->items[i].hosts, server->host, server->port))
			return true;
	return false;
}

/* Only paths at the root count, because a server's own users cannot publish there. */
static bool is_oauth_discovery(const char *target)
{
	return (text_starts(target, "/.well-known/oauth-protected-resource") ||
		text_starts(target, "/.well-known/oauth-authorization-server") ||
		text_starts(target, "/.well-known/openid-configuration")) &&
	       !strstr(target, "..") && !strpbrk(target, "%?;\\");
}

static bool is_for_broker(const struct logins *self, const struct connection_plan *plan,
			  const struct action *action, int flags)
{
	scoped_free char *path = xstrndup(action->net.path, strcspn(action->net.path, "?"));
	bool may_be_first_login =
		action->by_assistant && (flags & QUESTION_TLS || plan->is_cleartext);

	if (text_equal(action->net.method, "GET"))
		return is_oauth_discovery(action->net.path) &&
		       has_discovered_login(self, &plan->allowed);
	return text_equal(action->net.method, "POST") &&
	       (find_endpoint(self, action) ||
		((flags & QUESTION_GRANT || text_ends(path, "token") ||
		  text_ends(path, "token/")) &&
		 (may_be_first_login || has_discovered_login(self, &plan->allowed))));
}

/* The broker holds its response back until this closes the socket. */
static void on_tokens_stored(evutil_socket_t socket, short what UNUSED, void *context)
{
	struct logins *self = context;
	char byte;

	if (read(socket, &byte, 1) == 1) {
		self->seen = clock_now();
		logins_update(self);
	}
	close(socket);
}

int logins_divert(struct logins *self, const struct upstream_route *route,
		  const struct action *action, int question_flags, int *socket, struct error *err)
{
	const struct broker_request request = { BROKER_CALL, .seen = self->seen,
						.by_assistant = action->by_assistant,
						.is_cleartext = route->plan.is_cleartext &&
								!(question_flags & QUESTION_TLS),
						.route = *route };
	scoped_fd int stored = -1, accepted = -1;
	int ends[2];

	if (!self->sources->count || !is_for_broker(self, &route->plan, action, question_flags))
		return 0;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return error_errno(err, "reach the broker");
	stored = broker_send(self->spec.broker, &request, &ends[1], 1, err);
	close(ends[1]);
	accepted = broker_receive(stored, NULL, err);
	if (accepted < 0) {
		close(ends[0]);
		return -1;
	}
	event_base_once(self->spec.loop, take_fd(&stored), EV_READ, on_tokens_stored, self, NULL);
	file_set_nonblocking(*socket = ends[0]);
	return 0;
}

bool logins_expect(const struct logins *self, const struct action *action, const char *name,
		   const char *hash)
{
	const struct login_source *source = find_endpoint(self, action);
	const struct credential_list *tokens = &self->spec.keyring->tokens;

	if (source && strlist_has(&source->expects, name))
		return true;
	array_foreach(const struct credential, token, tokens->items, tokens->count)
		if (*token->value &&
		    hosts_match(&token->hosts, action->net.host, action->net.port) &&
		    text_equal(hash_bytes(token->value, strlen(token->value)).hex, hash))
			return true;
	return false;
}

void logins_note_rejection(struct logins *self, int64_t sent)
{
	self->seen = MAX(self->seen, sent);
}
