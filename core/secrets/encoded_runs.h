/* Finds runs of base64 or hex digits in any bytes, and decodes those that could hold a secret. */
#ifndef CORE_SECRETS_ENCODED_RUNS_H
#define CORE_SECRETS_ENCODED_RUNS_H

#include "core/util/buffer.h"

#define GZIP_MAGIC "\x1f\x8b\x08"
#define GZIP_OR_ZLIB (MAX_WBITS + 32) /* For inflateInit2. */

#define RUNS_TEXT_MIN 5

enum run_encoding { RUNS_BASE64, RUNS_HEX };

struct stretch {
	size_t start, end;     /* In the encoded data. */
	size_t offset, length; /* In the decoded text. */
};

/* What some stretches of data decode to, with a NUL between those that do not touch. */
struct decoding {
	struct buffer text;
	struct stretch *stretches;
	size_t count;
};

void decoding_add(struct decoding *, const char *data, size_t start, size_t end,
		  void (*decode)(struct buffer *, const char *, size_t));
void decoding_free(struct decoding *);

/*
 * Where a run's first group of digits starts is not known, so it is read from every place that it
 * could. Adds each reading that has `text_min` characters of text in a row, or a gzip header.
 * text_min is at most 16. Below RUNS_TEXT_MIN, every reading of every run is added.
 */
void runs_decode(struct decoding *, const char *data, size_t length, enum run_encoding,
		 size_t text_min);
bool runs_is_gap(enum run_encoding, char); /* Whether it may stand between two digits. */

#endif
