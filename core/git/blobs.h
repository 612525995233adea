/* Reads many of a repository's blobs with few processes, and bounded memory. */
#ifndef CORE_GIT_BLOBS_H
#define CORE_GIT_BLOBS_H

#include "core/git/repo.h"

typedef int repo_blob_fn(void *context, const char *id, const char *data, size_t length,
			 struct error *);

/* Passes over ids that are missing, are no blobs, or are larger than `size_max`. */
int repo_read_blobs(const struct repo *, const struct strlist *ids, size_t size_max, repo_blob_fn *,
		    void *context, struct error *);

#endif
