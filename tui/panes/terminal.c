#include "tui/panes/terminal.h"

#include "tui/terminal/emulator.h"
#include "tui/widgets/dialog.h"
#include "tui/widgets/editor.h"
#include "tui/widgets/list.h"

#define EDGE_SLACK 4 /* A program that wraps by itself may leave room for a margin or a frame. */

static bool is_link_byte(char byte)
{
	return byte > ' ' && byte < 0x7f && !strchr("\"'<>`", byte);
}

/* Appends consecutive link characters. Returns how many, or 0 if they end before the right edge. */
static size_t take_part(struct buffer *link, const char *at, const char *line_start, int columns)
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

/* Returns the line's only word, ignoring any margin or frame, or NULL. */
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
	while (at && take_part(&link, at, line, columns) && (line = strchr(at, '\n')))
		at = continuation(++line);
	while (link.length && (strchr(".,;:!", link.data[link.length - 1]) ||
			       (link.data[link.length - 1] == ')' && !strchr(link.data, '('))))
		buffer_truncate(&link, link.length - 1);
	return buffer_take(&link);
}

static bool is_printable(const char *text)
{
	while (*text > ' ' && *text < 0x7f)
		text++;
	return !*text;
}

/* The newest link comes first. */
static void list_links(struct page *page, const struct emulator *emulator)
{
	const struct grid *grid = &emulator->grid;
	scoped_strlist found = { 0 };
	scoped_buffer text = { 0 };
	scoped_table seen = { 0 };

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
		if (is_printable(found.items[i]) && !table_put(&seen, found.items[i], page))
			page_add(page, LOOK_TEXT, "%s", found.items[i]);
}

static struct grid *grid_of(const struct terminal_pane *pane)
{
	return &pane->attachment->emulator->grid;
}

static struct app *app_of(const struct terminal_pane *pane)
{
	return pane->attachment->model->app;
}

static bool is_before(struct text_position a, struct text_position b)
{
	return a.line < b.line || (a.line == b.line && a.column < b.column);
}

/* The end is included. */
static void selection_of(const struct terminal_pane *pane, struct text_position *from,
			 struct text_position *to)
{
	*from = pane->selecting && is_before(pane->anchor, pane->cursor) ? pane->anchor
									 : pane->cursor;
	*to = pane->selecting && is_before(pane->cursor, pane->anchor) ? pane->anchor
								       : pane->cursor;
	if (!pane->by_mouse) {
		from->column = 0;
		to->column = grid_of(pane)->columns;
	}
}

/* Returns the query's first column from `start` on, or -1. A match may continue in the next row. */
static int find_in_row(const struct terminal_pane *pane, int row, int start)
{
	const struct grid *grid = grid_of(pane);
	const struct grid_line *line = grid_line(grid, row);
	scoped_buffer text = { 0 };
	const char *found;
	int column;

	if (!line || !pane->query)
		return -1;
	grid_add_text(grid, &text, (struct position){ row, start },
		      (struct position){ row + line->wrapped, grid->columns });
	found = strcasestr(buffer_text(&text), pane->query);
	column = found ? start + text_columns(&app_of(pane)->canvas, text.data,
					      (size_t)(found - text.data))
		       : -1;
	return column < grid->columns ? column : -1;
}

static void draw_row(const struct terminal_pane *pane, int row, int y)
{
	const struct canvas *canvas = &app_of(pane)->canvas;
	const struct style plain = { canvas->theme.looks[LOOK_TEXT].foreground,
				     canvas->theme.looks[LOOK_TEXT].background, 0 };
	const struct grid *grid = grid_of(pane);
	const struct grid_line *line = grid_line(grid, row);
	int length = line ? MIN(line->length, pane->inside.width) : 0;
	int match = pane->scrolling ? find_in_row(pane, row, 0) : -1;
	int match_width = match < 0 ? 0 : text_columns(canvas, pane->query, strlen(pane->query));
	struct text_position from, to;

	selection_of(pane, &from, &to);
	screen_fill(pane->inside.x, y, pane->inside.width, plain);
	for (int x = 0; x < length; x++) {
		const struct cell *cell = &line->cells[x];
		const struct text_position here = { grid->scrolled + row, x };
		struct style style = { cell->foreground ? cell->foreground : plain.foreground,
				       cell->background ? cell->background : plain.background,
				       (uint8_t)cell->attributes };
		wchar_t cluster[CLUSTER_MAX + 1];

		if (match >= 0 && x >= match + match_width)
			match = find_in_row(pane, row, x);
		if (pane->selecting && !is_before(here, from) && !is_before(to, here))
			style = canvas_style(canvas, LOOK_SELECTED, LOOK_TEXT);
		else if (match >= 0 && x >= match)
			style = canvas_style(canvas, LOOK_MATCH, LOOK_TEXT);
		grid_cluster(grid, cell, cluster);
		if (*cluster &&
		    !(x + 1 == pane->inside.width && character_width((uint32_t)*cluster) > 1))
			screen_put(pane->inside.x + x, y, cluster, style);
	}
}

/* If another client has made the terminal taller than our pane, show the part with the cursor. */
static int first_row(const struct terminal_pane *pane)
{
	const struct emulator *emulator = pane->attachment->emulator;

	if (pane->scrolling)
		return (int)MAX(pane->top - emulator->grid.scrolled, -emulator->grid.history_count);
	return MAX(emulator->cursor.row + 1 - pane->inside.height, 0);
}

void terminal_draw(struct terminal_pane *pane, bool focused, bool only_changes)
{
	const struct emulator *emulator = pane->attachment->emulator;
	const struct grid *grid = &emulator->grid;
	int first = first_row(pane);
	struct position cursor = emulator->cursor;

	only_changes &= !pane->scrolling && !pane->selecting && grid->rows <= pane->inside.height;
	for (int y = 0; y < pane->inside.height; y++) {
		struct grid_line *line = grid_line(grid, first + y);

		if (!only_changes || (line && line->dirty))
			draw_row(pane, first + y, pane->inside.y + y);
		if (line)
			line->dirty = false;
	}
	if (pane->scrolling)
		cursor =
			(struct position){ (int)MAX(pane->cursor.line - grid->scrolled, first), 0 };
	if (focused &&
	    (pane->scrolling || (!emulator->modes.cursor_hidden && !pane->attachment->closed)))
		screen_place_cursor(pane->inside.x + MIN(cursor.column, pane->inside.width - 1),
				    pane->inside.y + cursor.row - first,
				    emulator->modes.cursor_shape);
	else if (focused)
		screen_place_cursor(-1, 0, 0);
}

void terminal_scroll_back(struct terminal_pane *pane)
{
	if (pane->scrolling)
		return;
	pane->top = grid_of(pane)->scrolled + first_row(pane);
	pane->cursor = (struct text_position){
		grid_of(pane)->scrolled + pane->attachment->emulator->cursor.row, 0
	};
	pane->scrolling = true;
}

static void leave_scrollback(struct terminal_pane *pane)
{
	pane->scrolling = pane->selecting = pane->by_mouse = false;
}

static void move(struct terminal_pane *pane, int64_t lines, bool with_window)
{
	const struct grid *grid = grid_of(pane);
	int64_t oldest = grid->scrolled - (grid->alternate ? 0 : grid->history_count),
		end = grid->scrolled + grid->rows;

	pane->cursor.line = MIN(MAX(pane->cursor.line + lines, oldest), end - 1);
	pane->top =
		MAX(MIN(pane->top + (with_window ? lines : 0), end - pane->inside.height), oldest);
	pane->top =
		MAX(MIN(pane->top, pane->cursor.line), pane->cursor.line + 1 - pane->inside.height);
}

static void copy(struct terminal_pane *pane)
{
	const struct grid *grid = grid_of(pane);
	scoped_buffer text = { 0 };
	struct text_position from, to;

	selection_of(pane, &from, &to);
	from.line = MAX(from.line, grid->scrolled - grid->history_count);
	grid_add_text(grid, &text,
		      (struct position){ (int)(from.line - grid->scrolled), from.column },
		      (struct position){ (int)(to.line - grid->scrolled), to.column + 1 });
	screen_copy(buffer_text(&text), text.length);
	app_message(app_of(pane), LOOK_TEXT, "Sent %zu byte%s to the terminal's clipboard",
		    text.length, plural(text.length));
	leave_scrollback(pane);
}

static void search(struct terminal_pane *pane, int step)
{
	const struct grid *grid = grid_of(pane);
	int start = (int)MAX(pane->cursor.line - grid->scrolled, -grid->history_count);

	for (int row = start + step; grid_line(grid, row); row += step) {
		if (find_in_row(pane, row, 0) >= 0) {
			move(pane, row - start, false);
			return;
		}
	}
	app_message(app_of(pane), LOOK_WARNING, "No %s match", step < 0 ? "older" : "newer");
}

static void on_query(struct editor *editor, const char *text)
{
	struct terminal_pane *pane = editor->owner;

	free(pane->query);
	pane->query = text && *text ? xstrdup(text) : NULL;
	if (pane->query && pane->attachment)
		search(pane, -1);
}

void terminal_act(struct terminal_pane *pane, enum act act)
{
	if (act == ACT_UP || act == ACT_DOWN) {
		move(pane, act == ACT_UP ? -1 : 1, false);
	} else if (act >= ACT_PAGE_DOWN && act <= ACT_LAST) {
		int64_t distance =
			act <= ACT_PAGE_UP ? pane->inside.height - 1 : 2 * GRID_HISTORY_MAX;

		move(pane, act == ACT_PAGE_UP || act == ACT_FIRST ? -distance : distance, true);
	} else if (act == ACT_SELECT) {
		pane->selecting = !pane->selecting;
		pane->anchor = pane->cursor;
	} else if (act == ACT_COPY) {
		copy(pane);
	} else if (act == ACT_SEARCH) {
		editor_open(app_of(pane),
			    &(struct editor){ "Search back:", .done = on_query, .owner = pane });
	} else if (act == ACT_OLDER_MATCH || act == ACT_NEXT_MATCH || act == ACT_NEWER_MATCH ||
		   act == ACT_PREVIOUS_MATCH) {
		search(pane, act == ACT_OLDER_MATCH || act == ACT_NEXT_MATCH ? -1 : 1);
	} else if (act == ACT_BACK || act == ACT_QUIT) {
		leave_scrollback(pane);
	}
}

static void on_wheel(struct terminal_pane *pane, bool up)
{
	const struct grid *grid = grid_of(pane);

	if (grid->alternate && !pane->scrolling) {
		for (int i = 0; i < WHEEL_ROWS; i++)
			attachment_send(pane->attachment,
					&(struct input){ INPUT_KEY, .key = up ? K_UP : K_DOWN });
		return;
	}
	pane->by_mouse |= !pane->scrolling;
	terminal_scroll_back(pane);
	move(pane, up ? -WHEEL_ROWS : WHEEL_ROWS, true);
	if (pane->top >= grid->scrolled && pane->by_mouse && !pane->selecting)
		leave_scrollback(pane);
}

static void on_mouse(struct terminal_pane *pane, const struct input *outer)
{
	struct input input = *outer;
	struct text_position spot;

	input.x = MIN(MAX(input.x - pane->inside.x, 0), pane->inside.width - 1);
	input.y = MIN(MAX(input.y - pane->inside.y, 0), pane->inside.height - 1) + first_row(pane);
	spot = (struct text_position){ grid_of(pane)->scrolled + input.y, input.x };
	if (pane->attachment->emulator->modes.mouse && !pane->scrolling &&
	    !pane->attachment->closed) {
		attachment_send(pane->attachment, &input);
		return;
	}
	if (input.button == MOUSE_WHEEL_UP || input.button == MOUSE_WHEEL_DOWN) {
		on_wheel(pane, input.button == MOUSE_WHEEL_UP);
	} else if (input.button == 0 && input.on) {
		pane->anchor = spot;
	} else if (input.button == MOUSE_MOVED) {
		pane->selecting = pane->by_mouse = true;
		pane->cursor = spot;
	} else if (input.button == 0 && pane->selecting && pane->by_mouse) {
		copy(pane);
	}
	app_redraw(app_of(pane));
}

bool terminal_input(struct terminal_pane *pane, const struct input *input)
{
	if (input->kind == INPUT_MOUSE) {
		on_mouse(pane, input);
		return true;
	}
	/* After scrolling with the wheel, typing returns to the program, as in other terminals. */
	if (pane->by_mouse && input->kind != INPUT_FOCUS) {
		leave_scrollback(pane);
		app_redraw(app_of(pane));
	}
	if (pane->scrolling || pane->attachment->closed || pane->attachment->pipes)
		return false;
	attachment_send(pane->attachment, input);
	return true;
}

static void on_link(struct dialog *dialog, uint32_t key)
{
	const char *link = dialog->page.lines[dialog->cursor].text;

	if (key == K_ENTER) {
		screen_copy(link, strlen(link));
		app_message(dialog->owner, LOOK_TEXT, "Sent the link to the terminal's clipboard");
		return;
	}
	app_run_program(
		dialog->owner,
		(char *[]){ "/bin/sh", "-c",
			    "printf '\\n%s\\n\\nPress Enter to go back. ' \"$1\"; read -r _", "sh",
			    (char *)link, NULL });
}

void terminal_list_links(struct terminal_pane *pane)
{
	struct dialog dialog = { "Links",
				 .choices = { { K_ENTER, "copy" },
					      { 's', "show it alone, for the mouse" } },
				 .selectable = true,
				 .chosen = on_link,
				 .owner = app_of(pane),
				 .if_empty = "The terminal has no links" };

	list_links(&dialog.page, pane->attachment->emulator);
	dialog_open(app_of(pane), &dialog);
}

char *terminal_last_text(const struct terminal_pane *pane, int history_rows)
{
	const struct grid *grid = grid_of(pane);
	struct buffer text = { 0 };

	grid_add_text(grid, &text, (struct position){ -MIN(grid->history_count, history_rows), 0 },
		      (struct position){ grid->rows - 1, grid->columns });
	while (text.length && text.data[text.length - 1] == '\n')
		buffer_truncate(&text, text.length - 1);
	return buffer_take(&text);
}

void terminal_close(struct terminal_pane *pane)
{
	attachment_free(pane->attachment);
	free(pane->query);
	*pane = (struct terminal_pane){ 0 };
}
