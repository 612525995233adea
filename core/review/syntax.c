#include "core/review/syntax.h"

#include <string.h>

#define NO_COLOUR SYNTAX_PALETTE_SIZE

const char *const highlighter_names[] = { "auto", "bat", "pygmentize", "off", NULL };

static char simplified(char byte)
{
	if (byte & 0x80)
		return 'x';
	return (char)(byte == '\n' || byte == '\t' || (byte >= ' ' && byte < 0x7f) ? byte : ' ');
}

void syntax_simplify(struct buffer *out, const struct buffer *text)
{
	for (size_t i = 0; i < text->length; i++)
		buffer_add_byte(out, simplified(text->data[i]));
}

static unsigned long next_number(const char **at)
{
	char *end;
	unsigned long number = strtoul(*at, &end, 10);

	*at = end + (*end == ';');
	return number;
}

/* Follows the foreground through the parameters of one SGR sequence, and ignores all else. */
static unsigned long read_colour(const char *at, unsigned long colour)
{
	do {
		unsigned long code = next_number(&at), value = NO_COLOUR;

		if (code == 38 || code == 48) {
			if (next_number(&at) != 5)
				return NO_COLOUR;
			value = next_number(&at);
		}
		if (code == 0 || code == 38 || code == 39)
			colour = MIN(value, NO_COLOUR);
		else if (code >= 30 && code <= 37)
			colour = code - 30;
		else if (code >= 90 && code <= 97)
			colour = code - 90 + 8;
	} while (*at != 'm');
	return colour;
}

static bool read_classes(struct buffer *classes, const struct buffer *text,
			 const struct buffer *output, const enum syntax_class *palette)
{
	const char *at = buffer_text(output), *end = at + output->length;
	unsigned long colour = NO_COLOUR;
	enum syntax_class class = SYNTAX_PLAIN;

	while (at < end) {
		size_t next = classes->length;

		if (at[0] == '\033' && at[1] == '[') {
			size_t length = strspn(at + 2, "0123456789;");

			if (at[2 + length] != 'm')
				return false;
			colour = read_colour(at + 2, colour);
			at += length + 3;
			continue;
		}
		if (next == text->length || *at++ != simplified(text->data[next]))
			return false;
		/* A class never ends inside a character, or before a combining mark. */
		if (!(text->data[next] & 0x80) || !next || text->data[next - 1] == '\n')
			class = colour == NO_COLOUR ? SYNTAX_PLAIN : palette[colour];
		buffer_add_byte(classes, (int)class);
	}
	return classes->length == text->length;
}

bool syntax_read(struct buffer *classes, const struct buffer *text, const struct buffer *output,
		 const enum syntax_class palette[SYNTAX_PALETTE_SIZE])
{
	buffer_free(classes);
	if (read_classes(classes, text, output, palette))
		return true;
	buffer_free(classes);
	return false;
}

enum syntax_class syntax_run(const struct buffer *classes, size_t start, size_t *end)
{
	size_t at = start;

	if (*end > classes->length)
		return SYNTAX_PLAIN;
	while (at < *end && classes->data[at] == classes->data[start])
		at++;
	*end = at;
	return (enum syntax_class)classes->data[start];
}
