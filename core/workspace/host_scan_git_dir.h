/* The part of a host scan that lists the files in git directories. */
#ifndef CORE_WORKSPACE_HOST_SCAN_GIT_DIR_H
#define CORE_WORKSPACE_HOST_SCAN_GIT_DIR_H

#include "core/workspace/host_scan.h"

/*
 * Adds the git directories of the scan's repositories to its manifest. `others` names further .git
 * directories in the workspace, which git was not asked about.
 */
int host_scan_add_git_dirs(struct host_scan *, const struct strlist *others, struct error *);
/* Adds the host directories to watch for changes to a repository's refs, index and settings. */
void host_scan_list_git_dirs(struct strlist *, const struct host_scan_repo *);

#endif
