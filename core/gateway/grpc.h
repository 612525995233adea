/*
 * Parses the length-prefixed messages of gRPC, gRPC-Web and Connect streams, so that each can be
 * scanned and sent without waiting for the next. A compressed message comes out decompressed, which
 * these protocols allow for any message.
 */
#ifndef CORE_GATEWAY_GRPC_H
#define CORE_GATEWAY_GRPC_H

#include <stdint.h>

#include "core/gateway/http.h"

#define GRPC_PREFIX_BYTES 5

/* A zeroed struct is not in use. */
struct grpc_splitter {
	bool is_used;
	bool can_inflate; /* The head names gzip or deflate for the messages. */
	struct buffer in; /* The caller appends the body, whenever grpc_has_input() is false. */
	size_t at;

	unsigned char prefix[GRPC_PREFIX_BYTES];
	size_t prefix_length;
	bool is_prefix_due;
	size_t length, remaining; /* Of the current message. */
	bool is_unreadable;	  /* The current message is compressed in another way. */
	struct buffer compressed;
	struct z_stream_s *inflater;
	const char *problem;
};

enum grpc_piece { GRPC_PART, GRPC_MESSAGE, GRPC_REFUSED };

bool grpc_is_call(const struct http_message *request); /* It expects a status in trailers. */
bool grpc_is_unauthenticated(const struct http_message *head_or_trailers);
/* Adds the gRPC status that stands for this HTTP status. */
void grpc_set_status(struct http_message *, int status, const char *why);

/* Starts to use the splitter if the body has messages. The head may lose its Content-Length. */
void grpc_start(struct grpc_splitter *, struct http_message *head);
void grpc_ask_for_identity(struct http_message *request);
bool grpc_has_input(const struct grpc_splitter *);
bool grpc_is_in_message(const struct grpc_splitter *);
/* Appends payload, at most to the end of a message. A refusal sets `problem`. */
enum grpc_piece grpc_split(struct grpc_splitter *, struct buffer *payload);
/* Returns the prefix that has to be sent before the payload, once for each message, or NULL. */
const char *grpc_take_prefix(struct grpc_splitter *);
void grpc_splitter_free(struct grpc_splitter *);

#endif
