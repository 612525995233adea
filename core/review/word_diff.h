/* Finds the words that differ between two similar lines. */
#ifndef CORE_REVIEW_WORD_DIFF_H
#define CORE_REVIEW_WORD_DIFF_H

#include <stdbool.h>
#include <stddef.h>

#define WORDS_LINE_MAX 2048

/* Flags each byte of `line` that `other` lacks. Returns false if they are too long or different. */
bool words_compare(bool changed[WORDS_LINE_MAX], const char *line, size_t length, const char *other,
		   size_t other_length);

#endif
