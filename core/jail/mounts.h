/* Carries out a mount plan. */
#ifndef CORE_JAIL_MOUNTS_H
#define CORE_JAIL_MOUNTS_H

#include "core/jail/plan.h"

/* Makes the session's layers ready to mount. Runs outside the jail, while no jail does. */
int mounts_prepare(int session_dir, const char *workspace, struct error *);
/* Mounts the workspace's overlay alone, where only the returned descriptor reaches it. */
int mounts_open_workspace(const char *session_path, const char *workspace, struct error *);
/* Builds the root and moves into it. The caller has new user, mount and pid namespaces. */
int mounts_enter(const struct mount_plan *, const char *session_path, struct error *);

#endif
