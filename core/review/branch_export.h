/* Makes a branch on the host of commits that have been read, and takes one back. No file changes.
 */
#ifndef CORE_REVIEW_BRANCH_EXPORT_H
#define CORE_REVIEW_BRANCH_EXPORT_H

#include "core/review/branch.h"

/* Adds "PATH (why) in COMMIT", not escaped, for each held change whose path is not `released`. */
int branch_list_held(struct strlist *out, const struct branch *, const struct strlist *released,
		     struct error *);
/* With the lock of an export. The caller has dealt with what is held. Refuses what is rejected. */
int branch_export(const struct branch *, struct work *, const char *name, recorder_fn *,
		  struct error *);
/* `done` is the export's record. Fails if the user has built on the branch, or has it checked out.
 */
int branch_undo(const struct session *, const json_t *done, recorder_fn *, struct error *);

#endif
