/* Takes one move of a base back, for a rewind or an undo, and keeps the moves that came after it.
 */
#ifndef CORE_WORKSPACE_BASE_UNDO_H
#define CORE_WORKSPACE_BASE_UNDO_H

#include "core/workspace/overlay.h"

/* Returns 1, or 0 with `base` as it was if a later move has changed the same lines. */
int base_undo(struct base *base, const struct overlay *, const char *path, const struct base_move *,
	      struct error *);

#endif
