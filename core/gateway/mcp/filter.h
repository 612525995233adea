/*
 * Judges the messages between an MCP client and its server, whatever the transport. A transport
 * frames messages and hands each to the filter, and sends only what the filter gives back.
 */
#ifndef CORE_GATEWAY_MCP_FILTER_H
#define CORE_GATEWAY_MCP_FILTER_H

#include <stdint.h>

#include "core/util/buffer.h"

#define MCP_CLIENT_MESSAGE_MAX (16 << 20)
#define MCP_SERVER_MESSAGE_MAX (64 << 20)

struct gateway_order;
struct json_t;
struct service;
struct mcp_filter;  /* The state of one server's process, or of one HTTP session. */
struct mcp_channel; /* A pair of pipes, or one HTTP request with its response. */

enum mcp_side { MCP_CLIENT, MCP_SERVER };

enum mcp_topology {
	MCP_STREAM,    /* There is one channel, which carries any message in either direction. */
	MCP_SESSION,   /* There are many, and a response may come on another than its request. */
	MCP_STATELESS, /* There are many, from clients whose ids may be the same. */
};

enum mcp_delivery {
	/* The message that the other side gave to this channel, unchanged. */
	MCP_FORWARD,
	/* The filter's own message, which is sent on in place of that one. */
	MCP_REPLACE,
	/* The filter's answer to a message from the same side, which goes no further. */
	MCP_REPLY,
	/* The same for a malformed message. Over HTTP, its status is 400. */
	MCP_REJECT,
	/*
	 * The filter's own tools/list request, while the client's call on this channel is held.
	 * Over HTTP, it is a POST with the call's headers, and its response is passed to the
	 * filter.
	 */
	MCP_FETCH,
	/* The message from the other side goes no further and has no answer. There is no data. */
	MCP_DROP,
};

struct mcp_output {
	enum mcp_side to;
	enum mcp_delivery delivery;
	const char *data; /* One message without framing, valid during the call. */
	size_t length;
	/*
	 * If not NULL, this holds exactly the data, and the transport may take its memory and leave
	 * it zeroed.
	 */
	struct buffer *owner;
};

/*
 * Each message that a channel receives leads to exactly one output other than MCP_FETCH on that
 * channel, at once or later, unless the channel is closed first. A message that waits for a verdict
 * is overtaken by later ones. Only with MCP_STREAM is there ever a reply to the server.
 *
 * The function must not call the filter: it queues the bytes, and closes a channel later.
 */
typedef void mcp_output_fn(void *context, const struct mcp_output *);

/* `server` and `identity` are the server's name and digest in the list of servers. */
struct mcp_filter *mcp_filter_new(struct service *, const char *server, const char *identity,
				  enum mcp_topology);
/* The filter is freed once its channels are closed too. Accepts NULL. */
void mcp_filter_release(struct mcp_filter *);

/* `connection` is the supervisor's id for the connection or the pipes. */
struct mcp_channel *mcp_channel_open(struct mcp_filter *, uint64_t connection, mcp_output_fn *,
				     void *context);
/*
 * Returns the name of a header that disagrees with the client's message, or NULL. It is called
 * before any verdict. `schema` is the input schema of the tool that is called, or NULL.
 */
typedef const char *mcp_header_check_fn(void *context, const struct buffer *message,
					const struct json_t *schema);
void mcp_channel_check_headers(struct mcp_channel *, mcp_header_check_fn *);
/* Withdraws what the channel holds, without any output. Accepts NULL. */
void mcp_channel_close(struct mcp_channel *);

/* Takes one whole message without its framing. It copies what it has to hold. */
void mcp_channel_receive(struct mcp_channel *, enum mcp_side from, const char *data, size_t length);
/* The same without a copy: it takes the buffer's memory, and leaves it zeroed. */
void mcp_channel_take(struct mcp_channel *, enum mcp_side from, struct buffer *);
/*
 * Stands for a message that the transport discards, because it is too long or cannot be decoded.
 * `problem` completes "the message ...". The id is looked for in `start` and `end`, the first and
 * last bytes of the message, so that the request can fail. Either may be NULL.
 */
void mcp_channel_refuse(struct mcp_channel *, enum mcp_side from, const char *problem,
			const struct buffer *start, const struct buffer *end);
/* Tells the filter that its MCP_FETCH got no usable response, so that the call need not wait. */
void mcp_channel_fetch_failed(struct mcp_channel *, const char *problem);
/* The number of the channel's messages from this side that have had no output yet. */
size_t mcp_channel_held(const struct mcp_channel *, enum mcp_side from);

void mcp_take_verdict(struct service *, const struct gateway_order *);

#endif
