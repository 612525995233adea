/* Takes one side's edits of a file along to the name that the other side has given it. */
#ifndef CORE_WORKSPACE_SYNC_RENAMES_H
#define CORE_WORKSPACE_SYNC_RENAMES_H

#include "core/workspace/sync_files.h"

/* It resolves the conflicts of such steps, and may append steps, out of order. */
int sync_follow_renames(struct file_plan *, struct error *);

#endif
