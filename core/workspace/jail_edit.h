/*
 * Changes to the jail's workspace on the user's behalf: syncs, rewinds, edits and conflict
 * resolutions. They are written through the mounted overlay, with a checkpoint before and after so
 * that each can be rewound. A log in the session lets the next command finish or roll back an edit
 * that was killed.
 */
#ifndef CORE_WORKSPACE_JAIL_EDIT_H
#define CORE_WORKSPACE_JAIL_EDIT_H

#include "core/event/event.h"
#include "core/workspace/checkpoint_writer.h"
#include "core/workspace/overlay.h"
#include "core/workspace/transaction.h"

/*
 * Appends an event to the session's journal, whether or not the session is running. With a NULL
 * event, it only waits until a running session has reloaded the secrets in the host's files.
 */
typedef int recorder_fn(const struct session *, const struct journal_event *, struct error *);

/* The ids of the checkpoints before and after one operation, which its directories share. */
struct checkpoint_group {
	int64_t before, after;
};

/* A session's file system as its jail sees it. */
struct jail_fs {
	const struct session *session;
	int view, root; /* The workspace, and the root directory. */
	int mounts;	/* A mount namespace that was created only for this struct, or -1. */
	recorder_fn *recorder;
	struct checkpoint_group *group; /* Borrowed during an operation, or NULL. */
};

#define JAIL_FS_INIT                                                                               \
	{                                                                                          \
		.view = -1, .root = -1, .mounts = -1                                               \
	}

#define JAIL_EDIT_INTERRUPTED                                                                      \
	"a change to the jail's files was interrupted; run 'fumehood changes', which repairs that"

/* One edit in progress. It holds the lock that keeps others from adding checkpoints. */
struct jail_edit {
	const struct jail_fs *jail_fs;
	struct overlay *overlay; /* Borrowed. */
	struct checkpoints checkpoints;
	struct checkpoint_writer writer;
	const struct journal_event
		*event;	 /* Borrowed, or NULL. jail_edit_commit records it last. */
	bool is_written; /* jail_edit_commit has changed the files, even if it failed afterwards. */
	bool has_log, needs_recovery;
	size_t logged_from; /* The number of checkpoints when the log was started. */
};

/* Takes a zeroed struct, and does nothing if the edit has already begun. */
int jail_edit_begin(struct jail_edit *, const struct jail_fs *, struct overlay *, struct error *);
void jail_edit_end(struct jail_edit *); /* Accepts a zeroed struct. */

/* Which of the files that changed since their last checkpoint are added to the pending ones. */
enum unsaved { UNSAVED_NONE, UNSAVED_GIT, UNSAVED_ALL };

/* Stores the pending files, and adds a checkpoint if any has changed. `pending` may be NULL. */
int jail_edit_checkpoint(struct jail_edit *, struct pending_checkpoint *pending, enum unsaved,
			 const char *label, struct error *);
int jail_edit_save_all(struct jail_edit *, struct error *); /* Checkpoints every unsaved file. */
/* The same, before a transaction. It fails if a file is not what its step expects. */
int jail_edit_save_replaced(struct jail_edit *, const struct transaction *, struct error *);
/* Runs a transaction on the jail's workspace, updates the pending bases, and adds a checkpoint. */
int jail_edit_commit(struct jail_edit *, struct transaction *, struct pending_checkpoint *,
		     const char *label, struct error *);

/* The arguments of jail_edit_commit for one of a session's directories. */
struct directory_commit {
	struct jail_edit *jail_edit;
	struct transaction *transaction;
	struct pending_checkpoint *pending;
};

/* Changes all the directories or none, even if it is killed. */
int jail_edit_commit_all(const struct directory_commit *, size_t count, const char *label,
			 struct error *);

bool jail_edit_has_log(const struct session *); /* An edit is under way, or was killed. */
/* Waits for an edit that is under way. If one was killed, sets *outcome to a phrase for the user.
 */
int jail_edit_recover(const struct jail_fs *, const char **outcome, struct error *);

#define scoped_jail_edit scoped(jail_edit_end) struct jail_edit

#endif
