#include "core/gateway/proxy_tls.h"

#include <sys/socket.h>

#include "core/gateway/link.h"
#include "core/gateway/tls.h"
#include "core/util/clock.h"

#define HANDSHAKE_MS 30000
#define CHECK_MS 5000
#define ROUNDS_PER_TURN 32

/* It outlives its connection, until it has sent what that one left. */
struct carrier {
	struct service *service;
	uint64_t id;
	struct gateway_connection *waiting; /* NULL once the proxy is verified. */
	void (*on_verified)(struct gateway_connection *);
	struct link proxy, gateway;
	int gateway_end; /* The other end of `gateway`. The connection owns it. */
	struct event *timer;
	int64_t deadline_ms;
	bool sending;
};

static void stop_sending(struct carrier *self)
{
	if (self->sending)
		service_stop_sending(self->service);
	self->sending = false;
}

static void finish(struct carrier *self)
{
	const struct gateway_connection *connection =
		table_get(&self->service->connections, NUMBER_KEY(self->id));

	/* A socket pair reports a reset only if one end is closed with unread bytes. */
	if (self->proxy.broken && connection && connection->server == self->gateway_end)
		send(self->gateway_end, "", 1, MSG_NOSIGNAL);
	link_close(&self->proxy);
	link_close(&self->gateway);
	close(self->proxy.fd);
	close(self->gateway.fd);
	loop_drop(&self->timer);
	stop_sending(self);
	free(self);
}

/* Returns false if it has freed the carrier. */
static bool check_handshake(struct carrier *self)
{
	struct gateway_connection *connection = self->waiting;
	const struct proxy *proxy = gateway_connection_proxy(connection);

	if (link_is_ready(&self->proxy)) {
		self->waiting = NULL;
		self->on_verified(connection);
	} else if (self->proxy.ended || clock_steady_ms() > self->deadline_ms) {
		gateway_connection_refuse(connection, HTTP_BAD_GATEWAY, "proxy", PROXY_TLS_FAILED,
					  proxy->variable,
					  self->proxy.problem ?: "it did not answer");
		finish(self);
		return false;
	}
	return true;
}

static bool relay(struct link *from, struct link *to)
{
	bool moved = link_read(from) > 0;

	moved |= link_pass(from, to);
	to->closing = from->ended && !from->broken && !from->in.length;
	return link_write(to) || moved;
}

static bool is_over(const struct carrier *self)
{
	if (self->proxy.broken)
		return !self->proxy.in.length && !self->gateway.out.length;
	/* An empty send tells a closed socket pair from one that is only shut down for writing. */
	return self->proxy.write_closed &&
	       (self->gateway.write_closed ||
		(send(self->gateway.fd, "", 0, MSG_NOSIGNAL) < 0 && errno == EPIPE));
}

static void on_ready(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct carrier *self = context;
	bool moved = true;

	self->proxy.may_read = self->gateway.may_read = true;
	for (int round = 0; moved && round < ROUNDS_PER_TURN; round++) {
		moved = relay(&self->proxy, &self->gateway);
		if (self->waiting && !check_handshake(self))
			return;
		moved |= relay(&self->gateway, &self->proxy);
		/* The connection may close without reading all that it was sent. */
		self->gateway.broken = false;
	}
	if (self->proxy.write_closed)
		stop_sending(self);
	if (!self->waiting && is_over(self)) {
		finish(self);
		return;
	}
	link_arm(&self->proxy);
	link_arm(&self->gateway);
	/* Other connections run first. Bytes that are buffered inside OpenSSL cause no event. */
	if (moved)
		event_add(self->timer, &(struct timeval){ 0 });
	else if (self->waiting || self->gateway.ended)
		loop_soon(self->timer, CHECK_MS);
}

void proxy_tls_start(struct gateway_connection *connection, int pair[2],
		     void (*on_verified)(struct gateway_connection *))
{
	struct service *service = connection->service;
	const struct proxy *proxy = gateway_connection_proxy(connection);
	struct carrier *self;
	SSL *tls;

	if (!service->towards_proxy)
		service->towards_proxy = tls_new_verifier(service->config->trusted_pem);
	tls = pair[1] < 0
		      ? NULL
		      : tls_new_client(service->towards_proxy, connection->server, proxy->at.host);
	if (!tls) {
		gateway_connection_refuse(connection, HTTP_BAD_GATEWAY, "proxy", PROXY_TLS_FAILED,
					  proxy->variable, "it could not be set up");
		return;
	}
	self = xcalloc(1, sizeof(*self));
	*self = (struct carrier){ service,
				  connection->id,
				  connection,
				  on_verified,
				  .gateway_end = pair[0],
				  .timer = evtimer_new(service->loop, on_ready, self),
				  .deadline_ms = clock_steady_ms() + HANDSHAKE_MS,
				  .sending = true };
	service->sending++;
	link_open(&self->proxy, service->loop, connection->server, tls, on_ready, self);
	link_open(&self->gateway, service->loop, take_fd(&pair[1]), NULL, on_ready, self);
	connection->server = take_fd(&pair[0]);
	on_ready(-1, 0, self);
}
