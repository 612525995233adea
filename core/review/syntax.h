/*
 * Reads a highlighter's coloured output as one class for each byte of our own text. None of the
 * output is ever shown, so a highlighter cannot alter or hide anything.
 */
#ifndef CORE_REVIEW_SYNTAX_H
#define CORE_REVIEW_SYNTAX_H

#include "core/util/buffer.h"

#define SYNTAX_PALETTE_SIZE 16

enum highlighter { HIGHLIGHTER_AUTO, HIGHLIGHTER_BAT, HIGHLIGHTER_PYGMENTIZE, HIGHLIGHTER_OFF };

extern const char *const highlighter_names[];

enum syntax_class {
	SYNTAX_PLAIN,
	SYNTAX_KEYWORD,
	SYNTAX_STRING,
	SYNTAX_COMMENT,
	SYNTAX_CONSTANT,
	SYNTAX_NAME
};

/* Appends the text as printable ASCII of the same length, which highlighters copy unchanged. */
void syntax_simplify(struct buffer *out, const struct buffer *text);
/*
 * The palette has a class for each of the terminal's 16 colours. Returns false, with no classes,
 * unless the output is exactly the simplified text with colours added.
 */
bool syntax_read(struct buffer *classes, const struct buffer *text, const struct buffer *output,
		 const enum syntax_class palette[SYNTAX_PALETTE_SIZE]);
/* Returns the class at `start`, and moves *end back to where that class ends. */
enum syntax_class syntax_run(const struct buffer *classes, size_t start, size_t *end);

#endif
