/* What a sync makes of a file that both the user and the jail have changed. */
#ifndef CORE_WORKSPACE_SYNC_MERGE_H
#define CORE_WORKSPACE_SYNC_MERGE_H

#include "core/workspace/sync_files.h"

/* Sets the step's action, or its conflict and what leaves that to the assistant. */
int sync_merge_file(struct file_plan *, struct file_step *, struct error *);
/* Takes the jail's edits of a file that the user renamed along to the new name. */
int sync_merge_renames(struct file_plan *, struct error *);
/* Marks the steps that need a directory where the jail has a file, or the reverse. */
void sync_merge_find_obstacles(struct file_plan *);

#endif
