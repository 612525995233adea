/* The user's edits and resolved conflicts in review, and undos, which change the jail's file. */
#ifndef CORE_REVIEW_REWRITE_H
#define CORE_REVIEW_REWRITE_H

#include "core/review/review.h"
#include "core/workspace/rewriter.h"

/* Replaces the jail's side of an open change, unless the jail has changed it again. */
int rewrite_file(const struct rewriter *, const struct change *, const struct buffer *bytes,
		 struct error *);
/*
 * Ends a conflict: the workspace's file becomes the base, and the jail gets `bytes`, or for NULL
 * the merge in which the favoured side wins. The workspace is not touched.
 */
int rewrite_resolve(const struct rewriter *, const struct overlay *, const struct change *,
		    enum favour, const struct buffer *bytes, struct error *);

/* Exported changes that the user took out of the workspace, and a sync then out of the jail. */
struct withdrawn {
	struct strlist paths;
	struct base_move *exports; /* One for each path. */
	size_t count;
};

/* Merges them into the jail's files again. One that conflicts gets a notice. */
int rewrite_restore(const struct rewriter *, const struct withdrawn *, struct strlist *notices,
		    struct error *);
void withdrawn_free(struct withdrawn *);

#endif
