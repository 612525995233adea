/* Takes accepted hunks out to the workspace, and back. Nothing there changes before the commit. */
#ifndef CORE_REVIEW_EXPORT_H
#define CORE_REVIEW_EXPORT_H

#include "core/review/apply_log.h"
#include "core/review/edit.h"

struct export
{
	struct review *review;
	recorder_fn *recorder;
	int lock;
	struct transaction transaction;
	json_t *bases, *old_bases;
	struct strlist hunks;	  /* The ids of those that it applies. */
	json_t *lines;		  /* The marks of each hunk that is accepted in part. */
	json_t *released;	  /* The rejections that it overrides, which an undo brings back. */
	struct strlist paths;	  /* Those that it applies. */
	struct strlist merged;	  /* Those among them that keep edits of the user's. */
	struct strlist conflicts; /* "PATH: why", not escaped. With any, it cannot be committed. */
	struct strlist
		notices; /* "PATH: what metadata it lost", not escaped. Show after the commit. */
};

int export_check_workspace(const struct session *, struct error *); /* A pack may have none. */
/* Locks the workspace until the descriptor is closed, and recovers an interrupted export. */
int export_lock(const struct session *, recorder_fn *, struct error *);
/* Locks, and opens the review: of the workspace, or of that name beside it. Always free it. */
int export_begin(struct export *, const struct session *, const char *beside, recorder_fn *,
		 struct error *);
/* Adds the accepted hunks of an inspected change, and saves the bytes that it will write. */
int export_add(struct export *, const struct change *, struct error *);
/* Returns 0; -1 with the workspace as it was; or 1 if it was applied with a remark in the error. */
int export_commit(struct export *, struct error *);
void export_free(struct export *);

/* Takes back the last export, and lists its paths or its branch. Returns as export_commit does. */
int export_undo(const struct session *session, recorder_fn *recorder, struct strlist *undone,
		struct reverted_exports *, struct strlist *notices, struct error *err);

#define scoped_export scoped(export_free) struct export
#define EXPORT_INIT                                                                                \
	{                                                                                          \
		.lock = -1                                                                         \
	}

#endif
