/* A stream of an HTTP/2 session, as heads, trailers, and the buffers of a link without a socket. */
#ifndef CORE_GATEWAY_HTTP2_STREAM_H
#define CORE_GATEWAY_HTTP2_STREAM_H

#include "core/gateway/http.h"
#include "core/gateway/http2.h"

struct http2_stream {
	struct http2_session *session;
	struct link *link; /* Its `in` and `out` hold the bodies. */
	int32_t id;	   /* 0 until the request is sent. */

	struct http_message incoming; /* The head or the trailers that are arriving. */
	size_t incoming_bytes;
	struct http_message *heads; /* Those that have arrived, and are not yet read. */
	size_t head_count;
	bool has_final_head;
	struct http_message *trailers_in, *trailers_out;
	size_t window, taken; /* The window grows once as much has been taken from `in`. */

	size_t sent; /* This much of `out` has gone. */
	bool has_sent_head, is_deferred;
	bool is_finishing; /* All that it will send is in `out`. */
	bool has_sent_end;
	bool is_closed;
	bool is_lost;  /* Its connection ended under it. */
	uint32_t code; /* Why it was reset. */
};

/* Makes the link a stream of the session. */
struct http2_stream *http2_stream_new(struct http2_session *, struct link *);
/* Call it before http2_send(). It also closes the stream if its session is over. */
void http2_stream_update(struct http2_stream *);
void http2_stream_mark_closed(struct http2_stream *, uint32_t code); /* It sends nothing. */
void http2_stream_reset(struct http2_stream *, uint32_t code); /* Drops what is not yet sent. */
void http2_stream_free(struct link *, uint32_t code); /* Resets the link's stream, if it is open. */

/* These work as their HTTP/1 counterparts in http.h do. The authority is the Host header. */
int http2_read_head(struct http2_stream *, struct http_message *);
int http2_read_body(struct http2_stream *, struct http_message *, struct buffer *body);
/* With `is_last`, the head ends the stream. */
void http2_send_request(struct http2_stream *, const struct http_message *, const char *target,
			bool is_last);
void http2_send_response(struct http2_stream *, const struct http_message *, bool is_last);
void http2_send_data(struct http2_stream *, const char *data, size_t length);
void http2_send_end(struct http2_stream *,
		    struct http_message *trailers); /* Takes them, or NULL. */

#endif
