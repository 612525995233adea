/* Mounts a session's file system with no jail in it, for syncs, rewinds and questions to git. */
#ifndef CORE_WORKSPACE_MOUNT_H
#define CORE_WORKSPACE_MOUNT_H

#include "core/sandbox/plan.h"
#include "core/workspace/jail_edit.h"

/*
 * Only the jail_fs's descriptors reach it. A read-only one can stand beside a running jail. For
 * any other, the caller holds SESSION_RUNNING.
 */
int workspace_mount(struct jail_fs *, const struct session *, bool is_read_only, struct error *);
void workspace_unmount(struct jail_fs *);

#endif
