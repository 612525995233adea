#include "tui/terminal/links.h"

#define EDGE_SLACK 4 /* A program that wraps by itself may leave room for a margin or a frame. */

static bool is_link_byte(char byte)
{
	return byte > ' ' && byte < 0x7f && !strchr("\"'<>`", byte);
}

/* Returns how many bytes it took, or 0 if they stop short of the right edge. */
static size_t take_run(struct buffer *link, const char *at, const char *line_start, int columns)
{
	size_t length = 0;
	int column = 0;

	while (is_link_byte(at[length]))
		length++;
	buffer_add(link, at, length);
	for (const char *each = line_start; each < at + length; each++)
		column += (*each & 0xc0) != 0x80;
	return length && column >= columns - EDGE_SLACK && column <= columns ? length : 0;
}

/* The next line's only word, after any margin or frame, or NULL. */
static const char *continuation(const char *line)
{
	const char *word = line, *end;

	while (*word == ' ' || (*word & 0x80))
		word++;
	for (end = word; is_link_byte(*end);)
		end++;
	while (*end == ' ' || (*end & 0x80))
		end++;
	return is_link_byte(*word) && (!*end || *end == '\n') && !text_starts(word, "http") ? word
											    : NULL;
}

static char *read_link(const char *text, const char *at, int columns)
{
	scoped_buffer link = { 0 };
	const char *line = at;

	while (line > text && line[-1] != '\n')
		line--;
	while (at && take_run(&link, at, line, columns) && (line = strchr(at, '\n')))
		at = continuation(++line);
	while (link.length && (strchr(".,;:!", link.data[link.length - 1]) ||
			       (link.data[link.length - 1] == ')' && !strchr(link.data, '('))))
		buffer_truncate(&link, link.length - 1);
	return buffer_take(&link);
}

void links_find(const struct emulator *emulator, struct strlist *newest_first)
{
	const struct grid *grid = &emulator->grid;
	scoped_strlist found = { 0 };
	scoped_buffer text = { 0 };
	struct table seen = { 0 };

	strlist_extend(&found, &emulator->links);
	grid_add_text(grid, &text, (struct position){ -grid->history_count, 0 },
		      (struct position){ grid->rows - 1, grid->columns });
	for (const char *at = buffer_text(&text); (at = strstr(at, "http"));) {
		bool is_link = text_starts(at, "http://") || text_starts(at, "https://");

		if (is_link)
			strlist_adopt(&found, read_link(text.data, at, grid->columns));
		for (at++; is_link && is_link_byte(*at);)
			at++;
	}
	for (size_t i = found.count; i--;)
		if (!table_put(&seen, found.items[i], found.items[i]))
			strlist_add(newest_first, found.items[i]);
	table_free(&seen, NULL);
}
