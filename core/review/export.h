/*
 * Applies accepted hunks to the workspace and its parts, all at once. Nothing changes before
 * export_commit.
 */
#ifndef CORE_REVIEW_EXPORT_H
#define CORE_REVIEW_EXPORT_H

#include "core/review/apply_log.h"
#include "core/review/review.h"

struct export
{
	struct review *review;
	recorder_fn *recorder;
	struct sync_lock lock;
	struct transactions transactions;
	json_t *record;	       /* For the log. It owns `released`. */
	struct strlist hunks;  /* The ids of the hunks that it applies. */
	json_t *lines;	       /* The marks of each hunk that is accepted in part. */
	json_t *released;      /* The rejections that it overrides, which an undo restores. */
	struct strlist paths;  /* The paths that it applies. */
	struct strlist merged; /* The paths that were merged with the user's edits. */
	/* Each is an unescaped "PATH: reason". Any conflict prevents the commit. */
	struct strlist conflicts;
	/* Unescaped messages about lost metadata, to show after the commit. */
	struct strlist notices;
};

/* Fails for a pack without a clone. */
int export_check_workspace(const struct session *, struct error *);
/* Locks the session's directories, and recovers each export that was interrupted in one of them. */
int export_lock(struct sync_lock *, const struct session *, recorder_fn *, struct error *);
/*
 * Takes the lock and opens the review, of the workspace or of a name `beside` it. Always free it.
 */
int export_begin(struct export *, const struct session *, const char *beside, recorder_fn *,
		 struct error *);
/* Adds the accepted hunks of an inspected change, and saves the bytes that it will write. */
int export_add(struct export *, const struct change *, struct error *);
/* Returns 0, or -1 with the workspace unchanged, or 1 if it was applied but `err` has a warning. */
int export_commit(struct export *, struct error *);
void export_free(struct export *);

/* An existing file keeps its mode. A new file may be more private than the umask, but not less. */
mode_t export_mode_for(const struct file_state *result, const struct file_state *host);
mode_t export_umask(void);
/* Without the field, a base's record would leave the path's earlier name as it is. */
void export_reset_renamed_from(json_t *record, const char *path);

#define scoped_export scoped(export_free) struct export
#define EXPORT_INIT                                                                                \
	{                                                                                          \
		.review = NULL                                                                     \
	}

#endif
