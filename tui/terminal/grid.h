/*
 * The cells of a terminal and its scrollback. libvterm's own screen layer copies every cell on
 * each scroll, and in 0.1 knows nothing of wrapped lines, which copying and resizing need.
 */
#ifndef TUI_TERMINAL_GRID_H
#define TUI_TERMINAL_GRID_H

#include <wchar.h>

#include "core/util/buffer.h"
#include "core/util/table.h"
#include "tui/terminal/style.h"

#define GRID_HISTORY_MAX 10000
#define CLUSTER_MAX 4	    /* A character, and the marks that combine with it. */
#define CELL_TAIL 0xffffffU /* The second half of a wide character. */

struct cell {
	uint32_t character : 24; /* 0 is a blank. See grid_cluster. */
	uint32_t attributes : 8;
	uint32_t foreground, background;
};

struct grid_line {
	struct cell *cells; /* Those past `length` are blank. */
	int length, capacity;
	bool wrapped; /* The text continues on the next line. */
	bool dirty;
};

struct position {
	int row, column;
};

struct area {
	int top, bottom, left, right; /* The ends are excluded. */
};

struct grid {
	int columns, rows;
	struct grid_line *lines, *hidden; /* The screen in use, and the other one. */
	bool alternate;
	bool bell;		   /* The program has rung it. The owner clears this. */
	struct grid_line *history; /* A ring. */
	int history_start, history_count;
	int64_t scrolled; /* How many lines have ever left the top. */
	wchar_t (*clusters)[CLUSTER_MAX + 1];
	size_t cluster_count;
	struct table cluster_index;
};

void grid_init(struct grid *, int columns, int rows);
void grid_free(struct grid *);
/* Negative rows are in the scrollback. NULL outside. */
struct grid_line *grid_line(const struct grid *, int row);
void grid_put(struct grid *, struct position, struct cell, int width);
void grid_combine(struct grid *, struct position, uint32_t mark);
void grid_erase(struct grid *, struct area, uint32_t background);
/* Moves the content up and left by these, or down and right if they are negative. */
void grid_scroll(struct grid *, struct area, int up, int left, uint32_t background);
void grid_use_alternate(struct grid *, bool);
/* Rewraps the main screen and the scrollback, and updates the cursor position to match. */
void grid_resize(struct grid *, int columns, int rows, struct position *cursor);

void grid_cluster(const struct grid *, const struct cell *, wchar_t out[CLUSTER_MAX + 1]);
/* Appends the text from one place up to another, with wrapped lines joined. */
void grid_add_text(const struct grid *, struct buffer *, struct position from, struct position to);

#endif
