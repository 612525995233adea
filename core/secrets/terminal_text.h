/*
 * Converts terminal output to plain text. Escape sequences are removed. A cursor move to the right
 * becomes a tab, and any other move a newline. There is no screen model, so the cursor's position
 * is an estimate. A "piece" is text that was printed without a move. A line in which the cursor
 * goes back is also kept as cells, to give the text that it displays.
 */
#ifndef CORE_SECRETS_TERMINAL_TEXT_H
#define CORE_SECRETS_TERMINAL_TEXT_H

#include <stdint.h>

#include "core/util/buffer.h"

#define TERMINAL_PLACES 256

struct cursor {
	int row, column;
};

/* The end of a piece of text, at a line ending or a cursor move. */
struct text_break {
	size_t offset;
	size_t resumed; /* Where the text goes on after the cursor has come back here, or 0. */
	struct cursor at;
	bool goes_back; /* The cursor went left in its row, as it does to erase. */
};

struct text_origin {
	size_t offset;
	uint64_t output; /* The position of that byte in the output. */
};

struct edited_line {
	struct line_cell *cells;
	int length, row;
	int wrapped; /* The cells in the rows above the cursor's. */
	bool is_active, is_changed;
	bool is_redrawn;   /* The latest piece starts in the first column. */
	bool has_new_text; /* Since it was last copied. */
};

/* Zero is the start of a stream. */
struct terminal_text {
	struct buffer text;
	struct text_break *breaks;
	struct text_origin *origins; /* One for each place where output was left out. */
	size_t break_count, origin_count, breaks_dropped;

	int columns;	    /* The terminal's width, or 0. The caller sets it. */
	uint64_t row_start; /* The position in the output at which the cursor's row was entered. */
	struct edited_line line;
	struct terminal_text *displayed; /* Copies of edited lines, or NULL. */

	uint64_t position; /* How much output it has read. */
	int state;	   /* The state of the escape sequence parser. */
	int parameters[2], parameter_count;
	size_t string_length;
	struct cursor cursor, saved, left_at;
	bool in_piece, has_moved;
	struct {
		struct cursor at;
		size_t number; /* The break there, counted from 1 in the whole stream. */
	} places[TERMINAL_PLACES];
};

void terminal_text_feed(struct terminal_text *, const char *output, size_t length);
void terminal_text_drop(struct terminal_text *, size_t length); /* Drops the start of the text. */
/* The position in the output of a byte of the text, or for its length, that of the output's end. */
uint64_t terminal_text_origin(const struct terminal_text *, size_t offset);
const struct text_break *terminal_text_break(const struct terminal_text *,
					     size_t offset); /* Or NULL. */
/* Returns the break to which the cursor has returned without printing yet, or NULL. */
const struct text_break *terminal_text_waiting(const struct terminal_text *);
/* Estimates where a byte of the text was printed. */
struct cursor terminal_text_cursor(const struct terminal_text *, size_t offset);
/*
 * Returns what the edited lines have displayed since the last call, for the caller to free, or
 * NULL. It has only text and origins. The line that is still being edited is optional.
 */
struct terminal_text *terminal_text_take_displayed(struct terminal_text *, bool with_current);
void terminal_text_free(struct terminal_text *);

#endif
