/* Changes the jail's files from review: manual edits, conflict resolutions and undos. */
#ifndef CORE_REVIEW_EDIT_H
#define CORE_REVIEW_EDIT_H

#include "core/review/review.h"
#include "core/workspace/jail_edit.h"

/* Replaces the jail's side of an open change, unless the jail has changed it again. */
int review_edit_file(const struct jail_fs *, const struct change *, const struct buffer *bytes,
		     struct error *);
/*
 * Resolves a conflict. The workspace's file becomes the base, and the jail gets `bytes` or, for
 * NULL, the merge in which the favoured side wins. The workspace does not change.
 */
int review_resolve_conflict(const struct jail_fs *, const struct overlay *, const struct change *,
			    enum favour, const struct buffer *bytes, struct error *);

/*
 * Merges exported changes back into the jail's files, after the user has reverted them and a sync
 * has removed them. `reverted` has a struct base_move by path. Each conflict gets a notice.
 */
int review_restore_reverted(const struct jail_fs *, const struct table *reverted,
			    struct strlist *notices, struct error *);

#endif
