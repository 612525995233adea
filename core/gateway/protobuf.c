#include "core/gateway/protobuf.h"

#include <ctype.h>

#include "core/util/text.h"

#define NESTING_MAX 16

enum wire_type { WIRE_VARINT = 0, WIRE_64_BITS = 1, WIRE_BYTES = 2, WIRE_32_BITS = 5 };

static bool read_varint(const char **at, const char *end, uint64_t *value)
{
	*value = 0;
	for (int shift = 0; *at < end && shift < 64; shift += 7) {
		unsigned char byte = (unsigned char)*(*at)++;

		*value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return true;
	}
	return false;
}

/* Moves past a field. `length` is that of its bytes, which end at *at, or 0 for a number. */
static bool skip_field(const char **at, const char *end, size_t *length)
{
	uint64_t tag, size = 0;
	enum wire_type type;

	*length = 0;
	if (!read_varint(at, end, &tag) || tag < 8)
		return false;
	type = (enum wire_type)(tag & 7);
	if (type == WIRE_VARINT)
		return read_varint(at, end, &size);
	if (type == WIRE_64_BITS || type == WIRE_32_BITS)
		size = type == WIRE_64_BITS ? 8 : 4;
	else if (type != WIRE_BYTES || !read_varint(at, end, &size))
		return false;
	if (size > (uint64_t)(end - *at))
		return false;
	*at += size;
	*length = type == WIRE_BYTES ? (size_t)size : 0;
	return true;
}

static bool is_protobuf(const char *at, const char *end)
{
	size_t length;

	while (at < end)
		if (!skip_field(&at, end, &length))
			return false;
	return true;
}

static bool is_token_byte(char byte)
{
	return isalnum((unsigned char)byte) || byte == '_' || byte == '-';
}

/* Appends each string that has a letter or digit next to it. */
static void add_crowded_strings(struct buffer *out, const char *message, size_t length)
{
	const char *at = message, *ends[NESTING_MAX] = { message + length };
	size_t depth = 0, size;

	if (!is_protobuf(at, *ends))
		return;
	while (at < *ends) {
		while (at == ends[depth])
			depth--;
		skip_field(&at, ends[depth], &size);
		if (!size)
			continue;
		if (depth + 1 < NESTING_MAX && is_protobuf(at - size, at)) {
			ends[++depth] = at;
			at -= size;
		} else if (is_token_byte(*(at - size - 1)) || (at < *ends && is_token_byte(*at))) {
			buffer_add(out, at - size, size);
			buffer_add_text(out, "\n!\n"); /* This separator ends every encoding. */
		}
	}
}

static bool has_leak(const struct leak_scan *leaks, const struct leak *leak)
{
	array_foreach(const struct leak, listed, leaks->found, leaks->count)
		if (text_equal(listed->id.hex, leak->id.hex))
			return true;
	return false;
}

void protobuf_scan(struct leak_scan *leaks, const char *message, size_t length)
{
	scoped(leak_scan_free) struct leak_scan apart = { leaks->scanner, .values = leaks->values };
	scoped_buffer strings = { 0 };
	struct leak_text text;

	add_crowded_strings(&strings, message, length);
	if (!strings.length)
		return;
	text = (struct leak_text){ strings.data, strings.length, .is_unmaskable = true };
	leak_scan_search(&apart, text);
	array_foreach(const struct leak, leak, apart.found, apart.count)
		if (!has_leak(leaks, leak)) {
			leak_scan_search(leaks, text);
			return;
		}
}
