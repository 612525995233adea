#include <arpa/nameser.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "core/policy/gateway_keys.h"
#include "core/policy/host.h"
#include "core/sandbox/loopback.h"
#include "core/sandbox/namespace/trap/decode.h"
#include "core/util/channel.h"
#include "core/util/clock.h"
#include "core/util/process.h"

/* The handshake over loopback is done before connect returns, unless the jail interferes. */
#define HANDSHAKE_MS 250

/* Returns the size of the call's address, or -1. For sendmmsg, it reads the first message's. */
static ssize_t read_address(struct trapped_call *call, union socket_address *out)
{
	const uint64_t *place = call->arguments + (call->number == SYS_sendto ? 4 : 1);
	uint64_t at = place[0];
	uint32_t size = (uint32_t)place[1];
	struct msghdr message;

	if (call->number == SYS_sendmsg || call->number == SYS_sendmmsg) {
		if (call_read(call, at, &message, sizeof(message)) < 0 || !message.msg_name)
			return 0;
		at = (uintptr_t)message.msg_name;
		size = message.msg_namelen;
	}
	size = MIN(size, (uint32_t)sizeof(*out));
	return call_read(call, at, out, size) < 0 ? -1 : (ssize_t)size;
}

static bool is_name_server(const struct in6_addr *address, int port)
{
	return port == NS_DEFAULTPORT && address_is_within(address, JAIL_DNS_ADDRESS, 32);
}

static bool is_ping(int socket)
{
	int protocol = socket_option(socket, SO_PROTOCOL);

	return protocol == IPPROTO_ICMP || protocol == IPPROTO_ICMPV6;
}

static bool passes_sockets(const struct mount_plan *plan)
{
	for (size_t i = 0; i < plan->steps.count; i++)
		if (plan->steps.items[i].kind == MOUNT_SOCKET)
			return true;
	return false;
}

static enum decoded decode_unix(struct action *action, struct trapped_call *call, int *socket)
{
	const size_t start = offsetof(struct sockaddr_un, sun_path);
	const size_t size = (uint32_t)call->arguments[2];
	char path[sizeof(struct sockaddr_un)] = "";
	scoped_location place = { 0 };
	const struct mount_step *step;

	if (!passes_sockets(call->spec->plan) || size <= start ||
	    size > sizeof(struct sockaddr_un) ||
	    call_read(call, call->arguments[1] + start, path, size - start) < 0 || !*path ||
	    resolve_path(&place, call, AT_FDCWD, path, true) < 0)
		return DECODED_NOTHING;
	step = plan_step_at(call->spec->plan, place.path);
	if (!step || step->kind != MOUNT_SOCKET || !text_equal(step->target, place.path))
		return DECODED_NOTHING;
	*socket = process_take_fd(call->process, (int)call->arguments[0]);
	if (*socket < 0)
		return DECODED_FAILURE;
	if (socket_option(*socket, SO_DOMAIN) != AF_UNIX)
		return DECODED_NOTHING;
	action->type = ACTION_CONNECT;
	action->net.path = xstrdup(step->target);
	return DECODED_ACTION;
}

/* A call that yields no action can reach only the jail's own network namespace. */
enum decoded decode_connect(struct action *action, struct trapped_call *call, int *socket,
			    struct in6_addr *address)
{
	bool sends = call->number != SYS_connect, asks_name;
	const struct in6_addr own = address_from_ipv4(JAIL_ADDRESS);
	union socket_address given = { 0 };
	ssize_t size = read_address(call, &given);
	scoped_fd int fd = -1;
	int type;

	if (size < 0)
		return DECODED_FAILURE;
	if (!sends && given.any.sa_family == AF_UNIX)
		return decode_unix(action, call, socket);
	if (!(given.any.sa_family == AF_INET && (size_t)size >= sizeof(given.four)) &&
	    !(given.any.sa_family == AF_INET6 &&
	      (size_t)size >= offsetof(struct sockaddr_in6, sin6_scope_id)))
		return DECODED_NOTHING;
	*address = socket_address_host(&given);
	action->type = ACTION_CONNECT;
	action->net.port = ntohs(given.four.sin_port);
	action->net.is_forwarded = !sends && address_is_loopback(address) &&
				   (ports_have(call->spec->forwarded, action->net.port) ||
				    ports_have(call->spec->inspected, action->net.port));
	asks_name = is_name_server(address, action->net.port);
	if ((address_is_loopback(address) && !action->net.is_forwarded && !asks_name) ||
	    IN6_ARE_ADDR_EQUAL(address, &own))
		return DECODED_NOTHING;
	fd = process_take_fd(call->process, (int)call->arguments[0]);
	if (fd < 0)
		return DECODED_FAILURE;
	type = socket_option(fd, SO_TYPE);
	if (socket_option(fd, SO_DOMAIN) != given.any.sa_family)
		return DECODED_NOTHING;
	/* Every address is routed to the jail's loopback, which would answer a ping itself. */
	if (is_ping(fd) && !address_is_loopback(address))
		action->net.protocol = PROTOCOL_ICMP;
	else if (asks_name && (type == SOCK_DGRAM || !sends))
		action->net.protocol = PROTOCOL_DNS;
	else if (action->net.port && type == (sends ? SOCK_DGRAM : SOCK_STREAM))
		action->net.protocol = sends ? PROTOCOL_UDP : PROTOCOL_TCP;
	else
		return DECODED_NOTHING;
	*socket = take_fd(&fd);
	return DECODED_ACTION;
}

bool decode_leaves_jail(const struct process *process, int stream)
{
	scoped_fd int fd = process_take_fd(process, stream);
	int family = socket_option(fd, SO_DOMAIN);
	const struct in6_addr own = address_from_ipv4(JAIL_ADDRESS);
	union socket_address peer = { 0 };
	socklen_t size = family == AF_INET ? sizeof(peer.four) : sizeof(peer.six);
	struct in6_addr address;

	if ((family != AF_INET && family != AF_INET6) || socket_option(fd, SO_ACCEPTCONN) > 0)
		return false;
	/* Unlike getpeername(), this also answers after a reset. */
	if (getsockopt(fd, SOL_SOCKET, SO_PEERNAME, &peer, &size) < 0)
		return true;
	address = socket_address_host(&peer);
	return ntohs(peer.four.sin_port) == JAIL_GATEWAY_PORT ||
	       !(address_is_loopback(&address) || IN6_ARE_ADDR_EQUAL(&address, &own));
}

int decode_listen(const struct trapped_call *call)
{
	scoped_fd int fd = process_take_fd(call->process, (int)call->arguments[0]);
	union socket_address own = { 0 };

	getsockname(fd, &own.any, &(socklen_t){ sizeof(own) });
	return own.any.sa_family == AF_INET || own.any.sa_family == AF_INET6
		       ? ntohs(own.four.sin_port)
		       : 0;
}

static int connect_to_listener(int socket, int family)
{
	const union socket_address to =
		socket_address_of(family, address_from_ipv4(JAIL_ADDRESS), JAIL_GATEWAY_PORT);
	const int off = 0;
	int result;

	if (family == AF_INET6)
		setsockopt(socket, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof(off));
	/* With this option the handshake would wait for the first write. */
	setsockopt(socket, IPPROTO_TCP, TCP_FASTOPEN_CONNECT, &off, sizeof(off));
	process_limit_wait(HANDSHAKE_MS);
	result = connect(socket, &to.any, sizeof(to)) == 0 ? 0 : errno;
	process_limit_wait(0);
	return result == EINTR ? ETIMEDOUT : result;
}

/* Other connections in the queue came without a trapped connect, so they are dropped. */
static int accept_from(int listener, in_port_t port)
{
	int64_t deadline = clock_steady_ms() + HANDSHAKE_MS;

	do {
		struct sockaddr_in peer = { 0 };
		scoped_fd int fd =
			accept4(listener, (struct sockaddr *)&peer, &(socklen_t){ sizeof(peer) },
				SOCK_NONBLOCK | SOCK_CLOEXEC);

		if (fd >= 0 && peer.sin_port == port)
			return take_fd(&fd);
		if (fd < 0 && errno != EAGAIN && errno != ECONNABORTED)
			return -1;
		if (fd < 0)
			poll(&(struct pollfd){ listener, POLLIN, 0 }, 1, HANDSHAKE_MS);
	} while (clock_steady_ms() < deadline);
	errno = ETIMEDOUT;
	return -1;
}

int divert_connect(struct trap *trap, int *code)
{
	scoped_fd int socket = take_fd(&trap->socket);
	union socket_address own = { 0 }, peer;
	int fd;
	/* Some clients call connect again to learn how the first call went. */
	bool again = getpeername(socket, &peer.any, &(socklen_t){ sizeof(peer) }) == 0;

	getsockname(socket, &own.any, &(socklen_t){ sizeof(own) });
	*code = connect_to_listener(socket, own.any.sa_family);
	if (again || (*code && *code != EINPROGRESS))
		return -1;
	getsockname(socket, &own.any, &(socklen_t){ sizeof(own) });
	fd = accept_from(trap->sandbox->listener, own.four.sin_port);
	if (fd < 0)
		*code = errno;
	else
		setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	return fd;
}
