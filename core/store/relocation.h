/*
 * Lets sessions and the workspace's state follow a workspace that was moved or renamed. Nothing
 * moves while a session that uses it runs. Each function adds sentences, not escaped, to `notes`.
 */
#ifndef CORE_STORE_RELOCATION_H
#define CORE_STORE_RELOCATION_H

#include "core/store/session.h"

/*
 * Brings over what this same directory had at earlier paths. With `starting`, a session is about to
 * start there, and the state at its path becomes this directory's.
 */
int relocation_follow(const char *workspace, bool starting, struct strlist *notes, struct error *);
/*
 * Takes the user's word that the session's workspace is now this directory, and moves the other
 * sessions of that workspace too. It refuses while the old one exists. Open the session again.
 */
int relocation_attach(const struct session *, const char *workspace, struct strlist *notes,
		      struct error *);

#endif
