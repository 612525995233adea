/*
 * One side of a connection: a non-blocking socket, perhaps with TLS, and its buffers. The link of
 * an HTTP/2 stream has no socket, and its session fills and empties its buffers.
 */
#ifndef CORE_GATEWAY_LINK_H
#define CORE_GATEWAY_LINK_H

#include <openssl/types.h>

#include "core/util/buffer.h"
#include "core/util/loop.h"

#define LINK_BUFFER_MAX (128 << 10)
#define LINK_ROUNDS_PER_TURN 32 /* Then a connection yields to the others. */

struct link {
	int fd;	  /* The link borrows it. */
	SSL *tls; /* NULL for a plain connection. */
	struct buffer in, out;
	struct event *readable, *writable;
	bool may_read;	   /* It is cleared when a read would block. */
	bool wants_write;  /* OpenSSL waits for the socket to become writable. */
	bool ended;	   /* Nothing more will arrive. */
	bool broken;	   /* It ended with an error. */
	bool write_closed; /* Nothing more can be sent. */
	bool closing;	   /* Shut down writing once `out` is empty. */
	char *problem;	   /* The first TLS error, or NULL. */
	struct http2_stream *stream;
	bool is_pending; /* The stream's connection is not ready. */
};

void link_open(struct link *, struct event_base *, int fd, SSL *, event_callback_fn, void *context);
/* Gives the link another owner. `from` is left closed. */
void link_move(struct link *to, struct link *from, event_callback_fn, void *context);
bool link_is_ready(const struct link *); /* False until the handshake has finished. */
/* These two return how many bytes they moved. */
size_t link_read(struct link *);
size_t link_write(struct link *);
/* Once `to` has sent all its output, gives it the input of `from`. Returns whether there was any.
 */
bool link_pass(struct link *from, struct link *to);
void link_take(struct link *, struct buffer *);	   /* Moves the input to the end of the buffer. */
void link_wake(struct link *, int fd, short what); /* Notes an event, if it is for this link. */
void link_yield(struct link *); /* Causes an event once other connections have had their turn. */
void link_arm(struct link *);	/* Enables the events that the link is waiting for. */
void link_close(struct link *);

#endif
