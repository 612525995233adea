/* Finds lessons among the shipped profiles and the user's, and loads and validates them. */
#ifndef TUI_LESSON_LOAD_H
#define TUI_LESSON_LOAD_H

#include "tui/lesson/lesson.h"

#define FIRST_LESSON "tour"

/* Lists the directory of each lesson, with the tour first. Its base name is the lesson's name. */
int lesson_list(struct strlist *directories, struct error *);
/* Follows no symlink inside the directory. Free the lesson even on failure. */
int lesson_load(struct lesson *, const char *directory, struct error *);

#endif
