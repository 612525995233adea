/* One walk of the workspace, before a jail starts, for all that the jail must see otherwise. */
#ifndef CORE_REVIEW_SURVEY_H
#define CORE_REVIEW_SURVEY_H

#include <sys/stat.h>

#include "core/policy/policy.h"

/* Paths are relative, with parents first. */
struct findings {
	struct strlist to_hide; /* What files.hide names, and git does not track. */
	struct strlist configs; /* Of git, which may hold tokens. */
	struct strlist dotenvs; /* Those that stay in view. */
	struct strlist foreign; /* Folders of another owner or group. */
	struct strlist folders; /* All that were met, but for those in .git. */
};

void survey_workspace(struct findings *, int workspace, const char *path, const struct policy *);
void survey_git_folder(struct findings *, int folder);
bool survey_is_foreign(const struct stat *);
bool survey_has_mount(const char *workspace); /* Whether one lies inside it. */
void findings_free(struct findings *);
#define scoped_findings scoped(findings_free) struct findings

#endif
