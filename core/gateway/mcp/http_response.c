#include "core/gateway/mcp/http_response.h"

#include "core/gateway/mcp/http_state.h"
#include "core/gateway/request_checks.h"
#include "core/gateway/wire.h"
#include "core/util/json.h"

#define HELD_EVENTS_MAX 64
#define EVENT_STREAM "text/event-stream"

static void fail(struct exchange *exchange, const char *problem)
{
	struct mcp_http *self = exchange->mcp;

	if (!self->is_fetching) {
		exchange_fail(exchange, HTTP_BAD_GATEWAY, "mcp",
			      "the response of the MCP server at %s was refused: %s",
			      exchange->connection->plan.allowed.host, problem);
		return;
	}
	mcp_http_end_response(self);
	if (!self->has_output)
		mcp_channel_fetch_failed(self->channel, problem);
}

static bool names_events(const struct http_message *message, const char *header)
{
	return strcasestr(http_header(message, header) ?: "", EVENT_STREAM);
}

/* A client that opens a stream may read events whatever type the server gives. */
static bool is_event_stream(const struct mcp_http *self, const struct http_message *response)
{
	return names_events(response, "Content-Type") ||
	       (!self->is_whole && response->parser.status_code < 300 &&
		names_events(self->request, "Accept"));
}

/* Returns false if the response has failed. */
static bool begin(struct exchange *exchange, struct http_message *response)
{
	struct mcp_http *self = exchange->mcp;

	if (!body_decoder_open(&self->decoder, response) || !body_has_plain_charset(response)) {
		fail(exchange, "its compression or character set is not known");
		return false;
	}
	self->has_response = true;
	self->is_event_stream = is_event_stream(self, response);
	http_set_header(response, "Content-Encoding", NULL);
	return true;
}

static void send_whole(struct exchange *exchange, struct http_message *response,
		       const struct buffer *body)
{
	http_set_length(response, body->length);
	wire_send_response(&exchange->client, response);
	wire_send_body(&exchange->client, response, body->data, body->length, true);
}

void mcp_http_response_send_own(struct exchange *exchange, int status, const struct buffer *message)
{
	struct http_message *response = &exchange->response;

	response->parser.http_minor = exchange->request.parser.http_minor;
	response->parser.status_code = (uint16_t)status;
	buffer_add_text(&response->line, http_status_str((enum http_status)status));
	if (message->length)
		http_set_header(response, "Content-Type", "application/json");
	/* For a stream, this resets the server side, which may never have begun. */
	if (exchange->client.stream || !exchange->request.complete || exchange->mcp->is_link_used ||
	    !http_should_keep_alive(&exchange->request.parser) ||
	    exchange_has_lost_server(exchange))
		http_set_header(response, "Connection", "close");
	exchange_report(exchange, REPORT_RESPONSE, status, "", "");
	send_whole(exchange, response, message);
	exchange_end_response(exchange, !http_header(response, "Connection"));
}

bool mcp_http_response_start(struct exchange *exchange)
{
	struct http_message *response = &exchange->response;
	struct mcp_http *self = exchange->mcp;

	/* A GET for a page has a channel too, in case it turns out to be a stream. */
	if (!self || !self->channel || response->bodiless || response->parser.status_code < 200 ||
	    (!self->is_whole && !is_event_stream(self, response)))
		return false;
	if (!begin(exchange, response))
		return true;
	exchange->response_side = PHASE_BODY;
	if (self->is_event_stream) {
		if (names_events(response, "Content-Type"))
			http_set_header(response, "Content-Type", EVENT_STREAM);
		/* Events are written anew, so their length may change. */
		http_set_header(response, "Content-Length", NULL);
		response->chunked = exchange->request.parser.http_minor;
		response->parser.http_minor = exchange->request.parser.http_minor;
		wire_send_response(&exchange->client, response);
	}
	return true;
}

/* The first event of the deprecated transport names the URL that takes the client's messages. */
static bool take_endpoint(struct exchange *exchange, const char *url)
{
	scoped_buffer target = { 0 };
	const char *own = exchange->request.line.data, *scheme = strstr(url, "://");
	size_t path_length = strcspn(own, "?");

	if (text_starts(url, "//") || (scheme && (size_t)(scheme - url) < strcspn(url, "/?") + 1)) {
		const char *authority = strstr(url, "//") + 2;

		url = authority + strcspn(authority, "/?");
		if (!request_names_allowed_host(exchange, authority, (size_t)(url - authority)))
			return false;
	} else if (*url != '/') {
		while (*url != '?' && path_length && own[path_length - 1] != '/')
			path_length--;
		buffer_add(&target, own, path_length);
	}
	buffer_add_text(&target, url);
	mcp_http_own_stream(exchange->mcp, buffer_text(&target));
	return true;
}

/* Returns false if the stream is refused. */
static bool take_event(struct exchange *exchange)
{
	struct mcp_http *self = exchange->mcp;
	struct sse_splitter *event = &self->events;
	const char *name = buffer_text(&event->name), *data = buffer_text(&event->data);
	enum body_start start = body_classify_start(data, event->data.length, &(size_t){ 0 });

	if (text_equal(name, "endpoint") && !self->is_whole && !take_endpoint(exchange, data))
		return false;
	if (text_equal(name, "endpoint") && *data == '/')
		start = BODY_OTHER;
	if (start == BODY_MAY_BE_JSON ||
	    (start == BODY_OTHER && (!*name || text_equal(name, "message")))) {
		self->fields = buffer_text(&event->fields);
		mcp_channel_take(self->channel, MCP_SERVER, &event->data);
		if (self->fields && !self->is_fetching)
			strlist_add(&self->held_fields, self->fields);
		self->fields = NULL;
	} else if (!self->is_fetching) {
		sse_add_event(&self->to_client, buffer_text(&event->fields),
			      event->has_data ? data : NULL, event->data.length);
	}
	sse_clear_event(event);
	return true;
}

/* These return the reason to refuse the response, or NULL. */
static const char *take_events(struct exchange *exchange, size_t waiting)
{
	struct mcp_http *self = exchange->mcp;
	struct buffer ready = self->received;
	enum sse_piece piece;
	size_t at = 0;

	ready.length -= waiting;
	while ((piece = sse_split(&self->events, &ready, &at)) != SSE_MORE) {
		if (piece == SSE_TOO_LONG)
			return "an event is over 64 MiB";
		if (piece == SSE_COMMENT && !self->is_fetching)
			buffer_add_text(&self->to_client, ":\n");
		if (piece == SSE_EVENT && !take_event(exchange))
			return "it asks for messages at another host, where they get no verdict";
	}
	buffer_consume(&self->received, at);
	return NULL;
}

/* An HTTP error, such as a request for a login, need not be a message, and then answers no call. */
static bool is_message(const struct http_message *response, const struct buffer *body)
{
	unsigned int status = response->parser.status_code;
	scoped_json *json = NULL;
	const json_t *id;

	if (status < 300 && status != HTTP_STATUS_ACCEPTED)
		return body->length;
	if (!body_classify(buffer_text(body), body->length))
		return false;
	json = body_load(body->data, body->length);
	id = json_object_get(json, "id");
	return (id && !json_is_null(id)) || !json_object_get(json, "error") ||
	       json_object_get(json, "result") || json_object_get(json, "method");
}

static void take_body(struct mcp_http *self, const struct http_message *response)
{
	if (is_message(response, &self->received)) {
		mcp_channel_take(self->channel, MCP_SERVER, &self->received);
	} else if (!self->is_fetching) {
		self->to_client = self->received;
		self->received = (struct buffer){ 0 };
	}
}

static const char *receive(struct exchange *exchange, struct http_message *response)
{
	struct mcp_http *self = exchange->mcp;
	struct link *server = &exchange->server;
	struct buffer *received = &self->received;
	scoped_buffer coded = { 0 };
	int result = wire_read_body(server, response, server->ended && !server->broken,
				    self->decoder ? &coded : received);
	size_t waiting = 0;

	self->has_body_ended = result != 0 || server->broken;
	if (coded.length && !body_decoder_feed(self->decoder, coded.data, coded.length, received))
		return "its compression is damaged, or it is over 64 MiB";
	if (self->is_event_stream || result > 0)
		waiting = scrubber_clean(&exchange->scrubber, received->data, received->length);
	if (self->is_event_stream)
		return take_events(exchange, self->has_body_ended ? 0 : waiting);
	if (received->length > MCP_BODY_BYTES_MAX)
		return "it is over 64 MiB";
	if (result > 0)
		take_body(self, response);
	return NULL;
}

static bool has_input(const struct exchange *exchange, const struct http_message *response)
{
	return !exchange->mcp->has_body_ended &&
	       (exchange->server.in.length || exchange->server.ended || response->complete) &&
	       mcp_channel_held(exchange->mcp->channel, MCP_SERVER) < HELD_EVENTS_MAX;
}

bool mcp_http_response_step(struct exchange *exchange, bool *is_over)
{
	struct mcp_http *self = exchange->mcp;
	struct http_message *response = &exchange->response;
	bool stepped =
		exchange->client.out.length < LINK_BUFFER_MAX && has_input(exchange, response);
	const char *problem = stepped ? receive(exchange, response) : NULL;
	bool has_ended = self->has_body_ended && !mcp_channel_held(self->channel, MCP_SERVER);

	if (problem) {
		exchange->response_side = self->is_event_stream ? PHASE_BODY : PHASE_HEAD;
		fail(exchange, problem);
		return true;
	}
	*is_over = has_ended && response->complete;
	if (response->trailers)
		scrubber_clean_head(&exchange->scrubber, response->trailers);
	if (self->is_event_stream && (self->to_client.length || *is_over)) {
		wire_send_body(&exchange->client, response, self->to_client.data,
			       self->to_client.length, *is_over);
		buffer_free(&self->to_client);
		stepped = true;
	} else if (*is_over) {
		send_whole(exchange, response, &self->to_client);
	}
	if (has_ended && !*is_over)
		exchange_end(exchange);
	return stepped || has_ended;
}

static bool read_fetched_head(struct exchange *exchange)
{
	struct http_message *response = &exchange->mcp->fetched;
	int result = wire_read_head(&exchange->server, HTTP_RESPONSE, response);

	if (result < 0 || (!result && exchange->server.ended))
		fail(exchange, response->problem ?: "the server closed the connection");
	else if (result && response->parser.status_code < 200)
		http_clear(response);
	else if (result)
		begin(exchange, response);
	return result || exchange->server.ended;
}

bool mcp_http_response_step_fetch(struct exchange *exchange)
{
	struct mcp_http *self = exchange->mcp;
	struct http_message *response = &self->fetched;
	scoped_free char *missing = NULL;
	const char *problem;

	if (!self->has_response)
		return read_fetched_head(exchange);
	if (!has_input(exchange, response))
		return false;
	problem = receive(exchange, response);
	if (!problem && !self->has_body_ended)
		return true;
	self->is_link_used = exchange->server.stream || !response->complete ||
			     !http_should_keep_alive(&response->parser);
	missing = xasprintf("its response, with status %u, has no list",
			    response->parser.status_code);
	if (!problem && self->stream_key && response->parser.status_code < 300)
		mcp_http_end_response(self);
	else
		fail(exchange, problem ?: missing);
	return true;
}
