#include "tui/output/sanitize.h"

#include "core/util/escape.h"
#include "core/util/text.h"
#include "core/util/utf8.h"

/* Returns the length of an SGR sequence, or 0 if there is none or it would conceal text. */
static size_t colour_length(const char *text)
{
	size_t length = text_starts(text, "\033[") ? 2 + strspn(text + 2, "0123456789;") : 0;

	if (!length || length >= 64 || text[length] != 'm')
		return 0;
	for (const char *at = text + 2; at < text + length; at += strcspn(at, ";m") + 1) {
		long code = strtol(at, NULL, 10);

		if (code == 8)
			return 0;
		for (int skip = code != 38 && code != 48     ? 0
				: text_starts(at + 2, ";5;") ? 2
							     : 4;
		     skip--;)
			at += at < text + length ? strcspn(at, ";m") + 1 : 0;
	}
	return length + 1;
}

void sanitize_add(struct buffer *out, struct buffer *text)
{
	size_t whole = text->length - utf8_unfinished(text->data, text->length);

	for (size_t at = 0, size; at < whole; at += size) {
		uint32_t character = ' ';

		size = colour_length(text->data + at);
		if (!size)
			size = utf8_decode(text->data + at, whole - at, &character);
		if (escape_is_needed(character) && character != '\n' && character != '\t' &&
		    character != '\r')
			escape_character(out, character, text->data[at]);
		else
			buffer_add(out, text->data + at, size);
	}
	buffer_consume(text, whole);
}
