/* Moves a repository of a derived session from the snapshot's state to that of the last sync. */
#ifndef CORE_SESSION_DERIVE_GIT_H
#define CORE_SESSION_DERIVE_GIT_H

#include "core/workspace/sync_state.h"

/* Sets the refs, HEAD and the index, and leaves the working tree as it is. */
int derive_git(const struct jail_fs *, const struct followed_repo *, struct error *);

#endif
