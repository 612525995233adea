/*
 * Keeps a session from going behind when fumehood itself has moved the workspace's HEAD.
 * The automatic sync would not do, because it never rebases the jail's commits.
 */
#ifndef CORE_SESSION_CATCH_UP_H
#define CORE_SESSION_CATCH_UP_H

#include "core/store/session.h"

/* Whether the session has a jail, running or not, that is not behind. Ask before HEAD moves. */
bool catch_up_is_wanted(const struct session *);
/* The caller must not hold the export lock. A failure becomes an unescaped notice. */
void catch_up_run(const struct session *, struct strlist *notices);

#endif
