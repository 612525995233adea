/*
 * Finds the files in the jail's commits that the user has merged since the last sync. Both sides
 * have built on them, so they are a newer merge base than the recorded base.
 */
#ifndef CORE_WORKSPACE_SYNC_MERGED_H
#define CORE_WORKSPACE_SYNC_MERGED_H

#include "core/workspace/sync_files.h"

/* Maps each path to a struct base, which the caller frees. */
int sync_find_merged(struct table *out, const struct file_plan *, struct error *);

#endif
