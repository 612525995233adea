/* Asks git, inside a jail, what one of the jail's repositories has that the host's lacks. */
#ifndef CORE_REVIEW_WORK_GIT_H
#define CORE_REVIEW_WORK_GIT_H

#include "core/review/work.h"

#define WORK_INDEX_NAME "INDEX" /* What `--from` calls the staged content. */

/* Opens one of the jail's repositories, with the temporary commits of its uncommitted work. */
int work_repository(struct repo *out, struct work *, const char *path, struct error *);
struct work_item *work_add(struct work *, enum work_kind, const char *name);

/* Adds a repository's work items, and the absolute path of each of its linked worktrees. */
int work_git_list(struct work *, const struct followed_repo *, const struct overlay *,
		  struct strlist *worktrees, struct error *);

#endif
