/* Carries out a mount plan. */
#ifndef CORE_SANDBOX_MOUNTS_H
#define CORE_SANDBOX_MOUNTS_H

#include "core/sandbox/plan.h"

/*
 * Builds the root and pivots into it. The caller must be in new user and mount namespaces.
 * `temporary_bytes` limits each MOUNT_TEMPORARY, unless it is 0.
 */
int mounts_enter(const struct mount_plan *, const char *session_path, uint64_t temporary_bytes,
		 struct error *);
/*
 * Builds what a MOUNT_READ of `source` would show, and returns it as a detached mount. The caller
 * must be in a mount namespace of its own. It sets errno.
 */
int mounts_build_read(const struct mount_plan *, const char *source, const char *session_path);

#endif
