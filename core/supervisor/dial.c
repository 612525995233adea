#include "core/supervisor/dial.h"

#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>

#include "core/util/file.h"

#define ATTEMPT_MS 5000
#define LAST_ATTEMPT_MS 30000

void dial_look_up(struct dial *dial)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM };
	struct addrinfo *found;
	int code = getaddrinfo(dial->to.host, NULL, &hints, &found);

	if (code) {
		dial->problem = gai_strerror(code);
		return;
	}
	for (const struct addrinfo *at = found; at && dial->count < DIAL_ADDRESSES_MAX;
	     at = at->ai_next)
		dial->addresses[dial->count++] = socket_address_host((const void *)at->ai_addr);
	freeaddrinfo(found);
}

int dial_address(struct sandbox *jail, const struct sockaddr *to)
{
	scoped_fd int fd = jail ? sandbox_socket(jail, to->sa_family)
				: socket(to->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd < 0 || file_set_nonblocking(fd) < 0 ||
	    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)) < 0 ||
	    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){ 1 }, sizeof(int)) < 0 ||
	    (connect(fd, to, sizeof(union socket_address)) < 0 && errno != EINPROGRESS))
		return -1;
	return take_fd(&fd);
}

static void try_next_address(struct dial *);

static void on_connect_done(evutil_socket_t fd, short what, void *context)
{
	struct dial *dial = context;
	int code = ETIMEDOUT;

	if (what & EV_WRITE)
		getsockopt(fd, SOL_SOCKET, SO_ERROR, &code, &(socklen_t){ sizeof(code) });
	if (code == 0) {
		dial->done(dial->context);
		return;
	}
	dial->problem = strerror(code);
	close_fd(&dial->socket);
	try_next_address(dial);
}

static void try_next_address(struct dial *dial)
{
	struct timeval limit;

	while (dial->socket < 0 && dial->next < dial->count) {
		const struct in6_addr *address = &dial->addresses[dial->next++];
		const int family = IN6_IS_ADDR_V4MAPPED(address) ? AF_INET : AF_INET6;
		const union socket_address to = socket_address_of(family, *address, dial->to.port);

		dial->socket = dial_address(dial->jail, &to.any);
		if (dial->socket < 0)
			dial->problem = strerror(errno);
	}
	limit = loop_duration(dial->next < dial->count ? ATTEMPT_MS : LAST_ATTEMPT_MS);
	if (dial->socket < 0)
		dial->done(dial->context);
	else if (poll(&(struct pollfd){ dial->socket, POLLOUT, 0 }, 1, 0) > 0)
		on_connect_done(dial->socket, EV_WRITE, dial); /* Loopback connects at once. */
	else
		event_base_once(dial->loop, dial->socket, EV_WRITE, on_connect_done, dial, &limit);
}

void dial_connect(struct dial *dial, struct event_base *loop, struct sandbox *jail,
		  void (*done)(void *context), void *context)
{
	dial->loop = loop;
	dial->jail = jail;
	dial->done = done;
	dial->context = context;
	try_next_address(dial);
}
