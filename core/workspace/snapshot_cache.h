/* Each workspace's snapshots, which its sessions share. */
#ifndef CORE_WORKSPACE_SNAPSHOT_CACHE_H
#define CORE_WORKSPACE_SNAPSHOT_CACHE_H

#include "core/workspace/host_scan.h"
#include "core/workspace/snapshot.h"

/*
 * Finds or makes a snapshot of the workspace as it is now, and leaves the survey of that moment.
 * It is safe from collection until *lock is closed, and after that if a session names it.
 */
int snapshot_take(struct snapshot *, struct host_scan *, int *lock, const char *workspace,
		  const struct snapshot_rules *, struct error *);

#endif
