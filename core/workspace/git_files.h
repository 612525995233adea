/* The files of a git directory: which a snapshot has, and how the jail's copy of each differs. */
#ifndef CORE_WORKSPACE_GIT_FILES_H
#define CORE_WORKSPACE_GIT_FILES_H

#include "core/workspace/host_scan.h"

bool git_path_is_inside(const char *path); /* Whether it is a .git, or lies in one. */
bool git_path_is_object(const char *path); /* Loose, a part of a pack, or of LFS. */

/*
 * Adds the git directories of the survey's repositories to its manifest, and those in `others`,
 * which are .git directories of the workspace that git was not asked about.
 */
int git_files_host_scan(struct host_scan *, const struct strlist *others, struct error *);

/* Adds the host's directories in which a change means that a repository has moved. */
void git_files_list_watched(struct strlist *, const struct host_scan_repo *);

/* Whether the jail's copy differs from the host's file, and so cannot be a link or a reflink. */
bool git_files_is_rewritten(const char *path, const struct entry *);
/* Adds the host's files whose copies lose logins, and the directories of reflogs. */
void git_files_list_scrubbed(struct strlist *settings, struct strlist *texts, struct strlist *logs,
			     const struct host_scan *);
/* Opens the content that the jail is to have of any file or symlink. Sets errno. */
int git_files_open(const struct host_scan *, const struct entry *);

#endif
