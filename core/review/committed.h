/* Versions of files that only the user's repository knows, since no sync has seen them. */
#ifndef CORE_REVIEW_COMMITTED_H
#define CORE_REVIEW_COMMITTED_H

#include "core/workspace/overlay.h"

#define LFS_POINTER "version https://git-lfs.github.com/spec/v1\noid sha256:"

/* The contents are among the session's blobs. */
struct committed_file {
	/*
	 * The user's edits that are in the base: those that were uncommitted at the start, and
	 * those of commits that the jail's HEAD lacks.
	 */
	struct base_move *edits;
	size_t edit_count;
	struct base_move *commits; /* What the user's commits have done to it since the start. */
	size_t commit_count;
};

/* Fills a table of struct committed_file for those of the paths that have any such version. */
int committed_load(struct table *out, const struct overlay *, const struct strlist *paths,
		   struct error *);
void committed_free(struct table *);

#endif
