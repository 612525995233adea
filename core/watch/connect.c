#include <sys/socket.h>

#include "core/policy/host.h"
#include "core/watch/decode.h"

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
	union {
		struct sockaddr_in four;
		struct sockaddr_in6 six;
	} given = { 0 };
	size_t size = MIN((uint32_t)call->arguments[2], sizeof(given));
	scoped_fd int fd = -1;

	if (call_read(call, call->arguments[1], &given, size) < 0)
		return DECODED_FAILURE;
	if (given.four.sin_family == AF_INET && size >= sizeof(given.four))
		*address = address_from_ipv4(ntohl(given.four.sin_addr.s_addr));
	else if (given.six.sin6_family == AF_INET6 &&
		 size >= offsetof(struct sockaddr_in6, sin6_scope_id))
		*address = given.six.sin6_addr;
	else
		return DECODED_NOTHING;
	if (address_is_loopback(address) || !given.four.sin_port)
		return DECODED_NOTHING;
	fd = process_take_fd(call->process, (int)call->arguments[0]);
	if (fd < 0)
		return DECODED_FAILURE;
	if (option_of(fd, SO_TYPE) != SOCK_STREAM ||
	    option_of(fd, SO_DOMAIN) != given.four.sin_family)
		return DECODED_NOTHING;
	action->type = ACTION_CONNECT;
	action->port = ntohs(given.four.sin_port);
	*socket = take_fd(&fd);
	return DECODED_ACTION;
}
