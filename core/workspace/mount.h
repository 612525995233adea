/* Mounts a session's file system without starting a jail, for syncs, rewinds and git queries. */
#ifndef CORE_WORKSPACE_MOUNT_H
#define CORE_WORKSPACE_MOUNT_H

#include "core/workspace/jail_edit.h"

/*
 * The mounts are reachable only through the struct's descriptors. A read-only mount can exist
 * alongside a running jail. For a writable one, the caller holds SESSION_RUNNING. All the session's
 * directories are mounted, and the view is that of the one given.
 */
int workspace_mount(struct jail_fs *, const struct session *, bool is_read_only, struct error *);
/* Opens one directory of the same session, the workspace or a part, with descriptors of its own. */
int workspace_enter(struct jail_fs *out, const struct jail_fs *, const struct session *directory,
		    struct error *);
void workspace_unmount(struct jail_fs *);

#define scoped_jail_fs scoped(workspace_unmount) struct jail_fs

#endif
