/* Prints the page that ends a lesson. */
#ifndef TUI_LESSON_DEBRIEF_H
#define TUI_LESSON_DEBRIEF_H

#include "tui/lesson/facts.h"

int debrief_check(const struct lesson *, struct error *);
void debrief_print(const struct lesson *, const struct lesson_facts *, size_t columns);

#endif
