/* Restores the jail's files, git state and bases to those of a checkpoint. */
#ifndef CORE_WORKSPACE_REWIND_H
#define CORE_WORKSPACE_REWIND_H

#include "core/workspace/jail_edit.h"
#include "core/workspace/overlay.h"

/*
 * Reverts one update of a base, for a rewind or an undo, and keeps the updates that followed it.
 * Returns 1, or 0 without changing `base` if a later update has changed the same lines.
 */
int base_undo(struct base *base, const struct overlay *, const char *path, const struct base_move *,
	      struct error *);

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
