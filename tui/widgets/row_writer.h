/* Writes text on one row of the screen. All text is escaped, and cut off at the right edge. */
#ifndef TUI_WIDGETS_ROW_WRITER_H
#define TUI_WIDGETS_ROW_WRITER_H

#include "tui/config/theme.h"
#include "tui/terminal/screen.h"

struct rect {
	int x, y, width, height;
};

struct canvas {
	struct theme theme;
	struct screen_traits traits;
};

struct row_writer {
	const struct canvas *canvas;
	int x, y, right;
	enum look under; /* The row was filled with this look. */
	int tab_origin;	 /* Tabs are spaces counted from this column, or escaped if it is 0. */
	const char *highlight; /* Text to show as a match, or NULL. */
};

enum glyph {
	GLYPH_YES,
	GLYPH_NO,
	GLYPH_BUSY,
	GLYPH_FOLDED,
	GLYPH_UNFOLDED,
	GLYPH_DOT,
	GLYPH_LIVE,
	GLYPH_SENT,
	GLYPH_RECEIVED,
	GLYPH_TIMES,
	GLYPH_CURSOR,
	GLYPH_BAR,
	GLYPH_PART,
	GLYPH_EDGE,
};

const char *glyph(const struct canvas *, enum glyph);
struct style canvas_style(const struct canvas *, enum look, enum look under);

/* Clears the row with the look `under`, and returns a writer at its left edge. */
struct row_writer row_start(const struct canvas *, struct rect, int row, enum look under);
void row_bytes(struct row_writer *, enum look, const char *text, size_t length);
void row_text(struct row_writer *, enum look, const char *text);
void row_printf(struct row_writer *, enum look, const char *format, ...) PRINTF_LIKE(3, 4);
/* Cuts the start of a long text. */
void row_path(struct row_writer *, enum look, const char *path);
/* Writes at the right edge, and moves the edge left. Does nothing unless `keep` columns remain. */
void row_right(struct row_writer *, enum look, int keep, const char *format, ...) PRINTF_LIKE(4, 5);

int text_columns(const struct canvas *, const char *text, size_t length);
/* Returns how many bytes fit in that many columns, which is at least one character. */
size_t text_fit(const struct canvas *, const char *text, size_t length, int columns, bool tabs);
/* Like text_fit, but breaks between words unless that would leave half of the row empty. */
size_t text_fit_words(const struct canvas *, const char *text, size_t length, int columns);
/* Draws a border and returns the area inside. `title_out` gets a writer placed after the title. */
struct rect frame_draw(const struct canvas *, struct rect, const char *title, bool focused,
		       struct row_writer *title_out);
/* Returns a writer for the bottom border. */
struct row_writer frame_lower_edge(const struct canvas *, struct rect);
void rect_clear(const struct canvas *, struct rect);
bool rect_holds(struct rect, int x, int y);

#endif
