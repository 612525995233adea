/* Finds runs of base64 or hex digits in any bytes, and decodes those that could hold a secret. */
#ifndef CORE_SECRETS_ENCODED_RUNS_H
#define CORE_SECRETS_ENCODED_RUNS_H

#include "core/util/buffer.h"

#define GZIP_MAGIC "\x1f\x8b\x08"
#define GZIP_OR_ZLIB (MAX_WBITS + 32) /* For inflateInit2. */

#define RUNS_TEXT_MIN 5

enum run_encoding { RUNS_BASE64, RUNS_HEX };

struct decoded_segment {
	size_t start, end;     /* In the encoded data. */
	size_t offset, length; /* In the decoded text. */
};

/* The decoded form of some segments of data. A NUL separates those that are not adjacent. */
struct decoding {
	struct buffer text;
	struct decoded_segment *segments;
	size_t count;
};

void decoding_add(struct decoding *, const char *data, size_t start, size_t end,
		  void (*decode)(struct buffer *, const char *, size_t));
void decoding_free(struct decoding *);

/*
 * A run's alignment is unknown, so each possible one is tried. This adds each decoding that has
 * `text_min` consecutive characters of text, or a gzip header. `text_min` is at most 16. If it is
 * below RUNS_TEXT_MIN, every decoding of every run is added.
 */
void runs_decode(struct decoding *, const char *data, size_t length, enum run_encoding,
		 size_t text_min);
bool runs_is_gap(enum run_encoding, char); /* Whether the byte may separate digits. */

#endif
