/* Finds lessons among the shipped profiles and the user's, and loads and validates them. */
#ifndef TUI_LESSON_LOAD_H
#define TUI_LESSON_LOAD_H

#include "tui/lesson/lesson.h"

#define FIRST_LESSON "tour"

/* The directory of each lesson, which ends with its name. The tour comes first. */
int lesson_list(struct strlist *directories, struct error *);
/* Follows no link inside the directory. Always free the lesson. */
int lesson_load(struct lesson *, const char *directory, struct error *);

#endif
