/* A lesson's words, made ready for a terminal. */
#ifndef TUI_LESSON_PROSE_H
#define TUI_LESSON_PROSE_H

#include "core/util/text.h"

/* Appends the text as escaped lines, broken at its newlines and between words. */
void prose_wrap(struct strlist *lines, const char *text, size_t columns);

#endif
