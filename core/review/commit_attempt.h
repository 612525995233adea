/*
 * Checks and records what one run of `git commit` did. The attempt is saved before git starts, so
 * the next command can finish it after a kill. The caller holds the export lock.
 */
#ifndef CORE_REVIEW_COMMIT_ATTEMPT_H
#define CORE_REVIEW_COMMIT_ATTEMPT_H

#include "core/review/apply_log.h"
#include "core/review/commit_record.h"

#define TRAILER_SESSION "Fumehood-Session"
#define TRAILER_JOURNAL "Fumehood-Journal"
/* A session's directory for its temporary indexes, and for the message that the editor has. */
#define COMMIT_DIRECTORY "commit"

struct commit_attempt {
	const char *parent, *tree; /* What the commit should have. */
	/* The paths that have the user's uncommitted work. A directory ends with a slash. */
	struct strlist uncommitted;
	struct strlist untouched; /* The exported files that have not been edited since. */
};

/* An export with a commit changes one directory. Returns that: a part, or the session itself. */
const struct session *commit_directory(const struct session *, const json_t *export);
/* Returns the absolute path of a name in COMMIT_DIRECTORY, which it creates. To free. */
NEVER_NULL char *commit_scratch_path(const struct session *, const char *name);
/* Converts a path in the repository to one in the workspace, to free. It is NULL if outside. */
char *commit_workspace_path(const struct session *, const char *top, const char *path);

/* The attempt belongs to the session's last export. */
int commit_attempt_begin(const struct session *, const struct commit_attempt *, struct error *);
/*
 * Returns 1 if the commit is made and recorded, and adds unescaped `notices` about it. Returns 0 if
 * there is none, and sets the error only if it had to be taken back. After -1, the next command
 * tries again.
 */
int commit_attempt_end(const struct session *, bool git_succeeded, recorder_fn *,
		       struct strlist *notices, struct error *);
/* Like apply_log_recover, which it includes. */
enum recovery commit_attempt_recover(const struct session *, recorder_fn *, struct error *);

#endif
