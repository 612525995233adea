#include "core/supervisor/dial.h"

#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>

#include "core/util/loop.h"

#define ATTEMPT_MS 5000
#define LAST_ATTEMPT_MS 30000

static void look_up(void *context)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM };
	struct dial *dial = context;
	struct addrinfo *found;
	int code = getaddrinfo(dial->to.host, NULL, &hints, &found);

	if (code) {
		dial->problem = gai_strerror(code);
		return;
	}
	for (const struct addrinfo *at = found; at && dial->count < DIAL_ADDRESSES_MAX;
	     at = at->ai_next) {
		const struct sockaddr_in *four = (const void *)at->ai_addr;
		const struct sockaddr_in6 *six = (const void *)at->ai_addr;

		dial->addresses[dial->count++] =
			at->ai_family == AF_INET ? address_from_ipv4(ntohl(four->sin_addr.s_addr))
						 : six->sin6_addr;
	}
	freeaddrinfo(found);
}

static void looked_up(void *context)
{
	const struct dial *dial = context;

	dial->done(dial->context);
}

void dial_resolve(struct dial *dial, struct workers *workers, void (*done)(void *), void *context)
{
	dial->done = done;
	dial->context = context;
	dial->count = address_parse(&dial->addresses[0], dial->to.host);
	if (dial->count)
		done(context);
	else
		workers_run(workers, look_up, looked_up, dial);
}

static int start_connecting(const struct in6_addr *address, int port)
{
	const struct sockaddr_in four = {
		.sin_family = AF_INET,
		.sin_port = htons((uint16_t)port),
		.sin_addr.s_addr = htonl(address_ipv4(address)),
	};
	const struct sockaddr_in6 six = {
		.sin6_family = AF_INET6,
		.sin6_port = four.sin_port,
		.sin6_addr = *address,
	};
	bool is_four = IN6_IS_ADDR_V4MAPPED(address);
	scoped_fd int fd =
		socket(is_four ? AF_INET : AF_INET6, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0 || setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)) < 0 ||
	    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){ 1 }, sizeof(int)) < 0 ||
	    (connect(fd, is_four ? (const struct sockaddr *)&four : (const struct sockaddr *)&six,
		     is_four ? sizeof(four) : sizeof(six)) < 0 &&
	     errno != EINPROGRESS))
		return -1;
	return take_fd(&fd);
}

static void try_next(struct dial *);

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
	try_next(dial);
}

static void try_next(struct dial *dial)
{
	struct timeval limit;

	while (dial->socket < 0 && dial->next < dial->count) {
		dial->socket = start_connecting(&dial->addresses[dial->next++], dial->to.port);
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

void dial_connect(struct dial *dial, struct event_base *loop, void (*done)(void *), void *context)
{
	dial->loop = loop;
	dial->done = done;
	dial->context = context;
	dial->socket = -1;
	try_next(dial);
}
