#include "core/net/proxy.h"

#include <stdio.h>
#include <strings.h>

#include "core/util/encoding.h"
#include "core/util/text.h"

#define SOCKS_LOGIN_MAX 255

/* A value without a scheme is an HTTP proxy. GNOME writes socks://. */
static const struct scheme {
	const char *prefix;
	enum proxy_kind kind;
	int port;
} schemes[] = {
	{ "http://", PROXY_HTTP, 80 },	     { "https://", PROXY_HTTPS, 443 },
	{ "socks5://", PROXY_SOCKS5, 1080 }, { "socks5h://", PROXY_SOCKS5H, 1080 },
	{ "socks://", PROXY_SOCKS5H, 1080 }, { "", PROXY_HTTP, 80 },
};

/* Returns the name under which the variable is set, or NULL. Lower case takes precedence. */
static const char *spelling(const char *lower, const char *upper)
{
	return *(getenv(lower) ?: "") ? lower : *(getenv(upper) ?: "") ? upper : NULL;
}

static char *decode(const char *text, size_t length)
{
	struct buffer plain = { 0 };

	decode_percent(&plain, text, length);
	return buffer_take(&plain);
}

static void read_login(struct proxy *proxy, const char *start, const char *end)
{
	const char *colon = memchr(start, ':', (size_t)(end - start));
	scoped_free char *both = NULL;
	struct buffer header = { 0 };

	proxy->user = decode(start, (size_t)((colon ?: end) - start));
	proxy->password = colon ? decode(colon + 1, (size_t)(end - colon - 1)) : xstrdup("");
	both = xasprintf("%s:%s", proxy->user, proxy->password);
	buffer_add_text(&header, "Basic ");
	encode_base64(&header, both, strlen(both));
	proxy->authorization = buffer_take(&header);
}

/* Errors never quote the value, which may have a password. */
int proxy_parse(struct proxy *proxy, const char *variable, const char *url, struct error *err)
{
	const struct scheme *scheme = schemes;
	const char *start, *at;
	scoped_free char *place = NULL;

	while (strncasecmp(url, scheme->prefix, strlen(scheme->prefix)) != 0)
		scheme++;
	start = url + strlen(scheme->prefix);
	at = strrchr(start, '@');
	place = xstrndup(at ? at + 1 : start, strcspn(at ? at + 1 : start, "/"));
	*proxy = (struct proxy){ .kind = scheme->kind, .url = xstrdup(url) };
	snprintf(proxy->variable, sizeof(proxy->variable), "%s", variable);
	if (strstr(start, "://") || endpoint_parse(&proxy->at, place, false, err) < 0)
		return error_set(
			err,
			"%s must have the form SCHEME://user:password@host:port, with http, "
			"https, socks5 or socks5h; correct it, or unset it",
			variable);
	proxy->at.port = proxy->at.port ?: scheme->port;
	if (at)
		read_login(proxy, start, at);
	if (at && proxy_is_socks(proxy) &&
	    MAX(strlen(proxy->user), strlen(proxy->password)) > SOCKS_LOGIN_MAX)
		return error_set(
			err, "SOCKS5 allows the user and the password in %s at most 255 bytes each",
			variable);
	return 0;
}

void proxy_free(struct proxy *proxy)
{
	free(proxy->url);
	free(proxy->user);
	free(proxy->password);
	free(proxy->authorization);
}

bool proxy_is_socks(const struct proxy *proxy)
{
	return proxy->kind == PROXY_SOCKS5 || proxy->kind == PROXY_SOCKS5H;
}

static int read_proxy(struct proxy *proxy, const char *lower, const char *upper, struct error *err)
{
	const char *name = spelling(lower, upper) ?: spelling("all_proxy", "ALL_PROXY");

	return name ? proxy_parse(proxy, name, getenv(name) ?: "", err) : 0;
}

int proxies_read(struct proxies *proxies, struct error *err)
{
	proxies->exceptions =
		xstrdup_or_null(getenv(spelling("no_proxy", "NO_PROXY") ?: "no_proxy"));
	return read_proxy(&proxies->items[0], "http_proxy", "HTTP_PROXY", err) < 0
		       ? -1
		       : read_proxy(&proxies->items[1], "https_proxy", "HTTPS_PROXY", err);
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
