/* Adds read-only mounts to a jail that is running. */
#ifndef CORE_SANDBOX_LIVE_MOUNTS_H
#define CORE_SANDBOX_LIVE_MOUNTS_H

#include "core/sandbox/plan.h"

/*
 * Fails if the jail, whose root is open, has a symlink or the wrong kind of file where one of the
 * plan's steps from `first` on has to go.
 */
int live_mounts_check(const struct mount_plan *, size_t first, int root, struct error *);
/*
 * Carries out those steps, which are MOUNT_READ or MOUNT_LINK, in the jail's mount namespace. The
 * earlier steps are what the jail has. The caller must be the unconfined user who started it.
 */
int live_mounts_add(const struct mount_plan *, size_t first, int namespace,
		    const char *session_path, struct error *);

#endif
