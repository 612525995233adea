#include "core/supervisor/ports.h"

#include <netinet/tcp.h>
#include <sys/socket.h>

#include "core/supervisor/gateway_events.h"
#include "core/util/channel.h"
#include "core/util/file.h"
#include "core/util/loop.h"
#include "core/util/process.h"

#define CONNECT_MS 250

static const int families[] = { AF_INET, AF_INET6 };

struct published {
	struct network *network;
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

void ports_note_listener(void *context, const struct trap *trap)
{
	struct supervisor *supervisor = context;
	scoped_free char *key = xasprintf("listen %d", trap->action.net.port);

	if (recorder_is_first(supervisor->recorder, key))
		recorder_add(
			supervisor->recorder,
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

static void on_visitor(evutil_socket_t listener, short what UNUSED, void *context)
{
	const struct published *published = context;
	struct network *network = published->network;
	const struct trap trap = { .action = { .type = ACTION_CONNECT,
					       .net.host = PUBLISHED_HOST,
					       .net.port = published->port } };
	scoped_fd int visitor = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	bool has_room = gateway_get_state(network->gateway) == GATEWAY_RUNNING &&
			network->connections.count < NETWORK_CONNECTIONS_MAX;
	scoped_fd int inside =
		visitor >= 0 && has_room
			? connect_inside(network->supervisor->sandbox, published->port)
			: -1;
	int64_t seq = inside < 0
			      ? -1
			      : recorder_add(network->supervisor->recorder,
					     EVENT_OF(EVENT_INBOUND, .port.port = published->port));

	if (seq < 0) {
		socket_arm_reset(visitor);
		return;
	}
	setsockopt(visitor, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	setsockopt(inside, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	gateway_events_open(network, seq, &trap, &(struct connection_plan){ .opaque = true },
			    (int[]){ inside, visitor });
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

int ports_publish(struct network *network, int port, struct error *err)
{
	struct published *published;

	if (gateway_get_state(network->gateway) == GATEWAY_GONE)
		return error_set(err, "the gateway kept dying, so the network is closed; stop and "
				      "resume the session to open it");
	if (table_has(&network->published, NUMBER_KEY(port)))
		return 0;
	if (ports_have(&network->keys.forward, port))
		return error_set(err,
				 "port %d is forwarded to the host, so it cannot be published too",
				 port);
	published = xcalloc(1, sizeof(*published));
	*published = (struct published){ network, .port = port };
	for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
		int listener = listen_on(families[i], port);

		if (listener >= 0) {
			published->listeners[i] = loop_on_readable(network->supervisor->loop,
								   listener, on_visitor, published);
		} else if (families[i] == AF_INET || errno == EADDRINUSE) {
			error_errno(err, "publish port %d on the host's loopback", port);
			close_published(published);
			return error_hint(err, "another session may publish it; use a port from "
					       "1024 up that is free there");
		}
	}
	table_put(&network->published, NUMBER_KEY(port), published);
	recorder_add(network->supervisor->recorder, EVENT_OF(EVENT_PUBLISH, .port.port = port));
	return 0;
}

int ports_unpublish(struct network *network, int port, struct error *err)
{
	struct published *published = table_remove(&network->published, NUMBER_KEY(port));

	if (!published)
		return error_set(err, "port %d is not published", port);
	close_published(published);
	recorder_add(network->supervisor->recorder, EVENT_OF(EVENT_UNPUBLISH, .port.port = port));
	return 0;
}

void ports_close(struct network *network)
{
	table_free(&network->published, close_published);
}
