/*
 * Matches paths against the host's gitignore rules, as saved in the session by the last sync. The
 * jail's own copies of the ignore files are never read. The matching is done here and not by
 * `git check-ignore`, because the supervisor needs it and cannot start programs.
 */
#ifndef CORE_WORKSPACE_IGNORE_H
#define CORE_WORKSPACE_IGNORE_H

#include "core/store/session.h"
#include "core/util/hash.h"
#include "core/util/table.h"

#define IGNORE_RECORD "ignore.json"
/* Holds copies of the ignore files, as DIGEST/REPOSITORY_NUMBER/PATH_IN_REPOSITORY. */
#define IGNORE_RULES "ignore"
#define IGNORE_EXCLUDE ".git/info/exclude" /* The copy starts with the user's global rules. */
#define IGNORE_FILE_MAX (100 << 20)	   /* This is git's own limit. */

/* A zeroed struct ignores nothing. */
struct ignore {
	struct strlist repos; /* The top of each repository, outermost first. */
	struct table rules;   /* Maps a directory to the patterns of its ignore files. */
	struct table tracked; /* Tracked files that match a rule, and their parents. */
	struct digest digest; /* Of the record, so that an unchanged one is not loaded again. */
};

int ignore_load(struct ignore *, const struct session *, struct error *); /* Also reloads. */
/* A directory matches only if everything that it holds, or could hold, is ignored. */
bool ignore_matches(const struct ignore *, const char *path, bool is_dir);
void ignore_free(struct ignore *);

#endif
