/* Brings the user's changes into the jail, by a three-way merge of base, workspace and jail. */
#ifndef CORE_WORKSPACE_SYNC_H
#define CORE_WORKSPACE_SYNC_H

#include "core/workspace/sync_directory.h"

/*
 * Syncs the workspace and the session's parts. An explicit sync changes none of them if one would
 * stop it. Returns 0 also if the session stays behind. Always free the result.
 */
int sync_run(const struct jail_fs *, enum sync_mode, struct sync_result *, struct error *);

/* Returns why a session is behind its workspace, to free, or NULL. It compares only HEAD. */
char *sync_why_behind(const struct session *);

#endif
