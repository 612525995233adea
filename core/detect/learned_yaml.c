#include "core/detect/learned_yaml.h"

#include "core/util/escape.h"
#include "core/util/utf8.h"

#define COMMENTED_MAX 20

void learned_yaml_text(struct buffer *out, const char *text)
{
	buffer_add_byte(out, '"');
	for (size_t length = strlen(text), size; length; text += size, length -= size) {
		uint32_t character;

		size = utf8_decode(text, length, &character);
		if (character == UTF8_INVALID)
			buffer_add_byte(out, '?');
		else if (escape_is_needed(character) || character == 0x2028 ||
			 character == 0x2029 || character >= 0xfffe)
			buffer_printf(out, "\\U%08x", character);
		else
			buffer_printf(out, "%s%.*s", *text == '"' || *text == '\\' ? "\\" : "",
				      (int)size, text);
	}
	buffer_add_byte(out, '"');
}

void learned_yaml_list(struct buffer *out, const char *key, const struct strlist *items)
{
	if (items->count)
		buffer_printf(out, "  %s:\n", key);
	for (size_t i = 0; i < items->count; i++) {
		buffer_add_text(out, "    - ");
		learned_yaml_text(out, items->items[i]);
		buffer_add_byte(out, '\n');
	}
}

void learned_yaml_comment(struct buffer *out, const char *title, const struct strlist *actions)
{
	if (actions->count)
		buffer_printf(out, "\n# %s:\n", title);
	for (size_t i = 0; i < actions->count && i < COMMENTED_MAX; i++) {
		scoped_free char *start = xstrndup(actions->items[i], 100);

		buffer_add_text(out, "#   ");
		learned_yaml_text(out, start);
		buffer_add_byte(out, '\n');
	}
	if (actions->count > COMMENTED_MAX)
		buffer_printf(out, "#   and %zu more\n", actions->count - COMMENTED_MAX);
}
