/* Puts the jail's files and git state back to a checkpoint, with the bases that went with them. */
#ifndef CORE_WORKSPACE_REWIND_H
#define CORE_WORKSPACE_REWIND_H

#include "core/workspace/jail_edit.h"

struct rewind_result {
	int64_t undo_checkpoint; /* The checkpoint that holds the state before. */
	size_t changed;		 /* Files, without git's. */
	bool changed_git;
	bool is_behind;		/* It took a sync back. */
	struct strlist notices; /* About what it could not put back. Not escaped. */
};

/* Checkpoint 0 is the start of the session. The caller frees result->notices. */
int rewind_to(const struct jail_fs *, int64_t checkpoint, struct rewind_result *, struct error *);

#endif
