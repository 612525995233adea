#include "core/supervisor/ports.h"

#include <netinet/tcp.h>
#include <sys/socket.h>

#include "core/util/channel.h"
#include "core/util/file.h"
#include "core/util/loop.h"
#include "core/util/process.h"
#include "core/util/table.h"

#define CONNECT_MS 250

static const int families[] = { AF_INET, AF_INET6 };

struct ports {
	struct ports_spec spec;
	struct table published;
};

struct published {
	struct ports *owner;
	int port;
	struct event *listeners[ARRAY_SIZE(families)];
};

static struct sockaddr_in6 loopback(int family, int port)
{
	union {
		struct sockaddr_in four;
		struct sockaddr_in6 six;
	} address = { .six = { .sin6_family = (sa_family_t)family,
			       .sin6_port = htons((uint16_t)port) } };

	if (family == AF_INET)
		address.four.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	else
		address.six.sin6_addr = in6addr_loopback;
	return address.six;
}

struct ports *ports_new(struct ports_spec spec)
{
	struct ports *self = xcalloc(1, sizeof(*self));

	self->spec = spec;
	return self;
}

void ports_record_listener(struct ports *self, const struct trap *trap)
{
	scoped_free char *key = xasprintf("listen %d", trap->action.net.port);

	if (recorder_is_first(self->spec.recorder, key))
		recorder_add(
			self->spec.recorder,
			EVENT_OF(EVENT_LISTEN, .port = { trap->action.net.port, trap->action.pid,
							 trap->action.command }));
}

static int connect_inside(struct sandbox *sandbox, int port)
{
	for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
		const struct sockaddr_in6 address = loopback(families[i], port);
		scoped_fd int socket = sandbox_socket(sandbox, families[i]);
		int result;

		process_limit_wait(CONNECT_MS);
		result = connect(socket, (const struct sockaddr *)&address, sizeof(address));
		process_limit_wait(0);
		if (result == 0 && file_set_nonblocking(socket) == 0)
			return take_fd(&socket);
	}
	return -1;
}

static void on_inbound(evutil_socket_t listener, short what UNUSED, void *context)
{
	const struct published *published = context;
	struct ports *self = published->owner;
	const struct trap trap = { .action = { .type = ACTION_CONNECT,
					       .net.host = PUBLISHED_HOST,
					       .net.port = published->port } };
	scoped_fd int outside = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	bool has_room = gateway_get_state(self->spec.gateway) == GATEWAY_RUNNING &&
			gateway_events_count(self->spec.events) < CONNECTIONS_MAX;
	scoped_fd int inside =
		outside >= 0 && has_room ? connect_inside(self->spec.sandbox, published->port) : -1;
	int64_t seq = inside < 0
			      ? -1
			      : recorder_add(self->spec.recorder,
					     EVENT_OF(EVENT_INBOUND, .port.port = published->port));

	if (seq < 0) {
		socket_arm_reset(outside);
		return;
	}
	setsockopt(outside, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	setsockopt(inside, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	gateway_events_open(self->spec.events, seq, &trap,
			    &(struct connection_plan){ .opaque = true },
			    (int[]){ inside, outside });
}

static void close_published(void *context)
{
	struct published *published = context;

	for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
		scoped_fd int listener UNUSED =
			published->listeners[i] ? event_get_fd(published->listeners[i]) : -1;

		loop_drop(&published->listeners[i]);
	}
	free(published);
}

static int listen_on(int family, int port)
{
	const struct sockaddr_in6 address = loopback(family, port);
	scoped_fd int listener = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (listener < 0 ||
	    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
	    bind(listener, (const struct sockaddr *)&address, sizeof(address)) < 0 ||
	    listen(listener, SOMAXCONN) < 0)
		return -1;
	return take_fd(&listener);
}

int ports_publish(struct ports *self, int port, struct error *err)
{
	struct published *published;

	if (gateway_get_state(self->spec.gateway) == GATEWAY_GONE)
		return error_set(err, "the gateway kept dying, so the network is closed; stop and "
				      "resume the session to open it");
	if (table_has(&self->published, NUMBER_KEY(port)))
		return 0;
	if (ports_have(self->spec.forwarded, port))
		return error_set(err,
				 "port %d is forwarded to the host, so it cannot be published too",
				 port);
	published = xcalloc(1, sizeof(*published));
	*published = (struct published){ self, .port = port };
	for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
		int listener = listen_on(families[i], port);

		if (listener >= 0) {
			published->listeners[i] =
				loop_on_readable(self->spec.loop, listener, on_inbound, published);
		} else if (families[i] == AF_INET || errno == EADDRINUSE) {
			error_errno(err, "publish port %d on the host's loopback", port);
			close_published(published);
			return error_hint(err, "another session may publish it; use a port from "
					       "1024 up that is free there");
		}
	}
	table_put(&self->published, NUMBER_KEY(port), published);
	recorder_add(self->spec.recorder, EVENT_OF(EVENT_PUBLISH, .port.port = port));
	return 0;
}

int ports_unpublish(struct ports *self, int port, struct error *err)
{
	struct published *published = table_remove(&self->published, NUMBER_KEY(port));

	if (!published)
		return error_set(err, "port %d is not published", port);
	close_published(published);
	recorder_add(self->spec.recorder, EVENT_OF(EVENT_UNPUBLISH, .port.port = port));
	return 0;
}

void ports_close(struct ports *self)
{
	table_free(&self->published, close_published);
}
