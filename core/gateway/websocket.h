/* Follows the frames that a WebSocket client sends, to see what their masks hide. */
#ifndef CORE_GATEWAY_WEBSOCKET_H
#define CORE_GATEWAY_WEBSOCKET_H

#include <stdint.h>

#include "core/base/buffer.h"

/* Zero is the start of the stream. */
struct websocket {
	unsigned char header[14];
	size_t header_length;
	uint64_t remaining, position;
	bool in_message;
};

/* Appends the payload, with a newline after each message. Returns whether one is unfinished. */
bool websocket_unmask(struct websocket *, const char *data, size_t length, struct buffer *payload);

#endif
