/* Reads and writes HTTP messages on a link, as HTTP/1 text or as the frames of an HTTP/2 stream. */
#ifndef CORE_GATEWAY_WIRE_H
#define CORE_GATEWAY_WIRE_H

#include "core/gateway/http.h"
#include "core/gateway/link.h"

/* These return 1, 0 if they need more input, or -1. */
int wire_read_head(struct link *, enum http_parser_type, struct http_message *);
int wire_read_body(struct link *, struct http_message *, bool has_ended, struct buffer *body);

/* The target takes the place of the request's own. */
void wire_send_request(struct link *, struct http_message *, const char *target);
void wire_send_response(struct link *, struct http_message *);
/* After the last piece, a stream takes the message's trailers. */
void wire_send_body(struct link *, struct http_message *, const char *data, size_t length,
		    bool is_last);
/*
 * Ends a stream with an error: a gRPC status if the request is a call, or else an HTTP status.
 * Returns false if the response has gone too far for that.
 */
bool wire_refuse_stream(struct link *, const struct http_message *request, int status,
			const char *why);

#endif
