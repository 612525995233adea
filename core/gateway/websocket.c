#include "core/gateway/websocket.h"

#define FINAL 0x80
#define CONTROL 0x08
#define MASKED 0x80
#define CONTROL_BYTES_MAX 125
#define WAITING_HEADER_BYTES_MAX (4 << 20)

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

static bool is_control(const struct websocket *socket)
{
	return socket->header[0] & CONTROL;
}

/* Masks or unmasks as much as belongs to the frame, and returns how much that was. */
static size_t take_payload(struct websocket *socket, const char *data, size_t length,
			   struct buffer *out)
{
	size_t taken = (size_t)MIN(length, socket->remaining);
	char *room = buffer_reserve(out, taken), mask[4] = { 0 };

	for (size_t i = 0; socket->header[1] & MASKED && i < sizeof(mask); i++)
		mask[i] = (char)socket->header[socket->header_length - sizeof(mask) +
					       (socket->position + i) % sizeof(mask)];
	for (size_t i = 0; i < taken; i++)
		room[i] = (char)(data[i] ^ mask[i % sizeof(mask)]);
	buffer_commit(out, taken);
	socket->position += taken;
	socket->remaining -= taken;
	return taken;
}

/* Returns whether the frame is whole, and then expects the next. */
static bool end_frame(struct websocket *socket)
{
	if (!has_header(socket) || socket->remaining)
		return false;
	socket->in_message &= (socket->header[0] & (FINAL | CONTROL)) != FINAL;
	socket->header_length = 0;
	return true;
}

void websocket_unmask(struct websocket *socket, const char *data, size_t length,
		      struct buffer *payload)
{
	for (size_t at = 0; at < length;) {
		if (has_header(socket))
			at += take_payload(socket, data + at, length - at, payload);
		else
			take_header_byte(socket, data[at++]);
		if (end_frame(socket) && !socket->in_message)
			buffer_add_byte(payload, '\n');
	}
}

enum websocket_piece websocket_split(struct websocket_splitter *self, const struct buffer *in,
				     size_t *at, struct buffer *payload)
{
	struct websocket *socket = &self->in;

	while (*at < in->length) {
		size_t header_length;

		if (!socket->header_length)
			buffer_truncate(&self->control, 0);
		if (has_header(socket)) {
			*at += take_payload(socket, in->data + *at, in->length - *at,
					    is_control(socket) ? &self->control : payload);
		} else {
			take_header_byte(socket, in->data[(*at)++]);
			if (has_header(socket) && !is_control(socket))
				buffer_add(&self->frames, socket->header, socket->header_length);
		}
		if (self->frames.length > WAITING_HEADER_BYTES_MAX ||
		    (is_control(socket) && socket->remaining > CONTROL_BYTES_MAX))
			return WEBSOCKET_REFUSED;
		header_length = socket->header_length;
		if (!end_frame(socket))
			continue;
		if (is_control(socket)) {
			buffer_add(&self->frames, socket->header, header_length);
			buffer_add(&self->frames, self->control.data, self->control.length);
			return WEBSOCKET_CONTROL;
		}
		if (!socket->in_message)
			return WEBSOCKET_MESSAGE;
	}
	return WEBSOCKET_PART;
}

void websocket_join(struct websocket_splitter *self, const char *payload, size_t length,
		    struct buffer *out)
{
	struct websocket *socket = &self->out;
	const struct buffer *frames = &self->frames;
	size_t at = 0, used = 0;

	while (has_header(socket) && !is_control(socket) ? used < length : at < frames->length) {
		if (!has_header(socket)) {
			buffer_add_byte(out, frames->data[at]);
			take_header_byte(socket, frames->data[at++]);
		} else if (is_control(socket)) {
			at += take_payload(socket, frames->data + at, frames->length - at, out);
		} else {
			used += take_payload(socket, payload + used, length - used, out);
		}
		end_frame(socket);
	}
	buffer_consume(&self->frames, at);
}

void websocket_splitter_free(struct websocket_splitter *self)
{
	buffer_free(&self->frames);
	buffer_free(&self->control);
}
