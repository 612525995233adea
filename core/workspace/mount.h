/* Mounts a session's file system without starting a jail, for syncs, rewinds and git queries. */
#ifndef CORE_WORKSPACE_MOUNT_H
#define CORE_WORKSPACE_MOUNT_H

#include "core/workspace/jail_edit.h"

/*
 * The mounts are reachable only through the struct's descriptors. A read-only mount can exist
 * alongside a running jail. For a writable one, the caller holds SESSION_RUNNING.
 */
int workspace_mount(struct jail_fs *, const struct session *, bool is_read_only, struct error *);
void workspace_unmount(struct jail_fs *);

#endif
