/*
 * Finds secrets in a stream of bytes that is on its way out: plain, or under up to two layers of
 * base64, hex, percent-encoding, JSON's escapes and gzip, and wherever the stream is cut.
 */
#ifndef CORE_GUARD_LEAKS_H
#define CORE_GUARD_LEAKS_H

#include "core/base/buffer.h"
#include "core/base/hash.h"
#include "core/base/table.h"
#include "core/guard/secrets.h"
#include "core/guard/values.h"

#define LEAK_TAIL_MAX 2048

struct leak {
	const char *name; /* Borrowed from the scanner or the values. */
	struct digest id;
	bool is_placeholder;
};

/* Start with all but the first two fields zero. */
struct leak_scan {
	struct secret_scanner *scanner;
	const struct known_values *values;
	/* The stream is said to be compressed. gzip and zstd are known by their first bytes. */
	bool deflated;

	struct leak *found; /* Each secret once, in order. */
	size_t count;
	struct table seen;
	struct buffer window;
	struct z_stream_s *inflater;
	struct zstd_decoder *zstd;
	size_t fed;
};

/* Returns how many of the last bytes fed have to wait, since they may be the start of a secret. */
size_t leak_scan_feed(struct leak_scan *, const char *data, size_t length, bool is_last);
/* Begins another stream, and keeps what has been found. */
void leak_scan_restart(struct leak_scan *, bool deflated);
void leak_scan_free(struct leak_scan *);

#endif
