/*
 * One side of an HTTP/2 connection, over nghttp2. It passes frames between a link and the
 * streams of http2_stream.h, and limits what a peer can cost.
 */
#ifndef CORE_GATEWAY_HTTP2_H
#define CORE_GATEWAY_HTTP2_H

#include <nghttp2/nghttp2.h>

#include "core/gateway/link.h"

#define HTTP2_WINDOW_BYTES (128 << 10) /* Of a new stream. */

/* Returns a stream for a request that the client has begun, or NULL to refuse it. */
typedef struct http2_stream *http2_accept_fn(void *context);

struct http2_session {
	nghttp2_session *nghttp2;
	struct link *link;
	http2_accept_fn *accept; /* NULL on the side that faces the server. */
	void *context;
	size_t spare_window; /* By how much the windows of its streams may still grow. */
	bool has_settings;   /* The peer has shown that it speaks HTTP/2. */
	bool is_going_away;  /* A GOAWAY has been received or sent. */
	bool is_over;	     /* No more frames are read or made. */
	const char *problem; /* The peer's latest breach of the protocol. The caller clears it. */
	char reason[128];    /* The text of a problem that nghttp2 has put in a GOAWAY. */
};

void http2_open(struct http2_session *, struct link *, http2_accept_fn *, void *context);
/* These move frames from the link's input and to its output. They return whether they did. */
bool http2_receive(struct http2_session *);
bool http2_send(struct http2_session *);
void http2_go_away(struct http2_session *);		 /* Lets the open streams finish. */
void http2_abort(struct http2_session *, uint32_t code); /* Sends GOAWAY, and nothing more. */
void http2_close(struct http2_session *);		 /* Free its streams first. */

#endif
