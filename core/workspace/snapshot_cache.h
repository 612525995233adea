/* The cache of each workspace's snapshots, which its sessions share. */
#ifndef CORE_WORKSPACE_SNAPSHOT_CACHE_H
#define CORE_WORKSPACE_SNAPSHOT_CACHE_H

#include "core/workspace/host_scan.h"
#include "core/workspace/snapshot.h"

/*
 * Finds or creates a snapshot of the workspace as it is now, and returns the scan that it matches.
 * The snapshot is safe from garbage collection until *lock is closed, or while a session uses it.
 */
int snapshot_take(struct snapshot *, struct host_scan *, int *lock, const char *workspace,
		  const struct snapshot_rules *, struct error *);

#endif
