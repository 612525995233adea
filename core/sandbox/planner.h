/* Builds a mount plan: what every jail has, what a profile grants, and the programs on PATH. */
#ifndef CORE_SANDBOX_PLANNER_H
#define CORE_SANDBOX_PLANNER_H

#include "core/sandbox/plan.h"

/*
 * Adds the system's directories, the private HOME and the workspace to an empty plan. It refuses a
 * workspace that would expose fumehood's own state. The caller frees the plan either way.
 */
int plan_begin(struct mount_plan *, const struct jail_places *, struct error *);
void plan_add_system(struct mount_plan *); /* Only the system's directories, /tmp and /dev. */
struct mount_step *plan_add(struct mount_plan *, enum mount_kind, const char *target,
			    const char *source);
struct plan_part *plan_add_part(struct mount_plan *, const char *directory);
/* The step that makes the host's own file at this path visible inside, or NULL. */
const struct mount_step *plan_shows(const struct mount_plan *, const char *path);
/* The path in the session's directory that stands for one of the jail's, to free, or NULL. */
char *plan_stored_directory(const struct mount_plan *, const char *directory);
char *plan_beside_directory(const struct mount_plan *); /* That of the workspace's parent. */
/* Whether a directory holds the user's own files, and so is granted only by a profile. */
bool plan_is_off_limits(const struct mount_plan *, const char *real);
/* Like plan_override(), and it drops the mounts of the path itself, which no override affects. */
void plan_withhold(struct mount_plan *, const char *real, char *content);
void plan_finish(struct mount_plan *); /* Sorts the steps, parents first. */
void plan_free(struct mount_plan *);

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
/* Whether a file among programs may be one of the user's settings or keys. */
bool tools_looks_private(const char *name, mode_t);

#endif
