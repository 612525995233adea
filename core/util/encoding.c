#include "core/util/encoding.h"

#include <stdint.h>
#include <string.h>

#include "core/util/utf8.h"

int base64_digit(char digit)
{
	/* One more than the value, by character from '+' to 'z'. */
	static const uint8_t values[] = {
		63, 0,	63, 0,	64, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62, 0,	0,  0,	0,  0,
		0,  0,	1,  2,	3,  4,	5,  6,	7,  8,	9,  10, 11, 12, 13, 14, 15, 16, 17, 18,
		19, 20, 21, 22, 23, 24, 25, 26, 0,  0,	0,  0,	64, 0,	27, 28, 29, 30, 31, 32,
		33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51, 52,
	};

	return digit < '+' || digit > 'z' ? -1 : values[digit - '+'] - 1;
}

int hex_digit(char digit)
{
	if (digit >= '0' && digit <= '9')
		return digit - '0';
	return (digit | ' ') >= 'a' && (digit | ' ') <= 'f' ? (digit | ' ') - 'a' + 10 : -1;
}

/* The number after that prefix, or -1. */
static int read_hex(const char *text, size_t length, const char *prefix, size_t digits)
{
	size_t start = strlen(prefix);
	int number = 0;

	if (length < start + digits || memcmp(text, prefix, start) != 0)
		return -1;
	for (size_t at = start; at < start + digits; at++) {
		if (hex_digit(text[at]) < 0)
			return -1;
		number = number * 16 + hex_digit(text[at]);
	}
	return number;
}

struct escape read_percent_escape(const char *text, size_t length)
{
	int byte = read_hex(text, length, "%", 2);

	if (byte < 0)
		return (struct escape){ 0 };
	return (struct escape){ 3, 1, (uint32_t)byte };
}

struct escape read_json_escape(const char *text, size_t length)
{
	static const char meanings[256] = {
		['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
		['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'
	};
	int unit, low;

	if (length >= 2 && *text == '\\' && meanings[(unsigned char)text[1]])
		return (struct escape){ 2, 1, (uint32_t)meanings[(unsigned char)text[1]] };
	unit = read_hex(text, length, "\\u", 4);
	if (unit >= 0 && (unit & 0xf800) != 0xd800)
		return (struct escape){ 6, unit < 0x80 ? 1 : unit < 0x800 ? 2 : 3, (uint32_t)unit };
	low = (unit & 0xfc00) == 0xd800 ? read_hex(text + 6, length - 6, "\\u", 4) : -1;
	if ((low & 0xfc00) != 0xdc00)
		return (struct escape){ 0 };
	return (struct escape){ 12, 4,
				(uint32_t)(0x10000 + ((unit & 0x3ff) << 10) + (low & 0x3ff)) };
}

static inline void decode_escapes(struct buffer *out, const char *text, size_t length, char mark,
				  struct escape (*read)(const char *, size_t))
{
	char *start = buffer_reserve(out, length), *end = start;

	for (size_t at = 0; at < length;) {
		const char *next = memchr(text + at, mark, length - at);
		size_t plain = next ? (size_t)(next - text) - at : length - at;
		struct escape escape;

		end = mempcpy(end, text + at, plain);
		at += plain;
		if (!next)
			break;
		escape = read(next, length - at);
		at += MAX(escape.width, 1);
		if (escape.length <= 1) {
			*end++ = (char)(escape.width ? escape.value : (uint32_t)mark);
			continue;
		}
		buffer_commit(out, (size_t)(end - start));
		utf8_encode(out, escape.value);
		start = end = buffer_reserve(out, length - at);
	}
	buffer_commit(out, (size_t)(end - start));
}

void decode_percent(struct buffer *out, const char *text, size_t length)
{
	decode_escapes(out, text, length, '%', read_percent_escape);
}

void decode_json_escapes(struct buffer *out, const char *text, size_t length)
{
	decode_escapes(out, text, length, '\\', read_json_escape);
}

/* JSON needs base64, and libcrypto's encoder would make fumehood-init load all of libcrypto. */
void encode_base64(struct buffer *out, const void *data, size_t length)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	const size_t size = (length + 2) / 3 * 4;
	const unsigned char *bytes = data;
	char *end = buffer_reserve(out, size);

	for (size_t at = 0; at < length; at += 3) {
		uint32_t group = 0;

		for (size_t i = 0; i < 3; i++)
			group = group << 8 | (at + i < length ? bytes[at + i] : 0);
		for (size_t i = 0; i < 4; i++)
			*end++ =
				(char)(at + i <= length ? digits[group >> (18 - 6 * i) & 63] : '=');
	}
	buffer_commit(out, size);
}

static inline void decode_digits(struct buffer *out, const char *text, size_t length,
				 int (*value_of)(char), int digit_bits)
{
	char *start = buffer_reserve(out, length), *end = start;
	uint32_t pile = 0;
	int bits = 0;

	for (size_t at = 0; at < length; at++) {
		int value = value_of(text[at]);

		if (value < 0)
			continue;
		pile = pile << digit_bits | (uint32_t)value;
		bits += digit_bits;
		if (bits >= 8)
			*end++ = (char)(pile >> (bits -= 8));
	}
	buffer_commit(out, (size_t)(end - start));
}

void decode_base64(struct buffer *out, const char *text, size_t length)
{
	decode_digits(out, text, length, base64_digit, 6);
}

void decode_hex(struct buffer *out, const char *text, size_t length)
{
	decode_digits(out, text, length, hex_digit, 4);
}
