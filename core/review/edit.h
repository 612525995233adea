/* The user's edits and resolved conflicts in review, and undos, which change the jail's file. */
#ifndef CORE_REVIEW_EDIT_H
#define CORE_REVIEW_EDIT_H

#include "core/review/review.h"
#include "core/workspace/jail_edit.h"

/* Replaces the jail's side of an open change, unless the jail has changed it again. */
int review_edit_file(const struct jail_fs *, const struct change *, const struct buffer *bytes,
		     struct error *);
/*
 * Ends a conflict: the workspace's file becomes the base, and the jail gets `bytes`, or for NULL
 * the merge in which the favoured side wins. The workspace is not touched.
 */
int review_resolve_conflict(const struct jail_fs *, const struct overlay *, const struct change *,
			    enum favour, const struct buffer *bytes, struct error *);

/* Exported changes that the user took out of the workspace, and a sync then out of the jail. */
struct reverted_exports {
	struct strlist paths;
	struct base_move *exports; /* One for each path. */
	size_t count;
};

/* Merges them into the jail's files again. One that conflicts gets a notice. */
int review_restore_reverted(const struct jail_fs *, const struct reverted_exports *,
			    struct strlist *notices, struct error *);
void reverted_exports_free(struct reverted_exports *);

#endif
