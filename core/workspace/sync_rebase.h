/*
 * Rebases the jail's commits and staged changes onto the user's new HEAD, and resolves overlaps
 * with the user's commits. It uses `git merge-tree` and no working tree, and needs git 2.38 or
 * later.
 */
#ifndef CORE_WORKSPACE_SYNC_REBASE_H
#define CORE_WORKSPACE_SYNC_REBASE_H

#include "core/workspace/sync_git.h"

/*
 * `commits` is the first-parent history of `tip`, oldest first. New objects go to `scratch`.
 * Returns the new tip's id, to free, or NULL.
 */
char *sync_rebase_commits(struct repo_move *, const struct repo *scratch,
			  const struct strlist *commits, const char *tip, struct error *);
/* Keeps what the jail has staged, merged with the new HEAD's changes to the same paths. */
int sync_rebase_index(struct repo_move *, struct error *);

#endif
