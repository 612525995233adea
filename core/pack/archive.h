/* Reads and writes a pack's .tar.gz file. libarchive only handles bytes, and creates no files. */
#ifndef CORE_PACK_ARCHIVE_H
#define CORE_PACK_ARCHIVE_H

#include <stddef.h>

#include "core/util/error.h"

/* A file in `dir`, or a blob of `dir` if the name starts with PACK_BLOBS. */
struct archive_member {
	int dir;
	const char *name;
};

int archive_save(const char *file, const struct archive_member *, size_t count, struct error *);
/*
 * Extracts the members that the manifest lists into an empty directory, and fails on any other
 * member. A missing or altered member is not a failure: *altered then names the first, to free.
 */
int archive_extract(int fd, int dir, char **altered, struct error *);

#endif
