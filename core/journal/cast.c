/* Output can be a flood, and these are several times faster than JSON values. */
#include "core/journal/cast.h"

#include <stdio.h>
#include <sys/param.h>

#include "core/base/encoding.h"
#include "core/base/text.h"
#include "core/base/utf8.h"

#define SECONDS_MAX 1000000000L
#define SIDE_MAX 1000

void cast_add_line(struct buffer *line, const struct cast_event *event, bool add_returns)
{
	const char *text = event->text;
	size_t start = 0;

	buffer_printf(line, "[%jd.%03jd,\"%c\",\"", (intmax_t)event->ms / 1000,
		      (intmax_t)event->ms % 1000, event->code);
	for (size_t at = 0; at < event->length; at++) {
		unsigned char byte = (unsigned char)text[at];

		if (byte >= 0x20 && byte != '"' && byte != '\\')
			continue;
		utf8_repair(line, text + start, at - start);
		start = at + 1;
		if (byte == '\n')
			buffer_add_text(line, add_returns ? "\\r\\n" : "\\n");
		else if (byte == '\r' || byte >= 0x20)
			buffer_add(line, (char[]){ '\\', byte == '\r' ? 'r' : text[at] }, 2);
		else
			buffer_add(line,
				   (char[]){ '\\', 'u', '0', '0', byte < 16 ? '0' : '1',
					     "0123456789abcdef"[byte & 15] },
				   6);
	}
	utf8_repair(line, text + start, event->length - start);
	buffer_add_text(line, "\"]\n");
}

bool cast_parse(struct cast_event *event, const char *line, size_t length)
{
	const char *code = memchr(line, '"', length), *fraction;
	const char *text = code && line + length - code > 3
				   ? memchr(code + 3, '"', (size_t)(line + length - code - 3))
				   : NULL;
	long seconds;

	if (*line != '[' || !text || line + length - text < 3)
		return false;
	seconds = strtol(line + 1, (char **)&fraction, 10);
	*event = (struct cast_event){ MIN(MAX(seconds, 0), SECONDS_MAX) * 1000, code[1], text + 1,
				      (size_t)(line + length - text - 3) };
	for (int place = *fraction == '.' ? 100 : 0;
	     place && *++fraction >= '0' && *fraction <= '9'; place /= 10)
		event->ms += (int64_t)(*fraction - '0') * place;
	return true;
}

/* Returns how many characters after the backslash it takes. */
static size_t decode_escape(struct buffer *out, const char *text, size_t length)
{
	static const char letters[] = "nrtbf", bytes[] = "\n\r\t\b\f";
	const char *letter = memchr(letters, *text, strlen(letters));
	uint32_t character = 0;

	if (*text != 'u' || length < 5) {
		buffer_add_byte(out, letter ? bytes[letter - letters] : *text);
		return 1;
	}
	for (size_t i = 1; i < 5; i++)
		character = character << 4 | ((uint32_t)hex_digit(text[i]) & 15);
	utf8_encode(out, character >= 0xd800 && character < 0xe000 ? 0xfffd : character);
	return 5;
}

void cast_decode(struct buffer *out, const struct cast_event *parsed)
{
	const char *at = parsed->text, *end = at + parsed->length;

	for (const char *slash;
	     (slash = memchr(at, '\\', (size_t)(end - at))) && slash + 1 < end;) {
		buffer_add(out, at, (size_t)(slash - at));
		at = slash + 1 + decode_escape(out, slash + 1, (size_t)(end - slash - 1));
	}
	buffer_add(out, at, (size_t)(end - at));
}

struct cast_event cast_size_event(char text[CAST_SIZE_MAX], int64_t ms, int columns, int rows)
{
	snprintf(text, CAST_SIZE_MAX, "%dx%d", columns, rows);
	return (struct cast_event){ ms, 'r', text, strlen(text) };
}

bool cast_size(const struct cast_event *parsed, int *columns, int *rows)
{
	const char *cross = parsed->code == 'r' ? memchr(parsed->text, 'x', parsed->length) : NULL;

	if (!cross)
		return false;
	*columns = (int)MIN(strtoul(parsed->text, NULL, 10), SIDE_MAX);
	*rows = (int)MIN(strtoul(cross + 1, NULL, 10), SIDE_MAX);
	return *columns > 0 && *rows > 0;
}
