/* One encoding taken off some bytes, and the way back from what it decodes to. */
#ifndef CORE_SECRETS_ENCODING_LAYER_H
#define CORE_SECRETS_ENCODING_LAYER_H

#include "core/secrets/encoded_runs.h"

enum layer_kind { LAYER_PERCENT, LAYER_JSON, LAYER_BASE64, LAYER_HEX, LAYER_KINDS };

/* Start with all but the first three fields zero. */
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
/* Where in the data the stretch's decoded byte at that offset starts. */
size_t layer_origin(const struct layer *, const struct stretch *, size_t offset);
/* Where the run of digits at the end starts, looking back no further than `reach`. */
size_t layer_last_run(const struct layer *, size_t reach);
/*
 * `changed` is a copy of the decoded text, and `out` of the data. Encodes the bytes that differ
 * into `out`, each in the room that the original took.
 */
void layer_write_back(const struct layer *, const char *changed, char *out);
void layer_free(struct layer *);

#endif
