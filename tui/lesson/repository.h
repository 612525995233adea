/* Makes a lesson's starting repository from its data. No program runs, not even git. */
#ifndef TUI_LESSON_REPOSITORY_H
#define TUI_LESSON_REPOSITORY_H

#include "tui/lesson/lesson.h"

int repository_check(const struct lesson *, struct error *);
/* Fills an empty directory, and commits all but the untracked files. */
int repository_make(const struct lesson *, const char *directory, const char *script,
		    struct error *);

#endif
