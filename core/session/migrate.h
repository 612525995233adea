/* Upgrades a session of format 1, whose lower layer was the live workspace, to a snapshot. */
#ifndef CORE_SESSION_MIGRATE_H
#define CORE_SESSION_MIGRATE_H

#include "core/store/session.h"

/*
 * Does nothing for a session that is up to date, or that runs. The session stays as it was unless
 * the result has been verified.
 */
int migrate_session(const struct session *, struct error *);
/* Takes the real tokens out of such a session's home directory. It costs little to repeat. */
int migrate_logins(int sessions_dir, const char *id, struct error *);

#endif
