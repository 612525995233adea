/*
 * Asks an HTTP or SOCKS5 proxy for a tunnel. It does no I/O: the caller sends `out`, and reads no
 * more than is wanted, because what follows the proxy's reply belongs to the server.
 */
#ifndef CORE_NET_PROXY_HANDSHAKE_H
#define CORE_NET_PROXY_HANDSHAKE_H

#include "core/net/proxy.h"

#define PROXY_WANTED_MAX 257

struct proxy_handshake {
	const struct proxy *proxy;
	struct endpoint to;
	enum { STEP_HTTP, STEP_METHOD, STEP_LOGIN, STEP_REPLY, STEP_ADDRESS } step;
	struct buffer in, out;
	size_t wanted; /* The most bytes to read next. It is 0 once the tunnel is open. */
};

void proxy_handshake_start(struct proxy_handshake *, const struct proxy *,
			   const struct endpoint *to);
/* A length of 0 means that the proxy hung up or stayed silent. */
int proxy_handshake_feed(struct proxy_handshake *, const char *data, size_t length, struct error *);
void proxy_handshake_free(struct proxy_handshake *);

#endif
