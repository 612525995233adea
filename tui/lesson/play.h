/* Plays a lesson from its set-up to its debrief. */
#ifndef TUI_LESSON_PLAY_H
#define TUI_LESSON_PLAY_H

#include "tui/lesson/lesson.h"

/*
 * `answer` answers every prompt of a headless run, or is NULL for the workbench. Returns the exit
 * status, or -1. The caller is left with the lesson's environment and network namespace.
 */
int play_lesson(const struct lesson *, const char *answer, struct error *);

#endif
