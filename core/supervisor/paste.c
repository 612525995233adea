#include "core/supervisor/paste.h"

#include "core/util/escape.h"
#include "core/util/utf8.h"

#define BRACKETED_PASTE 2004
#define NUMBER_MAX 99999

static void read_parameter(struct paste_mode *mode, char byte)
{
	if (byte >= '0' && byte <= '9') {
		mode->number = MIN(mode->number * 10 + (unsigned int)(byte - '0'), NUMBER_MAX);
		return;
	}
	mode->is_named |= mode->number == BRACKETED_PASTE;
	mode->number = 0;
	/* 'r' restores a saved value. That is not followed, so it counts as off. */
	if (mode->is_named && is_one_of(byte, "hlr"))
		mode->is_on = byte == 'h';
	if (byte != ';')
		mode->state = SCAN_TEXT;
}

void paste_mode_follow(struct paste_mode *mode, const char *output, size_t length)
{
	for (const char *at = output, *end = output + length; at < end; at++) {
		if (mode->state == SCAN_TEXT && !(at = memchr(at, '\033', (size_t)(end - at))))
			return;
		if (*at == '\033') {
			*mode = (struct paste_mode){ mode->is_on, .state = SCAN_ESCAPE };
		} else if (mode->state == SCAN_ESCAPE) {
			mode->is_on &= *at != 'c'; /* A full reset. */
			mode->state = *at == '[' ? SCAN_CONTROL : SCAN_TEXT;
		} else if (mode->state == SCAN_CONTROL) {
			mode->state = *at == '?' ? SCAN_PARAMETERS : SCAN_TEXT;
		} else {
			read_parameter(mode, *at);
		}
	}
}

int paste_encode(struct buffer *out, const char *text, struct error *err)
{
	size_t length = strlen(text);

	if (length > PASTE_TEXT_MAX)
		return error_set(err, "a paste can have at most 1 MiB");
	for (size_t at = 0; at < length;) {
		uint32_t character;

		at += utf8_decode(text + at, length - at, &character);
		if (character != '\n' && character != '\t' && escape_is_needed(character))
			return error_set(err,
					 "a paste cannot have control or invisible characters");
	}
	buffer_printf(out, "\033[200~%s\033[201~", text);
	return 0;
}
