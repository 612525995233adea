/* The host's HTTP proxies, from the usual variables. Nothing here touches the network. */
#ifndef CORE_NET_PROXY_H
#define CORE_NET_PROXY_H

#include "core/policy/host.h"
#include "core/util/buffer.h"

struct proxy {
	struct endpoint at;  /* The host is empty if there is none. */
	char *authorization; /* The value of Proxy-Authorization, or NULL. */
};

struct proxies {
	struct proxy items[2]; /* The first is for port 80, and the second for all others. */
	char *exceptions;
};

int proxies_read(struct proxies *, struct error *);
int proxies_choose(const struct proxies *,
		   const struct endpoint *); /* Returns an index, or -1 for none. */
bool proxy_is_excepted(const char *no_proxy, const struct endpoint *);
void endpoint_add(struct buffer *, const struct endpoint *); /* "a.org:443", "[::1]:80". */
/* Appends a CONNECT request. `authorization` may be NULL. */
void proxy_add_connect(struct buffer *, const char *authorization, const struct endpoint *to);

#endif
