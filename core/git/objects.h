/* Reads git objects in bulk, copies them between repositories, and keeps new ones in quarantine. */
#ifndef CORE_GIT_OBJECTS_H
#define CORE_GIT_OBJECTS_H

#include "core/git/repo.h"

/* Creates a temporary directory in the /dev/shm of the jail with this root, for objects and indexes
 * that must stay out of its repository. Returns the path in the jail, to free, or NULL. */
char *scratch_make(int root, struct error *);
void scratch_remove(int root, const char *path); /* Accepts NULL. */

/* Makes `out` a repository that reads those `objects` too, and writes new ones to `directory`. */
void scratch_borrow(struct repo *out, const struct repo *, const char *directory,
		    const char *objects);

/*
 * Copies what lies behind `wanted` and not behind `known`, of which `from` may lack some. With
 * `is_checked`, git checks each object as fsck does. The pack waits in the directory `scratch`.
 */
int transfer_objects(const struct repo *to, const struct repo *from, const struct strlist *wanted,
		     const struct strlist *known, bool is_checked, int scratch, struct error *);

typedef int repo_blob_fn(void *context, const char *id, const char *data, size_t length,
			 struct error *);

/* Passes over ids that are missing, are no blobs, or are larger than `size_max`. */
int repo_read_blobs(const struct repo *, const struct strlist *ids, size_t size_max, repo_blob_fn *,
		    void *context, struct error *);

#endif
