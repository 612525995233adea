/* Reads git objects in bulk, copies them between repositories, and keeps new ones in quarantine. */
#ifndef CORE_GIT_OBJECTS_H
#define CORE_GIT_OBJECTS_H

#include "core/git/repo.h"

#define LFS_POINTER "version https://git-lfs.github.com/spec/v1\noid sha256:"

/*
 * Creates a temporary directory in the /dev/shm of the jail with this root, for objects and indexes
 * that must stay out of its repository. Returns the path in the jail, to free, or NULL.
 */
char *scratch_make(int root, struct error *);
void scratch_remove(int root, const char *path); /* Accepts NULL. */

/*
 * Sets `out` to a repository that writes new objects to `directory`, with `objects` as an
 * alternate.
 */
void repo_with_quarantine(struct repo *out, const struct repo *, const char *directory,
			  const char *objects);

/*
 * Copies the objects that are reachable from `wanted` and not from `known`, of which `from` may
 * lack some. They travel as a packfile in the directory `scratch`, so neither repository opens a
 * file of the other. With `is_checked`, git checks each object as fsck does.
 */
int transfer_objects(const struct repo *to, const struct repo *from, const struct strlist *wanted,
		     const struct strlist *known, bool is_checked, int scratch, struct error *);

typedef int repo_blob_fn(void *context, const char *id, const char *data, size_t length,
			 struct error *);

/*
 * Calls the function for each blob, with few processes and bounded memory. It skips ids that are
 * missing, are not blobs, or are larger than `size_max`.
 */
int repo_read_blobs(const struct repo *, const struct strlist *ids, size_t size_max, repo_blob_fn *,
		    void *context, struct error *);

#endif
