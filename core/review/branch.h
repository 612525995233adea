/* The jail's commits on their way to the host: checked on arrival, reviewed, and made a branch. */
#ifndef CORE_REVIEW_BRANCH_H
#define CORE_REVIEW_BRANCH_H

#include "core/review/work.h"

/* Its texts are not escaped. */
struct branch_commit {
	char *id, *subject;
	struct change *changes; /* With their flags, and closed. Both sides are among the blobs. */
	size_t count;
	struct strlist submodules; /* "PATH ID" for each submodule that it moves. */
};

struct branch {
	struct review *review; /* Borrowed. */
	char *repository, *tip;
	char *quarantine_path;
	struct repo host, quarantine;  /* The second has the host's objects, and the new ones. */
	struct branch_commit *commits; /* Oldest first: those that no ref of the host has. */
	size_t count;
	struct strlist large_files; /* The SHA-256 of each LFS object that they point to. */
};

/*
 * `from` names an item of the work, or a revision, after "PATH:" for one in a submodule. For NULL
 * it is the jail's HEAD or, if that has nothing new, its branch `name`. Always close it.
 */
int branch_open(struct branch *, struct review *, struct work *, const char *from, const char *name,
		struct error *);
void branch_close(struct branch *);

#define scoped_branch scoped(branch_close) struct branch

#endif
