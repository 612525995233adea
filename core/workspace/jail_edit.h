/*
 * Changes that the user makes to the jail's workspace: syncs, rewinds, edits and resolved
 * conflicts. They go through the mounted overlay, and a checkpoint before and after each makes it
 * possible to go back.
 */
#ifndef CORE_WORKSPACE_JAIL_EDIT_H
#define CORE_WORKSPACE_JAIL_EDIT_H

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
struct jail_fs {
	const struct session *session;
	int view, root; /* The workspace, and the root directory. */
	int mounts;	/* Keeps the mounts, if they were made for this purpose, or -1. */
	recorder_fn *recorder;
};

#define JAIL_FS_INIT                                                                               \
	{                                                                                          \
		.view = -1, .root = -1, .mounts = -1                                               \
	}

/* One such change. While it lasts, nobody else adds a checkpoint. */
struct jail_edit {
	const struct jail_fs *jail_fs;
	struct overlay *overlay; /* Borrowed. */
	struct checkpoints checkpoints;
	struct checkpoint_writer writer;
};

/* Start with zero. It does nothing if it has begun already. */
int jail_edit_begin(struct jail_edit *, const struct jail_fs *, struct overlay *, struct error *);
void jail_edit_end(struct jail_edit *); /* Accepts zero. */

/* Adds the files that no checkpoint has as they are now: git's alone, or all that are saved. */
int jail_edit_find_unsaved(struct jail_edit *, struct pending_checkpoint *, bool only_git,
			   struct error *);
/* Captures the pending's files, and adds a checkpoint if any has changed. */
int jail_edit_checkpoint(struct jail_edit *, struct pending_checkpoint *, const char *label,
			 struct error *);
int jail_edit_save_all(struct jail_edit *, struct error *); /* Those two, for all files. */
/* Runs a transaction on the view, moves the pending's bases, and adds a checkpoint of both. */
int jail_edit_commit(struct jail_edit *, struct transaction *, struct pending_checkpoint *,
		     const char *label, struct error *);

#define scoped_jail_edit scoped(jail_edit_end) struct jail_edit

#endif
