#include "core/ipc/wire.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#define CHUNK_BYTES (128 << 10)
#define HEADER_BYTES 5

void wire_add(struct wire *wire, enum frame_type type, const void *data, size_t length)
{
	const uint32_t size = htonl((uint32_t)length);

	buffer_add_byte(&wire->out, type);
	buffer_add(&wire->out, &size, sizeof(size));
	buffer_add(&wire->out, data, length);
}

int wire_flush(struct wire *wire)
{
	ssize_t sent = wire->out.length ? send(wire->fd, wire->out.data, wire->out.length,
					       MSG_DONTWAIT | MSG_NOSIGNAL)
					: 0;

	if (sent < 0)
		return errno == EAGAIN || errno == EINTR ? 0 : -1;
	buffer_consume(&wire->out, (size_t)sent);
	return 0;
}

int wire_fill(struct wire *wire)
{
	/* On the stack, probing would make all of it resident for good. */
	scoped_free char *chunk = xrealloc(NULL, CHUNK_BYTES, 1);
	ssize_t got = recv(wire->fd, chunk, CHUNK_BYTES, MSG_DONTWAIT);

	if (got <= 0)
		return got < 0 && (errno == EAGAIN || errno == EINTR) ? 0 : -1;
	buffer_consume(&wire->in, wire->taken);
	wire->taken = 0;
	buffer_add(&wire->in, chunk, (size_t)got);
	return 0;
}

int wire_next(struct wire *wire, struct frame *frame)
{
	const char *start = buffer_text(&wire->in) + wire->taken;
	size_t available = wire->in.length - wire->taken;
	uint32_t size;

	if (available < HEADER_BYTES)
		return 0;
	memcpy(&size, start + 1, sizeof(size));
	size = ntohl(size);
	if ((unsigned char)*start > FRAME_MESSAGE || size > FRAME_BYTES_MAX)
		return -1;
	if (available < HEADER_BYTES + size)
		return 0;
	*frame = (struct frame){ (enum frame_type)start[0], start + HEADER_BYTES, size };
	wire->taken += HEADER_BYTES + size;
	return 1;
}

void wire_close(struct wire *wire)
{
	close_fd(&wire->fd);
	buffer_free(&wire->in);
	buffer_free(&wire->out);
	wire->taken = 0;
}

static struct sockaddr_un address_in(int session_dir)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/" CONTROL_SOCKET,
		 session_dir);
	return address;
}

int wire_listen(int session_dir, struct error *err)
{
	const struct sockaddr_un address = address_in(session_dir);
	scoped_fd int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	unlinkat(session_dir, CONTROL_SOCKET, 0);
	if (fd < 0 || bind(fd, (const struct sockaddr *)&address, sizeof(address)) < 0 ||
	    listen(fd, SOMAXCONN) < 0)
		return error_errno(err, "open the control socket");
	return take_fd(&fd);
}

int wire_connect(struct wire *wire, int session_dir)
{
	const struct sockaddr_un address = address_in(session_dir);

	*wire = (struct wire){ .fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK,
					    0) };
	return wire->fd < 0 ? -1
			    : connect(wire->fd, (const struct sockaddr *)&address, sizeof(address));
}
