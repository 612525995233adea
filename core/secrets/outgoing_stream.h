/*
 * A body or a message on its way out. Its bytes are held until they have been scanned and can be
 * no start of a secret, wherever the stream is cut. Masks keep its length, unless it is compressed
 * as a whole: then it is held to its end, and compressed anew.
 *
 * Append to `held`, scan, get a verdict for each new leak, mask, send what is ready, and advance.
 */
#ifndef CORE_SECRETS_OUTGOING_STREAM_H
#define CORE_SECRETS_OUTGOING_STREAM_H

#include "core/secrets/leaks.h"

enum outgoing_coding {
	OUTGOING_UNKNOWN, /* Its first bytes will tell. */
	OUTGOING_PLAIN,
	OUTGOING_GZIP,
	OUTGOING_DEFLATE,
	OUTGOING_ZSTD,
};

enum outgoing_pace {
	OUTGOING_BATCH, /* More is coming, so scan only once there is much. */
	OUTGOING_EAGER, /* The receiver may be waiting, so let go all that can. */
	OUTGOING_END,
};

/* Start with all but the first two fields zero. */
struct outgoing {
	struct leak_scan *leaks;
	enum outgoing_coding coding;
	bool is_unmaskable;    /* Set by the caller, or found out. */
	bool has_fixed_length; /* Set by the caller once the receiver has been told it. */

	/* Up to `sent` it is context, up to `ready` it may go, and the rest has to wait. */
	struct buffer held;
	size_t sent, ready, scanned;
	bool has_ended, needs_masks;
	struct buffer masked; /* The start of `held` with its masks, if there are any. */
	struct unpacker *unpacker;
};

void outgoing_scan(struct outgoing *, enum outgoing_pace);
/* Returns false if that has listed more leaks. It is called again after their verdicts. */
bool outgoing_mask(struct outgoing *);
/* Returns the bytes that may go, which last until the next call. */
const char *outgoing_ready(const struct outgoing *, size_t *length);
void outgoing_advance(
	struct outgoing *); /* They have gone. After the end, a next message starts. */
void outgoing_free(struct outgoing *);

#endif
