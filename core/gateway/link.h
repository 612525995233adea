/*
 * One end of a connection that is being read, plain or TLS, with its buffers. Nothing here waits.
 */
#ifndef CORE_GATEWAY_LINK_H
#define CORE_GATEWAY_LINK_H

#include <openssl/types.h>

#include "core/util/buffer.h"
#include "core/util/loop.h"

#define LINK_BUFFER_MAX (128 << 10)

struct link {
	int fd;	  /* Borrowed. */
	SSL *tls; /* Or NULL. */
	struct buffer in, out;
	struct event *readable, *writable;
	bool may_read; /* Until a read finds nothing. */
	bool wants_room;
	bool ended;   /* Nothing more will come. */
	bool broken;  /* It ended with an error, which is `problem` for TLS. */
	bool deaf;    /* Nothing more can be sent. */
	bool closing; /* Say that nothing more will be sent, once `out` is empty. */
	char *problem;
};

void link_open(struct link *, struct event_base *, int fd, SSL *, event_callback_fn, void *context);
bool link_is_ready(const struct link *); /* Whether it has shaken hands. */
/* These two return how many bytes they moved. */
size_t link_read(struct link *);
size_t link_write(struct link *);
void link_arm(struct link *); /* Asks to be woken for what it is waiting for. */
void link_close(struct link *);

#endif
