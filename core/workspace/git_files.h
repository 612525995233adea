/* The files of a git directory: which a snapshot has, and how the jail's copy of each differs. */
#ifndef CORE_WORKSPACE_GIT_FILES_H
#define CORE_WORKSPACE_GIT_FILES_H

#include "core/workspace/host_scan.h"

/* Whether the jail's copy differs from the host's file, and so cannot be a link or a reflink. */
bool git_files_is_rewritten(const char *path, const struct manifest_entry *);
/* Adds the host's files whose copies lose logins, and the directories of reflogs. */
void git_files_list_scrubbed(struct strlist *settings, struct strlist *texts, struct strlist *logs,
			     const struct host_scan *);
/* Opens the content that the jail is to have of any file or symlink. Sets errno. */
int git_files_open(const struct host_scan *, const struct manifest_entry *);

#endif
