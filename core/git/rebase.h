/* Replays commits onto another, in the object database alone. It needs git 2.38. */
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
	const char *scratch_index; /* A path at which the repository's git can make a file. */
	/* Sets `entry` to "MODE ID" or "", or leaves it as the new parent has it. */
	int (*resolve)(void *context, const struct rebase_conflict *, char entry[72],
		       struct error *);
	void *context;
	size_t replayed, dropped; /* A commit is dropped if the new parent has its changes. */
};

/* The commits are a line of first parents, oldest first. Returns the id of the new tip, to free, or
 * NULL. */
char *rebase_commits(struct rebase *, const struct strlist *commits, const char *onto,
		     struct error *);

#endif
