/*
 * Overlayfs refuses to rename a directory that comes from a lower layer. This module renames it on
 * the jail's behalf, file by file, on a worker thread.
 */
#ifndef CORE_SUPERVISOR_DIR_RENAME_TRAP_H
#define CORE_SUPERVISOR_DIR_RENAME_TRAP_H

#include "core/supervisor/approvals.h"
#include "core/supervisor/checkpointer.h"
#include "core/util/worker.h"

struct dir_renamer {
	const struct policy *policy;
	struct overlay *overlays; /* For overlay_locate. */
	const struct mount_plan *plan;
	int root;	  /* The jail's root directory. */
	const int *views; /* The overlays' directories in it. */
	struct workers *workers;
	struct approvals *approvals;
	struct checkpointer *checkpointer;
};

/*
 * Returns whether an allowed write is such a rename. If it is, this records the verdict, answers
 * and frees the trap, and calls `done` later from the loop, with the trap's handler.
 */
bool dir_rename_take_trap(const struct dir_renamer *, struct trap *, const struct decision *,
			  void (*done)(void *handler));

#endif
