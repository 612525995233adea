/* Parses WebSocket frames, so that their masked payload can be scanned. */
#ifndef CORE_GATEWAY_WEBSOCKET_H
#define CORE_GATEWAY_WEBSOCKET_H

#include <stdint.h>

#include "core/util/buffer.h"

/* A zeroed struct is at the start of the stream. */
struct websocket {
	unsigned char header[14];
	size_t header_length;
	uint64_t remaining, position;
	bool in_message;
};

/* Appends the payload, with a newline after each message. */
void websocket_unmask(struct websocket *, const char *data, size_t length, struct buffer *payload);

/* Takes the payload out of a client's frames, and later puts one of the same length back in. */
struct websocket_splitter {
	struct websocket in, out;
	struct buffer frames;  /* Waiting headers. A control frame's is followed by its payload. */
	struct buffer control; /* The payload of the latest control frame. */
};

enum websocket_piece { WEBSOCKET_PART, WEBSOCKET_MESSAGE, WEBSOCKET_CONTROL, WEBSOCKET_REFUSED };

/* Reads from *at up to the end of a message, of a control frame, or of the input. */
enum websocket_piece websocket_split(struct websocket_splitter *, const struct buffer *in,
				     size_t *at, struct buffer *payload);
/* Appends the waiting frames, as far as this much payload fills them. */
void websocket_join(struct websocket_splitter *, const char *payload, size_t length,
		    struct buffer *out);
void websocket_splitter_free(struct websocket_splitter *);

#endif
