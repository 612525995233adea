/* What a survey asks git about each repository. */
#ifndef CORE_WORKSPACE_HOST_SCAN_REPO_H
#define CORE_WORKSPACE_HOST_SCAN_REPO_H

#include "core/workspace/host_scan.h"

/* Where a relocated worktree's .git has the git directory that it shares. */
#define RELOCATED_COMMON "main.git"

/*
 * Adds the repository at `path` to the survey. *out is NULL if a nested .git is none. The top of a
 * workspace always gets one.
 */
int host_scan_repo_add(struct host_scan_repo **out, struct host_scan *, const char *path,
		       struct error *);
/* For a directory, whether it has a tracked file. The path is relative to the workspace. */
int host_scan_repo_tracks(struct host_scan_repo *, const char *path, bool is_dir, struct error *);
/* Adds the object directories that it borrows from. */
int host_scan_repo_list_alternates(struct strlist *, const struct host_scan_repo *, struct error *);
void host_scan_repo_free(struct host_scan_repo *);

#endif
