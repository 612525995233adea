/* The state of an exchange, which its two directions share. */
#ifndef CORE_GATEWAY_EXCHANGE_STATE_H
#define CORE_GATEWAY_EXCHANGE_STATE_H

#include "core/gateway/conversation.h"
#include "core/gateway/credential_inject.h"
#include "core/gateway/link.h"
#include "core/gateway/service.h"
#include "core/gateway/websocket.h"
#include "core/secrets/outgoing_stream.h"

enum phase {
	PHASE_IDLE,  /* No request is under way, or no response is expected. */
	PHASE_START, /* The request's head is read, and waits for the start of the body. */
	PHASE_HEAD,  /* The request's head waits to be sent, or the response's head is expected. */
	PHASE_BODY,
	PHASE_DONE,   /* This direction has finished its message, and the other has not. */
	PHASE_TUNNEL, /* The connection was upgraded. */
	PHASE_CLOSED,
};

struct exchange {
	struct gateway_connection *connection;
	struct link client, server;
	bool is_relay;	   /* Nothing is parsed, and only the links are used. */
	bool failed;	   /* The connection is to end with a reset. */
	int64_t opened_ms; /* When TLS began, or 0 once the client has sent something. */

	enum phase request_side;
	struct http_message request;
	struct outgoing body; /* The request's body, or a WebSocket message. */
	struct event *scan_timer;
	bool is_scan_due; /* The timer has fired since the last scan. */
	bool is_overdue;  /* The timer has fired during this request. */
	struct leak_scan leaks;
	size_t leaks_reported;
	bool awaits_verdict, is_websocket;
	bool has_secret_target, has_reported_leak;
	struct message_ends message_ends;
	struct websocket_splitter frames;

	enum phase response_side;
	struct http_message response;
	struct buffer unscrubbed;
	struct scrubber scrubber;
	struct conversation *conversation; /* NULL unless the request is to a model. */
};

void exchange_end(struct exchange *); /* Drops what the server has not been sent. */
/* Sends the client an error, or a reset if a response has begun, and ends the exchange. */
void exchange_refuse(struct exchange *, int status, const char *why);
/* Also reports the reason to the supervisor, which raises an alert of this kind. */
void exchange_fail(struct exchange *, int status, const char *kind, const char *format, ...)
	PRINTF_LIKE(4, 5);

/* These advance one direction, and return whether it made progress. */
bool http_request_step(struct exchange *);
bool http_response_step(struct exchange *);
void http_request_clear(struct exchange *); /* Frees what belongs to the current request. */

#endif
