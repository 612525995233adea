#include "tui/lesson/lesson.h"

#include "core/util/escape.h"

const char *lesson_text(const struct node *map, const char *key)
{
	const struct node *node = node_get(map, key);

	return node ? node->text : NULL;
}

const char *lesson_content(const struct node *node)
{
	return node->text ?: lesson_text(node, "text") ?: "";
}

const struct node *lesson_get(const struct lesson *lesson, const char *key)
{
	return node_get(&lesson->root, key);
}

int lesson_number(const struct node *map, const char *key, int fallback)
{
	const char *text = lesson_text(map, key);
	uint64_t number;

	return text && text_number(text, INT32_MAX, &number) ? (int)number : fallback;
}

void lesson_free(struct lesson *lesson)
{
	yaml_file_free(&lesson->root);
	buffer_free(&lesson->profile);
	free(lesson->path);
	free(lesson->matches);
}

/* This counts bytes as columns, so lines in non-Latin scripts come out short. */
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

void lesson_wrap_text(struct strlist *lines, const char *text, size_t columns)
{
	do {
		size_t length = strcspn(text, "\n");
		scoped_buffer safe = { 0 };

		escape_bytes(&safe, text, length);
		wrap_paragraph(lines, buffer_text(&safe), columns);
		text += length + (text[length] == '\n');
	} while (*text);
}
