/* A directory for objects and indexes that are not to be written into a repository. */
#ifndef CORE_GIT_SCRATCH_H
#define CORE_GIT_SCRATCH_H

#include "core/git/repo.h"

/* Makes one in the memory of the jail with this root. Returns its path there, to free, or NULL. */
char *scratch_make(int root, struct error *);
void scratch_remove(int root, const char *path); /* Accepts NULL. */

/* Makes `out` a repository that reads those `objects` too, and writes new ones to `directory`. */
void scratch_borrow(struct repo *out, const struct repo *, const char *directory,
		    const char *objects);

#endif
