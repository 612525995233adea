#include "core/gateway/multiplexer.h"

#include "core/gateway/http2_stream.h"
#include "core/gateway/tls.h"

#define STEPS_PER_TURN 64
#define FAULTS_MAX 100
#define HELD_BYTES_MAX (64 << 20)
#define SMALL_BYTES_MAX (512 << 10) /* Enough for a body that is scanned as it passes. */

struct multiplexer {
	struct gateway_connection *connection;
	struct link client_link, server_link;
	struct http2_session client, server;
	struct exchange *exchanges[STREAMS_MAX]; /* The oldest is first. */
	size_t count;
	bool has_had_request;
	size_t faults; /* Each costs a report, but no verdict that would slow the client down. */
};

static void on_ready(evutil_socket_t fd, short what, void *context);

static struct http2_stream *accept_stream(void *context)
{
	struct multiplexer *self = context;
	struct exchange *exchange;

	if (self->count == ARRAY_SIZE(self->exchanges))
		return NULL;
	exchange = self->exchanges[self->count++] = exchange_new(self->connection, on_ready, self);
	exchange->is_tls = self->client_link.tls;
	self->has_had_request = true;
	http2_stream_new(&self->server, &exchange->server);
	return http2_stream_new(&self->client, &exchange->client);
}

struct exchange *multiplexer_find(const struct multiplexer *self, int32_t stream)
{
	for (size_t i = 0; i < self->count; i++)
		if (self->exchanges[i]->client.stream->id == stream)
			return self->exchanges[i];
	return NULL;
}

static void remove_exchange(struct multiplexer *self, size_t index)
{
	struct exchange *exchange = self->exchanges[index];

	if (exchange->has_reported)
		exchange_report(exchange, REPORT_CLOSED, 0, "", "");
	self->faults += exchange->is_faulty;
	exchange_free(exchange);
	for (self->count--; index < self->count; index++)
		self->exchanges[index] = self->exchanges[index + 1];
}

/* An HTTP/1 server could find requests inside frames, so it must never be sent any. */
static bool is_server_ready(const struct multiplexer *self)
{
	return self->server.has_settings ||
	       (self->server_link.tls && link_is_ready(&self->server_link) &&
		tls_has_chosen_http2(self->server_link.tls));
}

static void update_streams(const struct multiplexer *self, struct exchange *exchange)
{
	struct link *server = &exchange->server;

	http2_stream_update(exchange->client.stream);
	if (!server->stream)
		return;
	http2_stream_update(server->stream);
	server->is_pending = !is_server_ready(self);
	if (server->is_pending && self->server.is_over && !server->problem)
		server->problem = xstrdup(self->server_link.problem ?: "it does not speak HTTP/2");
}

static bool is_abandoned(const struct exchange *exchange)
{
	const struct http2_stream *client = exchange->client.stream;

	return exchange->failed ||
	       (client->is_closed && (exchange->client.broken || !client->has_sent_end));
}

static bool is_finished(const struct exchange *exchange)
{
	const struct http2_stream *server = exchange->server.stream;

	return exchange->request_side == PHASE_CLOSED && exchange->client.stream->is_closed &&
	       (!server || server->is_closed);
}

/* The response will never be whole, and all that there is of it has been sent. */
static bool is_cut_short(const struct exchange *exchange)
{
	return exchange->request_side == PHASE_CLOSED && !exchange->client.stream->is_finishing &&
	       !exchange->client.out.length;
}

/* The client sees the server's own code, which may tell it to try again. */
static void end_client_stream(struct exchange *exchange)
{
	const struct http2_stream *server = exchange->server.stream;
	struct http2_stream *client = exchange->client.stream;

	if (is_cut_short(exchange))
		http2_stream_reset(client,
				   server && server->code ? server->code : NGHTTP2_INTERNAL_ERROR);
	else if (exchange->request_side == PHASE_CLOSED && client->has_sent_end)
		http2_stream_reset(client, NGHTTP2_NO_ERROR);
}

/* Clients connect again when they lose a connection, but give up when a stream is reset. */
static bool are_all_lost(const struct multiplexer *self)
{
	for (size_t i = 0; i < self->count; i++) {
		const struct exchange *exchange = self->exchanges[i];

		if (!is_cut_short(exchange) || !exchange->server.stream ||
		    !exchange->server.stream->is_lost)
			return false;
	}
	return self->count;
}

static size_t count_held(const struct exchange *exchange)
{
	return exchange->body.held.length + exchange->request_messages.compressed.length +
	       exchange->server.out.length;
}

static bool step_exchange(struct multiplexer *self, struct exchange *exchange, bool is_full)
{
	bool has_broker = !exchange->server.stream;
	bool progressed = has_broker && link_read(&exchange->server);

	update_streams(self, exchange);
	for (int step = 0; step < STEPS_PER_TURN && !is_abandoned(exchange); step++) {
		bool stepped;

		exchange->is_throttled = is_full && count_held(exchange) > SMALL_BYTES_MAX;
		stepped = http_request_step(exchange);
		if (!http_response_step(exchange) && !stepped)
			break;
		progressed = true;
	}
	update_streams(self, exchange);
	return (has_broker && link_write(&exchange->server)) || progressed;
}

/*
 * The scanner holds some bodies and messages whole. Once they add up to the limit, only the oldest
 * of them grows, so that it can finish.
 */
static bool step_within_limit(struct multiplexer *self)
{
	bool progressed = false, has_large = false;
	size_t total = 0;

	for (size_t i = 0; i < self->count; i++)
		total += count_held(self->exchanges[i]);
	for (size_t i = 0; i < self->count; i++) {
		struct exchange *exchange = self->exchanges[i];
		bool is_full = has_large && total > HELD_BYTES_MAX;

		total -= count_held(exchange);
		progressed |= step_exchange(self, exchange, is_full);
		total += count_held(exchange);
		has_large |= count_held(exchange) > SMALL_BYTES_MAX;
	}
	return progressed;
}

static bool step_exchanges(struct multiplexer *self)
{
	size_t before = self->count;
	bool progressed = step_within_limit(self);

	if (are_all_lost(self))
		http2_abort(&self->client, NGHTTP2_NO_ERROR);
	for (size_t i = self->count; i-- > 0;) {
		end_client_stream(self->exchanges[i]);
		if (is_abandoned(self->exchanges[i]) || is_finished(self->exchanges[i]))
			remove_exchange(self, i);
	}
	return progressed || self->count != before;
}

static void report_problem(struct multiplexer *self, struct http2_session *session)
{
	bool is_client = session == &self->client;
	scoped_free char *text = NULL;

	if (!session->problem)
		return;
	text = xasprintf("the HTTP/2 of %s%s was refused: %s", is_client ? "a client of " : "",
			 self->connection->plan.allowed.host, session->problem);
	session->problem = NULL;
	self->faults++;
	gateway_connection_report(self->connection, 0, REPORT_ERROR, is_client ? 400 : 502,
				  is_client ? "protocol" : "upstream", text);
}

static void check_sessions(struct multiplexer *self)
{
	if (self->faults > FAULTS_MAX && !self->client.is_over) {
		self->client.problem = "over 100 of its streams were invalid";
		http2_abort(&self->client, NGHTTP2_ENHANCE_YOUR_CALM);
	}
	report_problem(self, &self->client);
	if (is_server_ready(self))
		report_problem(self, &self->server);
	/* If the server cannot be used at all, the first request is told why. */
	if ((self->server.is_going_away || self->server.is_over) &&
	    (is_server_ready(self) || self->has_had_request))
		http2_go_away(&self->client);
	if (self->client.is_over && !self->count)
		http2_abort(&self->server, NGHTTP2_NO_ERROR);
	self->client_link.closing = self->client.is_over;
	self->server_link.closing = self->server.is_over;
}

static bool take_turn(struct multiplexer *self)
{
	size_t moved = link_read(&self->client_link), received = link_read(&self->server_link),
	       sent;
	bool stepped = http2_receive(&self->client);

	stepped |= http2_receive(&self->server);
	stepped |= step_exchanges(self);
	check_sessions(self);
	stepped |= http2_send(&self->server);
	stepped |= http2_send(&self->client);
	sent = link_write(&self->server_link);
	moved += link_write(&self->client_link);
	gateway_connection_count(self->connection, sent, received);
	return moved || sent || received || stepped;
}

/* The client's input is drained, because closing with unread bytes would reset the last frames. */
static bool is_over(struct multiplexer *self)
{
	if (!self->client.is_over || !self->server.is_over || self->count)
		return false;
	if (!self->server_link.out.length)
		gateway_connection_stop_sending(self->connection);
	return self->client_link.ended && self->client_link.write_closed;
}

static void finish(struct multiplexer *self)
{
	http2_close(&self->client);
	http2_close(&self->server);
	link_close(&self->client_link);
	link_close(&self->server_link);
	gateway_connection_close(self->connection, false);
	free(self);
}

static void arm(struct multiplexer *self)
{
	link_arm(&self->client_link);
	link_arm(&self->server_link);
	for (size_t i = 0; i < self->count; i++) {
		link_arm(&self->exchanges[i]->client);
		link_arm(&self->exchanges[i]->server);
	}
}

static void on_ready(evutil_socket_t fd, short what, void *context)
{
	struct multiplexer *self = context;

	link_wake(&self->client_link, fd, what);
	link_wake(&self->server_link, fd, what);
	for (size_t i = 0; i < self->count; i++)
		link_wake(&self->exchanges[i]->server, fd, what);
	for (int round = 0; round < LINK_ROUNDS_PER_TURN; round++) {
		bool progressed = take_turn(self);

		if (is_over(self)) {
			finish(self);
			return;
		}
		if (!progressed) {
			arm(self);
			return;
		}
	}
	link_yield(&self->client_link);
}

void multiplexer_start(struct gateway_connection *connection, struct link *client,
		       struct link *server)
{
	struct multiplexer *self = connection->multiplexer = xcalloc(1, sizeof(*self));

	self->connection = connection;
	link_move(&self->client_link, client, on_ready, self);
	link_move(&self->server_link, server, on_ready, self);
	http2_open(&self->client, &self->client_link, accept_stream, self);
	http2_open(&self->server, &self->server_link, NULL, NULL);
	link_yield(&self->client_link);
}
