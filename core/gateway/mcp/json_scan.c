#include "core/gateway/mcp/json_scan.h"

#include <ctype.h>
#include <endian.h>

#include "core/util/case_fold.h"
#include "core/util/table.h"
#include "core/util/utf8.h"

#define EACH_BYTE(value) (UINT64_C(0x0101010101010101) * (value))
#define FEW_KEYS 12 /* Up to here, comparing each pair is faster than a table. */

struct scan {
	const char *at, *end;
	enum json_keys rule;
	struct buffer keys; /* Those of the objects that are open, each followed by a NUL. */
	struct buffer scratch;
	bool too_deep, has_duplicate;
	const char *expected;
	struct error *err;
};

static bool expect(struct scan *scan, const char *what)
{
	scan->expected = what;
	return false;
}

static bool take(struct scan *scan, char byte)
{
	if (scan->at == scan->end || *scan->at != byte)
		return false;
	scan->at++;
	return true;
}

static void skip_space(struct scan *scan)
{
	while (scan->at < scan->end && json_is_space(*scan->at))
		scan->at++;
}

/* Finds the next quote, backslash, control or non-ASCII byte, eight bytes at a time. */
static const char *skip_plain(const char *at, const char *end)
{
	for (; end - at >= 8; at += 8) {
		uint64_t word, special;

		memcpy(&word, at, 8);
		word = le64toh(word);
		/* A borrow can mark a byte wrongly, but only after one that is marked rightly. */
		special =
			(word | (word - EACH_BYTE(' ')) | ((word ^ EACH_BYTE('"')) - EACH_BYTE(1)) |
			 ((word ^ EACH_BYTE('\\')) - EACH_BYTE(1))) &
			EACH_BYTE(0x80);
		if (special)
			return at + __builtin_ctzll(special) / 8;
	}
	while (at < end && !(*at & 0x80) && *at >= ' ' && *at != '"' && *at != '\\')
		at++;
	return at;
}

static bool scan_string(struct scan *scan)
{
	for (;;) {
		uint32_t character;
		size_t width;

		if (scan->at == scan->end || !(*scan->at & 0x80))
			scan->at = skip_plain(scan->at, scan->end);
		if (take(scan, '"'))
			return true;
		if (scan->at == scan->end)
			return expect(scan, "the end of a string");
		if (scan->end - scan->at >= 2 && *scan->at == '\\' &&
		    (scan->at[1] == 'n' || scan->at[1] == '"')) {
			width = 2; /* Source code is full of these two. */
		} else if (*scan->at == '\\') {
			width = json_read_escape(scan->at, scan->end).width;
			if (!width)
				return expect(scan, "a valid escape");
		} else if (*scan->at & 0x80) {
			width = utf8_decode(scan->at, (size_t)(scan->end - scan->at), &character);
			if (character == UTF8_INVALID)
				return expect(scan, "valid UTF-8");
		} else {
			return expect(scan, "an escape in place of a control character");
		}
		scan->at += width;
	}
}

static bool scan_digits(struct scan *scan)
{
	const char *start = scan->at;

	while (scan->at < scan->end && isdigit((unsigned char)*scan->at))
		scan->at++;
	return scan->at > start || expect(scan, "a digit");
}

static bool scan_number(struct scan *scan)
{
	take(scan, '-');
	if (!take(scan, '0') && !scan_digits(scan))
		return false;
	if (take(scan, '.') && !scan_digits(scan))
		return false;
	if (!take(scan, 'e') && !take(scan, 'E'))
		return true;
	if (!take(scan, '+'))
		take(scan, '-');
	return scan_digits(scan);
}

static bool take_word(struct scan *scan, const char *word)
{
	size_t length = strlen(word);

	if ((size_t)(scan->end - scan->at) < length || memcmp(scan->at, word, length) != 0)
		return false;
	scan->at += length;
	return true;
}

static void remember_key(struct scan *scan, const char *start)
{
	const struct json_span span = { start, (size_t)(scan->at - start) };
	struct json_text key = json_span_text(span, &scan->scratch);
	size_t from = scan->keys.length;

	if (scan->rule == JSON_KEYS_FOLDED)
		case_fold(&scan->keys, key.data, key.length);
	else
		buffer_add(&scan->keys, key.data, key.length);
	/* A NUL would end the key early. UTF-8 never has this byte. */
	for (size_t i = from; key.data != start + 1 && i < scan->keys.length; i++)
		if (!scan->keys.data[i])
			scan->keys.data[i] = (char)0xff;
	buffer_add_byte(&scan->keys, 0);
}

static const char *find_duplicate(const char *keys, size_t count)
{
	scoped_table seen = { 0 };
	const char *earlier[FEW_KEYS];

	for (size_t i = 0; i < count; i++, keys += strlen(keys) + 1) {
		if (count > FEW_KEYS) {
			if (table_put(&seen, keys, (void *)keys))
				return keys;
			continue;
		}
		for (size_t j = 0; j < i; j++)
			if (*earlier[j] == *keys && strcmp(earlier[j], keys) == 0)
				return keys;
		earlier[i] = keys;
	}
	return NULL;
}

static void check_keys(struct scan *scan, size_t from, size_t count)
{
	const char *key = scan->rule == JSON_KEYS_ANY
				  ? NULL
				  : find_duplicate(buffer_text(&scan->keys) + from, count);
	scoped_buffer shown = { 0 };

	if (key) {
		scoped_free char *brief = text_shorten(key, 100);

		utf8_repair(&shown, brief, strlen(brief));
		error_describe(scan->err, 0, "an object has the key \"%s\" twice%s",
			       buffer_text(&shown),
			       scan->rule == JSON_KEYS_FOLDED ? ", ignoring case" : "");
		scan->has_duplicate = true;
		scan->rule = JSON_KEYS_ANY;
	}
	buffer_truncate(&scan->keys, from);
}

static bool scan_key(struct scan *scan)
{
	const char *start = scan->at;

	if (!take(scan, '"'))
		return expect(scan, "a key");
	if (!scan_string(scan))
		return false;
	if (scan->rule != JSON_KEYS_ANY)
		remember_key(scan, start);
	skip_space(scan);
	if (!take(scan, ':'))
		return expect(scan, "a colon");
	skip_space(scan);
	return true;
}

static bool scan_value(struct scan *, int depth);

static bool scan_container(struct scan *scan, char closer, int depth)
{
	size_t keys_from = scan->keys.length, count = 0;

	scan->too_deep = depth > JSON_SCAN_DEPTH_MAX;
	if (scan->too_deep)
		return false;
	skip_space(scan);
	if (take(scan, closer))
		return true;
	do {
		skip_space(scan);
		if ((closer == '}' && !scan_key(scan)) || !scan_value(scan, depth))
			return false;
		skip_space(scan);
		count++;
	} while (take(scan, ','));
	if (closer == '}')
		check_keys(scan, keys_from, count);
	return take(scan, closer) || expect(scan, closer == '}' ? "a comma or }" : "a comma or ]");
}

static bool scan_value(struct scan *scan, int depth)
{
	if (take(scan, '"'))
		return scan_string(scan);
	if (take(scan, '{'))
		return scan_container(scan, '}', depth + 1);
	if (take(scan, '['))
		return scan_container(scan, ']', depth + 1);
	if (scan->at < scan->end && (*scan->at == '-' || isdigit((unsigned char)*scan->at)))
		return scan_number(scan);
	return take_word(scan, "true") || take_word(scan, "false") || take_word(scan, "null") ||
	       expect(scan, "a value");
}

enum json_fault json_scan(const char *text, size_t length, enum json_keys rule,
			  struct json_span *out, struct error *err)
{
	const char *start = length ? text : "";
	struct scan scan = { start, start + length, rule, .err = err };
	struct json_span value;
	bool valid;

	skip_space(&scan);
	value.data = scan.at;
	valid = scan_value(&scan, 0);
	value.length = (size_t)(scan.at - value.data);
	buffer_free(&scan.keys);
	buffer_free(&scan.scratch);
	if (valid) {
		skip_space(&scan);
		valid = scan.at == scan.end || expect(&scan, "the end of the text");
	}
	if (scan.too_deep) {
		error_describe(err, 0, "the JSON is nested more than %d deep", JSON_SCAN_DEPTH_MAX);
		return JSON_FAULT_DEPTH;
	}
	if (!valid) {
		error_describe(err, 0, "invalid JSON: expected %s at byte %td", scan.expected,
			       scan.at - start);
		return JSON_FAULT_SYNTAX;
	}
	*out = value;
	return scan.has_duplicate ? JSON_FAULT_DUPLICATE : JSON_FAULT_NONE;
}
