#include "core/gateway/exchange.h"

#include <openssl/ssl.h>

#include "core/gateway/exchange_state.h"
#include "core/gateway/tls.h"
#include "core/util/clock.h"

#define ROUNDS_PER_TURN 32
#define REJECTION_MS 500
#define TRAFFIC_REPORT_MS 1000

static void finish(struct exchange *self)
{
	conversation_end(&self->conversation);
	link_close(&self->client);
	link_close(&self->server);
	http_request_clear(self);
	http_clear(&self->response);
	loop_drop(&self->scan_timer);
	buffer_free(&self->unscrubbed);
	scrubber_free(&self->scrubber);
	gateway_connection_close(self->connection, self->failed);
	free(self);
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
			"HTTP/1.1, and to trust the certificates in $SSL_CERT_FILE; or else take "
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

static bool take_turn(struct exchange *self)
{
	size_t moved = link_read(&self->client), received = link_read(&self->server), sent;
	bool stepped;

	check_client(self);
	stepped = self->is_relay ? relay(self, &self->client, &self->server)
				 : http_request_step(self);
	stepped |= self->is_relay ? relay(self, &self->server, &self->client)
				  : http_response_step(self);
	sent = link_write(&self->server);
	moved += link_write(&self->client);
	self->connection->sent += sent;
	self->connection->received += received;
	if (sent || received)
		loop_soon(self->connection->service->traffic_timer, TRAFFIC_REPORT_MS);
	return moved || sent || received || stepped;
}

static void pump(struct exchange *self)
{
	for (int round = 0; round < ROUNDS_PER_TURN; round++) {
		bool progressed = take_turn(self);

		if (is_over(self)) {
			finish(self);
			return;
		}
		if (!progressed) {
			link_arm(&self->client);
			link_arm(&self->server);
			return;
		}
	}
	/* Other connections run first. The timeout resumes this one, because bytes that are
	 * buffered inside OpenSSL cause no event. */
	event_add(self->client.writable, &(struct timeval){ 0 });
}

static void on_ready(evutil_socket_t fd, short what, void *context)
{
	struct exchange *self = context;

	(fd == self->client.fd ? &self->client : &self->server)->may_read = true;
	if (what & EV_TIMEOUT)
		event_del(self->client.writable);
	pump(self);
}

static void on_scan_due(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct exchange *self = context;

	self->is_scan_due = self->is_overdue = true;
	pump(self);
}

void exchange_take_verdict(struct exchange *self, const struct gateway_order *order, int *broker)
{
	struct gateway_connection *connection = self->connection;

	if (!self->awaits_verdict)
		return;
	if (*broker >= 0) {
		link_close(&self->server);
		close_fd(&connection->server);
		connection->server = take_fd(broker);
		connection->plan.proxy = 0;
		link_open(&self->server, connection->service->loop, connection->server, NULL,
			  on_ready, self);
	}
	self->awaits_verdict = false;
	if (order->masks && self->leaks_reported)
		self->leaks.found[self->leaks_reported - 1].is_masked = true;
	if (order->status && self->request_side != PHASE_CLOSED)
		exchange_refuse(self, order->status, order->text);
	pump(self);
}

void exchange_start(struct gateway_connection *connection, enum exchange_mode mode)
{
	struct service *service = connection->service;
	bool inspects_tls = mode == EXCHANGE_HTTPS;
	SSL *server = inspects_tls ? tls_towards_server(connection) : NULL;
	SSL *client = server ? tls_towards_client(connection) : NULL;
	struct error err = { .message = "OpenSSL could not set up its TLS" };
	struct exchange *self;

	if ((inspects_tls && !client) ||
	    (mode != EXCHANGE_RELAY && service_load_rules(service, &err) < 0)) {
		SSL_free(client);
		SSL_free(server);
		gateway_connection_refuse(connection, 502, "inspection",
					  "the connection to %s cannot be read: %s",
					  connection->plan.allowed.host, err.message);
		return;
	}
	self = connection->exchange = xcalloc(1, sizeof(*self));
	self->connection = connection;
	self->is_relay = mode == EXCHANGE_RELAY;
	self->opened_ms = inspects_tls ? clock_steady_ms() : 0;
	self->leaks = (struct leak_scan){ .scanner = service->scanner, .values = &service->values };
	self->body.leaks = &self->leaks;
	self->scan_timer = evtimer_new(service->loop, on_scan_due, self);
	link_open(&self->client, service->loop, connection->client, client, on_ready, self);
	link_open(&self->server, service->loop, connection->server, server, on_ready, self);
	pump(self);
}
