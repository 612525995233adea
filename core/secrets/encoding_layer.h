/* Removes one layer of encoding, and maps changes in the decoded text back to the original. */
#ifndef CORE_SECRETS_ENCODING_LAYER_H
#define CORE_SECRETS_ENCODING_LAYER_H

#include "core/secrets/encoded_runs.h"

enum layer_kind { LAYER_PERCENT, LAYER_JSON, LAYER_BASE64, LAYER_HEX, LAYER_KINDS };

/* Set the first three fields, and zero the rest. */
struct layer {
	enum layer_kind kind;
	const char *data; /* Borrowed. */
	size_t length;
	struct decoding decoding;
};

/*
 * Decodes the parts that could hide a secret of `text_min` characters. If more data may follow,
 * an unfinished escape at the end is taken off `length`.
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

#endif
