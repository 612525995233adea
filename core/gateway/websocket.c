#include "core/gateway/websocket.h"

#define FINAL 0x80
#define CONTROL 0x08
#define MASKED 0x80

static size_t length_bytes(const unsigned char *header)
{
	return (header[1] & 0x7f) == 126 ? 2 : (header[1] & 0x7f) == 127 ? 8 : 0;
}

static bool has_header(const struct websocket *socket)
{
	return socket->header_length >= 2 &&
	       socket->header_length ==
		       2 + length_bytes(socket->header) + (socket->header[1] & MASKED ? 4 : 0);
}

static void take_header_byte(struct websocket *socket, char byte)
{
	socket->header[socket->header_length++] = (unsigned char)byte;
	if (!has_header(socket))
		return;
	socket->position = 0;
	socket->remaining = length_bytes(socket->header) ? 0 : socket->header[1] & 0x7f;
	for (size_t i = 0; i < length_bytes(socket->header); i++)
		socket->remaining = socket->remaining << 8 | socket->header[2 + i];
	socket->in_message |= !(socket->header[0] & CONTROL);
}

bool websocket_unmask(struct websocket *socket, const char *data, size_t length,
		      struct buffer *payload)
{
	char *start = buffer_reserve(payload, 2 * length), *end = start;

	for (size_t at = 0; at < length; at++) {
		if (has_header(socket)) {
			const unsigned char *mask =
				socket->header + 2 + length_bytes(socket->header);

			*end++ = (char)(data[at] ^
					(socket->header[1] & MASKED ? mask[socket->position++ % 4]
								    : 0));
			socket->remaining--;
		} else {
			take_header_byte(socket, data[at]);
		}
		if (!has_header(socket) || socket->remaining)
			continue;
		socket->in_message &= (socket->header[0] & (FINAL | CONTROL)) != FINAL;
		socket->header_length = 0;
		if (!socket->in_message)
			*end++ = '\n';
	}
	buffer_commit(payload, (size_t)(end - start));
	return socket->in_message || socket->header_length;
}
