/* Reads the jail's commits. They are first fetched into a quarantine, and checked there. */
#ifndef CORE_REVIEW_BRANCH_H
#define CORE_REVIEW_BRANCH_H

#include "core/review/work.h"

/* None of its text is escaped. */
struct branch_commit {
	char *id, *subject, *author, *email;
	int64_t time; /* The author's date. */
	struct strlist parents;

	/* The rest is filled in when the commit is read. */
	char *message; /* Only branch_read sets it. */
	/* They are closed, have their flags, and have both sides stored as blobs. */
	struct change *changes;
	size_t count;
	struct strlist submodules; /* "PATH ID" for each submodule that it moves. */
};

struct branch {
	struct review *review; /* Borrowed. */
	char *repository, *tip;
	char *quarantine_path;
	int quarantine_lock; /* It is open if the path is set. */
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
/* Like branch_open, but leaves the commits unread. The work may be closed afterwards. */
int branch_list(struct branch *, struct review *, struct work *, const char *from, const char *name,
		struct error *);
/* Reads up to `count` listed commits, with messages and renames. It touches no other commit. */
int branch_read(struct branch *, size_t first, size_t count, struct error *);
unsigned int branch_commit_flags(const struct branch_commit *); /* Those of all its changes. */
/*
 * Returns 1, with an error, if a commit has rejected lines, because removing them would rewrite the
 * jail's commits. It also sets FLAG_AFTER_REJECTION on the changes.
 */
int branch_check_rejections(const struct branch *, size_t first, size_t end, struct error *);
void branch_close(struct branch *);

#define scoped_branch scoped(branch_close) struct branch

#endif
