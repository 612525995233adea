/*
 * Plans a file that the host has from another session's export or undo. A plain merge with the base
 * would report false conflicts between forks, and would drop changes that both sessions had made.
 * Both functions return 1 if they have planned the step, or 0.
 */
#ifndef CORE_WORKSPACE_SYNC_OTHERS_H
#define CORE_WORKSPACE_SYNC_OTHERS_H

#include "core/workspace/sync_files.h"

/* After an undo, takes back the syncs since that export, and merges again from there. */
int sync_others_follow_undo(struct file_plan *, struct file_step *, struct error *);
/* For a conflict, merges from the last version that the jail shared with the exporting session. */
int sync_others_merge_shared(struct file_plan *, struct file_step *, struct error *);
void sync_others_free(struct other_exports *); /* Accepts NULL. */

#endif
