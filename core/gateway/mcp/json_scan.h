/*
 * Checks and reads JSON text in place, without building a tree. It accepts exactly RFC 8259 in
 * UTF-8, including what jansson refuses: huge numbers, \u0000 and escapes of lone surrogates.
 */
#ifndef CORE_GATEWAY_MCP_JSON_SCAN_H
#define CORE_GATEWAY_MCP_JSON_SCAN_H

#include "core/util/json.h"

#define JSON_SCAN_DEPTH_MAX 512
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

enum json_keys {
	JSON_KEYS_FOLDED, /* No object has two keys that differ only in case, as Go compares them.
			   */
	JSON_KEYS_UNIQUE, /* No object has two keys that are equal once decoded. */
	JSON_KEYS_ANY,
};

enum json_fault { JSON_FAULT_NONE, JSON_FAULT_SYNTAX, JSON_FAULT_DEPTH, JSON_FAULT_DUPLICATE };

/*
 * Checks that the text is one value, and describes any fault in the error. It sets *out for
 * JSON_FAULT_NONE, and for JSON_FAULT_DUPLICATE, which means that nothing else is wrong.
 */
enum json_fault json_scan(const char *text, size_t length, enum json_keys, struct json_span *out,
			  struct error *);

/* All that follows takes only a span from json_scan(), a span within one, or a missing value. */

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

#endif
