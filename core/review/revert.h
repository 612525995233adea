/*
 * Takes changes out of the jail, down to single lines. Nothing changes before revert_commit. The
 * marks stay as they are, so a rewind brings each change back with its mark.
 */
#ifndef CORE_REVIEW_REVERT_H
#define CORE_REVIEW_REVERT_H

#include "core/review/marks.h"
#include "core/workspace/sync_state.h"

enum revert_scope { REVERT_NOTHING, REVERT_REJECTED, REVERT_ALL }; /* Which lines of a hunk. */

struct revert {
	const struct jail_fs *jail_fs;
	struct checkpoint_group group;
	int marks_lock;
	struct sync_lock sync_lock;
	struct review *review;
	struct marks marks;
	struct transaction transactions[PARTS_MAX + 1]; /* By the index of their directory. */
	struct revert_event event; /* What is taken out, and the checkpoint that still has it. */
	struct strlist notices;	   /* Unescaped messages about the jail's index and commits. */
};

/* Takes the locks, and opens the review and its marks. Always free the revert. */
int revert_begin(struct revert *, const struct jail_fs *, struct error *);
/* Opens a change of that review with its marks. Close it with change_close. */
int revert_open_change(struct revert *, struct change *, struct error *);
/* Whether a change has to be searched for rejected lines. Most ignored files need not be read. */
bool revert_may_be_rejected(const struct marks *, const struct change *);
/* Takes one scope for each hunk of an open change. */
int revert_add(struct revert *, const struct change *, const enum revert_scope *, struct error *);
/* Returns 0, or -1 if the revert is not done, or 1 if it was reverted but `err` has a warning. */
int revert_commit(struct revert *, struct error *);
void revert_free(struct revert *);

#define scoped_revert scoped(revert_free) struct revert
#define REVERT_INIT                                                                                \
	{                                                                                          \
		.marks_lock = -1                                                                   \
	}

#endif
