/*
 * Updates sessions and workspace state after a workspace was moved or renamed. Nothing moves while
 * a session that uses it is running. Each function adds unescaped messages to `notes`.
 */
#ifndef CORE_STORE_RELOCATION_H
#define CORE_STORE_RELOCATION_H

#include "core/store/session.h"

/*
 * Moves the sessions and state that this directory had at earlier paths. With `starting`, a session
 * is about to start, so the state at the path is also recorded as this directory's.
 */
int relocation_follow(const char *workspace, bool starting, struct strlist *notes, struct error *);
/*
 * Moves a session, and the others of its workspace, to a directory that the user names. It fails if
 * the old directory still exists. Reopen the session afterwards.
 */
int relocation_attach(const struct session *, const char *workspace, struct strlist *notes,
		      struct error *);

#endif
