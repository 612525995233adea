/* Exports the jail's commits as a branch, and undoes that. No working file changes. */
#ifndef CORE_REVIEW_BRANCH_EXPORT_H
#define CORE_REVIEW_BRANCH_EXPORT_H

#include "core/review/branch.h"

/* Adds an unescaped "PATH (reason) in COMMIT" for each held change whose path is not `released`. */
int branch_list_held(struct strlist *out, const struct branch *, const struct strlist *released,
		     struct error *);
/*
 * The caller holds the export lock, and has checked for held changes. Fails on a rejected change.
 */
int branch_export(const struct branch *, struct work *, const char *name, recorder_fn *,
		  struct error *);
/*
 * `done` is the export's record. Fails if the user has built on the branch, or has it checked out.
 */
int branch_undo(const struct session *, const json_t *done, recorder_fn *, struct error *);

#endif
