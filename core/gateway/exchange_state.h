/*
 * The state of an exchange, which its two directions share. An exchange is an HTTP/1 connection,
 * with one request after another, or one stream of an HTTP/2 connection.
 */
#ifndef CORE_GATEWAY_EXCHANGE_STATE_H
#define CORE_GATEWAY_EXCHANGE_STATE_H

#include "core/gateway/conversation.h"
#include "core/gateway/credential_inject.h"
#include "core/gateway/grpc.h"
#include "core/gateway/link.h"
#include "core/gateway/service.h"
#include "core/gateway/websocket.h"
#include "core/secrets/outgoing_stream.h"

enum phase {
	PHASE_IDLE,  /* No request is under way, or no response is expected. */
	PHASE_START, /* The request's head is read, and waits for the start of the body. */
	PHASE_HEAD,  /* The request's head waits to be sent, or the response's head is expected. */
	PHASE_HELD,  /* The MCP filter has the request's message. */
	PHASE_BODY,
	PHASE_DONE,   /* This direction has finished its message, and the other has not. */
	PHASE_TUNNEL, /* The connection was upgraded. */
	PHASE_CLOSED,
};

struct exchange {
	struct gateway_connection *connection;
	struct link client, server;
	event_callback_fn wake; /* It has the exchange's owner move its bytes. */
	void *owner;
	int broker; /* The socket that replaced the server's, or -1. */
	bool is_tls;
	bool has_reported, is_faulty;
	bool is_relay;	   /* Nothing is parsed, and only the links are used. */
	bool failed;	   /* The connection or stream is to end with a reset. */
	int64_t opened_ms; /* When TLS began, or 0 once the client has sent something. */

	enum phase request_side;
	struct http_message request;
	struct outgoing body; /* The request's body, or a WebSocket or gRPC message. */
	struct event *scan_timer;
	struct leak_scan leaks;
	size_t leaks_reported;
	bool is_throttled; /* Other streams hold so much that no more of the body is read. */
	bool is_scan_due;  /* The timer has fired since the last scan. */
	bool is_overdue;   /* The timer has fired during this request. */
	bool awaits_verdict, is_websocket;
	bool has_secret_target, has_reported_leak;
	struct message_ends message_ends;
	struct websocket_splitter frames;
	struct grpc_splitter request_messages;

	enum phase response_side;
	struct http_message response;
	struct grpc_splitter response_messages; /* It is used only for scrubbing. */
	struct buffer unscrubbed;
	struct scrubber scrubber;
	struct conversation *conversation; /* NULL unless the request is to a model. */
	struct mcp_http *mcp;		   /* NULL unless the host has an MCP server. */
};

/* The caller opens the links. */
struct exchange *exchange_new(struct gateway_connection *, event_callback_fn wake, void *owner);
void exchange_clear(struct exchange *); /* Frees what belongs to the current request. */
void exchange_free(struct exchange *);

void exchange_report(struct exchange *, enum report_kind, int status, const char *name,
		     const char *text);
/* Whether the server has closed between requests, or has sent what nobody asked for. */
bool exchange_has_lost_server(const struct exchange *);
void exchange_end_response(struct exchange *, bool goes_on); /* To the next request, if HTTP/1. */
void exchange_end(struct exchange *); /* Drops what the server has not been sent. */
/* Sends the client an error, or a reset if a response has begun, and ends the exchange. */
void exchange_refuse(struct exchange *, int status, const char *why);
/* Also reports the reason to the supervisor, which raises an alert of this kind. */
void exchange_fail(struct exchange *, int status, const char *kind, const char *format, ...)
	PRINTF_LIKE(4, 5);

/* These advance one direction, and return whether it made progress. */
bool http_request_step(struct exchange *);
bool http_response_step(struct exchange *);

#endif
