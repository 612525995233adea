/*
 * An outgoing HTTP body or WebSocket message. Bytes are held back until they have been scanned and
 * cannot be the start of a secret, however the stream is split. Masks preserve the length, unless
 * the whole body is compressed: then it is held to its end and compressed again. To use it, append
 * to `held`, scan, get a verdict for each new leak, mask, send the ready bytes, and advance.
 */
#ifndef CORE_SECRETS_OUTGOING_STREAM_H
#define CORE_SECRETS_OUTGOING_STREAM_H

#include "core/secrets/leaks.h"

enum outgoing_coding {
	OUTGOING_UNKNOWN, /* It is detected from the first bytes. */
	OUTGOING_PLAIN,
	OUTGOING_GZIP,
	OUTGOING_DEFLATE,
	OUTGOING_ZSTD,
};

enum outgoing_pace {
	OUTGOING_BATCH, /* More data is coming, so scan only once much has accumulated. */
	OUTGOING_EAGER, /* The receiver may be waiting, so release every byte that is safe. */
	OUTGOING_END,
};

/* Set the first two fields, and zero the rest. */
struct outgoing {
	struct leak_scan *leaks;
	enum outgoing_coding coding;
	bool is_unmaskable;    /* The caller or the scan sets this. */
	bool has_fixed_length; /* The caller sets this once it has sent the length. */

	/*
	 * Bytes before `sent` are kept as context, those before `ready` may be sent, and the rest
	 * must wait.
	 */
	struct buffer held;
	size_t sent, ready, scanned;
	bool has_ended, needs_masks;
	struct buffer masked; /* The start of `held` with its masks, if there are any. */
	struct decompressor *decompressor;
};

void outgoing_scan(struct outgoing *, enum outgoing_pace);
/* Returns false if masking listed more leaks. Call it again after their verdicts. */
bool outgoing_mask(struct outgoing *);
/* Returns the bytes that may be sent. They are valid until the next call. */
const char *outgoing_ready(const struct outgoing *, size_t *length);
/* Drops the ready bytes once they are sent. After the end, it starts the next message. */
void outgoing_advance(struct outgoing *);
void outgoing_free(struct outgoing *);

/*
 * Finds a secret that is split across WebSocket messages. A message cannot be held back until the
 * next, because the next may depend on the reply to it. So a message that ends in a prefix of a
 * secret is itself a leak, and a prefix that is too short to recognise is scanned again with the
 * next message. Zero is the start of a stream.
 */
struct message_ends {
	struct buffer before; /* The end of the earlier messages, joined. */
	struct buffer head;   /* The start of the current message. */
	struct buffer tail;   /* The latest bytes, starting with `before`. */
};

/* Scans the next bytes of a message, and lists what it finds as leaks that cannot be masked. */
void message_ends_scan(struct message_ends *, struct leak_scan *, const char *data, size_t length,
		       bool is_last);
void message_ends_free(struct message_ends *);

#endif
