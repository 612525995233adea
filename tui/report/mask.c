#include "tui/report/mask.h"

#include "core/base/text.h"
#include "core/guard/scrub.h"

#define KEY_START "-----BEGIN "
#define KEY_LINE_MAX 64

const char *mask_find_key(struct secret_scanner *scanner, const char *text, size_t length)
{
	const char *end = text + length;
	struct secret found;

	for (; (text = memmem(text, (size_t)(end - text), KEY_START, strlen(KEY_START))); text++)
		if (secrets_scan(scanner, text, MIN((size_t)(end - text), KEY_LINE_MAX), &found) &&
		    found.offset == 0)
			return text;
	return NULL;
}

bool mask_secrets(struct secret_scanner *scanner, struct buffer *text)
{
	const char *key = mask_find_key(scanner, buffer_text(text), text->length);
	const char *name;

	/* What comes before a key stays, or a mock key would hide a whole command. */
	if (key)
		buffer_truncate(text, (size_t)(key - buffer_text(text)));
	name = scrub_secrets(scanner, text);
	if (key || (name && !text->length))
		buffer_printf(text, "[withheld: %s]",
			      key ? "a private key and what follows" : name);
	return key || name;
}

void mask_quotation(struct secret_scanner *scanner, char *text, const char *source)
{
	scoped_buffer masked = { 0 };
	size_t same = 0;

	buffer_add_text(&masked, source);
	if (!mask_secrets(scanner, &masked))
		return;
	while (source[same] && source[same] == masked.data[same])
		same++;
	for (const char *end = text + strlen(text);
	     (text = memmem(text, (size_t)(end - text), source, same + 1)); text += same + 1)
		for (size_t at = same; source[at] && text[at] == source[at]; at++)
			if (at >= masked.length || masked.data[at] != source[at])
				text[at] = 'x';
}
