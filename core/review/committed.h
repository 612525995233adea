/* Finds the user's edits that no sync has recorded, by asking the user's repository. */
#ifndef CORE_REVIEW_COMMITTED_H
#define CORE_REVIEW_COMMITTED_H

#include "core/workspace/overlay.h"

#define LFS_POINTER "version https://git-lfs.github.com/spec/v1\noid sha256:"

/* The contents are stored as the session's blobs. */
struct committed_file {
	/*
	 * The user's edits that are in the base: those that were uncommitted at the start, and
	 * those of commits that the jail's HEAD lacks.
	 */
	struct base_move *edits;
	size_t edit_count;
	/* The changes in the user's commits since the session started. */
	struct base_move *commits;
	size_t commit_count;
};

/* Maps each of the paths that has such edits to a struct committed_file. */
int committed_load(struct table *out, const struct overlay *, const struct strlist *paths,
		   struct error *);
void committed_free(struct table *);

#endif
