/*
 * The user's own changes to the jail's workspace: rewinds, edits and resolved conflicts. They go
 * through `view`, the mounted overlay. A checkpoint before each makes it possible to go back.
 */
#ifndef CORE_REVIEW_REWRITE_H
#define CORE_REVIEW_REWRITE_H

#include "core/review/intent.h"
#include "core/review/review.h"

struct rewriter {
	const struct session *session;
	int view;
	recorder_fn *recorder;
	/* Opens the overlay of a git folder that lies outside the workspace. */
	int (*open_git_folder)(const struct session *, const char *path, struct error *);
};

struct rewind_result {
	int64_t way_back; /* The checkpoint that holds the state before. */
	size_t changed;
	struct strlist skipped; /* Too large to have been saved, and left as they are. */
};

/* Checkpoint 0 is the start of the session. The caller frees result->skipped. */
int rewrite_rewind(const struct rewriter *, int64_t checkpoint, struct rewind_result *,
		   struct error *);
/* Replaces the jail's side of an open change, unless the jail has changed it again. */
int rewrite_file(const struct rewriter *, const struct change *, const struct buffer *bytes,
		 struct error *);
/*
 * Ends a conflict: the workspace's file becomes the base, and the jail gets `bytes`, or for NULL
 * the merge in which the favoured side wins. The workspace is not touched.
 */
int rewrite_resolve(const struct rewriter *, const struct overlay *, const struct change *,
		    enum favour, const struct buffer *bytes, struct error *);

#endif
