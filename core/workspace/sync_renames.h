/* Applies one side's edits of a file to the new name that the other side has given it. */
#ifndef CORE_WORKSPACE_SYNC_RENAMES_H
#define CORE_WORKSPACE_SYNC_RENAMES_H

#include "core/workspace/sync_files.h"

/* Resolves the conflicts that renames cause. It may append steps, so sort the plan afterwards. */
int sync_follow_renames(struct file_plan *, struct error *);

#endif
