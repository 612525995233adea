/* The part of a host scan that asks git about each repository, and lists its git directory. */
#ifndef CORE_WORKSPACE_HOST_SCAN_GIT_H
#define CORE_WORKSPACE_HOST_SCAN_GIT_H

#include "core/workspace/host_scan.h"

/* The name of the common git directory inside a relocated worktree's .git. */
#define RELOCATED_COMMON "main.git"

/*
 * Adds the repository at `path` to the scan. *out is NULL if a nested .git is not a repository. The
 * top of the workspace always gets an entry, even if it is a plain directory, and also loads the
 * scan's git settings.
 */
int host_scan_repo_add(struct host_scan_repo **out, struct host_scan *, const char *path,
		       struct error *);
/* Whether git tracks the path, or a file beneath it. The path is relative to the workspace. */
bool host_scan_repo_tracks(const struct host_scan_repo *, const char *path, bool is_dir);
void host_scan_repo_free(struct host_scan_repo *);

/*
 * Adds the git directories of the scan's repositories to its manifest. `others` names further .git
 * directories in the workspace, which git was not asked about.
 */
int host_scan_add_git_dirs(struct host_scan *, const struct strlist *others, struct error *);
/* Adds the host directories to watch for changes to a repository's refs, index and settings. */
void host_scan_list_git_dirs(struct strlist *, const struct host_scan_repo *);

#endif
