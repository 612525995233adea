/* A fork starts with its origin's changes, so the two have a newer merge base than the base. */
#ifndef CORE_WORKSPACE_SHARED_VERSION_H
#define CORE_WORKSPACE_SHARED_VERSION_H

#include "core/workspace/checkpoints.h"
#include "core/workspace/overlay.h"

/*
 * Finds the last version of a file that both sessions had, with the later updates of our base
 * merged in. Returns its checkpoint among theirs, or 0 if there is none or those updates do not
 * merge. A merged content is stored in the overlay's session, which is ours.
 */
int64_t shared_version_find(struct base *out, const struct overlay *,
			    const struct checkpoints *ours, const struct checkpoints *theirs,
			    const char *path, struct error *);
/* Merges the change from `ancestor` to `theirs` into `ours`. Returns 1, or 0 for a conflict. */
int base_merge(struct base *ours, const struct overlay *, const char *path,
	       const struct base *ancestor, const struct base *theirs, struct error *);

#endif
