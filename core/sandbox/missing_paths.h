/* Finds the host path that a jail lacks, and says whether the user could grant it. */
#ifndef CORE_SANDBOX_MISSING_PATHS_H
#define CORE_SANDBOX_MISSING_PATHS_H

#include "core/sandbox/plan.h"

/* Where the symlink `name` leads, given its absolute path: absolute too, to free, or NULL. */
char *link_target(int dir, const char *name, const char *path);
/*
 * Follows an absolute path in the jail whose root is open. If it leads to nothing, this returns the
 * path that is missing, to free. Behind a symlink of the workspace, that is the link's whole
 * target.
 */
char *missing_path_find(const struct mount_plan *, int root, const char *path);

/* Checks that `fumehood grant --read` can give this absolute path of the host. */
int plan_check_read(const struct mount_plan *, const char *path, struct error *);
/* Whether it is, or leads to, a dotfile of the user's or something in a dot directory of theirs. */
bool path_is_private(const char *path, const char *home);

#endif
