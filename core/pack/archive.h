/* A pack's container, a tar file in gzip. libarchive only reads and writes its bytes. */
#ifndef CORE_PACK_ARCHIVE_H
#define CORE_PACK_ARCHIVE_H

#include <stddef.h>

#include "core/util/error.h"

/* A file in dir, or a blob of that directory if the name is a blob's. */
struct archive_member {
	int dir;
	const char *name;
};

int archive_save(const char *file, const struct archive_member *, size_t count, struct error *);
/*
 * Copies the members that the manifest lists into an empty directory, and fails at anything else.
 * One that is missing or differs from its hash is no failure: *altered then names the first, to
 * free.
 */
int archive_extract(int fd, int dir, char **altered, struct error *);

#endif
