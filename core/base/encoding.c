#include "core/base/encoding.h"

#include <stdint.h>
#include <string.h>

#include "core/base/openssl.h"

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

size_t read_percent_escape(const char *text, size_t length, char *out)
{
	if (length < 3 || *text != '%' || hex_digit(text[1]) < 0 || hex_digit(text[2]) < 0)
		return 0;
	*out = (char)(hex_digit(text[1]) * 16 + hex_digit(text[2]));
	return 3;
}

size_t read_json_escape(const char *text, size_t length, char *out)
{
	static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
	const char *letter =
		length >= 2 && *text == '\\' ? memchr(letters, text[1], strlen(letters)) : NULL;

	if (letter) {
		*out = meanings[letter - letters];
		return 2;
	}
	if (length < 6 || memcmp(text, "\\u00", 4) != 0 || text[4] < '0' || text[4] > '7' ||
	    hex_digit(text[5]) < 0)
		return 0;
	*out = (char)(hex_digit(text[4]) * 16 + hex_digit(text[5]));
	return 6;
}

static inline void decode_escapes(struct buffer *out, const char *text, size_t length, char mark,
				  size_t (*read)(const char *, size_t, char *))
{
	char *start = buffer_reserve(out, length), *end = start;

	for (size_t at = 0; at < length;) {
		const char *next = memchr(text + at, mark, length - at);
		size_t plain = next ? (size_t)(next - text) - at : length - at, taken;

		end = mempcpy(end, text + at, plain);
		at += plain;
		if (!next)
			break;
		*end = mark;
		taken = read(next, length - at, end++);
		at += MAX(taken, 1);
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

void encode_base64(struct buffer *out, const void *data, size_t length)
{
	buffer_commit(out, (size_t)EVP_EncodeBlock(
				   (unsigned char *)buffer_reserve(out, (length / 3 + 1) * 4), data,
				   (int)length));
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
