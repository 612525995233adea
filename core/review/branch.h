/*
 * Exports the jail's commits as a branch, and undoes that. They are first fetched into a quarantine
 * and checked there. No working file changes.
 */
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
void branch_close(struct branch *);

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

#define scoped_branch scoped(branch_close) struct branch

#endif
