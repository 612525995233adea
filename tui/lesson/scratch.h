/* The directory that a lesson plays in, with a home, settings, state and repository of its own. */
#ifndef TUI_LESSON_SCRATCH_H
#define TUI_LESSON_SCRATCH_H

#include "tui/config/settings.h"
#include "tui/lesson/lesson.h"

#define SCRATCH_PATH "/usr/local/bin:/usr/bin:/bin"

struct scratch {
	int lock;
	char *top;
	char *repository; /* An empty directory. */
	char *profile;	  /* The lesson's, or NULL. */
};

/*
 * Replaces the last lesson's directory, and the caller's environment: of all that is the user's,
 * only the settings, the theme and what describes the terminal remain. Always close it.
 */
int scratch_enter(struct scratch *, const struct lesson *, const struct settings *, struct error *);
int scratch_stop_sessions(struct error *); /* Only once it is entered. */
void scratch_close(struct scratch *);	   /* The files stay. */

#endif
