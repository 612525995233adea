/* Decodes a stream of Zstandard frames from a hostile source, in bounded memory and time. */
#ifndef CORE_UTIL_ZSTD_H
#define CORE_UTIL_ZSTD_H

#include "core/util/buffer.h"

#define ZSTD_MAGIC "\x28\xb5\x2f\xfd"

struct zstd_decoder;

typedef void zstd_visit_fn(void *context, const char *data, size_t length);

struct zstd_decoder *zstd_decoder_new(void);
/*
 * Visits what the bytes decode to, in pieces. Returns false, from then on, if they are damaged,
 * need a window over 8 MiB (RFC 9659), or have grown to over 16 MiB and 1,000 times their size.
 */
bool zstd_decoder_feed(struct zstd_decoder *, const char *data, size_t length, zstd_visit_fn *,
		       void *context);
void zstd_decoder_free(struct zstd_decoder *);			    /* Accepts NULL. */
void zstd_encode(struct buffer *, const char *data, size_t length); /* Appends one frame. */

#endif
