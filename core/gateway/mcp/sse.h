/* Splits a stream of server-sent events, and writes one. */
#ifndef CORE_GATEWAY_MCP_SSE_H
#define CORE_GATEWAY_MCP_SSE_H

#include "core/util/buffer.h"

/* Zero is the start of a stream. */
struct sse_splitter {
	struct buffer line;
	bool follows_return, has_begun;

	struct buffer fields; /* The event's lines other than its data, each with a line feed. */
	struct buffer name, data;
	bool has_data;
};

enum sse_piece {
	SSE_MORE,    /* The input is used up. */
	SSE_COMMENT, /* It is not kept, since it serves only to show that the server is there. */
	SSE_EVENT,   /* Call sse_clear_event() before the next piece. */
	SSE_TOO_LONG,
};

/* Reads from *at to the end of the next piece. */
enum sse_piece sse_split(struct sse_splitter *, const struct buffer *in, size_t *at);
void sse_clear_event(struct sse_splitter *);
void sse_splitter_free(struct sse_splitter *);
/* With NULL data, the event has only its fields. */
void sse_add_event(struct buffer *out, const char *fields, const char *data, size_t length);

#endif
