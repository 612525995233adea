#include "core/net/proxy.h"

#include <ctype.h>
#include <strings.h>

#include "core/util/encoding.h"
#include "core/util/text.h"

#define PROXY_PORT 80

/* The lower-case name takes precedence over the upper-case one. */
static const char *variable(const char *name)
{
	scoped_free char *upper = xstrdup(name);
	const char *value = getenv(name);

	for (char *at = upper; *at; at++)
		*at = (char)toupper((unsigned char)*at);
	value = value && *value ? value : getenv(upper);
	return value && *value ? value : NULL;
}

/* Errors never quote the value, which may have a password. */
static int read_proxy(struct proxy *proxy, const char *name, struct error *err)
{
	const char *url = variable(name), *start, *at;
	scoped_free char *place = NULL;
	scoped_buffer login = { 0 };
	struct buffer header = { 0 };

	if (!url && (url = variable("all_proxy")))
		name = "all_proxy";
	if (!url)
		return 0;
	start = strncasecmp(url, "http://", 7) == 0 ? url + 7 : url;
	at = strrchr(start, '@');
	place = xstrndup(at ? at + 1 : start, strcspn(at ? at + 1 : start, "/"));
	if (strstr(start, "://") || endpoint_parse(&proxy->at, place, false, err) < 0)
		return error_set(
			err,
			"%s must have the form http://user:password@host:port, because only "
			"HTTP proxies work; correct it, or unset it",
			name);
	proxy->at.port = proxy->at.port ? proxy->at.port : PROXY_PORT;
	if (!at)
		return 0;
	decode_percent(&login, start, (size_t)(at - start));
	buffer_add_text(&header, "Basic ");
	encode_base64(&header, login.data, login.length);
	proxy->authorization = buffer_take(&header);
	return 0;
}

int proxies_read(struct proxies *proxies, struct error *err)
{
	proxies->exceptions = xstrdup_or_null(variable("no_proxy"));
	return read_proxy(&proxies->items[0], "http_proxy", err) < 0
		       ? -1
		       : read_proxy(&proxies->items[1], "https_proxy", err);
}

static bool is_in_range(char *range, const char *host)
{
	char *slash = strchr(range, '/');
	struct in6_addr address;
	uint64_t bits;

	*slash = '\0';
	return address_parse(&address, host) &&
	       text_number(slash + 1, strchr(range, ':') ? 128 : 32, &bits) &&
	       address_is_within(&address, range, (int)bits);
}

static bool excepts(char *entry, const struct endpoint *to)
{
	struct endpoint named;
	struct error ignored;
	size_t length;

	if (text_equal(entry, "*") || strchr(entry, '/'))
		return *entry == '*' || is_in_range(entry, to->host);
	if (endpoint_parse(&named, entry + strspn(entry, "*."), false, &ignored) < 0 ||
	    (named.port && named.port != to->port))
		return false;
	length = strlen(to->host) - strlen(named.host);
	return text_ends(to->host, named.host) && (!length || to->host[length - 1] == '.');
}

bool proxy_is_excepted(const char *no_proxy, const struct endpoint *to)
{
	scoped_strlist entries = { 0 };

	strlist_split(&entries, no_proxy, ", \t");
	for (size_t i = 0; i < entries.count; i++)
		if (excepts(entries.items[i], to))
			return true;
	return false;
}

int proxies_choose(const struct proxies *proxies, const struct endpoint *to)
{
	int index = to->port != 80;
	struct in6_addr address;

	if (!*proxies->items[index].at.host || proxy_is_excepted(proxies->exceptions, to) ||
	    (address_parse(&address, to->host) && address_is_loopback(&address)))
		return -1;
	return index;
}

void endpoint_add(struct buffer *out, const struct endpoint *endpoint)
{
	bool bracketed = strchr(endpoint->host, ':') != NULL;

	buffer_printf(out, "%s%s%s:%d", bracketed ? "[" : "", endpoint->host, bracketed ? "]" : "",
		      endpoint->port);
}

void proxy_add_connect(struct buffer *request, const char *authorization, const struct endpoint *to)
{
	scoped_buffer place = { 0 };

	endpoint_add(&place, to);
	buffer_printf(request, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n", place.data, place.data);
	if (authorization)
		buffer_printf(request, "Proxy-Authorization: %s\r\n", authorization);
	buffer_add_text(request, "\r\n");
}
