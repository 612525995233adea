#include "core/event/cast.h"

#include <ctype.h>
#include <stdio.h>
#include <sys/param.h>

#include "core/util/json.h"
#include "core/util/utf8.h"

#define SECONDS_MAX 1e9
#define TIME_DIGITS 13 /* These show SECONDS_MAX in milliseconds without rounding noise. */
#define SIDE_MAX 1000

static int add_dumped(const char *text, size_t length, void *line)
{
	buffer_add(line, text, length);
	return 0;
}

void cast_add_line(struct buffer *line, const struct cast_event *event, bool add_returns)
{
	const char *at = event->text, *end = at + event->length, *newline;
	scoped_buffer text = { 0 };
	scoped_json *array = NULL;

	while (add_returns && (newline = memchr(at, '\n', (size_t)(end - at)))) {
		utf8_repair(&text, at, (size_t)(newline - at));
		buffer_add_text(&text, "\r\n");
		at = newline + 1;
	}
	utf8_repair(&text, at, (size_t)(end - at));
	array = json_pack("[f s# o]", (double)event->ms / 1000, &event->code, 1,
			  json_stringn_nocheck(buffer_text(&text), text.length));
	json_dump_callback(array, add_dumped, line,
			   JSON_COMPACT | JSON_REAL_PRECISION(TIME_DIGITS));
	buffer_add_byte(line, '\n');
}

static int64_t to_ms(double seconds)
{
	return (int64_t)(MIN(MAX(seconds, 0), SECONDS_MAX) * 1000 + 0.5);
}

bool cast_parse(struct cast_event *event, struct buffer *text, const char *line, size_t length)
{
	scoped_json *array = json_loadb(line, length, JSON_ALLOW_NUL, NULL);
	const char *code, *data;
	size_t size;
	double seconds;

	if (json_unpack(array, "[F s s%]", &seconds, &code, &data, &size) < 0 || strlen(code) != 1)
		return false;
	buffer_truncate(text, 0);
	buffer_add(text, data, size);
	*event = (struct cast_event){ to_ms(seconds), *code, buffer_text(text), size };
	return true;
}

bool cast_skim(struct cast_event *event, struct buffer *text, const char *line, size_t length,
	       const char *const *signs)
{
	for (; *signs; signs++)
		if (memmem(line, length, *signs, strlen(*signs)))
			return cast_parse(event, text, line, length);
	if (length < 2 || *line != '[' || !isdigit((unsigned char)line[1]))
		return false;
	*event = (struct cast_event){ to_ms(strtod(line + 1, NULL)), .text = "" };
	return true;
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
