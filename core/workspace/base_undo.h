/* Reverts one update of a base, for a rewind or an undo, and keeps the updates that followed it. */
#ifndef CORE_WORKSPACE_BASE_UNDO_H
#define CORE_WORKSPACE_BASE_UNDO_H

#include "core/workspace/overlay.h"

/* Returns 1, or 0 without changing `base` if a later update has changed the same lines. */
int base_undo(struct base *base, const struct overlay *, const char *path, const struct base_move *,
	      struct error *);

#endif
