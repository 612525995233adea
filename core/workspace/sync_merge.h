/* What a sync makes of a file that both the user and the jail have changed. */
#ifndef CORE_WORKSPACE_SYNC_MERGE_H
#define CORE_WORKSPACE_SYNC_MERGE_H

#include "core/workspace/sync_files.h"

/* Sets the step's action, or its conflict and what leaves that to the assistant. */
int sync_merge_file(struct file_plan *, struct file_step *, struct error *);
/* Returns as text_read does. */
int sync_merge_read_jail(struct text *, const struct file_plan *, const char *path, struct error *);
/* Makes the step write these bytes. */
int sync_merge_store(const struct file_plan *, struct file_step *, const struct buffer *,
		     struct error *);
/* Marks the steps that need a directory where the jail has a file, or the reverse. */
void sync_merge_find_obstacles(struct file_plan *);

#endif
