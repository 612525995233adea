/* Shows a lesson's debrief one screenful at a time, so that a room can read all of it. */
#ifndef TUI_LESSON_DEBRIEF_SCREEN_H
#define TUI_LESSON_DEBRIEF_SCREEN_H

#include "tui/config/settings.h"
#include "tui/lesson/lesson.h"

/* Returns 0 when the user leaves, EXIT_RESTART if they want the lesson again, or -1. */
int debrief_show(const struct lesson *, const struct settings *, struct error *);

#endif
