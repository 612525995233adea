/* Host names, addresses and patterns for them. Nothing here touches the network. */
#ifndef CORE_POLICY_HOST_H
#define CORE_POLICY_HOST_H

#include <netinet/in.h>
#include <stdint.h>

#include "core/util/text.h"

#define HOST_MAX 253

/* A name, an address or a glob, with a port, or with 0 for none. */
struct endpoint {
	char host[HOST_MAX + 1];
	int port;
};

/*
 * Lowercases a name and drops its final dot, or canonicalises an address. Fails for anything else.
 */
bool host_normalise(char out[HOST_MAX + 1], const char *name);
bool host_is_loopback(const char *host);   /* localhost, or such an address. */
const char *host_domain(const char *host); /* Its last two labels. */
/* Reads HOST, HOST:PORT or [ADDRESS]:PORT. */
int endpoint_parse(struct endpoint *, const char *text, bool allow_globs, struct error *);

char *endpoint_text(const struct endpoint *); /* As a profile spells it, to free. */

/* Whether one of the patterns matches. A pattern without a port matches every port. */
bool hosts_match(const struct strlist *patterns, const char *host, int port);

/* Addresses are IPv6, with IPv4 as ::ffff:a.b.c.d. */
bool address_parse(struct in6_addr *, const char *text);
void address_format(char out[HOST_MAX + 1], const struct in6_addr *);
struct in6_addr address_from_ipv4(uint32_t host_order);
uint32_t address_ipv4(const struct in6_addr *); /* The last four bytes, in host order. */
/* `bits` is at most 32 for a prefix that is written as IPv4, and otherwise 128. */
bool address_is_within(const struct in6_addr *, const char *prefix, int bits);
/* It includes the unspecified address, which also reaches loopback. */
bool address_is_loopback(const struct in6_addr *);
/* "loopback", "link-local", "private" or "reserved"; NULL for an address of the internet. */
const char *address_special_kind(const struct in6_addr *);
/* Whether it is in a range that companies use, and is not a cloud's metadata service. */
bool address_is_intranet(const struct in6_addr *);

union socket_address {
	struct sockaddr any;
	struct sockaddr_in four;
	struct sockaddr_in6 six;
};

/* The family is AF_INET or AF_INET6. With the first, the address has to be an IPv4 one. */
union socket_address socket_address_of(int family, struct in6_addr, int port);
struct in6_addr socket_address_host(const union socket_address *);

#endif
