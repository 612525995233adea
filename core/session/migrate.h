/* Upgrades a session of format 1, whose lower layer was the live workspace, to a snapshot. */
#ifndef CORE_SESSION_MIGRATE_H
#define CORE_SESSION_MIGRATE_H

#include "core/store/session.h"

/*
 * Does nothing if the session is up to date or running. The session is changed only after the
 * upgraded copy has been verified. It waits for an upgrade that is under way.
 */
int migrate_session(const struct session *, struct error *);
/* Removes the real tokens from such a session's home directory. Repeated calls are cheap. */
int migrate_logins(int sessions_dir, const char *id, struct error *);

#endif
