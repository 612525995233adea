/*
 * File contents in a session's directory, named by their SHA-256. Safe on any thread, and in
 * several processes at once. A small blob is a plain file, and a large one a root of shared chunks.
 * A plain file of any size is read too, since packs and earlier releases have those.
 */
#ifndef CORE_STORE_BLOB_H
#define CORE_STORE_BLOB_H

#include <stdbool.h>
#include <sys/types.h>

#include "core/util/error.h"
#include "core/util/hash.h"

#define BLOB_DIRECTORY "blobs"

/* Streams fd, from its start, through the hash, and into `copy` unless that is -1. Sets errno. */
int blob_stream(int fd, int copy, struct digest *, off_t *size);
/*
 * Stores what fd holds, which repairs a damaged blob of that content. The digest is of the bytes
 * stored, even if the file is changing.
 */
int blob_store_fd(int session_dir, int fd, struct digest *, off_t *size, struct error *);
int blob_store(int session_dir, const void *data, size_t length, struct digest *, struct error *);

/*
 * These two check the content against the digest. The error names the blob, and its code is ENOENT
 * for one that is missing and EBADMSG for one that is damaged.
 */
int blob_open(int session_dir, const struct digest *, struct error *); /* Readable and seekable. */
/* Writes to `copy` unless that is -1, and returns the size. After a failure, discard the copy. */
off_t blob_copy(int session_dir, const struct digest *, int copy, struct error *);

bool blob_exists(int session_dir, const struct digest *); /* Reads it, to see that it is whole. */
bool blob_is_listed(int session_dir, const struct digest *); /* Whole or not. */
/* Puts blobs and their names on the disk. It goes on after a failure, and passes over missing ones.
 */
int blob_sync(int session_dir, const struct digest *, size_t count, struct error *);
/* Removes damaged blobs and unfinished drafts. Nothing may be storing meanwhile. */
void blob_drop_damaged(int session_dir);

#endif
