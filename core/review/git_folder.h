/*
 * Where a workspace's git folder is, if it is not in the workspace: a linked worktree, or a
 * submodule.
 */
#ifndef CORE_REVIEW_GIT_FOLDER_H
#define CORE_REVIEW_GIT_FOLDER_H

#include "core/base/table.h"
#include "core/base/text.h"

struct git_folder {
	char *common; /* Has the objects and references. NULL if there is no such folder. */
	char *own;    /* Has HEAD. It is that folder, or lies in it. */
	char *named;  /* As .git names it, which may be through links. */
};

/* Anyone can write a .git file, so this fails for a folder that does not point back. */
int git_folder_find(struct git_folder *, const char *workspace, struct error *);
/* Adds the entries of the common folder that are not git's, such as other worktrees. */
void git_folder_list_strangers(const struct git_folder *, struct table *out);
void git_folder_free(struct git_folder *);
#define scoped_git_folder scoped(git_folder_free) struct git_folder

#endif
