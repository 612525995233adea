#include "core/gateway/request_checks.h"

#include <fnmatch.h>

#define GRANT_BYTES_MAX (16 << 10)

bool request_names_allowed_host(const struct exchange *self, const char *authority, size_t length)
{
	const char *allowed = self->connection->plan.allowed.host;
	scoped_free char *text = xstrndup(authority, length);
	struct endpoint named;
	struct error ignored;

	return endpoint_parse(&named, text, false, &ignored) == 0 &&
	       (text_equal(named.host, allowed) ||
		(host_is_loopback(named.host) && host_is_loopback(allowed)));
}

bool request_is_for_allowed_host(struct exchange *self)
{
	struct buffer *target = &self->request.line;
	const char *host = http_header(&self->request, "Host"),
		   *scheme = *target->data == '/' ? NULL : strstr(target->data, "://");

	if (scheme) {
		size_t length = strcspn(scheme + 3, "/");

		if (!request_names_allowed_host(self, scheme + 3, length))
			return false;
		buffer_consume(target, (size_t)(scheme + 3 - target->data) + length);
		buffer_add_text(target, target->length ? "" : "/");
	}
	/* Behind a proxy's "http://host", anything but a slash could go on to name another. */
	if (*target->data != '/' &&
	    (self->connection->plan.proxy || !text_equal(target->data, "*")))
		return false;
	return self->request.parser.method != HTTP_CONNECT &&
	       (!host || request_names_allowed_host(self, host, strlen(host)));
}

/* Servers that turn headers into variables do not tell "_" from "-". */
bool request_overrides_method_or_path(const struct http_message *request)
{
	static const char *const names[] = { "X[-_]HTTP[-_]Method[-_]Override",
					     "X[-_]HTTP[-_]Method", "X[-_]Method[-_]Override",
					     "X[-_]Original[-_]URL", "X[-_]Rewrite[-_]URL" };

	for (size_t i = 0; i < request->names.count; i++)
		for (size_t j = 0; j < ARRAY_SIZE(names); j++)
			if (fnmatch(names[j], request->names.items[i], FNM_CASEFOLD) == 0)
				return true;
	return false;
}

bool request_has_checksum(const struct http_message *request)
{
	static const char *const names[] = { "Content-MD5", "Content-Digest", "Repr-Digest",
					     "Digest", "X-Amz-Content-SHA256" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (http_header(request, names[i]))
			return true;
	return false;
}

/* OAuth asks for a form, and some clients send JSON. The end of a form may not have come yet. */
bool request_may_be_grant(const struct exchange *self)
{
	const char *type = http_header(&self->request, "Content-Type"),
		   *length = http_header(&self->request, "Content-Length");
	const struct buffer *body = &self->body.held;
	scoped_json *json = NULL;

	if (body->length > GRANT_BYTES_MAX ||
	    (length && strtoull(length, NULL, 10) > GRANT_BYTES_MAX))
		return false;
	if (type && strcasestr(type, "urlencoded"))
		return !self->request.complete || strstr(buffer_text(body), "grant_type=");
	json = json_loadb(buffer_text(body), body->length, 0, NULL);
	return json_object_get(json, "grant_type");
}
