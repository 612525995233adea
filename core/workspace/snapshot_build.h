/* Fills a layer of a new snapshot from the host's files. */
#ifndef CORE_WORKSPACE_SNAPSHOT_BUILD_H
#define CORE_WORKSPACE_SNAPSHOT_BUILD_H

#include "core/workspace/host_scan.h"
#include "core/workspace/snapshot.h"

/*
 * With `full`, the layer gets only the differences from that snapshot. Unchanged files are
 * hard-linked from `previous`. Either may be NULL. The scan's manifest is updated to say what was
 * stored. Returns 1, or 0 if one of git's files changed or disappeared meanwhile.
 */
int snapshot_build(int tree, struct host_scan *, const struct snapshot *full,
		   const struct snapshot *previous, struct error *);

#endif
