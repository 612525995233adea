/* Finds the work in one of the jail's repositories: commits, stashes, worktrees and the index. */
#ifndef CORE_REVIEW_WORK_GIT_H
#define CORE_REVIEW_WORK_GIT_H

#include "core/review/work.h"

/* Adds a repository's work items, and the absolute path of each of its linked worktrees. */
int work_list_repository(struct work *, const struct followed_repo *, const struct overlay *,
			 struct strlist *worktrees, struct error *);

#endif
