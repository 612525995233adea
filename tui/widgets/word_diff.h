/* Finds the words that differ between two similar lines. */
#ifndef TUI_WIDGETS_WORD_DIFF_H
#define TUI_WIDGETS_WORD_DIFF_H

#include "core/util/memory.h"

#define WORDS_LINE_MAX 2048

/* Flags each byte of `line` that `other` lacks. Returns false if they are too long or different. */
bool words_compare(bool changed[WORDS_LINE_MAX], const char *line, size_t length, const char *other,
		   size_t other_length);

#endif
