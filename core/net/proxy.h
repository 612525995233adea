/* The host's HTTP proxies, from the usual variables. Nothing here touches the network. */
#ifndef CORE_NET_PROXY_H
#define CORE_NET_PROXY_H

#include "core/policy/host.h"
#include "core/util/buffer.h"

struct proxy {
	struct endpoint at;  /* The host is empty if there is none. */
	char *authorization; /* A header's value, or NULL. */
};

struct proxies {
	struct proxy items[2]; /* For port 80, and for every other. */
	char *exceptions;
};

int proxies_read(struct proxies *, struct error *);
int proxies_choose(const struct proxies *, const struct endpoint *); /* An index, or -1 to dial. */
bool proxy_is_excepted(const char *no_proxy, const struct endpoint *);
void endpoint_add(struct buffer *, const struct endpoint *); /* "a.org:443", "[::1]:80". */
/* The request for a tunnel. */
void proxy_add_connect(struct buffer *, const char *authorization, const struct endpoint *to);

#endif
