/*
 * The state of one HTTP request to an MCP server's host, with its response, and the filters that
 * such requests share. The filter's outputs are queued here, and the exchange is woken to send
 * them.
 */
#ifndef CORE_GATEWAY_MCP_HTTP_STATE_H
#define CORE_GATEWAY_MCP_HTTP_STATE_H

#include "core/gateway/mcp/filter.h"
#include "core/gateway/mcp/http_body.h"
#include "core/gateway/mcp/sse.h"
#include "core/gateway/service.h"

struct mcp_http {
	struct gateway_connection *connection;
	const struct http_message *request;
	struct event *wake;
	struct mcp_route route; /* It comes with the request's verdict. */

	bool is_collecting; /* Too little of the body has come to tell what it is. */
	size_t body_bytes;  /* Its share of the service's mcp_body_bytes. */
	size_t blanks;	    /* At the start of the body. */
	bool is_whole;	    /* The body was held to its end. */
	enum body_kind kind;

	struct mcp_channel *channel; /* NULL unless this is MCP. */
	bool has_output;	     /* The next two are for the client's message, or a fetch. */
	enum mcp_delivery delivery;
	struct buffer output;
	bool is_fetching;	     /* The server's response is for the filter alone. */
	bool is_link_used;	     /* The server's link cannot carry another request. */
	bool has_redialled;	     /* For the output that waits. */
	struct http_message fetched; /* The head of that response. */

	bool has_response, is_event_stream, has_body_ended;
	struct body_decoder *decoder;
	struct buffer received; /* Decoded bytes that the filter has not had yet. */
	struct sse_splitter events;
	const char *fields;	    /* Those of the event that the filter is reading, or NULL. */
	struct strlist held_fields; /* Those of the events that it holds. */
	struct buffer to_client;

	/* In the deprecated HTTP+SSE transport, all answers come on the stream of one GET. */
	char *stream_key;
	bool owns_stream;
};

struct mcp_http *mcp_http_new(struct gateway_connection *, const struct http_message *request,
			      event_callback_fn wake, void *owner);
void mcp_http_free(struct mcp_http **);

/* Opens a channel to the filter of the request's session. Returns false if it has no server. */
bool mcp_http_open(struct mcp_http *);
/* Makes this the stream that answers what is posted to that URL. */
void mcp_http_own_stream(struct mcp_http *, const char *url);
/* Sends a message on the stream that answers this request. Returns false if there is none. */
bool mcp_http_send_on_stream(const struct mcp_http *, const struct buffer *message);
void mcp_http_end_response(struct mcp_http *); /* Forgets it, so that another can be read. */

#endif
