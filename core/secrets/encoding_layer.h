/* Removes one layer of encoding, and maps changes in the decoded text back to the original. */
#ifndef CORE_SECRETS_ENCODING_LAYER_H
#define CORE_SECRETS_ENCODING_LAYER_H

#include "core/util/buffer.h"

#define GZIP_MAGIC "\x1f\x8b\x08"
#define GZIP_OR_ZLIB (MAX_WBITS + 32) /* For inflateInit2. */

struct decoded_segment {
	size_t start, end;     /* In the encoded data. */
	size_t offset, length; /* In the decoded text. */
};

enum layer_kind { LAYER_PERCENT, LAYER_JSON, LAYER_BASE64, LAYER_HEX, LAYER_KINDS };

/* Set the first three fields, and zero the rest. */
struct layer {
	enum layer_kind kind;
	const char *data; /* Borrowed. */
	size_t length;

	struct buffer text; /* The decoded segments. A NUL separates those that are not adjacent. */
	struct decoded_segment *segments;
	size_t count;
};

/*
 * Decodes the parts that could hide a secret of `text_min` characters, at most 16. If more data may
 * follow, an unfinished escape at the end is taken off `length`.
 */
void layer_decode(struct layer *, bool is_open, size_t text_min);
/* Maps an offset in a decoded segment to the offset in the data. */
size_t layer_origin(const struct layer *, const struct decoded_segment *, size_t offset);
/* Returns the start of the final run of digits, looking back at most `reach` bytes. */
size_t layer_last_run(const struct layer *, size_t reach);
/*
 * `changed` is a modified copy of the decoded text, and `out` is a copy of the data. This encodes
 * the modified bytes into `out` without changing its length.
 */
void layer_write_back(const struct layer *, const char *changed, char *out);
void layer_free(struct layer *);

/*
 * For base64 and hex, skips the bytes that cannot start a run of `digits_min` digits and
 * separators. `digits_min` is at most 32.
 */
const unsigned char *digits_skip(const unsigned char *at, const unsigned char *end, enum layer_kind,
				 size_t digits_min);

#endif
