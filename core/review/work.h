/* The jail's work apart from its changed files: commits, stashes, worktrees and directories. */
#ifndef CORE_REVIEW_WORK_H
#define CORE_REVIEW_WORK_H

#include "core/review/review.h"
#include "core/workspace/sync_state.h"

enum work_kind {
	WORK_COMMITS, /* On a branch, a tag or a detached HEAD. */
	WORK_STASH,
	WORK_WORKTREE,	   /* What is not committed in another worktree. */
	WORK_STAGED,	   /* Content that only the index has. */
	WORK_UNREFERENCED, /* Commits that a reset, an amend or a dropped stash has left behind. */
	WORK_BESIDE,	   /* A directory or a file beside the workspace. */
	WORK_REPOSITORY,   /* One that was made or cloned inside the workspace. */
	WORK_UNREADABLE,
};

extern const char *const work_kind_names[];

/* Its strings come from the jail, and are not escaped. */
struct work_item {
	enum work_kind kind;
	char *name;	  /* As `--from` takes it, or a path. */
	char *repository; /* The path of the repository that has `tip`, or NULL. */
	char *tip;	  /* A commit, which may exist only while the work is open. */
	char *detail;	  /* The tip's subject, or why it is unreadable. */
	size_t count;	  /* Of commits that the workspace lacks, or of files. */
};

struct work {
	const struct session *session;
	struct jail_fs jail; /* Read-only, and mounted only if git has to be run. */
	struct sync_state followed;
	char *scratch;
	struct work_item *items;
	size_t count;
	struct work *parts[PARTS_MAX]; /* Their items have been moved to the list above. */
};

/* Lists the session's work. Anything that cannot be read becomes an item too. Always close it. */
void work_open(struct work *, const struct review *);
void work_close(struct work *);
struct work_item *work_add(struct work *, enum work_kind, const char *name);
/* Returns the work of the directory that has this repository, and makes the path relative to it. */
struct work *work_holding(struct work *, const char **path);
struct repo work_host_repository(const struct session *, const char *path);
/* Opens one of the jail's repositories, with the temporary commits of its uncommitted work. */
int work_repository(struct repo *out, struct work *, const char *path, struct error *);

const char *work_first_commits(const struct work *); /* The name of that item, or NULL. */

#define scoped_work scoped(work_close) struct work

#endif
