#include "core/policy/request_pattern.h"

#include <ctype.h>
#include <fnmatch.h>
#include <http_parser.h>

#include "core/util/buffer.h"
#include "core/util/encoding.h"
#include "core/util/path.h"

#define METHOD_TEXT(number, name, text) #text,

static const char *const known_methods[] = { "*", HTTP_METHOD_MAP(METHOD_TEXT) NULL };

static int parse_methods(struct strlist *methods, const char *text, size_t length,
			 struct error *err)
{
	scoped_free char *list = xstrndup(text, length);
	char *state;

	for (char *at = list; *at; at++)
		*at = (char)toupper((unsigned char)*at);
	for (char *word = strtok_r(list, ",| ", &state); word;
	     word = strtok_r(NULL, ",| ", &state)) {
		if (text_index(known_methods, word) < 0)
			return error_set(err,
					 "'%s' is not an HTTP method; a rule reads like \"GET,HEAD "
					 "example.org/docs/*\"",
					 word);
		strlist_add(methods, word);
	}
	return 0;
}

int request_pattern_parse(struct request_pattern *pattern, struct endpoint *endpoint,
			  const char *text, struct error *err)
{
	const char *path = text + strcspn(text, "/"),
		   *space = memrchr(text, ' ', (size_t)(path - text));
	const char *start = space ? space + 1 : text;
	scoped_free char *host = xstrndup(start, (size_t)(path - start));
	scoped_buffer target = { 0 };

	if (text_index(known_methods, text) > 0)
		return error_set(err,
				 "'%s' is a method without a host; put quotes around a rule that "
				 "has a comma",
				 text);
	if (strstr(text, "://"))
		return error_set(err,
				 "'%s' has a scheme; leave it out, like example.org or \"GET "
				 "example.org/docs/*\"",
				 text);
	if (*path && isdigit((unsigned char)path[1]) && !space &&
	    address_parse(&(struct in6_addr){ 0 }, host))
		return error_set(
			err,
			"'%s' reads like a range of addresses; write them with *, like 10.0.0.*",
			text);
	if ((space && parse_methods(&pattern->methods, text, (size_t)(space - text), err) < 0) ||
	    endpoint_parse(endpoint, host, true, err) < 0)
		return -1;
	for (const char *at = *path ? path : "*"; *at; at++)
		buffer_printf(&target, "%s%c", *at == '?' && at[-1] != '\\' ? "\\" : "", *at);
	pattern->target = *path || space ? buffer_take(&target) : NULL;
	return 0;
}

static char *decoded(const char *target, size_t path_length, bool with_query)
{
	scoped_buffer path = { 0 };
	scoped_free char *plain = NULL;
	struct buffer whole = { 0 };

	decode_percent(&path, target, path_length);
	for (size_t i = 0; i < path.length; i++)
		path.data[i] = (char)(path.data[i] == '\\' ? '/' : path.data[i]);
	/* Some servers drop ;parameters from each component, which turns "..;" into "..". */
	for (char *semicolon; path.length && (semicolon = strchr(path.data, ';'));)
		memmove(semicolon, semicolon + strcspn(semicolon, "/"),
			strlen(semicolon + strcspn(semicolon, "/")) + 1);
	plain = path_normalise(*buffer_text(&path) == '/' ? path.data : "/");
	buffer_printf(&whole, "%s%s", plain,
		      plain[1] && text_ends(buffer_text(&path), "/") ? "/" : "");
	if (with_query)
		decode_percent(&whole, target + path_length, strlen(target + path_length));
	return buffer_take(&whole);
}

bool request_pattern_matches(const struct request_pattern *pattern, const char *method,
			     const char *target, bool restricts)
{
	bool with_query = strchr(pattern->target, '?') != NULL;
	size_t path_length = strcspn(target, "?");
	scoped_free char *as_sent = xstrndup(target, with_query ? strlen(target) : path_length);
	scoped_free char *as_read = decoded(target, path_length, with_query);

	if (pattern->methods.count && !strlist_has(&pattern->methods, method) &&
	    !strlist_has(&pattern->methods, "*"))
		return false;
	if (!restricts)
		return fnmatch(pattern->target, as_sent, 0) == 0 &&
		       (fnmatch(pattern->target, as_read, 0) == 0 || !strchr(pattern->target, '*'));
	if (text_ends(as_read, "/") && !text_ends(pattern->target, "/") &&
	    !text_ends(pattern->target, "/*"))
		as_read[strlen(as_read) - 1] = '\0';
	return fnmatch(pattern->target, as_sent, FNM_CASEFOLD) == 0 ||
	       fnmatch(pattern->target, as_read, FNM_CASEFOLD) == 0;
}

void request_pattern_free(struct request_pattern *pattern)
{
	strlist_free(&pattern->methods);
	free(pattern->target);
}
