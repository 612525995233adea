#include "core/util/escape.h"

#include "core/util/utf8.h"

bool escape_is_needed(uint32_t character)
{
	return character < 0x20 || (character >= 0x7f && character < 0xa0) ||
	       character == UTF8_INVALID || utf8_is_invisible(character);
}

void escape_character(struct buffer *out, uint32_t character, char first)
{
	if (character == '\n' || character == '\r' || character == '\t')
		buffer_printf(out, "\\%c", character == '\n' ? 'n' : character == '\r' ? 'r' : 't');
	else if (character < 0x80 || character == UTF8_INVALID)
		buffer_printf(out, "\\x%02x", (unsigned char)first);
	else
		buffer_printf(out, "<U+%04X>", character);
}

void escape_bytes(struct buffer *out, const char *text, size_t length)
{
	for (size_t at = 0, size; at < length; at += size) {
		uint32_t character;

		size = utf8_decode(text + at, length - at, &character);
		if (escape_is_needed(character))
			escape_character(out, character, text[at]);
		else
			buffer_add(out, text + at, size);
	}
}

char *escape_text(const char *text)
{
	struct buffer out = { 0 };

	escape_bytes(&out, text, strlen(text));
	return buffer_take(&out);
}

static void quote_word(struct buffer *out, const char *word)
{
	if (*word && !strpbrk(word, " \t\n\r'\"\\$`&|;<>()*?[]{}#!")) {
		buffer_add_text(out, word);
		return;
	}
	if (strchr(word, '\'') && !strpbrk(word, "\"\\$`!")) {
		buffer_printf(out, "\"%s\"", word);
		return;
	}
	buffer_add_byte(out, '\'');
	for (; *word; word++) {
		if (*word == '\'')
			buffer_add_text(out, "'\\''");
		else
			buffer_add_byte(out, *word);
	}
	buffer_add_byte(out, '\'');
}

void quote_words(struct buffer *out, char *const *words, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (i)
			buffer_add_byte(out, ' ');
		quote_word(out, words[i]);
	}
}
