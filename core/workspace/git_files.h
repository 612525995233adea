/* Rewrites the files of a git directory for the jail, mostly to remove credentials. */
#ifndef CORE_WORKSPACE_GIT_FILES_H
#define CORE_WORKSPACE_GIT_FILES_H

#include "core/workspace/host_scan.h"

/* Whether the jail's copy differs from the host's file, and so cannot share its data. */
bool git_files_is_rewritten(const char *path, const struct manifest_entry *);
/* Lists the host's files from which credentials are removed, and the directories of reflogs. */
void git_files_list_scrubbed(struct strlist *settings, struct strlist *texts, struct strlist *logs,
			     const struct host_scan *);
/* Opens the content that the jail gets for any file or symlink of the scan. Sets errno. */
int git_files_open(const struct host_scan *, const struct manifest_entry *);

#endif
