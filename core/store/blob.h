/* File contents in a session's folder, named by their SHA-256. Safe on any thread. */
#ifndef CORE_STORE_BLOB_H
#define CORE_STORE_BLOB_H

#include <stdbool.h>
#include <sys/types.h>

#include "core/base/error.h"
#include "core/base/hash.h"

#define BLOB_FOLDER "blobs"

/* Streams fd, from its start, through the hash, and into `copy` unless that is -1. Sets errno. */
int blob_stream(int fd, int copy, struct digest *, off_t *size);
/* Stores what fd holds. The digest is of the bytes stored, even if the file is changing. */
int blob_store_fd(int session_dir, int fd, struct digest *, off_t *size, struct error *);
int blob_store(int session_dir, const void *data, size_t length, struct digest *, struct error *);
/* Whether it is there and whole, since a writer may have been cut short. */
bool blob_exists(int session_dir, const struct digest *);
int blob_open(int session_dir, const struct digest *, struct error *);

#endif
