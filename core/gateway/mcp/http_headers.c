#include "core/gateway/mcp/http_headers.h"

#include <fnmatch.h>
#include <strings.h>

#include "core/util/encoding.h"

/* Servers that turn headers into variables do not tell "_" from "-". */
#define METHOD "Mcp[-_]Method"
#define NAME "Mcp[-_]Name"
#define ARGUMENT "Mcp[-_]Param[-_]*"
#define BASE64_START "=?base64?"
#define BASE64_END "?="

static bool is_named(const char *name, const char *pattern)
{
	return fnmatch(pattern, name, FNM_CASEFOLD) == 0;
}

static bool repeats_message(const char *name)
{
	return is_named(name, METHOD) || is_named(name, NAME) || is_named(name, ARGUMENT);
}

bool mcp_headers_are_used(const struct http_message *request)
{
	for (size_t i = 0; i < request->names.count; i++)
		if (repeats_message(request->names.items[i]))
			return true;
	return false;
}

void mcp_headers_remove(struct http_message *request)
{
	for (size_t i = 0; i < request->names.count; i++)
		if (repeats_message(request->names.items[i]))
			*request->names.items[i] = '\0';
}

static bool agrees(const char *header, const json_t *value)
{
	scoped_buffer text = { 0 };
	char *end;

	if (json_is_boolean(value))
		return text_equal(header, json_is_true(value) ? "true" : "false");
	if (json_is_number(value))
		return strtod(header, &end) == json_number_value(value) && end != header && !*end;
	if (!json_is_string(value))
		return false;
	if (!text_starts(header, BASE64_START) || !text_ends(header, BASE64_END))
		return strlen(header) == json_string_length(value) &&
		       text_equal(header, json_string_value(value));
	/* Decoders differ on all but the usual spelling. */
	buffer_add_text(&text, BASE64_START);
	encode_base64(&text, json_string_value(value), json_string_length(value));
	buffer_add_text(&text, BASE64_END);
	return text_equal(header, text.data);
}

/* Whether some property is repeated in that header, and has that value. */
static bool is_argument(const json_t *schema, const json_t *arguments, const char *name,
			const char *value)
{
	const char *key;
	json_t *property;

	json_object_foreach(json_object_get(schema, "properties"), key, property) {
		const char *header = json_string_value(json_object_get(property, "x-mcp-header"));
		const json_t *argument = json_object_get(arguments, key);

		if (header && strcasecmp(header, name) == 0
			    ? agrees(value, argument)
			    : argument && is_argument(property, argument, name, value))
			return true;
	}
	return false;
}

const char *mcp_headers_find_wrong(const struct http_message *request, const json_t *message,
				   const json_t *schema)
{
	const json_t *method = json_object_get(message, "method");
	const char *text = json_string_value(method) ?: "";
	const char *key = text_starts(text, "resources/") ? "uri"
			  : text_starts(text, "tasks/")	  ? "taskId"
							  : "name";
	const json_t *params = json_object_get(message, "params");

	for (size_t i = 0; i < request->names.count; i++) {
		const char *name = request->names.items[i], *value = request->values.items[i];

		if ((is_named(name, METHOD) && !text_equal(value, text)) ||
		    (is_named(name, NAME) && !agrees(value, json_object_get(params, key))) ||
		    (is_named(name, ARGUMENT) &&
		     !is_argument(schema, json_object_get(params, "arguments"),
				  name + strlen("Mcp-Param-"), value)))
			return name;
	}
	return NULL;
}
