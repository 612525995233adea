/* Fills a layer of a new snapshot from the host's files. */
#ifndef CORE_WORKSPACE_SNAPSHOT_BUILD_H
#define CORE_WORKSPACE_SNAPSHOT_BUILD_H

#include "core/workspace/host_scan.h"
#include "core/workspace/snapshot.h"

/*
 * With `full`, the layer gets only what differs from that. Files that `previous` has are linked
 * from there. Either may be NULL. The survey's manifest is changed to say what was stored.
 * Returns 1, or 0 if a file of git's changed or went away meanwhile.
 */
int snapshot_build(int tree, struct host_scan *, const struct snapshot *full,
		   const struct snapshot *previous, struct error *);

#endif
