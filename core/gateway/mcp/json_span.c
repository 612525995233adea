#include "core/gateway/mcp/json_span.h"

#include <float.h>

#include "core/util/case_fold.h"
#include "core/util/utf8.h"

struct escape json_read_escape(const char *at, const char *end)
{
	struct escape escape = read_json_escape(at, (size_t)(end - at));

	if (escape.width || end - at < 6 || at[1] != 'u')
		return escape;
	for (int i = 2; i < 6; i++)
		if (hex_digit(at[i]) < 0)
			return escape;
	return (struct escape){ 6, 3, 0xfffd };
}

/* Skips blocks in which each quote follows a lone backslash. It reads two bytes before `at`. */
static const char *skip_escaped_quotes(const char *at, const char *end)
{
	for (; end - at >= 16; at += 16) {
		signed char bytes __attribute__((vector_size(16)));
		__typeof__(bytes) before, earlier;
		uint64_t may_end[2];

		memcpy(&bytes, at, 16);
		memcpy(&before, at - 1, 16);
		memcpy(&earlier, at - 2, 16);
		bytes = (bytes == '"') & ((before != '\\') | (earlier == '\\'));
		memcpy(may_end, &bytes, 16);
		if (may_end[0] | may_end[1])
			break;
	}
	return at;
}

static const char *string_end(const char *at, const char *end)
{
	for (;;) {
		size_t backslashes = 0;

		at = memchr(at + 1, '"', (size_t)(end - at - 1));
		while (*(at - 1 - backslashes) == '\\')
			backslashes++;
		if (backslashes % 2 == 0)
			return at + 1;
		at = skip_escaped_quotes(at + 1, end) - 1;
	}
}

static bool is_separator(char byte)
{
	return byte == ',' || byte == ':' || json_is_space(byte);
}

static bool is_closer(char byte)
{
	return byte == '}' || byte == ']';
}

static const char *value_end(const char *at, const char *end)
{
	int depth = 0;

	if (!is_one_of(*at, "\"{[")) {
		while (at < end && !is_separator(*at) && !is_closer(*at))
			at++;
		return at;
	}
	do {
		depth += (*at == '{' || *at == '[') - is_closer(*at);
		at = *at == '"' ? string_end(at, end) : at + 1;
	} while (depth);
	return at;
}

/* Returns false at the end of the container. */
static bool find_value(struct json_cursor *cursor)
{
	while (is_separator(*cursor->at))
		cursor->at++;
	return !is_closer(*cursor->at);
}

static struct json_span take_value(struct json_cursor *cursor)
{
	const char *start = cursor->at;

	cursor->at = value_end(start, cursor->end);
	return (struct json_span){ start, (size_t)(cursor->at - start) };
}

enum json_kind json_span_kind(struct json_span span)
{
	if (!span.length)
		return JSON_KIND_MISSING;
	switch (*span.data) {
	case 'n':
		return JSON_KIND_NULL;
	case 'f':
		return JSON_KIND_FALSE;
	case 't':
		return JSON_KIND_TRUE;
	case '"':
		return JSON_KIND_STRING;
	case '[':
		return JSON_KIND_ARRAY;
	case '{':
		return JSON_KIND_OBJECT;
	default:
		return JSON_KIND_NUMBER;
	}
}

struct json_cursor json_span_enter(struct json_span span)
{
	enum json_kind kind = json_span_kind(span);

	if (kind != JSON_KIND_ARRAY && kind != JSON_KIND_OBJECT)
		return (struct json_cursor){ 0 };
	return (struct json_cursor){ .at = span.data + 1,
				     .end = span.data + span.length,
				     .in_object = kind == JSON_KIND_OBJECT };
}

bool json_cursor_next(struct json_cursor *cursor)
{
	if (!cursor->at || !find_value(cursor))
		return false;
	if (cursor->in_object) {
		cursor->key = take_value(cursor);
		find_value(cursor);
	}
	cursor->value = take_value(cursor);
	return true;
}

struct json_span json_span_member(struct json_span object, const char *key)
{
	struct json_cursor cursor = json_span_enter(object);

	while (cursor.in_object && json_cursor_next(&cursor))
		if (json_span_is(cursor.key, key))
			return cursor.value;
	return (struct json_span){ 0 };
}

struct json_text json_span_text(struct json_span span, struct buffer *scratch)
{
	const char *at, *end, *backslash;

	if (json_span_kind(span) != JSON_KIND_STRING)
		return (struct json_text){ "", 0 };
	at = span.data + 1;
	end = span.data + span.length - 1;
	if (!memchr(at, '\\', span.length - 2))
		return (struct json_text){ at, span.length - 2 };
	buffer_truncate(scratch, 0);
	/* No escape is shorter than its meaning, so this room is enough. */
	buffer_reserve(scratch, span.length);
	while ((backslash = memchr(at, '\\', (size_t)(end - at)))) {
		struct escape escape = json_read_escape(backslash, end);

		memcpy(scratch->data + scratch->length, at, (size_t)(backslash - at));
		scratch->length += (size_t)(backslash - at);
		if (escape.value < 0x80)
			scratch->data[scratch->length++] = (char)escape.value;
		else
			utf8_encode(scratch, escape.value);
		at = backslash + escape.width;
	}
	buffer_add(scratch, at, (size_t)(end - at));
	return (struct json_text){ scratch->data, scratch->length };
}

bool json_span_is(struct json_span span, const char *text)
{
	scoped_buffer scratch = { 0 };
	struct json_text own = json_span_text(span, &scratch);

	return json_span_kind(span) == JSON_KIND_STRING && own.length == strlen(text) &&
	       memcmp(own.data, text, own.length) == 0;
}

bool json_span_is_folded(struct json_span span, const char *text)
{
	scoped_buffer scratch = { 0 };
	scoped_buffer folded = { 0 };
	scoped_buffer wanted = { 0 };
	struct json_text own = json_span_text(span, &scratch);

	case_fold(&folded, own.data, own.length);
	case_fold(&wanted, text, strlen(text));
	return json_span_kind(span) == JSON_KIND_STRING && buffer_equal(&folded, &wanted);
}

char *json_span_copy(struct json_span span)
{
	scoped_buffer scratch = { 0 };
	struct json_text text = json_span_text(span, &scratch);

	if (json_span_kind(span) != JSON_KIND_STRING || memchr(text.data, 0, text.length))
		return NULL;
	return xstrndup(text.data, text.length);
}

bool json_span_strings(struct json_span span, json_string_fn *visit, void *context)
{
	scoped_buffer scratch = { 0 };
	const char *at = span.data, *end;

	if (!span.length)
		return true;
	end = at + span.length;
	while ((at = memchr(at, '"', (size_t)(end - at)))) {
		const struct json_span string = { at, (size_t)(string_end(at, end) - at) };

		at += string.length;
		while (at < end && json_is_space(*at))
			at++;
		if (!visit(context, json_span_text(string, &scratch), at < end && *at == ':'))
			return false;
	}
	return true;
}

static json_t *load_scalar(struct json_span span)
{
	scoped_buffer scratch = { 0 };
	enum json_kind kind = json_span_kind(span);
	struct json_text text = json_span_text(span, &scratch);
	long long integer;
	double real;
	char *rest;

	if (kind == JSON_KIND_STRING)
		return json_stringn_nocheck(text.data, text.length);
	if (kind != JSON_KIND_NUMBER)
		return kind == JSON_KIND_NULL ? json_null() : json_boolean(kind == JSON_KIND_TRUE);
	buffer_add(&scratch, span.data, span.length);
	errno = 0;
	integer = strtoll(scratch.data, &rest, 10);
	if (!errno && !*rest)
		return json_integer(integer);
	real = strtod(scratch.data, NULL);
	return json_real(MAX(-DBL_MAX, MIN(real, DBL_MAX)));
}

/* One cursor serves all depths, so that each byte is read once. */
static json_t *load_value(struct json_cursor *cursor, size_t *count)
{
	scoped_buffer scratch = { 0 };
	bool is_object = *cursor->at == '{';
	json_t *container;

	if (++*count > JSON_LOAD_VALUES_MAX)
		return NULL;
	if (!is_object && *cursor->at != '[')
		return load_scalar(take_value(cursor));
	container = is_object ? json_object() : json_array();
	for (cursor->at++; find_value(cursor);) {
		int result;

		if (is_object) {
			struct json_text key = json_span_text(take_value(cursor), &scratch);

			find_value(cursor);
			result = json_object_setn_new_nocheck(container, key.data, key.length,
							      load_value(cursor, count));
		} else {
			result = json_array_append_new(container, load_value(cursor, count));
		}
		if (result < 0) {
			json_decref(container);
			return NULL;
		}
	}
	cursor->at++;
	return container;
}

json_t *json_span_load(struct json_span span)
{
	struct json_cursor cursor = { .at = span.data };
	size_t count = 0;

	if (!span.length)
		return NULL;
	cursor.end = span.data + span.length;
	return load_value(&cursor, &count);
}
