/*
 * Terminal output as text: its escape sequences are left out, and a move of the cursor is a tab if
 * it goes right, or else a newline. It keeps no screen, and estimates where the cursor is.
 */
#ifndef CORE_SECRETS_TERMINAL_TEXT_H
#define CORE_SECRETS_TERMINAL_TEXT_H

#include <stdint.h>

#include "core/util/buffer.h"

#define TERMINAL_PLACES 256

/* Where a piece of text ends, at a control character or a move. */
struct seam {
	size_t offset;
	size_t resumed; /* Where the text goes on after the cursor has come back here, or 0. */
	int column;
	bool goes_back; /* The cursor went left in its row, as it does to erase. */
};

struct text_origin {
	size_t offset;
	uint64_t output; /* The position of that byte in the output. */
};

struct cursor {
	int row, column;
};

/* Zero is the start of a stream. */
struct terminal_text {
	struct buffer text;
	struct seam *seams;
	struct text_origin *origins; /* One for each place where output was left out. */
	size_t seam_count, seam_capacity, origin_count, origin_capacity;
	size_t seams_dropped;
	bool has_resumed; /* Whether any seam has. */

	uint64_t position; /* How much output it has read. */
	int state;	   /* Of the parser. */
	int parameters[2], parameter_count;
	size_t string_length;
	struct cursor cursor, saved, left_at;
	bool in_piece, has_moved;
	struct {
		struct cursor at;
		size_t seam; /* Counted from 1 and from the start of the stream. */
	} places[TERMINAL_PLACES];
};

void terminal_text_feed(struct terminal_text *, const char *output, size_t length);
void terminal_text_drop(struct terminal_text *, size_t length); /* From its start. */
/* The position in the output of a byte of the text, or for its length, that of the output's end. */
uint64_t terminal_text_origin(const struct terminal_text *, size_t offset);
const struct seam *terminal_text_seam(const struct terminal_text *, size_t offset); /* Or NULL. */
/* The seam at which the cursor has come to rest, or NULL. */
const struct seam *terminal_text_waiting(const struct terminal_text *);
void terminal_text_free(struct terminal_text *);

#endif
