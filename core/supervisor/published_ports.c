#include "core/supervisor/published_ports.h"

#include <netinet/tcp.h>
#include <sys/socket.h>

#include "core/supervisor/connections.h"
#include "core/util/channel.h"
#include "core/util/file.h"
#include "core/util/loop.h"
#include "core/util/table.h"

#define CONNECT_MS 5000 /* How long a connection waits for room in the backlog of the server. */
#define UNPRIVILEGED_MIN 1024
#define PRIVILEGED_SHIFT 8000 /* 80 becomes 8080, and 443 becomes 8443. */
#define NEARBY_MAX 1000

static const int families[] = { AF_INET, AF_INET6 };

struct published {
	struct published_ports *owner;
	struct port_mapping mapping; /* As it was asked for. */
	int host_port;
	struct event *listeners[ARRAY_SIZE(families)];
};

struct published_ports {
	struct published_ports_spec spec;
	struct table by_jail_port;
	size_t connecting;
};

/* A connection from the host, while its other half is being made in the jail. */
struct inbound {
	struct published_ports *owner;
	int jail_port, outside, inside;
	size_t families_tried;
};

static union socket_address loopback(int family, int port)
{
	return socket_address_of(
		family, family == AF_INET ? address_from_ipv4(INADDR_LOOPBACK) : in6addr_loopback,
		port);
}

static void finish_inbound(struct inbound *inbound, bool is_connected)
{
	const struct published_ports_spec *spec = &inbound->owner->spec;
	const struct trap trap = { .action = { .type = ACTION_CONNECT,
					       .net.host = PUBLISHED_HOST,
					       .net.port = inbound->jail_port } };
	scoped_fd int outside = inbound->outside, inside = inbound->inside;
	int64_t seq = -1;

	if (is_connected && gateway_get_state(spec->gateway) == GATEWAY_RUNNING)
		seq = recorder_add(spec->recorder,
				   EVENT_OF(EVENT_INBOUND, .port.port = inbound->jail_port));
	inbound->owner->connecting--;
	free(inbound);
	if (seq < 0) {
		socket_arm_reset(outside);
		return;
	}
	setsockopt(outside, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	setsockopt(inside, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	gateway_events_open(spec->events, seq, &trap, &(struct connection_plan){ .opaque = true },
			    (int[]){ inside, outside });
}

static void connect_inside(struct inbound *);

static void on_connected(evutil_socket_t inside, short what, void *inbound)
{
	int code = 0;
	socklen_t length = sizeof(code);

	if (what & EV_TIMEOUT)
		finish_inbound(inbound, false);
	else if (getsockopt(inside, SOL_SOCKET, SO_ERROR, &code, &length) == 0 && !code)
		finish_inbound(inbound, true);
	else
		connect_inside(inbound);
}

/* It must not block: the backlog of a server in a paused jail fills up. */
static void connect_inside(struct inbound *inbound)
{
	const struct published_ports_spec *spec = &inbound->owner->spec;
	const struct timeval limit = loop_duration(CONNECT_MS);

	while (inbound->families_tried < ARRAY_SIZE(families)) {
		const int family = families[inbound->families_tried++];
		const union socket_address address = loopback(family, inbound->jail_port);
		scoped_fd int refused UNUSED = inbound->inside;

		inbound->inside = sandbox_socket(spec->sandbox, family);
		if (file_set_nonblocking(inbound->inside) == 0 &&
		    (connect(inbound->inside, &address.any, sizeof(address)) == 0 ||
		     errno == EINPROGRESS) &&
		    event_base_once(spec->loop, inbound->inside, EV_WRITE, on_connected, inbound,
				    &limit) == 0)
			return;
	}
	finish_inbound(inbound, false);
}

static void on_inbound(evutil_socket_t listener, short what UNUSED, void *context)
{
	const struct published *published = context;
	struct published_ports *owner = published->owner;
	const int outside = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	struct inbound *inbound;

	if (outside < 0)
		return;
	inbound = xcalloc(1, sizeof(*inbound));
	*inbound = (struct inbound){ owner, published->mapping.jail, outside, .inside = -1 };
	if (gateway_events_count(owner->spec.events) + owner->connecting++ < CONNECTIONS_MAX)
		connect_inside(inbound);
	else
		finish_inbound(inbound, false);
}

static void stop_listening(struct published *published)
{
	for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
		scoped_fd int listener UNUSED =
			published->listeners[i] ? event_get_fd(published->listeners[i]) : -1;

		loop_drop(&published->listeners[i]);
	}
}

static void close_published(void *published)
{
	if (published)
		stop_listening(published);
	free(published);
}

static int listen_on(int family, int port)
{
	const union socket_address address = loopback(family, port);
	scoped_fd int listener = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (listener < 0 ||
	    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
	    bind(listener, &address.any, sizeof(address)) < 0 || listen(listener, SOMAXCONN) < 0)
		return -1;
	return take_fd(&listener);
}

/*
 * Returns 0 or an errno. A browser may try either address for localhost, so a port that another
 * program has on one of them is taken. A host without IPv6 needs only the first.
 */
static int start_listening(struct published *published, int port)
{
	const struct published_ports_spec *spec = &published->owner->spec;

	/* The jail's connections to a forwarded port would come back to the jail. */
	if (ports_have(&spec->keys->forward, port))
		return EADDRINUSE;
	for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
		int listener = listen_on(families[i], port), code = errno;

		if (listener >= 0) {
			published->listeners[i] =
				loop_on_readable(spec->loop, listener, on_inbound, published);
		} else if (families[i] == AF_INET || code == EADDRINUSE) {
			stop_listening(published);
			return code;
		}
	}
	published->host_port = port;
	return 0;
}

static bool is_wanted_by_profile(const struct gateway_keys *keys, int port)
{
	array_foreach(const struct port_mapping, mapping, keys->mappings, keys->publish.count)
		if (port_mapping_wanted(*mapping) == port)
			return true;
	return false;
}

/* Returns 0 or an errno. `old` is the jail port's present mapping, or NULL. It may keep its port.
 */
static int listen_nearby(struct published *published, const struct published *old)
{
	int port = port_mapping_wanted(published->mapping), code = start_listening(published, port);

	if (code && port < UNPRIVILEGED_MIN)
		port += PRIVILEGED_SHIFT - 1;
	for (int i = 0; i < NEARBY_MAX && (code == EADDRINUSE || code == EACCES); i++) {
		port = port < UINT16_MAX ? port + 1 : UINT16_MAX - NEARBY_MAX;
		if (old && old->host_port == port)
			return EALREADY;
		if (!is_wanted_by_profile(published->owner->spec.keys, port))
			code = start_listening(published, port);
	}
	return code;
}

int published_ports_add(struct published_ports *self, struct port_mapping mapping,
			struct error *err)
{
	const struct published *old = table_get(&self->by_jail_port, NUMBER_KEY(mapping.jail));
	struct published *published;
	int code;

	if (gateway_get_state(self->spec.gateway) == GATEWAY_GONE)
		return error_set(err, "the gateway kept dying, so the network is closed; stop and "
				      "resume the session to open it");
	if (old && (!mapping.host || mapping.host == old->host_port))
		return old->host_port;
	if (ports_have(&self->spec.keys->forward, mapping.jail))
		return error_set(err,
				 "port %d is forwarded to the host, so it cannot be published too",
				 mapping.jail);
	published = xcalloc(1, sizeof(*published));
	*published = (struct published){ self, .mapping = mapping };
	code = listen_nearby(published, old);
	if (code) {
		free(published);
		if (old && code == EALREADY)
			return old->host_port;
		errno = code;
		return error_errno(err,
				   "publish port %d on the host's loopback, at or near port %d",
				   mapping.jail, port_mapping_wanted(mapping));
	}
	close_published(table_put(&self->by_jail_port, NUMBER_KEY(mapping.jail), published));
	recorder_add(self->spec.recorder,
		     EVENT_OF(EVENT_PUBLISH,
			      .port = { mapping.jail, .host_port = published->host_port }));
	return published->host_port;
}

/* Returns the jail's port for a number that is a published port there or on the host, or else 0. */
static int find_jail_port(const struct published_ports *self, int port)
{
	if (published_ports_have(self, port))
		return port;
	table_foreach(entry, &self->by_jail_port) {
		const struct published *published = entry->value;

		if (published->host_port == port)
			return published->mapping.jail;
	}
	return 0;
}

int published_ports_remove(struct published_ports *self, struct port_mapping mapping,
			   struct error *err)
{
	int port = mapping.host ? mapping.jail : find_jail_port(self, mapping.jail);

	if (!published_ports_have(self, port))
		return error_set(err, "port %d is not published", mapping.jail);
	close_published(table_remove(&self->by_jail_port, NUMBER_KEY(port)));
	recorder_add(self->spec.recorder, EVENT_OF(EVENT_UNPUBLISH, .port.port = port));
	return 0;
}

bool published_ports_have(const struct published_ports *self, int jail_port)
{
	return table_has(&self->by_jail_port, NUMBER_KEY(jail_port));
}

int published_ports_check_forward(const struct published_ports *self, int port, struct error *err)
{
	if (!find_jail_port(self, port))
		return 0;
	return error_set(err,
			 "port %d is published, so it cannot be forwarded too; first run "
			 "'fumehood publish --stop %d'",
			 port, port);
}

int published_ports_open(struct published_ports **out, struct published_ports_spec spec,
			 struct error *err)
{
	struct published_ports *self = *out = xcalloc(1, sizeof(*self));

	self->spec = spec;
	array_foreach(const struct port_mapping, mapping, spec.keys->mappings,
		      spec.keys->publish.count) {
		int host_port = published_ports_add(self, *mapping, err);
		scoped_free char *where = port_mapping_describe(*mapping, host_port);

		if (host_port < 0)
			return -1;
		if (host_port != port_mapping_wanted(*mapping))
			recorder_notice(spec.recorder, "%s", where);
	}
	return 0;
}

void published_ports_close(struct published_ports *self)
{
	table_free(&self->by_jail_port, close_published);
}
