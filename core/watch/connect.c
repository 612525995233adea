#include <sys/socket.h>
#include <sys/syscall.h>

#include "core/jail/network.h"
#include "core/policy/gateway_keys.h"
#include "core/policy/host.h"
#include "core/watch/decode.h"

union address {
	struct sockaddr any;
	struct sockaddr_in four;
	struct sockaddr_in6 six;
};

static int option_of(int socket, int name)
{
	int value = -1;

	getsockopt(socket, SOL_SOCKET, name, &value, &(socklen_t){ sizeof(value) });
	return value;
}

/* Whatever goes ahead from here stays inside the jail's own network namespace. */
enum decoded decode_connect(struct action *action, struct call *call, int *socket,
			    struct in6_addr *address)
{
	bool sends = call->number == SYS_sendto;
	const uint64_t *place = call->arguments + (sends ? 4 : 1);
	const struct in6_addr own = address_from_ipv4(JAIL_ADDRESS);
	union address given = { 0 };
	size_t size = MIN((uint32_t)place[1], sizeof(given));
	scoped_fd int fd = -1;

	if (call_read(call, place[0], &given, size) < 0)
		return DECODED_FAILURE;
	if (given.any.sa_family == AF_INET && size >= sizeof(given.four))
		*address = address_from_ipv4(ntohl(given.four.sin_addr.s_addr));
	else if (given.any.sa_family == AF_INET6 &&
		 size >= offsetof(struct sockaddr_in6, sin6_scope_id))
		*address = given.six.sin6_addr;
	else
		return DECODED_NOTHING;
	action->type = ACTION_CONNECT;
	action->port = ntohs(given.four.sin_port);
	action->is_udp = sends;
	action->is_forwarded =
		!sends && address_is_loopback(address) && ports_have(call->forwarded, action->port);
	if ((address_is_loopback(address) && !action->is_forwarded) || !action->port ||
	    IN6_ARE_ADDR_EQUAL(address, &own))
		return DECODED_NOTHING;
	fd = process_take_fd(call->process, (int)call->arguments[0]);
	if (fd < 0)
		return DECODED_FAILURE;
	if (option_of(fd, SO_TYPE) != (sends ? SOCK_DGRAM : SOCK_STREAM) ||
	    option_of(fd, SO_DOMAIN) != given.any.sa_family)
		return DECODED_NOTHING;
	*socket = take_fd(&fd);
	return DECODED_ACTION;
}

int decode_listen(const struct call *call)
{
	scoped_fd int fd = process_take_fd(call->process, (int)call->arguments[0]);
	union address own = { 0 };

	getsockname(fd, &own.any, &(socklen_t){ sizeof(own) });
	return own.any.sa_family == AF_INET || own.any.sa_family == AF_INET6
		       ? ntohs(own.four.sin_port)
		       : 0;
}
