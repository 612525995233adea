#include "core/util/utf8.h"

static size_t announced_length(unsigned char lead)
{
	if (lead < 0x80)
		return 1;
	if (lead < 0xc2 || lead > 0xf4)
		return 0;
	return lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
}

size_t utf8_decode(const char *text, size_t length, uint32_t *out)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;
	size_t size = announced_length(bytes[0]);
	uint32_t value = size == 1 ? bytes[0] : bytes[0] & (0x7fU >> size);

	*out = UTF8_INVALID;
	if (!size || size > length)
		return 1;
	for (size_t i = 1; i < size; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 1;
		value = value << 6 | (bytes[i] & 0x3fU);
	}
	if (value < smallest[size] || value > 0x10ffff || (value >= 0xd800 && value < 0xe000))
		return 1;
	*out = value;
	return size;
}

void utf8_encode(struct buffer *out, uint32_t character)
{
	static const unsigned int leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	int extra = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);

	buffer_add_byte(out, (int)(leads[extra] | character >> (6 * extra)));
	while (extra--)
		buffer_add_byte(out, (int)(0x80 | (character >> (6 * extra) & 0x3f)));
}

static size_t valid_prefix(const char *text, size_t length)
{
	size_t at = 0;

	while (at < length) {
		uint32_t character = 0;
		size_t size = text[at] & 0x80 ? utf8_decode(text + at, length - at, &character) : 1;

		if (character == UTF8_INVALID)
			break;
		at += size;
	}
	return at;
}

bool utf8_is_valid(const char *text, size_t length)
{
	return valid_prefix(text, length) == length;
}

void utf8_repair(struct buffer *out, const char *text, size_t length)
{
	for (size_t at = 0; at < length; at++) {
		size_t valid = valid_prefix(text + at, length - at);

		buffer_add(out, text + at, valid);
		at += valid;
		if (at < length)
			utf8_encode(out, 0xfffd);
	}
}

size_t utf8_unfinished(const char *text, size_t length)
{
	for (size_t tail = 1; tail <= 3 && tail <= length; tail++) {
		unsigned char byte = (unsigned char)text[length - tail];

		if ((byte & 0xc0) != 0x80)
			return announced_length(byte) > tail ? tail : 0;
	}
	return 0;
}

bool utf8_is_invisible(uint32_t character)
{
	/*
	 * Unicode's default ignorable code points and line separators, less the two emoji
	 * selectors.
	 */
	static const uint32_t ranges[][2] = {
		{ 0x00ad, 0x00ad },   { 0x034f, 0x034f },   { 0x061c, 0x061c },
		{ 0x115f, 0x1160 },   { 0x17b4, 0x17b5 },   { 0x180b, 0x180f },
		{ 0x200b, 0x200f },   { 0x2028, 0x202e },   { 0x2060, 0x206f },
		{ 0x3164, 0x3164 },   { 0xfe00, 0xfe0d },   { 0xfeff, 0xfeff },
		{ 0xffa0, 0xffa0 },   { 0xfff0, 0xfffb },   { 0x1bca0, 0x1bca3 },
		{ 0x1d173, 0x1d17a }, { 0xe0000, 0xe0fff },
	};

	for (size_t i = 0; i < ARRAY_SIZE(ranges) && character >= ranges[i][0]; i++)
		if (character <= ranges[i][1])
			return true;
	return false;
}
