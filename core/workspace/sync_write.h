/* Carries out a sync's steps through the mounted overlay, while the jail may be writing too. */
#ifndef CORE_WORKSPACE_SYNC_WRITE_H
#define CORE_WORKSPACE_SYNC_WRITE_H

#include "core/workspace/sync_files.h"

/*
 * Each file is replaced in one step, and never over a write that came after the plan. Marks the
 * steps that are done. Returns 1, or 0 if a file was changing on either side and has to wait.
 */
int sync_write(struct file_plan *, bool with_conflicts, struct error *);

#endif
