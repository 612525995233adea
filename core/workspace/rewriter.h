/*
 * Changes that the user makes to the jail's workspace: syncs, rewinds, edits and resolved
 * conflicts. They go through the mounted overlay, and a checkpoint before and after each makes it
 * possible to go back.
 */
#ifndef CORE_WORKSPACE_REWRITER_H
#define CORE_WORKSPACE_REWRITER_H

#include "core/event/event.h"
#include "core/workspace/checkpoint_writer.h"
#include "core/workspace/overlay.h"
#include "core/workspace/transaction.h"

/*
 * Appends an event to the session's journal, whether or not it is running. Given NULL it
 * appends none, and returns once a running session knows the secrets that the host's files have
 * now.
 */
typedef int recorder_fn(const struct session *, const struct journal_event *, struct error *);

/* A session's file system as its jail sees it. */
struct rewriter {
	const struct session *session;
	int view, root; /* The workspace, and the root directory. */
	int mounts;	/* Keeps the mounts, if they were made for this purpose, or -1. */
	recorder_fn *recorder;
};

#define REWRITER_INIT                                                                              \
	{                                                                                          \
		.view = -1, .root = -1, .mounts = -1                                               \
	}

/* One such change. While it lasts, nobody else adds a checkpoint. */
struct rewrite {
	const struct rewriter *rewriter;
	struct overlay *overlay; /* Borrowed. */
	struct checkpoints checkpoints;
	struct checkpoint_writer writer;
};

/* Start with zero. It does nothing if it has begun already. */
int rewrite_begin(struct rewrite *, const struct rewriter *, struct overlay *, struct error *);
void rewrite_end(struct rewrite *); /* Accepts zero. */

/* Adds the files that no checkpoint has as they are now: git's alone, or all that are saved. */
int rewrite_find_unsaved(struct rewrite *, struct checkpoint_draft *, bool only_git,
			 struct error *);
/* Captures the draft's files, and adds a checkpoint if any has changed. */
int rewrite_checkpoint(struct rewrite *, struct checkpoint_draft *, const char *label,
		       struct error *);
int rewrite_save_present(struct rewrite *, struct error *); /* Those two, for all files. */
/* Runs a transaction on the view, moves the draft's bases, and adds a checkpoint of both. */
int rewrite_commit(struct rewrite *, struct transaction *, struct checkpoint_draft *,
		   const char *label, struct error *);

#define scoped_rewrite scoped(rewrite_end) struct rewrite

#endif
