/* The locks of a session, and of the starts in a workspace. session.h declares those that other
 * code takes. */
#ifndef CORE_STORE_SESSION_LOCKS_H
#define CORE_STORE_SESSION_LOCKS_H

#include "core/store/session.h"

/* Takes a shared lock, which excludes a supervisor, but not a `stop` that has waited for the
 * session's end. */
bool session_keep_from_running(const struct session *);

#endif
