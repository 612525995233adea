/* Rebases commits without a working tree, using `git merge-tree`. It needs git 2.38 or later. */
#ifndef CORE_GIT_REBASE_H
#define CORE_GIT_REBASE_H

#include "core/git/repo.h"

/* A path that git could not merge. A side that lacks it has a NULL id. */
struct rebase_conflict {
	const char *path;
	char *modes[3], *ids[3]; /* The common ancestor's, the new parent's, and the commit's. */
};

struct rebase {
	const struct repo *repo;
	const char *scratch_index; /* Where git may create a temporary index. */
	/* Sets `entry` to "MODE ID" or "". If it is left unchanged, the new parent's entry wins. */
	int (*resolve)(void *context, const struct rebase_conflict *, char entry[72],
		       struct error *);
	void *context;
	size_t replayed, dropped; /* A commit is dropped if the new parent has its changes. */
};

/* `commits` is a first-parent history, oldest first. Returns the new tip's id, to free, or NULL. */
char *rebase_commits(struct rebase *, const struct strlist *commits, const char *onto,
		     struct error *);

#endif
