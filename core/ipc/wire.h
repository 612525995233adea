/* The control socket's frames: a type byte, a length of four bytes, and the content. */
#ifndef CORE_IPC_WIRE_H
#define CORE_IPC_WIRE_H

#include "core/util/buffer.h"
#include "core/util/error.h"

#define CONTROL_SOCKET "control"
#define FRAME_BYTES_MAX (32 << 20)

/* The first three carry a command's streams. The last carries one message of messages.h. */
enum frame_type { FRAME_INPUT, FRAME_OUTPUT, FRAME_ERRORS, FRAME_MESSAGE };

struct frame {
	enum frame_type type;
	const char *data; /* Valid until the wire is filled again. */
	size_t length;
};

struct wire {
	int fd;
	struct buffer in, out;
	size_t taken;
};

void wire_add(struct wire *, enum frame_type, const void *data, size_t length);
/* These never block. They return -1 once the peer has closed. */
int wire_flush(struct wire *);
int wire_fill(struct wire *);
/* Returns 1, 0 if no frame is complete, or -1 for an invalid one. */
int wire_next(struct wire *, struct frame *);
void wire_close(struct wire *);

/* These use the directory's descriptor, because the length of a socket's path is limited. */
int wire_listen(int session_dir, struct error *);
int wire_connect(struct wire *, int session_dir); /* It never blocks. Sets errno. */

#define scoped_wire scoped(wire_close) struct wire
#define WIRE_INIT                                                                                  \
	{                                                                                          \
		.fd = -1                                                                           \
	}

#endif
