/* Plans the three-way merge of each file that both the user and the jail have changed. */
#ifndef CORE_WORKSPACE_SYNC_MERGE_H
#define CORE_WORKSPACE_SYNC_MERGE_H

#include "core/workspace/sync_files.h"

/*
 * Compares the jail's file with the step's ancestor and the user's file, and sets the action and
 * any conflict. Returns 1, or 0 if the step is to be dropped.
 */
int sync_merge_file(struct file_plan *, struct file_step *, struct error *);

/*
 * Finds the files in the jail's commits that the user has merged since the last sync. Both sides
 * have built on them, so they are a newer merge base than the recorded base. Maps each path to a
 * struct base, which the caller frees.
 */
int sync_find_merged(struct table *out, const struct file_plan *, struct error *);

/*
 * Applies one side's edits of a file to the new name that the other side has given it. It may
 * append steps, so sort the plan afterwards.
 */
int sync_follow_renames(struct file_plan *, struct error *);

#endif
