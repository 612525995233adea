/*
 * Keeps a session up to date when fumehood itself has changed the workspace. After HEAD has moved,
 * the automatic sync would not do, because it never rebases the jail's commits.
 */
#ifndef CORE_SESSION_CATCH_UP_H
#define CORE_SESSION_CATCH_UP_H

#include "core/store/session.h"

/* Whether the session has a jail, running or not, that is not behind. Ask before HEAD moves. */
bool catch_up_is_wanted(const struct session *);
/* The caller must not hold the export lock. A failure becomes an unescaped notice. */
void catch_up_run(const struct session *, struct strlist *notices);
/* When any session last applied or undid changes in one of its directories. This is cheap. */
int64_t catch_up_last_export(const struct session *);
bool catch_up_has_missed(const struct session *); /* Another's export, since its last sync. */
/*
 * Syncs a stopped session as a running one would have, if another session has applied or undone
 * changes since its last sync. Conflicts and failures become unescaped notices.
 */
void catch_up_with_others(const struct session *, bool with_conflicts, struct strlist *notices);

#endif
