/*
 * Content-addressed storage in a session's directory, keyed by SHA-256. Several threads and
 * processes may use it at once. A small blob is a plain file, and a large one is a list of
 * deduplicated chunks (chunks.h). Packs and format 1 sessions have plain files of any size.
 */
#ifndef CORE_STORE_BLOB_H
#define CORE_STORE_BLOB_H

#include <stdbool.h>
#include <sys/types.h>

#include "core/util/error.h"
#include "core/util/hash.h"

#define BLOB_DIRECTORY "blobs"

/* Hashes fd from its start, and also writes it to `copy` unless that is -1. Sets errno. */
int blob_stream(int fd, int copy, struct digest *, off_t *size);
/*
 * Stores the content of fd, and replaces a damaged blob with the same digest. The digest is that of
 * the bytes stored, even if the file is changing.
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

bool blob_exists(int session_dir, const struct digest *);    /* Also checks the content. */
bool blob_is_listed(int session_dir, const struct digest *); /* Does not check the content. */
/*
 * Flushes blobs and their directory to disk. It skips missing ones, and continues after a failure.
 */
int blob_sync(int session_dir, const struct digest *, size_t count, struct error *);
/*
 * Makes a session that has no chunks use another's chunk file, by a hard link, so that neither
 * stores what the other has. The file is only ever appended to. If it cannot be linked, nothing is
 * shared.
 */
void blob_share_chunks(int from_session_dir, int to_session_dir);
/* Removes damaged blobs and temporary files. No other process may be storing blobs meanwhile. */
void blob_drop_damaged(int session_dir);

#endif
