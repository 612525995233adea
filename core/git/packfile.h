/* Works with object ids and packfiles below the level of git's commands. */
#ifndef CORE_GIT_PACKFILE_H
#define CORE_GIT_PACKFILE_H

#include "core/git/repo.h"
#include "core/util/hash.h"

#define SHA1_DIGITS 40

/* A mapped .idx file. */
struct pack_index {
	unsigned char *data;
	const unsigned char *ids;
	size_t size, count, stride, id_bytes;
};

/* `digits` is the length of the repository's ids. Sets errno. Always close the index. */
int pack_index_open(struct pack_index *, int dir, const char *path, size_t digits);
struct digest pack_index_id(const struct pack_index *, size_t position);
bool pack_index_has(const struct pack_index *, const char *id);
void pack_index_close(struct pack_index *);

/* Computes the id that a file of this size has as a blob. -1 gives the empty blob. Sets errno. */
int git_blob_id(struct digest *out, int fd, off_t size, size_t digits);

#define scoped_pack_index scoped(pack_index_close) struct pack_index

#endif
