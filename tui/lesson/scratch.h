/* Sets up a lesson's scratch directory, with its own home, settings, state and repository. */
#ifndef TUI_LESSON_SCRATCH_H
#define TUI_LESSON_SCRATCH_H

#include "tui/config/settings.h"
#include "tui/lesson/lesson.h"

#define SCRATCH_PATH "/usr/local/bin:/usr/bin:/bin"

/* The user's own directories. */
struct real_places {
	char *home, *settings, *state;
};

struct scratch {
	struct real_places real;
	int lock;
	char *top;
	char *repository;
	char *profile; /* The lesson's, or NULL. */
};

/*
 * Replaces the caller's environment. Only the user's settings, theme and terminal variables are
 * kept. Close it even on failure.
 */
int scratch_enter(struct scratch *, const struct lesson *, const struct settings *, struct error *);
/* Replaces all that an earlier lesson left, with the lesson's first state. */
int scratch_reset(const struct scratch *, const struct lesson *, const char *script,
		  struct error *);
int scratch_stop_sessions(struct error *); /* Call it only after scratch_enter. */
void scratch_close(struct scratch *);	   /* The files stay. */

#endif
