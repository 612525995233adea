/* Parses and writes HTTP/1 messages. An ambiguous message is refused, and any other is serialised
 * again, so that the next parser sees the same message as this one. */
#ifndef CORE_GATEWAY_HTTP_H
#define CORE_GATEWAY_HTTP_H

#include <http_parser.h>

#include "core/policy/method.h"
#include "core/util/buffer.h"
#include "core/util/text.h"

#define HTTP_HEAD_BYTES_MAX (64 << 10)
#define HTTP2_PREFACE "PRI * HTTP/2.0\r\n" /* Its first line. */

/* A zeroed struct is ready for the first byte. */
struct http_message {
	http_parser parser;
	char method[METHOD_MAX + 1]; /* `parser.method` stands in for one that it does not know. */
	struct buffer line;	     /* A request's target, or a response's reason. */
	struct strlist names, values;
	bool has_head, complete, chunked, bodiless, is_cut_short;
	struct buffer *body;
	struct http_message *trailers; /* Only HTTP/2 keeps them. */
	int refusal;		       /* The HTTP status that goes with the problem. */
	const char *problem;
};

/* These consume what they parse from `in`. They return 1, 0 if they need more input, or -1. */
int http_read_head(struct http_message *, enum http_parser_type, struct buffer *in);
int http_read_body(struct http_message *, struct buffer *in, bool in_has_ended,
		   struct buffer *body);

int http_refuse(struct http_message *, int status, const char *problem); /* Returns -1. */

const char *http_method(const struct http_message *);
void http_set_method(struct http_message *, const char *name); /* It may refuse the message. */
const char *http_header(const struct http_message *, const char *name); /* NULL if absent. */
/* A NULL value removes the header. */
void http_set_header(struct http_message *, const char *name, const char *value);
void http_set_length(struct http_message *, size_t); /* In place of any other framing. */
void http_add_headers(struct buffer *, const struct http_message *); /* Adds the empty line too. */
/* Frames a piece of the body as the head announced it. */
void http_add_body(struct buffer *, const struct http_message *, const char *data, size_t length,
		   bool is_last);
void http_clear(struct http_message *);
void http_free(struct http_message *); /* For one that was allocated. Accepts NULL. */

#endif
