/* What the two directions of an exchange share. */
#ifndef CORE_GATEWAY_EXCHANGE_PARTS_H
#define CORE_GATEWAY_EXCHANGE_PARTS_H

#include "core/gateway/conversation.h"
#include "core/gateway/credential_inject.h"
#include "core/gateway/link.h"
#include "core/gateway/service.h"
#include "core/gateway/websocket.h"
#include "core/secrets/message_ends.h"
#include "core/secrets/outgoing_stream.h"

enum phase {
	PHASE_IDLE,  /* Outward: between requests. Inward: no response is due. */
	PHASE_START, /* Outward: the head has been read, and the start of the body is awaited. */
	PHASE_HEAD,  /* Outward: it has been submitted, and waits to be sent. Inward: it is due. */
	PHASE_BODY,
	PHASE_DONE,   /* Outward: all is sent, and the response is not over. */
	PHASE_TUNNEL, /* After an upgrade. */
	PHASE_CLOSED,
};

struct exchange {
	struct gateway_connection *connection;
	struct link client, server;
	bool failed;	   /* It ends with a reset. */
	int64_t opened_ms; /* Of TLS, until the client says something. Else 0. */

	enum phase request_side;
	struct http_message request;
	struct outgoing body; /* Or a WebSocket's message. */
	struct event *scan_timer;
	bool is_scan_due,
		is_overdue; /* The timer has fired: lately, and at all for this request. */
	struct leak_scan leaks;
	size_t leaks_passed;
	bool awaits_verdict, is_websocket;
	bool has_secret_target, has_told_leak;
	struct message_ends message_ends;
	struct websocket_splitter frames;

	enum phase response_side;
	struct http_message response;
	struct buffer unscrubbed;
	struct scrubber scrubber;
	struct conversation *conversation; /* If the request is to a model. */
};

/* Each of these two does what it can, and returns whether that was anything. */
bool http_request_step(struct exchange *);
bool http_response_step(struct exchange *);
void http_request_clear(struct exchange *); /* Frees what belongs to the request. */
/* Answers the client in the server's place, if it still can, and ends the exchange. */
void exchange_refuse(struct exchange *, int status, const char *why);
/*
 * The same for a reason of the gateway's own, which the supervisor is told. `kind` is an alert's.
 */
void exchange_trouble(struct exchange *, int status, const char *kind, const char *format, ...)
	PRINTF_LIKE(4, 5);

#endif
