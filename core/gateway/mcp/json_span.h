/*
 * Reads JSON text in place. It relies on the text being valid, so a span must come from
 * json_scan(), be within one that does, or be a missing value.
 */
#ifndef CORE_GATEWAY_MCP_JSON_SPAN_H
#define CORE_GATEWAY_MCP_JSON_SPAN_H

#include "core/util/encoding.h"
#include "core/util/json.h"

#define JSON_LOAD_VALUES_MAX 500000

/* The bytes of one value, without the space around it. Zero is a missing value. */
struct json_span {
	const char *data;
	size_t length;
};

/* A decoded string: valid UTF-8, with U+FFFD for a lone surrogate. It may hold NULs, and may not
 * end with one. */
struct json_text {
	const char *data;
	size_t length;
};

enum json_kind {
	JSON_KIND_MISSING,
	JSON_KIND_NULL,
	JSON_KIND_FALSE,
	JSON_KIND_TRUE,
	JSON_KIND_NUMBER,
	JSON_KIND_STRING,
	JSON_KIND_ARRAY,
	JSON_KIND_OBJECT,
};

enum json_kind json_span_kind(struct json_span);

struct json_cursor {
	struct json_span key, value; /* An array's items have no key. */
	const char *at, *end;
	bool in_object;
};

/* Goes through an object's members or an array's items. Any other value has none. */
struct json_cursor json_span_enter(struct json_span);
bool json_cursor_next(struct json_cursor *);

/* The first member with that key, or a missing value. It reads all the members before it. */
struct json_span json_span_member(struct json_span object, const char *key);
/* Whether it is a string that decodes to the text. The second ignores case, as Go does in keys. */
bool json_span_is(struct json_span, const char *text);
bool json_span_is_folded(struct json_span, const char *text);
/* Decodes a string, overwriting `scratch` only if it has an escape. Any other value gives "". */
struct json_text json_span_text(struct json_span, struct buffer *scratch);
/* A decoded copy to free, or NULL if it is not a string or holds a NUL. */
char *json_span_copy(struct json_span);

/* The text is valid during the call. Returning false stops the visit. */
typedef bool json_string_fn(void *context, struct json_text, bool is_key);
/* Visits every key and string at any depth, in order. Returns false if it was stopped. */
bool json_span_strings(struct json_span, json_string_fn *, void *context);

/*
 * Returns a new jansson value, or NULL if the span is missing or has over JSON_LOAD_VALUES_MAX
 * values. An integer beyond 64 bits becomes the nearest finite double.
 */
json_t *json_span_load(struct json_span);

/* Like read_json_escape(), but a lone surrogate is U+FFFD. The text need not be valid. */
struct escape json_read_escape(const char *at, const char *end);

static inline bool json_is_space(char byte)
{
	return byte == ' ' || byte == '\n' || byte == '\t' || byte == '\r';
}

#endif
