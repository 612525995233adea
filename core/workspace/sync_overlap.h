/* Resolves overlaps between the user's commits and the jail's commits or staged changes. */
#ifndef CORE_WORKSPACE_SYNC_OVERLAP_H
#define CORE_WORKSPACE_SYNC_OVERLAP_H

#include "core/git/rebase.h"
#include "core/workspace/sync_git.h"

struct overlap_context {
	struct repo_move *move;
	const struct repo *repo;
	bool is_checked_out;
};

/* The callback of struct rebase. The context is a struct overlap_context. */
int overlap_resolve(void *context, const struct rebase_conflict *, char entry[72], struct error *);

/* The callbacks of struct index_move. The context is a struct repo_move. */
int overlap_merge_staged(void *context, const char *path, const char *base, const char *staged,
			 char entry[72], struct error *);
int overlap_commit_displaced(void *context, struct error *);

#endif
