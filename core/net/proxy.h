/* The host's proxies, from the usual variables. Nothing here touches the network. */
#ifndef CORE_NET_PROXY_H
#define CORE_NET_PROXY_H

#include "core/policy/host.h"
#include "core/util/buffer.h"

/* A format, for the proxy's variable and the problem. */
#define PROXY_TLS_FAILED "the TLS of the proxy in %s failed, so nothing was sent: %s"

/* PROXY_SOCKS5 is given addresses. The others resolve names themselves. */
enum proxy_kind { PROXY_HTTP, PROXY_HTTPS, PROXY_SOCKS5, PROXY_SOCKS5H };

struct proxy {
	struct endpoint at; /* The host is empty if there is none. */
	enum proxy_kind kind;
	char variable[16];     /* The one that names it, for messages. */
	char *url;	       /* It may have a password. */
	char *user, *password; /* Both are NULL without a login. */
	char *authorization;   /* The value of Proxy-Authorization, or NULL. */
};

struct proxies {
	struct proxy items[2]; /* The first is for port 80, and the second for all others. */
	char *exceptions;
};

int proxy_parse(struct proxy *, const char *variable, const char *url, struct error *);
void proxy_free(struct proxy *); /* Call it after a failure too. */
bool proxy_is_socks(const struct proxy *);
int proxies_read(struct proxies *, struct error *);
int proxies_choose(const struct proxies *,
		   const struct endpoint *); /* Returns an index, or -1 for none. */
bool proxy_is_excepted(const char *no_proxy, const struct endpoint *);
void endpoint_add(struct buffer *, const struct endpoint *); /* "a.org:443", "[::1]:80". */

#endif
