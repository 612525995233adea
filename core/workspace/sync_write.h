/* Writes a sync's files through the mounted overlay, while the jail may be writing too. */
#ifndef CORE_WORKSPACE_SYNC_WRITE_H
#define CORE_WORKSPACE_SYNC_WRITE_H

#include "core/workspace/sync_files.h"

/*
 * Replaces each file atomically, and never overwrites a change made after the plan. Sets `is_done`
 * on the steps. Returns 1, or 0 if a file was changing on either side and the sync must be retried.
 */
int sync_write(struct file_plan *, bool with_conflicts, struct error *);

#endif
