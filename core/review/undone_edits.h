/*
 * Finds changes that revert the user's work. An assistant causes one when it stashes, or writes
 * back a file that it read before the user saved it. A change also counts if the user has already
 * committed and then reverted it.
 */
#ifndef CORE_REVIEW_UNDONE_EDITS_H
#define CORE_REVIEW_UNDONE_EDITS_H

#include "core/review/change.h"
#include "core/workspace/checkpoints.h"

struct undone_edits {
	const struct overlay *overlay;
	bool are_commits;		/* The changes are those of the jail's commits. */
	struct table committed;		/* The user's edits that only git knows about, by path. */
	struct checkpoints checkpoints; /* Read when they are first needed. */
};

/* Call this first, to ask git about the paths that will be checked. Checks work after a failure. */
int undone_edits_load(struct undone_edits *, const struct overlay *, const struct strlist *paths,
		      struct error *);
/* Returns 1 or 0. It opens a copy of the change, and only if the user has edited that file. */
int undone_edits_check(struct undone_edits *, const struct change *, struct error *);
void undone_edits_free(struct undone_edits *);

#endif
