#include "core/gateway/mcp/http_state.h"

#include "core/gateway/mcp/http_headers.h"

#define SESSIONS_MAX 256

struct session {
	struct mcp_filter *filter;
	struct mcp_http *stream; /* Only for HTTP+SSE. */
	uint64_t used;		 /* The session with the lowest is the first to be forgotten. */
};

struct mcp_http *mcp_http_new(struct gateway_connection *connection,
			      const struct http_message *request, event_callback_fn wake,
			      void *owner)
{
	struct mcp_http *self = xcalloc(1, sizeof(*self));

	self->connection = connection;
	self->request = request;
	self->wake = evtimer_new(connection->service->loop, wake, owner);
	return self;
}

static void free_session(struct session *session)
{
	if (session)
		mcp_filter_release(session->filter);
	free(session);
}

void mcp_http_end_response(struct mcp_http *self)
{
	http_clear(&self->fetched);
	body_decoder_close(&self->decoder);
	buffer_free(&self->received);
	sse_splitter_free(&self->events);
	self->has_response = self->is_event_stream = self->has_body_ended = false;
	self->is_fetching = false;
}

void mcp_http_free(struct mcp_http **pointer)
{
	struct mcp_http *self = *pointer;

	if (!self)
		return;
	self->connection->service->mcp_body_bytes -= self->body_bytes;
	mcp_channel_close(self->channel);
	if (self->owns_stream)
		free_session(
			table_remove(&self->connection->service->mcp_sessions, self->stream_key));
	mcp_http_end_response(self);
	loop_drop(&self->wake);
	buffer_free(&self->output);
	buffer_free(&self->to_client);
	strlist_free(&self->held_fields);
	free(self->stream_key);
	free(self);
	*pointer = NULL;
}

static void keep(struct buffer *to, const struct mcp_output *output)
{
	buffer_free(to);
	if (output->owner) {
		*to = *output->owner;
		*output->owner = (struct buffer){ 0 };
	} else {
		buffer_add(to, output->data, output->length);
	}
}

/* A dropped message keeps its event's id, from which the client may resume. */
static void pass_event(struct mcp_http *self, const struct mcp_output *output)
{
	struct strlist *held = &self->held_fields;
	scoped_free char *oldest = NULL;

	if (!self->fields && held->count) {
		oldest = *held->items;
		memmove(held->items, held->items + 1, held->count-- * sizeof(*held->items));
	}
	sse_add_event(&self->to_client, self->fields ?: oldest ?: "",
		      output->delivery == MCP_DROP ? NULL : output->data, output->length);
	self->fields = NULL;
}

static void on_output(void *context, const struct mcp_output *output)
{
	struct mcp_http *self = context;

	if (output->to == MCP_SERVER || output->delivery == MCP_REPLY ||
	    output->delivery == MCP_REJECT) {
		self->has_output = true;
		self->has_redialled = false;
		self->delivery = output->delivery;
		keep(&self->output, output);
	} else if (self->is_fetching || !self->has_response) {
		self->fields = NULL;
	} else if (self->is_event_stream) {
		pass_event(self, output);
	} else {
		keep(&self->to_client, output);
	}
	event_active(self->wake, EV_TIMEOUT, 0);
}

static const char *find_wrong_header(void *context, const struct buffer *text, const json_t *schema)
{
	const struct mcp_http *self = context;
	scoped_json *message = body_load(text->data, text->length);

	return mcp_headers_find_wrong(self->request, message, schema);
}

static void forget_oldest(struct table *sessions)
{
	const struct table_entry *oldest = NULL;
	uint64_t used = UINT64_MAX;

	table_foreach(entry, sessions) {
		const struct session *session = entry->value;

		if (!session->stream && session->used < used) {
			used = session->used;
			oldest = entry;
		}
	}
	if (oldest)
		free_session(table_remove(sessions, oldest->key));
}

static struct session *join(struct mcp_http *self, const char *key, enum mcp_topology topology)
{
	static uint64_t uses;
	struct service *service = self->connection->service;
	struct session *session = table_get(&service->mcp_sessions, key);

	if (!session) {
		if (service->mcp_sessions.count >= SESSIONS_MAX)
			forget_oldest(&service->mcp_sessions);
		session = xcalloc(1, sizeof(*session));
		session->filter = mcp_filter_new(service, self->route.server,
						 self->route.identity.hex, topology);
		table_put(&service->mcp_sessions, key, session);
	}
	session->used = ++uses;
	mcp_channel_close(self->channel);
	self->channel = mcp_channel_open(session->filter, self->connection->id, on_output, self);
	if (mcp_headers_are_used(self->request))
		mcp_channel_check_headers(self->channel, find_wrong_header);
	return session;
}

static char *stream_key(const struct mcp_http *self, const char *target)
{
	const struct endpoint *host = &self->connection->plan.allowed;

	return xasprintf("/%s %d %s", host->host, host->port, target);
}

bool mcp_http_open(struct mcp_http *self)
{
	const struct http_message *request = self->request;
	const char *id = http_header(request, "Mcp-Session-Id");
	scoped_free char *posted = stream_key(self, request->line.data);
	scoped_free char *key = xasprintf("%s/%s", self->route.server, id ?: "");
	const struct session *owner = table_get(&self->connection->service->mcp_sessions, posted);

	/* A stream must not claim the URL of another server, whose rules would then not apply. */
	if (owner && owner->stream &&
	    (!self->route.is_endpoint ||
	     text_equal(self->route.server, owner->stream->route.server))) {
		self->stream_key = xstrdup(posted);
		join(self, posted, MCP_SESSION);
	} else if (*self->route.server) {
		join(self, key, id && *id ? MCP_SESSION : MCP_STATELESS);
	}
	return self->channel;
}

void mcp_http_own_stream(struct mcp_http *self, const char *url)
{
	scoped_free char *key = stream_key(self, url);

	if (self->stream_key || table_has(&self->connection->service->mcp_sessions, key))
		return;
	self->stream_key = xstrdup(key);
	self->owns_stream = true;
	join(self, key, MCP_SESSION)->stream = self;
}

bool mcp_http_send_on_stream(const struct mcp_http *self, const struct buffer *message)
{
	const struct session *session =
		table_get(&self->connection->service->mcp_sessions, self->stream_key ?: "");

	if (!session || session->stream->to_client.length > MCP_BODY_BYTES_MAX)
		return false;
	sse_add_event(&session->stream->to_client, "event: message\n", message->data,
		      message->length);
	event_active(session->stream->wake, EV_TIMEOUT, 0);
	return true;
}
