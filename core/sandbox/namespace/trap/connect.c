#include <sys/socket.h>
#include <sys/syscall.h>

#include "core/policy/gateway_keys.h"
#include "core/policy/host.h"
#include "core/sandbox/loopback.h"
#include "core/sandbox/namespace/trap/decode.h"
#include "core/util/channel.h"

union socket_address {
	struct sockaddr any;
	struct sockaddr_in four;
	struct sockaddr_in6 six;
};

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

/* A call that yields no action can reach only the jail's own network namespace. */
enum decoded decode_connect(struct action *action, struct trapped_call *call, int *socket,
			    struct in6_addr *address)
{
	bool sends = call->number != SYS_connect;
	const struct in6_addr own = address_from_ipv4(JAIL_ADDRESS);
	union socket_address given = { 0 };
	ssize_t size = read_address(call, &given);
	scoped_fd int fd = -1;

	if (size < 0)
		return DECODED_FAILURE;
	if (given.any.sa_family == AF_INET && (size_t)size >= sizeof(given.four))
		*address = address_from_ipv4(ntohl(given.four.sin_addr.s_addr));
	else if (given.any.sa_family == AF_INET6 &&
		 (size_t)size >= offsetof(struct sockaddr_in6, sin6_scope_id))
		*address = given.six.sin6_addr;
	else
		return DECODED_NOTHING;
	action->type = ACTION_CONNECT;
	action->net.port = ntohs(given.four.sin_port);
	action->net.protocol = sends ? PROTOCOL_UDP : PROTOCOL_TCP;
	action->net.is_forwarded = !sends && address_is_loopback(address) &&
				   ports_have(call->forwarded, action->net.port);
	if ((address_is_loopback(address) && !action->net.is_forwarded) || !action->net.port ||
	    IN6_ARE_ADDR_EQUAL(address, &own))
		return DECODED_NOTHING;
	fd = process_take_fd(call->process, (int)call->arguments[0]);
	if (fd < 0)
		return DECODED_FAILURE;
	if (socket_option(fd, SO_TYPE) != (sends ? SOCK_DGRAM : SOCK_STREAM) ||
	    socket_option(fd, SO_DOMAIN) != given.any.sa_family)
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
	address = family == AF_INET ? address_from_ipv4(ntohl(peer.four.sin_addr.s_addr))
				    : peer.six.sin6_addr;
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
