/* Asks what to run in a new session, where, and under which name. */
#ifndef TUI_DIALOGS_NEW_SESSION_H
#define TUI_DIALOGS_NEW_SESSION_H

#include "tui/widgets/app.h"

/*
 * The user can choose `other` in place of `workspace`, unless it is NULL. `start` gets the words of
 * a `run` command, which end with NULL.
 */
void new_session_offer(struct app *, const char *workspace, const char *other,
		       void (*start)(struct app *, const char *const *words));

#endif
