/*
 * Deduplicates large files with content-defined chunking, so an edit changes only the chunks around
 * it. A file's list of chunks is itself stored as chunks, repeatedly, until the remaining list, the
 * root, fits in one block.
 *
 * All chunks are in one append-only file. Writers therefore need no lock, and a crash leaves only
 * unused bytes. Failures set errno.
 */
#ifndef CORE_STORE_CHUNKS_H
#define CORE_STORE_CHUNKS_H

#include <sys/types.h>

#include "core/util/buffer.h"
#include "core/util/hash.h"

#define CHUNKS_FILE "chunks"
#define CHUNKS_INDEX_FILE "chunks.index"
#define CHUNKS_ROOT_MAX 4096

/* The first `size` bytes at data, or of fd if data is NULL. A file may turn out to be shorter. */
struct chunk_source {
	const char *data;
	int fd;
	off_t size;
};

/* Stores the chunks that dir lacks. The root, digest and size describe the bytes that were read. */
int chunks_write(int dir, const struct chunk_source *, struct buffer *root, struct digest *,
		 off_t *size);
off_t chunks_size(const struct buffer *root); /* The size of the content, or -1. */
/*
 * Hashes a root's content, and writes it to `copy` unless that is -1. It fails with EBADMSG at a
 * damaged list or a missing chunk. Only the digest shows whether a chunk is damaged.
 */
int chunks_read(int dir, const struct buffer *root, int copy, struct hasher *);

#endif
