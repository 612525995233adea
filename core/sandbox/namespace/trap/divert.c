#include "core/sandbox/namespace/trap/divert.h"

#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include "core/policy/host.h"
#include "core/sandbox/loopback.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/process.h"

/* The handshake over loopback is done before connect returns, unless the jail interferes. */
#define HANDSHAKE_MS 250

union address {
	struct sockaddr any;
	struct sockaddr_in four;
	struct sockaddr_in6 six;
};

static int connect_to_listener(int socket, int family)
{
	union address to = {
		.four = { AF_INET, htons(JAIL_GATEWAY_PORT), { htonl(JAIL_ADDRESS) }, { 0 } }
	};
	const int off = 0;
	int result;

	if (family == AF_INET6) {
		to.six = (struct sockaddr_in6){ AF_INET6, htons(JAIL_GATEWAY_PORT), 0,
						address_from_ipv4(JAIL_ADDRESS), 0 };
		setsockopt(socket, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof(off));
	}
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
	union address own = { 0 }, peer;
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
