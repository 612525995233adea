#include "tui/lesson/prose.h"

#include "core/util/escape.h"

/* Bytes stand in for columns, so a line of other scripts than Latin comes out short. */
static void wrap_paragraph(struct strlist *lines, const char *text, size_t columns)
{
	while (strlen(text) > columns) {
		const char *gap = memrchr(text, ' ', columns + 1);

		if (!gap && !(gap = strchr(text, ' ')))
			break;
		strlist_adopt(lines, xstrndup(text, (size_t)(gap - text)));
		text = gap + 1;
	}
	strlist_add(lines, text);
}

void prose_wrap(struct strlist *lines, const char *text, size_t columns)
{
	do {
		size_t length = strcspn(text, "\n");
		scoped_buffer safe = { 0 };

		escape_bytes(&safe, text, length);
		wrap_paragraph(lines, buffer_text(&safe), columns);
		text += length + (text[length] == '\n');
	} while (*text);
}
