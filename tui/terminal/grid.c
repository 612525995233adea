#include "tui/terminal/grid.h"

#include <string.h>

#include "core/util/utf8.h"

#define CLUSTER_BASE 0x200000U
#define CLUSTERS_MAX 65536

void grid_init(struct grid *grid, int columns, int rows)
{
	*grid = (struct grid){
		.columns = columns,
		.rows = rows,
		.lines = xcalloc((size_t)rows, sizeof(struct grid_line)),
		.hidden = xcalloc((size_t)rows, sizeof(struct grid_line)),
		.history = xcalloc(GRID_HISTORY_MAX, sizeof(struct grid_line)),
	};
}

static void free_lines(struct grid_line *lines, int count)
{
	for (int i = 0; i < count; i++)
		free(lines[i].cells);
	free(lines);
}

void grid_free(struct grid *grid)
{
	free_lines(grid->lines, grid->rows);
	free_lines(grid->hidden, grid->rows);
	free_lines(grid->history, GRID_HISTORY_MAX);
	free(grid->clusters);
	table_free(&grid->cluster_index, NULL);
}

struct grid_line *grid_line(const struct grid *grid, int row)
{
	if (row >= grid->rows || row < -grid->history_count)
		return NULL;
	return row >= 0 ? &grid->lines[row]
			: &grid->history[(grid->history_start + grid->history_count + row) %
					 GRID_HISTORY_MAX];
}

static void extend_line(struct grid_line *line, int length)
{
	if (length > line->capacity) {
		line->capacity = (length + 31) & ~31;
		line->cells = xrealloc(line->cells, (size_t)line->capacity, sizeof(struct cell));
	}
	while (line->length < length)
		line->cells[line->length++] = (struct cell){ 0 };
	line->dirty = true;
}

/* Erases both halves of a wide character if a change begins or ends in its middle. */
static void cut_at(struct grid_line *line, int column)
{
	if (column > 0 && column < line->length && line->cells[column].character == CELL_TAIL)
		line->cells[column].character = line->cells[column - 1].character = 0;
}

void grid_put(struct grid *grid, struct position at, struct cell cell, int width)
{
	struct grid_line *line;

	if (at.row < 0 || at.row >= grid->rows || at.column < 0 ||
	    at.column + width > grid->columns)
		return;
	line = &grid->lines[at.row];
	cut_at(line, at.column);
	cut_at(line, at.column + width);
	extend_line(line, at.column + width);
	line->cells[at.column] = cell;
	cell.character = CELL_TAIL;
	if (width > 1)
		line->cells[at.column + 1] = cell;
}

void grid_cluster(const struct grid *grid, const struct cell *cell, wchar_t out[CLUSTER_MAX + 1])
{
	wmemset(out, 0, CLUSTER_MAX + 1);
	if (cell->character < CLUSTER_BASE)
		out[0] = cell->character ? (wchar_t)cell->character : L' ';
	else if (cell->character != CELL_TAIL)
		wmemcpy(out, grid->clusters[cell->character - CLUSTER_BASE], CLUSTER_MAX);
}

void grid_combine(struct grid *grid, struct position at, uint32_t mark)
{
	struct grid_line *line = grid_line(grid, at.row);
	wchar_t cluster[CLUSTER_MAX + 1];
	scoped_buffer key = { 0 };
	uintptr_t number;

	if (!line || at.column < 0 || at.column >= line->length)
		return;
	grid_cluster(grid, &line->cells[at.column], cluster);
	if (!*cluster || wcslen(cluster) == CLUSTER_MAX)
		return;
	cluster[wcslen(cluster)] = (wchar_t)mark;
	for (const wchar_t *each = cluster; *each; each++)
		utf8_encode(&key, (uint32_t)*each);
	number = (uintptr_t)table_get(&grid->cluster_index, buffer_text(&key));
	if (!number && grid->cluster_count < CLUSTERS_MAX) {
		number = CLUSTER_BASE + grid->cluster_count;
		table_put(&grid->cluster_index, buffer_text(&key), (void *)number);
		wmemcpy(*array_push(grid->clusters, grid->cluster_count), cluster, CLUSTER_MAX);
	}
	if (number)
		line->cells[at.column].character = (uint32_t)number;
	line->dirty = true;
}

static struct area clip(const struct grid *grid, struct area area)
{
	return (struct area){ MAX(area.top, 0), MIN(area.bottom, grid->rows), MAX(area.left, 0),
			      MIN(area.right, grid->columns) };
}

void grid_erase(struct grid *grid, struct area area, uint32_t background)
{
	area = clip(grid, area);
	for (int row = area.top; row < area.bottom && area.left < area.right; row++) {
		struct grid_line *line = &grid->lines[row];

		cut_at(line, area.left);
		cut_at(line, area.right);
		line->wrapped &= area.right < grid->columns;
		line->dirty = true;
		if (!background && area.right >= line->length) {
			line->length = MIN(line->length, area.left);
			continue;
		}
		extend_line(line, area.right);
		for (int column = area.left; column < area.right; column++)
			line->cells[column] = (struct cell){ .background = background };
	}
}

/* Moves the line into the scrollback, and leaves a recycled one in its place. */
static void push_history(struct grid *grid, struct grid_line *line)
{
	struct grid_line *slot =
		&grid->history[(grid->history_start + grid->history_count) % GRID_HISTORY_MAX];
	struct grid_line spare = *slot;

	*slot = *line;
	*line = spare;
	if (grid->history_count < GRID_HISTORY_MAX)
		grid->history_count++;
	else
		grid->history_start = (grid->history_start + 1) % GRID_HISTORY_MAX;
	grid->scrolled++;
}

static void scroll_one(struct grid *grid, struct area area, bool up, uint32_t background)
{
	struct grid_line *first = &grid->lines[area.top];
	int leaving = up ? area.top : area.bottom - 1, entering = up ? area.bottom - 1 : area.top;
	struct grid_line line = grid->lines[leaving];

	if (up && area.top == 0 && !grid->alternate)
		push_history(grid, &line);
	memmove(first + !up, first + up, (size_t)(area.bottom - area.top - 1) * sizeof(line));
	line.length = 0;
	grid->lines[entering] = line;
	grid_erase(grid, (struct area){ entering, entering + 1, 0, grid->columns }, background);
}

static void shift(struct grid *grid, int row, struct area area, int left, uint32_t background)
{
	struct grid_line *line = &grid->lines[row];
	int distance = MIN(abs(left), area.right - area.left),
	    kept = area.right - area.left - distance;
	int from = area.left + (left > 0 ? distance : 0),
	    gap = left > 0 ? area.left + kept : area.left;

	extend_line(line, area.right);
	cut_at(line, area.left);
	cut_at(line, from);
	cut_at(line, from + kept);
	memmove(line->cells + area.left + (left > 0 ? 0 : distance), line->cells + from,
		(size_t)kept * sizeof(struct cell));
	for (int column = gap; column < gap + distance; column++)
		line->cells[column] = (struct cell){ .background = background };
}

void grid_scroll(struct grid *grid, struct area area, int up, int left, uint32_t background)
{
	area = clip(grid, area);
	if (area.top >= area.bottom || area.left >= area.right)
		return;
	for (int step = MIN(abs(up), area.bottom - area.top); step--;)
		scroll_one(grid, area, up > 0, background);
	for (int row = area.top; row < area.bottom; row++) {
		grid->lines[row].dirty = true;
		if (left)
			shift(grid, row, area, left, background);
	}
}

void grid_use_alternate(struct grid *grid, bool alternate)
{
	struct grid_line *other = grid->hidden;

	if (grid->alternate == alternate)
		return;
	grid->alternate = alternate;
	grid->hidden = grid->lines;
	grid->lines = other;
	for (int row = 0; row < grid->rows; row++)
		grid->lines[row].dirty = true;
}

static int used_length(const struct grid_line *line)
{
	int length = line->length;

	while (length && !line->wrapped && (line->cells[length - 1].character | ' ') == ' ' &&
	       !line->cells[length - 1].background && !line->cells[length - 1].attributes)
		length--;
	return length;
}

struct reflow {
	struct grid_line *lines;
	size_t count;
	int columns;
};

/* Appends a line's cells to the last new line, and reports where one of its columns went. */
static struct position reflow_line(struct reflow *reflow, const struct grid_line *from, int column)
{
	struct position moved = { -1, 0 };
	int length = used_length(from);

	for (int i = 0; i < length; i++) {
		struct grid_line *line = &reflow->lines[reflow->count - 1];
		bool wide = i + 1 < length && from->cells[i + 1].character == CELL_TAIL;

		if (line->length + 1 + wide > reflow->columns) {
			line->wrapped = true;
			line = array_push(reflow->lines, reflow->count);
		}
		if (i == column)
			moved = (struct position){ (int)reflow->count - 1, line->length };
		extend_line(line, line->length + 1);
		line->cells[line->length - 1] = from->cells[i];
	}
	if (moved.row < 0)
		moved = (struct position){ (int)reflow->count - 1,
					   MIN(reflow->lines[reflow->count - 1].length + column -
						       length,
					       reflow->columns - 1) };
	return moved;
}

static void reflow_main(struct grid *grid, int columns, int rows, struct position *cursor)
{
	struct reflow reflow = { .columns = columns };
	struct position moved = { 0, 0 };
	int last = grid->rows - 1, top = 0;
	bool continues = false;

	while (last > cursor->row && !used_length(&grid->lines[last]))
		last--;
	for (int row = -grid->history_count; row <= last; row++) {
		struct position place;

		if (!continues)
			array_push(reflow.lines, reflow.count)->dirty = true;
		top = row == 0 ? (int)reflow.count - 1 : top;
		place = reflow_line(&reflow, grid_line(grid, row), cursor->column);
		moved = row == cursor->row ? place : moved;
		continues = grid_line(grid, row)->wrapped;
	}
	/* A full screen stays full, and one with room below keeps its top line. */
	top = MAX(last == grid->rows - 1 ? 0 : top, (int)reflow.count - rows);
	top = MIN(top, moved.row);
	free_lines(grid->lines, grid->rows);
	grid->lines = xcalloc((size_t)rows, sizeof(struct grid_line));
	grid->history_count = 0;
	for (int i = 0; i < (int)reflow.count; i++) {
		if (i < top)
			push_history(grid, &reflow.lines[i]);
		if (i >= top && i - top < rows)
			grid->lines[i - top] = reflow.lines[i];
		else
			free(reflow.lines[i].cells);
	}
	free(reflow.lines);
	*cursor = (struct position){ MIN(moved.row - top, rows - 1), moved.column };
}

void grid_resize(struct grid *grid, int columns, int rows, struct position *cursor)
{
	struct grid_line *cropped = xcalloc((size_t)rows, sizeof(struct grid_line));
	bool alternate = grid->alternate;

	grid_use_alternate(grid, false);
	reflow_main(grid, columns, rows, cursor);
	for (int row = 0; row < MIN(rows, grid->rows); row++) {
		cropped[row] = grid->hidden[row];
		grid->hidden[row].cells = NULL;
		cut_at(&cropped[row], columns);
		cropped[row].length = MIN(cropped[row].length, columns);
	}
	free_lines(grid->hidden, grid->rows);
	grid->hidden = cropped;
	grid->columns = columns;
	grid->rows = rows;
	grid_use_alternate(grid, alternate);
}

void grid_add_text(const struct grid *grid, struct buffer *out, struct position from,
		   struct position to)
{
	for (int row = from.row; row <= to.row; row++) {
		const struct grid_line *line = grid_line(grid, row);
		size_t start = out->length;

		for (int column = row == from.row ? from.column : 0;
		     line && column < (row == to.row ? MIN(to.column, line->length) : line->length);
		     column++) {
			wchar_t cluster[CLUSTER_MAX + 1];

			grid_cluster(grid, &line->cells[column], cluster);
			for (const wchar_t *each = cluster; *each; each++)
				utf8_encode(out, (uint32_t)*each);
		}
		if (!line || line->wrapped)
			continue;
		while (out->length > start && out->data[out->length - 1] == ' ')
			buffer_truncate(out, out->length - 1);
		if (row < to.row)
			buffer_add_byte(out, '\n');
	}
}
