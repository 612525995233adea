#include "core/policy/host.h"

#include <arpa/inet.h>

#include "core/policy/glob.h"
#include "core/util/text.h"

#define LABEL_MAX 63

/* From IANA's registries of special-purpose addresses. */
static const struct {
	const char *prefix;
	int bits;
	const char *kind;
} special_ranges[] = {
	{ "0.0.0.0", 8, "loopback" },	     { "127.0.0.0", 8, "loopback" },
	{ "10.0.0.0", 8, "private" },	     { "100.64.0.0", 10, "private" },
	{ "172.16.0.0", 12, "private" },     { "192.168.0.0", 16, "private" },
	{ "169.254.0.0", 16, "link-local" }, { "192.0.0.0", 24, "reserved" },
	{ "198.18.0.0", 15, "reserved" },    { "224.0.0.0", 3, "reserved" },
	{ "::", 127, "loopback" },	     { "::", 96, "reserved" },
	{ "64:ff9b:1::", 48, "private" },    { "fc00::", 7, "private" },
	{ "fe80::", 10, "link-local" },	     { "fec0::", 10, "private" },
	{ "ff00::", 8, "reserved" },
};

struct in6_addr address_from_ipv4(uint32_t host_order)
{
	return (struct in6_addr){ .s6_addr32 = { 0, 0, htonl(0xffff), htonl(host_order) } };
}

uint32_t address_ipv4(const struct in6_addr *address)
{
	return ntohl(address->s6_addr32[3]);
}

bool address_parse(struct in6_addr *address, const char *text)
{
	struct in_addr ipv4;

	if (inet_pton(AF_INET, text, &ipv4) != 1)
		return inet_pton(AF_INET6, text, address) == 1;
	*address = address_from_ipv4(ntohl(ipv4.s_addr));
	return true;
}

void address_format(char out[HOST_MAX + 1], const struct in6_addr *address)
{
	if (IN6_IS_ADDR_V4MAPPED(address))
		inet_ntop(AF_INET, &address->s6_addr32[3], out, HOST_MAX + 1);
	else
		inet_ntop(AF_INET6, address, out, HOST_MAX + 1);
}

bool address_is_within(const struct in6_addr *address, const char *prefix, int bits)
{
	struct in6_addr start;

	if (!address_parse(&start, prefix))
		return false;
	bits += strchr(prefix, ':') ? 0 : 96;
	for (int i = 0; i < bits; i++)
		if ((address->s6_addr[i / 8] ^ start.s6_addr[i / 8]) & (0x80 >> i % 8))
			return false;
	return true;
}

bool address_is_loopback(const struct in6_addr *address)
{
	if (IN6_IS_ADDR_V4MAPPED(address))
		return address_ipv4(address) >> 24 == 127 || address_ipv4(address) == 0;
	return IN6_IS_ADDR_LOOPBACK(address) || IN6_IS_ADDR_UNSPECIFIED(address);
}

const char *address_special_kind(const struct in6_addr *address)
{
	struct in6_addr inner = *address;

	/* NAT64 and 6to4 carry an IPv4 address, which is where the packets end up. */
	if (address_is_within(address, "64:ff9b::", 96))
		inner = address_from_ipv4(address_ipv4(address));
	else if (address_is_within(address, "2002::", 16))
		inner = address_from_ipv4((uint32_t)ntohs(address->s6_addr16[1]) << 16 |
					  ntohs(address->s6_addr16[2]));
	for (size_t i = 0; i < ARRAY_SIZE(special_ranges); i++)
		if (address_is_within(&inner, special_ranges[i].prefix, special_ranges[i].bits))
			return special_ranges[i].kind;
	return NULL;
}

bool address_is_intranet(const struct in6_addr *address)
{
	/* The metadata services of Alibaba, Amazon, Google, Linode, Oracle and Scaleway. */
	if (address_is_within(address, "100.100.100.200", 32) ||
	    address_is_within(address, "fd00:ec2::", 32) ||
	    address_is_within(address, "fd20:ce::254", 128) ||
	    address_is_within(address, "fd00:a9fe:a9fe::", 48) ||
	    address_is_within(address, "fd00:c1::a9fe:a9fe", 128) ||
	    address_is_within(address, "fd00:42::42", 128))
		return false;
	return (IN6_IS_ADDR_V4MAPPED(address) || address_is_within(address, "fc00::", 7)) &&
	       text_equal(address_special_kind(address), "private");
}

static bool normalise(char out[HOST_MAX + 1], const char *name, const char *extra)
{
	size_t length = strlen(name), label = 0;
	struct in6_addr address;

	if (address_parse(&address, name)) {
		address_format(out, &address);
		return true;
	}
	length -= length && name[length - 1] == '.';
	if (length > HOST_MAX)
		return false;
	for (size_t i = 0; i < length; i++) {
		char c = (char)(name[i] >= 'A' && name[i] <= 'Z' ? name[i] | 0x20 : name[i]);

		if (c == '.' ? !label : label == LABEL_MAX)
			return false;
		if (!(c >= 'a' && c <= 'z') && !strchr("0123456789.-_", c) && !strchr(extra, c))
			return false;
		label = c == '.' ? 0 : label + 1;
		out[i] = c;
	}
	out[length] = '\0';
	return label > 0;
}

bool host_normalise(char out[HOST_MAX + 1], const char *name)
{
	return normalise(out, name, "");
}

const char *host_domain(const char *host)
{
	const char *domain = host + strlen(host);

	for (int dots = 0; domain > host && (domain[-1] != '.' || ++dots < 2);)
		domain--;
	return domain;
}

bool host_is_loopback(const char *host)
{
	struct in6_addr address;

	return address_parse(&address, host) ? address_is_loopback(&address)
					     : text_equal(host, "localhost");
}

int endpoint_parse(struct endpoint *endpoint, const char *text, bool allow_globs, struct error *err)
{
	const char *colon = strrchr(text, ':');
	bool bracketed = *text == '[';
	bool has_port = colon && (bracketed ? colon[-1] == ']' : colon == strchr(text, ':'));
	scoped_free char *host = xstrndup(text, has_port ? (size_t)(colon - text) : strlen(text));
	uint64_t port = 0;

	if (strchr(text, '/'))
		return error_set(err,
				 "'%s' is not a host; give a name or an address alone, like "
				 "example.org or example.org:8443",
				 text);
	if (has_port && (!text_number(colon + 1, UINT16_MAX, &port) || !port))
		return error_set(err, "'%s' needs a port from 1 to 65535", text);
	bracketed &= text_ends(host, "]");
	if (bracketed)
		host[strlen(host) - 1] = '\0';
	if (!normalise(endpoint->host, host + bracketed, allow_globs ? "*?" : ""))
		return error_set(err,
				 "'%s' is not a host name; use letters, digits, '-' and '.'%s, "
				 "and the xn-- form of an international name",
				 text, allow_globs ? ", '*' for any part" : "");
	endpoint->port = (int)port;
	return 0;
}

char *endpoint_text(const struct endpoint *at)
{
	if (!at->port)
		return xstrdup(at->host);
	return xasprintf(strchr(at->host, ':') ? "[%s]:%d" : "%s:%d", at->host, at->port);
}

bool hosts_match(const struct strlist *patterns, const char *host, int port)
{
	for (size_t i = 0; i < patterns->count; i++) {
		struct endpoint pattern;
		struct error ignored;

		if (endpoint_parse(&pattern, patterns->items[i], true, &ignored) == 0 &&
		    (!pattern.port || pattern.port == port) && glob_matches(pattern.host, host))
			return true;
	}
	return false;
}

union socket_address socket_address_of(int family, struct in6_addr address, int port)
{
	union socket_address out = { .six = { (sa_family_t)family,
					      .sin6_port = htons((uint16_t)port) } };

	if (family == AF_INET)
		out.four.sin_addr.s_addr = htonl(address_ipv4(&address));
	else
		out.six.sin6_addr = address;
	return out;
}

struct in6_addr socket_address_host(const union socket_address *address)
{
	return address->any.sa_family == AF_INET
		       ? address_from_ipv4(ntohl(address->four.sin_addr.s_addr))
		       : address->six.sin6_addr;
}
