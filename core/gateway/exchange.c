#include "core/gateway/exchange.h"

#include <openssl/ssl.h>

#include "core/gateway/http2_stream.h"
#include "core/gateway/mcp/http_state.h"
#include "core/gateway/multiplexer.h"
#include "core/gateway/tls.h"
#include "core/util/clock.h"

#define REJECTION_MS 500

static void finish(struct exchange *self)
{
	struct gateway_connection *connection = self->connection;
	bool failed = self->failed;

	exchange_free(self);
	gateway_connection_close(connection, failed);
}

/* Some programs check a certificate only after the handshake, and then disconnect. */
static void check_client(struct exchange *self)
{
	const char *host = self->connection->plan.allowed.host;

	if (self->client.in.length || self->request_side == PHASE_CLOSED)
		self->opened_ms = 0;
	if (!self->opened_ms)
		return;
	if (self->client.problem && !link_is_ready(&self->client))
		exchange_fail(
			self, 502, "inspection",
			"this program cannot be inspected on its way to %s (%s). It has to speak "
			"HTTP, and to trust the certificates in $SSL_CERT_FILE; or else take "
			"the host out of network.inspect and credentials",
			host, self->client.problem);
	else if (self->client.ended && clock_steady_ms() - self->opened_ms < REJECTION_MS)
		exchange_fail(
			self, 502, "inspection",
			"a program hung up on %s without a request. If it rejected the "
			"certificate, it cannot be inspected: have it trust $SSL_CERT_FILE, or "
			"take the host out of network.inspect and credentials",
			host);
}

/* A refused client's input is drained, because closing with unread bytes would reset the reply. */
static bool is_over(struct exchange *self)
{
	if (self->is_relay && self->server.write_closed)
		gateway_connection_stop_sending(self->connection);
	if (self->is_relay)
		return self->failed || (self->server.write_closed && self->client.write_closed);
	if (self->request_side == PHASE_CLOSED) {
		buffer_truncate(&self->client.in, 0);
		if (!self->server.out.length)
			gateway_connection_stop_sending(self->connection);
	}
	return self->failed ||
	       (self->client.write_closed && self->client.ended && !self->server.out.length &&
		self->request_side >=
			(self->response_side == PHASE_CLOSED ? PHASE_CLOSED : PHASE_DONE));
}

/* A half-close or a reset is passed on after the bytes that came before it. */
static bool relay(struct exchange *self, struct link *from, struct link *to)
{
	bool stepped = link_pass(from, to);

	to->closing = from->ended && !from->broken && !from->in.length;
	self->failed |= from->broken && !to->out.length;
	return stepped;
}

/*
 * A client that offers HTTP/2 gets the protocol that the server chooses, so neither is translated.
 * It has no reason to send anything while it waits, so an event on its socket means that it has
 * left.
 */
static void choose_protocol(struct exchange *self)
{
	struct tls_hello *hello = &self->connection->hello;

	if (self->client.may_read) {
		self->failed = true;
	} else if (link_is_ready(&self->server) || self->server.ended) {
		hello->gets_http2 =
			!hello->offers_http1 ||
			(link_is_ready(&self->server) && tls_has_chosen_http2(self->server.tls));
		hello->awaits_server = false;
		self->client.may_read = true;
		self->opened_ms = clock_steady_ms();
	}
}

static bool step(struct exchange *self)
{
	bool stepped = self->is_relay ? relay(self, &self->client, &self->server)
				      : http_request_step(self);

	return (self->is_relay ? relay(self, &self->server, &self->client)
			       : http_response_step(self)) ||
	       stepped;
}

static bool take_turn(struct exchange *self)
{
	const struct tls_hello *hello = &self->connection->hello;
	size_t received = link_read(&self->server), moved, sent;
	bool stepped;

	if (hello->awaits_server)
		choose_protocol(self);
	moved = hello->awaits_server ? 0 : link_read(&self->client);
	check_client(self);
	stepped = !(hello->gets_http2 && (self->client.in.length || !self->client.ended)) &&
		  step(self);
	sent = link_write(&self->server);
	moved += link_write(&self->client);
	gateway_connection_count(self->connection, sent, received);
	return moved || sent || received || stepped;
}

static void switch_to_http2(struct exchange *self)
{
	self->connection->exchange = NULL;
	multiplexer_start(self->connection, &self->client, &self->server);
	exchange_free(self);
}

static void on_ready(evutil_socket_t fd, short what, void *context)
{
	const struct gateway_connection *connection = context;
	struct exchange *self = connection->exchange;

	link_wake(&self->client, fd, what);
	link_wake(&self->server, fd, what);
	for (int round = 0; round < LINK_ROUNDS_PER_TURN; round++) {
		bool progressed = take_turn(self);

		if (is_over(self)) {
			finish(self);
			return;
		}
		if (connection->hello.gets_http2 && self->client.in.length) {
			switch_to_http2(self);
			return;
		}
		if (!progressed) {
			link_arm(&self->client);
			link_arm(&self->server);
			return;
		}
	}
	link_yield(&self->client);
}

static void divert(struct exchange *self, int *broker)
{
	struct gateway_connection *connection = self->connection;

	http2_stream_free(&self->server, NGHTTP2_CANCEL);
	link_close(&self->server);
	if (!self->client.stream)
		close_fd(&connection->server);
	close_fd(&self->broker);
	self->broker = take_fd(broker);
	if (self->request_side != PHASE_HELD)
		connection->plan.proxy = 0;
	link_open(&self->server, connection->service->loop, self->broker, NULL, self->wake,
		  self->owner);
}

void exchange_take_verdict(struct gateway_connection *connection, const struct gateway_order *order,
			   int *broker)
{
	struct exchange *self = connection->multiplexer
					? multiplexer_find(connection->multiplexer, order->stream)
					: connection->exchange;

	if (!self || !self->awaits_verdict)
		return;
	if (*broker >= 0)
		divert(self, broker);
	self->awaits_verdict = false;
	if (self->mcp && order->mcp.is_given)
		self->mcp->route = order->mcp;
	if (order->masks && self->leaks_reported)
		self->leaks.found[self->leaks_reported - 1].is_masked = true;
	if (order->status && self->request_side != PHASE_CLOSED)
		exchange_refuse(self, order->status, order->text);
	self->wake(-1, 0, self->owner);
}

void exchange_start(struct gateway_connection *connection, enum exchange_mode mode)
{
	struct service *service = connection->service;
	bool inspects_tls = mode == EXCHANGE_HTTPS && !connection->plan.carries;
	SSL *server = mode == EXCHANGE_HTTPS ? tls_towards_server(connection) : NULL;
	SSL *client = server && inspects_tls ? tls_towards_client(connection) : NULL;
	struct error err = { .message = "OpenSSL could not set up its TLS" };
	struct exchange *self;

	if ((inspects_tls && !client) || (mode == EXCHANGE_HTTPS && !server) ||
	    (mode != EXCHANGE_RELAY && service_load_rules(service, &err) < 0)) {
		SSL_free(client);
		SSL_free(server);
		gateway_connection_refuse(connection, 502, "inspection",
					  "the connection to %s cannot be read: %s",
					  connection->plan.allowed.host, err.message);
		return;
	}
	self = connection->exchange = exchange_new(connection, on_ready, connection);
	self->is_relay = mode == EXCHANGE_RELAY || connection->plan.carries;
	self->is_tls = inspects_tls;
	self->opened_ms = inspects_tls ? clock_steady_ms() : 0;
	connection->hello.gets_http2 = mode == EXCHANGE_HTTP2;
	link_open(&self->client, service->loop, connection->client, client, on_ready, connection);
	link_open(&self->server, service->loop, connection->server, server, on_ready, connection);
	if (inspects_tls) {
		link_read(&self->client); /* Its hello has arrived. */
		tls_offer_protocols(server, &connection->hello);
	}
	on_ready(-1, 0, connection);
}
