/*
 * Plans a file that the host has from another session's export or undo. A plain merge with the base
 * would report false conflicts between forks, and would drop changes that both sessions had made.
 */
#ifndef CORE_WORKSPACE_SYNC_OTHERS_H
#define CORE_WORKSPACE_SYNC_OTHERS_H

#include "core/workspace/sync_files.h"

/*
 * After an undo, takes back the syncs since that export, and merges again from there. Returns 1 if
 * it has planned the step, or 0.
 */
int sync_others_follow_undo(struct file_plan *, struct file_step *, struct error *);
/* After the export of a fork or an origin, adds what it shared with the jail to the ancestor. */
int sync_others_find_ancestor(struct file_plan *, struct file_step *, struct error *);
/* Rewords each "PATH: you ..." whose file is as another session's export left it. */
void sync_others_reword(struct strlist *conflicts, const struct session *);
/* Adds to the line of an export's receipt what other sessions need, even after a discard. */
int sync_others_describe_export(json_t *line, const struct session *directory, struct error *);
void sync_others_free(struct other_exports *); /* Accepts NULL. */

#endif
