#include "core/supervisor/credentials.h"

#include <ctype.h>

#include "core/net/broker_protocol.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/loop.h"

#define REFRESH_GAP_MS 2000

struct fetcher {
	struct credentials *owner;
	const struct credential_source *source;
	size_t index;		     /* In the keyring. */
	struct event *timer, *reply; /* The second exists while the broker is fetching. */
	int64_t fetched_ms;
	struct error failure; /* Why the latest fetch failed. It is empty if none has. */
};

struct credentials {
	struct keyring_spec spec;
	struct alerts *alerts;
	struct fetcher fetchers[]; /* One for each source. */
};

static bool is_from_broker(const struct credential_source *source)
{
	return !source->is_withheld && (source->file || source->command);
}

bool credentials_need_broker(const struct gateway_keys *keys)
{
	for (size_t i = 0; i < keys->credential_count; i++)
		if (is_from_broker(&keys->credentials[i]))
			return true;
	return false;
}

/* Also trims white space from both ends. */
static int check_value(struct buffer *value, struct error *err)
{
	while (value->length && isspace((unsigned char)value->data[value->length - 1]))
		buffer_truncate(value, value->length - 1);
	buffer_consume(value, strspn(buffer_text(value), " \t\r\n"));
	for (size_t i = 0; i < value->length; i++)
		if (value->data[i] < ' ' || value->data[i] > '~')
			return error_set(err, "its value is not one line of plain ASCII, so it "
					      "cannot go in a header");
	if (value->length < VALUE_LENGTH_MIN || value->length > CREDENTIAL_LENGTH_MAX)
		return error_set(err, "its value has %zu characters, and needs 8 to 4,096",
				 value->length);
	return 0;
}

static int start_fetch(struct fetcher *self)
{
	const struct broker_request request = { BROKER_FETCH,
						.index = (size_t)(self - self->owner->fetchers) };

	return broker_send(self->owner->spec.broker, &request, NULL, 0, &self->failure);
}

/* Closes the socket, which may be a failed start's -1. */
static int finish_fetch(struct fetcher *self, int socket, struct buffer *value)
{
	struct error *err = &self->failure;
	scoped_fd int file = broker_receive(socket, NULL, err);

	close_fd(&socket);
	self->fetched_ms = clock_steady_ms();
	if (file < 0)
		return -1;
	if (file_read_all(file, value, BROKER_CONTENT_BYTES_MAX) < 0)
		return error_errno(err, "read the broker's reply");
	return check_value(value, err);
}

static void alert_failure(const struct fetcher *self, const char *consequence)
{
	scoped_free char *message = xasprintf("the credential %s %s: %s", self->source->name,
					      consequence, self->failure.message);

	if (recorder_is_first(self->owner->spec.recorder, message))
		alerts_raise(self->owner->alerts,
			     &ALERT_OF_FAILURE("credential", SEVERITY_LOW, message));
}

static void on_fetched(evutil_socket_t socket, short what UNUSED, void *context)
{
	struct fetcher *self = context;
	const struct keyring_spec *spec = &self->owner->spec;
	struct credential *credential = &spec->keyring->credentials.items[self->index];
	scoped_buffer value = { 0 };

	loop_drop(&self->reply);
	loop_soon(self->timer, self->source->refresh_s * 1000);
	if (finish_fetch(self, socket, &value) < 0) {
		alert_failure(self, "keeps its old value");
	} else if (!text_equal(value.data, credential->value)) {
		/* The previous value is kept, because a server may still quote it in a response. */
		schema_set_text(&credential->previous, credential->value);
		schema_set_text(&credential->value, value.data);
		known_values_add(spec->values, credential->name, value.data, false);
		gateway_update_secrets(spec->gateway);
		recorder_add(spec->recorder,
			     EVENT_OF(EVENT_REFRESH, .refresh.credential = credential->name));
	}
}

static void on_refresh_due(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct fetcher *self = context;
	int socket = start_fetch(self);

	if (socket >= 0)
		self->reply = loop_on_readable(self->owner->spec.loop, socket, on_fetched, self);
	else
		on_fetched(socket, 0, self);
}

/* The real value may also be in a variable that a profile passes by another name or by a glob. */
static void insert_placeholder(struct strlist *environment, const struct credential *credential)
{
	for (size_t i = 0; i < environment->count && !credential_is_weak(credential); i++)
		text_replace(&environment->items[i], credential->value, credential->placeholder);
	if (!credential->scopes.count)
		strlist_adopt(environment,
			      xasprintf("%s=%s", credential->name, credential->placeholder));
}

static void empty_variable(struct strlist *environment, const char *name)
{
	for (size_t i = 0; i < environment->count; i++)
		if (text_starts(environment->items[i], name) &&
		    environment->items[i][strlen(name)] == '=')
			environment->items[i][strlen(name) + 1] = '\0';
}

/* The workspace helper has checked the value, and has chosen the placeholder. */
static void load_registry_token(const struct keyring_spec *spec,
				const struct credential_source *source, struct strlist *environment)
{
	struct credential_list *list = &spec->keyring->credentials;
	struct credential *credential = array_push(list->items, list->count);

	*credential = (struct credential){ xstrdup(source->name),
					   .placeholder = xstrdup(source->placeholder),
					   .value = xstrdup(source->value) };
	strlist_extend(&credential->hosts, &source->hosts);
	strlist_extend(&credential->scopes, &source->scopes);
	policy_texts(spec->policy, KEY_REGISTRY_DOWNLOADS, &credential->downloads);
	if (!credential_is_weak(credential))
		known_values_add(spec->values, source->name, source->value, false);
	known_values_add(spec->values, source->name, source->placeholder, true);
	insert_placeholder(environment, credential);
}

static void load(struct fetcher *self, struct strlist *environment)
{
	const struct credential_source *source = self->source;
	const struct keyring_spec *spec = &self->owner->spec;
	struct credential_list *list = &spec->keyring->credentials;
	const char *variable = source->value ?: getenv(source->name);
	struct credential *credential;
	scoped_buffer value = { 0 };

	if (!is_from_broker(source)) {
		if (source->is_withheld || !variable || !*variable)
			return;
		buffer_add_text(&value, variable);
	}
	if ((is_from_broker(source) ? finish_fetch(self, start_fetch(self), &value)
				    : check_value(&value, &self->failure)) < 0) {
		empty_variable(environment, source->name);
		return;
	}
	self->index = list->count;
	credential = array_push(list->items, list->count);
	*credential = (struct credential){ xstrdup(source->name),
					   .placeholder = credential_placeholder(value.data),
					   .value = xstrdup(value.data),
					   .url_lead = xstrdup_or_null(source->url_lead) };
	strlist_extend(&credential->hosts, &source->hosts);
	known_values_add(spec->values, source->name, value.data, false);
	known_values_add(spec->values, source->name, credential->placeholder, true);
	insert_placeholder(environment, credential);
	if (is_from_broker(source))
		self->timer = evtimer_new(spec->loop, on_refresh_due, self);
}

int credentials_load(struct credentials **out, struct keyring_spec spec,
		     struct strlist *environment, struct error *err)
{
	struct credentials *self;
	size_t count = spec.keys->credential_count, named = 0;

	for (size_t i = 0; i < count; i++)
		named += !spec.keys->credentials[i].scopes.count;
	if (named > CREDENTIALS_MAX)
		return error_set(err, "the profiles name %zu credentials, and %d is the most",
				 named, CREDENTIALS_MAX);
	self = *out = xcalloc(1, sizeof(*self) + count * sizeof(*self->fetchers));
	self->spec = spec;
	for (size_t i = 0; i < spec.keys->credential_count; i++) {
		self->fetchers[i] = (struct fetcher){ self, .source = &spec.keys->credentials[i] };
		if (spec.keys->credentials[i].scopes.count)
			load_registry_token(&spec, &spec.keys->credentials[i], environment);
		else
			load(&self->fetchers[i], environment);
	}
	return 0;
}

void credentials_begin(struct credentials *self, struct alerts *alerts)
{
	self->alerts = alerts;
	for (size_t i = 0; i < self->spec.keys->credential_count; i++) {
		const struct fetcher *fetcher = &self->fetchers[i];

		if (*fetcher->failure.message)
			alert_failure(fetcher, "is left out");
		if (fetcher->timer)
			loop_soon(fetcher->timer, fetcher->source->refresh_s * 1000);
	}
}

char *credentials_advise(const struct credentials *self, const char *name,
			 const struct endpoint *server, bool is_tls)
{
	const struct credential *credential = keyring_find(self->spec.keyring, name);
	scoped_free char *asked = endpoint_text(server);

	for (size_t i = 0; credential && i < credential->scopes.count; i++) {
		const char *scope = credential->scopes.items[i];
		scoped_free char *host = xstrndup(scope, strcspn(scope, "/"));
		struct endpoint at;
		struct error ignored;

		if (endpoint_parse(&at, host, false, &ignored) == 0 &&
		    text_equal(at.host, server->host))
			return xasprintf(
				"the %s was not sent, as it is for %s alone%s; to widen that, "
				"put registries: {urls: ['http%s://%s/']} in a profile",
				name, scope, is_tls ? "" : ", and this request is plain HTTP",
				is_tls ? "s" : "", asked);
	}
	return NULL;
}

void credentials_refresh(struct credentials *self, const struct endpoint *server)
{
	for (size_t i = 0; i < self->spec.keys->credential_count; i++) {
		const struct fetcher *fetcher = &self->fetchers[i];

		if (!fetcher->timer || fetcher->reply ||
		    !hosts_match(&fetcher->source->hosts, server->host, server->port))
			continue;
		event_del(fetcher->timer);
		loop_soon(fetcher->timer,
			  (int)MAX(fetcher->fetched_ms + REFRESH_GAP_MS - clock_steady_ms(), 0));
	}
}
