/* Adds host files and directories to a mount plan, by name or because they are on PATH. */
#ifndef CORE_SANDBOX_GRANTS_H
#define CORE_SANDBOX_GRANTS_H

#include "core/sandbox/plan.h"

/*
 * Adds a path as MOUNT_READ or MOUNT_SCRATCH, if it exists. Parents must be added first. It refuses
 * a path that would expose fumehood's own state or the whole home directory.
 */
int grants_add(struct mount_plan *, enum mount_kind, const char *path, struct error *);
/*
 * Recreates the host's symlinks along a path, except those in the home directory. Returns the path
 * with those symlinks resolved, to free.
 */
char *grants_add_links(struct mount_plan *, const char *path);

/*
 * Adds the programs on the search path, with only the files that they need. `beside` names the
 * siblings of a bin directory that are added with it, such as lib. `command` is the program as the
 * user typed it.
 */
void tools_add(struct mount_plan *, const char *search_path, const char *command,
	       const struct strlist *beside);

#endif
