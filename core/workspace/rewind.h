/* Restores the jail's files, git state and bases to those of a checkpoint. */
#ifndef CORE_WORKSPACE_REWIND_H
#define CORE_WORKSPACE_REWIND_H

#include "core/workspace/jail_edit.h"

struct rewind_result {
	int64_t undo_checkpoint; /* The checkpoint of the state before the rewind. */
	size_t changed;		 /* The number of changed files, not counting git's own. */
	bool changed_git;
	bool is_behind;		/* The rewind has undone a sync. */
	struct strlist notices; /* Messages about what could not be restored. Not escaped. */
};

/* Checkpoint 0 is the start of the session. The caller frees result->notices. */
int rewind_to(const struct jail_fs *, int64_t checkpoint, struct rewind_result *, struct error *);

#endif
