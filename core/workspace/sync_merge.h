/* Plans the sync of one file that the user has changed, with a merge if the jail has changed it
 * too. */
#ifndef CORE_WORKSPACE_SYNC_MERGE_H
#define CORE_WORKSPACE_SYNC_MERGE_H

#include "core/workspace/sync_files.h"

/* Compares the jail's file with the step's ancestor and the user's file, and sets the action and
 * any conflict. Returns 1, or 0 if the step is to be dropped. */
int sync_merge_file(struct file_plan *, struct file_step *, struct error *);
/* Reads the jail's file. Returns the same values as text_read. */
int sync_merge_read_jail(struct text *, const struct file_plan *, const char *path, struct error *);
/* Stores these bytes as the content that the step writes. */
int sync_merge_store(const struct file_plan *, struct file_step *, const struct buffer *,
		     struct error *);

#endif
