/* Fetches the jail's commits into a quarantine, checks them, and reads their changes for review. */
#ifndef CORE_REVIEW_BRANCH_H
#define CORE_REVIEW_BRANCH_H

#include "core/review/work.h"

/* None of its text is escaped. */
struct branch_commit {
	char *id, *subject;
	/* They are closed, have their flags, and have both sides stored as blobs. */
	struct change *changes;
	size_t count;
	struct strlist submodules; /* "PATH ID" for each submodule that it moves. */
};

struct branch {
	struct review *review; /* Borrowed. */
	char *repository, *tip;
	char *quarantine_path;
	/* The quarantine has the host's objects and the jail's new ones. */
	struct repo host, quarantine;
	struct branch_commit *commits; /* The commits that no host ref contains, oldest first. */
	size_t count;
	struct strlist large_files; /* The SHA-256 of each LFS object that they point to. */
};

/*
 * `from` is the name of a work item or a revision, with the prefix "PATH:" for a submodule. NULL
 * means the jail's HEAD or, if that has no new commits, its branch `name`. Always close the branch.
 */
int branch_open(struct branch *, struct review *, struct work *, const char *from, const char *name,
		struct error *);
void branch_close(struct branch *);

#define scoped_branch scoped(branch_close) struct branch

#endif
