/* Passes requests to the server. No byte is sent before it is scanned and has its verdict. */
#include <strings.h>

#include "core/gateway/exchange_state.h"
#include "core/gateway/mcp/http_request.h"
#include "core/gateway/mcp/http_state.h"
#include "core/gateway/protobuf.h"
#include "core/gateway/request_checks.h"
#include "core/gateway/request_head.h"
#include "core/gateway/wire.h"
#include "core/secrets/encoding_layer.h"

#define SCAN_DELAY_MS 200 /* The longest that bytes wait to be scanned in a batch. */
#define WHOLE_MESSAGE_BYTES_MAX (4 << 20) /* gRPC's own default limit. */

static bool has_secret(const struct leak_scan *leaks, size_t from)
{
	for (size_t i = from; i < leaks->count; i++)
		if (!leaks->found[i].is_placeholder)
			return true;
	return false;
}

/* A mask in a head would change what is requested, or who requests it. */
static void scan_unmaskable(struct leak_scan *leaks, const struct buffer *text, bool is_head)
{
	leak_scan_search(leaks, (struct leak_text){ text->data, text->length, .is_unmaskable = true,
						    .is_head = is_head });
}

static void scan_headers(struct leak_scan *leaks, const struct http_message *message, bool is_head)
{
	scoped_buffer headers = { 0 };

	buffer_add_text(&headers, http_method(message));
	/* Names and values are kept apart, or an API key header would look like an assignment. */
	for (size_t i = 0; i < message->names.count; i++)
		buffer_printf(&headers, "\"\n%s\"\n%s", message->names.items[i],
			      message->values.items[i]);
	scan_unmaskable(leaks, &headers, is_head);
}

static void scan_head(struct exchange *self)
{
	const struct http_message *request = &self->request;
	scoped(leak_scan_free) struct leak_scan target = { self->leaks.scanner,
							   .values = self->leaks.values };

	scan_headers(&self->leaks, request, true);
	array_foreach(const struct leak, leak, self->leaks.found, self->leaks.count)
		if (leak->is_placeholder && request_head_replaces(self, leak))
			exchange_report(self, REPORT_INJECTED, 0, leak->name, "");
	/* The target is scanned separately, because a secret that is also in a header is listed
	 * once. */
	scan_unmaskable(&target, &request->line, true);
	self->has_secret_target = has_secret(&target, 0);
	if (target.count)
		scan_unmaskable(&self->leaks, &request->line, true);
}

static void take_head(struct exchange *self)
{
	struct http_message *request = &self->request;
	const char *coding = http_header(request, "Content-Encoding"),
		   *upgrade = http_header(request, "Upgrade");

	scan_head(self);
	if (coding && strcasecmp(coding, "deflate") == 0)
		self->body.coding = OUTGOING_DEFLATE;
	self->body.is_unmaskable = request_has_checksum(request);
	grpc_start(&self->request_messages, request);
	if (!request->complete)
		loop_soon(self->scan_timer, SCAN_DELAY_MS);
	/* Compression and other protocols would hide what follows an upgrade from the scanner. */
	self->is_websocket = upgrade && strcasecmp(upgrade, "websocket") == 0;
	http_set_header(request, "Sec-WebSocket-Extensions", NULL);
	if (upgrade && !self->is_websocket &&
	    (self->connection->plan.http_only || self->is_tls || strcasestr(upgrade, "h2")))
		http_set_header(request, "Upgrade", NULL);
	self->request_side = PHASE_START;
	if (self->connection->plan.has_mcp)
		mcp_http_request_start(self);
}

static bool read_head(struct exchange *self)
{
	const char *host = self->connection->plan.allowed.host;
	int result = wire_read_head(&self->client, HTTP_REQUEST, &self->request);

	if (result == 0 && self->client.ended) {
		self->request_side = self->response_side = PHASE_CLOSED;
		self->client.closing = self->server.closing = true;
	} else if (result < 0) {
		exchange_fail(self, self->request.refusal, "protocol",
			      "a request to %s was refused: %s", host, self->request.problem);
	} else if (result > 0 &&
		   (!self->request.line.length || !request_is_for_allowed_host(self))) {
		exchange_fail(self, 403, "wrong-name",
			      "the connection is to %s, but a request on it asks for another host",
			      host);
	} else if (result > 0 && self->connection->plan.http_only &&
		   request_overrides_method_or_path(&self->request)) {
		exchange_fail(self, 400, "protocol",
			      "a request to %s was refused: a header overrides its method or path",
			      host);
	} else if (result > 0) {
		take_head(self);
	}
	return result != 0 || self->client.ended;
}

/* `flags` are values of enum question_flag. */
static void ask(struct exchange *self, enum report_kind kind, int flags, const char *name,
		const char *text)
{
	self->awaits_verdict = true;
	flags |= self->is_tls ? QUESTION_TLS : 0;
	exchange_report(
		self, kind,
		flags | (has_secret(&self->leaks, self->leaks_reported) ? QUESTION_HAS_NEXT : 0),
		name, text);
}

static void report_leak(struct exchange *self, const struct leak *leak)
{
	if (!leak->is_placeholder) {
		ask(self, REPORT_LEAK,
		    (leak->is_unmaskable ? QUESTION_UNMASKABLE : 0) |
			    (leak->is_in_head ? QUESTION_IN_HEAD : 0) |
			    (self->has_reported_leak ? 0 : QUESTION_FIRST_LEAK) |
			    (conversation_is_model_path(buffer_text(&self->request.line))
				     ? QUESTION_TO_MODEL
				     : 0),
		    leak->name, leak->id.hex);
		self->has_reported_leak = true;
	} else if (!request_head_replaces(self, leak)) {
		exchange_report(self, REPORT_MISDIRECTED, leak->is_in_head ? QUESTION_IN_HEAD : 0,
				leak->name, leak->id.hex);
	}
}

/* Returns true once every secret found so far is masked, or may go. */
static bool resolve_leaks(struct exchange *self)
{
	do {
		while (!self->awaits_verdict && self->leaks_reported < self->leaks.count)
			report_leak(self, &self->leaks.found[self->leaks_reported++]);
	} while (!self->awaits_verdict && !outgoing_mask(&self->body));
	return !self->awaits_verdict;
}

/* Masks change the length of a compressed body, which is complete by now. */
static void update_length(struct exchange *self)
{
	size_t length;

	self->body.has_fixed_length = !self->request.chunked;
	if (self->request.chunked || !self->request.complete || self->request_messages.is_used ||
	    !leak_scan_has_masks(&self->leaks))
		return;
	outgoing_ready(&self->body, &length);
	http_set_length(&self->request, length);
}

static bool is_conversation(const struct exchange *self)
{
	return (self->request.parser.method == HTTP_POST || self->is_websocket) &&
	       conversation_is_model_path(self->request.line.data);
}

static void send_head(struct exchange *self)
{
	if (is_conversation(self))
		self->conversation = conversation_new(self->connection);
	update_length(self);
	request_head_send(self, &self->request);
	self->response.bodiless = self->request.parser.method == HTTP_HEAD;
	self->response_side = PHASE_HEAD;
	self->request_side = PHASE_BODY;
}

static bool may_scan(const struct exchange *self)
{
	return !self->awaits_verdict && !self->is_throttled &&
	       self->server.out.length < LINK_BUFFER_MAX && self->body.ready == self->body.sent &&
	       !self->body.has_ended;
}

/* The server may be waiting for a chunk. Other bytes are scanned in bulk, or after a moment. */
static void scan_body(struct exchange *self, bool is_last)
{
	const struct outgoing *body = &self->body;
	bool is_eager =
		self->is_scan_due || (self->request.chunked && !self->request_messages.is_used &&
				      body->scanned - body->sent < LINK_BUFFER_MAX / 8);

	outgoing_scan(&self->body, is_last    ? OUTGOING_END
				   : is_eager ? OUTGOING_EAGER
					      : OUTGOING_BATCH);
	self->is_scan_due = false;
	if (!is_last && !is_eager)
		loop_soon(self->scan_timer, SCAN_DELAY_MS);
}

static bool has_read_body(const struct exchange *self)
{
	return self->request.complete && !grpc_has_input(&self->request_messages);
}

/* As on a WebSocket, a message cannot wait for the next. But nobody waits for a part of one. */
static void read_message(struct exchange *self)
{
	struct grpc_splitter *messages = &self->request_messages;
	struct buffer *held = &self->body.held;
	size_t start = held->length;
	enum grpc_piece piece = grpc_split(messages, held);
	bool is_held_whole = messages->length <= WHOLE_MESSAGE_BYTES_MAX;

	if (piece == GRPC_REFUSED || (has_read_body(self) && grpc_is_in_message(messages))) {
		exchange_fail(self, 400, "protocol", "a request's body was refused: %s",
			      messages->problem ?: "it ends inside a gRPC message");
		return;
	}
	self->body.coding = OUTGOING_PLAIN;
	if (messages->is_unreadable)
		leak_scan_add_unreadable(&self->leaks,
					 "a gRPC message that cannot be decompressed");
	message_ends_scan(&self->message_ends, &self->leaks, buffer_text(held) + start,
			  held->length - start, piece == GRPC_MESSAGE);
	if (piece == GRPC_MESSAGE || !is_held_whole)
		scan_body(self, piece == GRPC_MESSAGE);
	if (piece == GRPC_MESSAGE && is_held_whole)
		protobuf_scan(&self->leaks, buffer_text(held) + held->length - messages->length,
			      messages->length);
	self->is_scan_due = false;
}

/* Returns false if the request has failed. */
static bool receive_body(struct exchange *self, struct buffer *into)
{
	struct http_message *request = &self->request;

	if (wire_read_body(&self->client, request, self->client.ended, into) < 0) {
		if (request->is_cut_short)
			self->failed = true;
		else
			exchange_fail(self, 400, "protocol", "a request's body was refused: %s",
				      request->problem);
		return false;
	}
	if (request->trailers)
		scan_headers(&self->leaks, request->trailers, false);
	return true;
}

/* Whether all has been scanned, and the end is held back since it may begin a secret. */
static bool holds_last_word(const struct outgoing *body)
{
	return body->coding == OUTGOING_PLAIN && body->scanned == body->held.length &&
	       body->ready < body->scanned &&
	       !memmem(body->held.data + body->ready, body->scanned - body->ready, GZIP_MAGIC,
		       strlen(GZIP_MAGIC));
}

/*
 * The client of an HTTP/2 stream may be waiting for a reply to what it has sent. Its framing is
 * unknown, so a pause ends a message.
 */
static void read_open_stream(struct exchange *self)
{
	struct buffer *held = &self->body.held;
	size_t start = held->length;
	bool has_paused = self->is_scan_due && holds_last_word(&self->body);

	if (!receive_body(self, held))
		return;
	has_paused &= held->length == start && !self->request.complete;
	message_ends_scan(&self->message_ends, &self->leaks, buffer_text(held) + start,
			  held->length - start, has_paused);
	scan_body(self, has_paused || self->request.complete);
	if (holds_last_word(&self->body)) {
		event_del(self->scan_timer);
		loop_soon(self->scan_timer, SCAN_DELAY_MS);
	}
}

static bool read_body(struct exchange *self)
{
	struct grpc_splitter *messages = &self->request_messages;
	const struct link *client = &self->client;

	if (has_read_body(self) || !may_scan(self) ||
	    !(client->in.length || client->ended || self->is_scan_due || grpc_has_input(messages)))
		return false;
	if (!messages->is_used && client->stream && self->request.chunked) {
		read_open_stream(self);
	} else if (!messages->is_used) {
		if (receive_body(self, &self->body.held))
			scan_body(self, self->request.complete);
	} else if (grpc_has_input(messages) || receive_body(self, &messages->in)) {
		read_message(self);
	}
	return true;
}

/*
 * The head waits for the body, so that a request which is refused for a secret does not start, and
 * a compressed one can change its length. But the client may be waiting for the server.
 */
static bool is_head_due(const struct exchange *self)
{
	const struct http_message *request = &self->request;

	/* Many HTTP/2 clients give no length even for a body that they send at once. */
	return request->complete || self->body.ready ||
	       (request->chunked && (!self->client.stream || self->request_messages.is_used)) ||
	       http_header(request, "Expect") ||
	       (self->is_overdue && !self->body.decompressor &&
		!http_header(request, "Content-Encoding"));
}

/* Returns whether anything was sent. */
static bool forward(struct exchange *self, bool is_last)
{
	size_t length;
	const char *data = outgoing_ready(&self->body, &length);
	const char *prefix = grpc_take_prefix(&self->request_messages);
	bool ends_message = is_last || self->body.has_ended;

	if (prefix)
		wire_send_body(&self->server, &self->request, prefix, GRPC_PREFIX_BYTES, false);
	conversation_send(self->conversation, data, length, is_last);
	if (self->request_side == PHASE_TUNNEL)
		websocket_join(&self->frames, data, length, &self->server.out);
	else
		wire_send_body(&self->server, &self->request, data, length, is_last);
	outgoing_advance(&self->body);
	self->has_reported_leak &= !ends_message;
	return length || ends_message;
}

static bool spends_token(const struct exchange *self)
{
	return credential_is_spent(&self->request, &self->connection->service->keyring.credentials,
				   &self->connection->plan.allowed);
}

/* On an MCP server's host, nothing is scanned or sent until the body is known for what it is. */
static bool collect_body(struct exchange *self)
{
	struct buffer *held = &self->body.held;

	if (self->is_throttled || !(self->client.in.length || self->client.ended))
		return false;
	if (receive_body(self, held))
		mcp_http_request_collect(self);
	if (self->mcp->is_collecting || self->failed || self->request_side == PHASE_CLOSED)
		return true;
	if (self->request_messages.is_used) {
		buffer_add(&self->request_messages.in, held->data, held->length);
		buffer_free(held);
	} else {
		self->is_scan_due = true;
		scan_body(self, self->request.complete);
		loop_soon(self->scan_timer, SCAN_DELAY_MS);
	}
	return true;
}

static bool step_request(struct exchange *self)
{
	bool stepped;

	if (self->mcp && self->mcp->is_collecting)
		return collect_body(self);
	stepped = read_body(self);
	if (self->failed || self->request_side == PHASE_CLOSED)
		return stepped;
	if (self->request_side == PHASE_START && is_head_due(self)) {
		self->request_side = PHASE_HEAD;
		ask(self, REPORT_REQUEST,
		    (self->has_secret_target ? QUESTION_SECRET_TARGET : 0) |
			    (spends_token(self) ? QUESTION_SPENDS_TOKEN : 0) |
			    (is_conversation(self) ? QUESTION_TO_MODEL : 0) |
			    (request_may_be_grant(self) ? QUESTION_GRANT : 0),
		    http_method(&self->request), self->request.line.data);
	}
	if (self->request_side == PHASE_START || !resolve_leaks(self))
		return stepped;
	if (self->request_side == PHASE_HEAD && self->mcp && link_is_ready(&self->server) &&
	    mcp_http_request_hold(self))
		return true;
	if (self->request_side == PHASE_HEAD && self->server.problem) {
		exchange_fail(self, 502, "upstream", "the %s %s failed, so nothing was sent: %s",
			      self->is_tls ? "TLS of" : "handshake with",
			      self->connection->plan.allowed.host, self->server.problem);
		return true;
	}
	if (self->request_side == PHASE_HEAD && !link_is_ready(&self->server))
		return stepped;
	if (self->request_side == PHASE_HEAD)
		send_head(self);
	self->request_side = has_read_body(self) ? PHASE_DONE : PHASE_BODY;
	return forward(self, has_read_body(self)) || stepped;
}

/* Reads from that offset of the input, at most to the end of a message. */
static void read_frames(struct exchange *self, size_t *at)
{
	const struct link *client = &self->client;
	size_t start = self->body.held.length;
	enum websocket_piece piece =
		websocket_split(&self->frames, &client->in, at, &self->body.held);
	bool is_last = piece == WEBSOCKET_MESSAGE || (client->ended && *at == client->in.length);

	self->body.coding = OUTGOING_PLAIN;
	message_ends_scan(&self->message_ends, &self->leaks, buffer_text(&self->body.held) + start,
			  self->body.held.length - start, piece == WEBSOCKET_MESSAGE);
	if (piece == WEBSOCKET_REFUSED)
		exchange_fail(self, 400, "protocol",
			      "a WebSocket to %s was closed: a control frame is too long, or a "
			      "message has too many frames",
			      self->connection->plan.allowed.host);
	else if (piece == WEBSOCKET_CONTROL)
		scan_unmaskable(&self->leaks, &self->frames.control, false);
	else if (!self->mcp || mcp_http_request_check_frames(self, is_last))
		scan_body(self, is_last);
}

static bool step_websocket(struct exchange *self)
{
	const struct link *client = &self->client;
	const struct outgoing *body = &self->body;
	bool stepped = false;
	size_t at = 0;

	while (!self->failed && resolve_leaks(self)) {
		stepped |= forward(self, body->has_ended);
		if (!may_scan(self) || !(at < client->in.length || self->is_scan_due ||
					 (client->ended && body->held.length > body->sent)))
			break;
		read_frames(self, &at);
		stepped = true;
	}
	buffer_consume(&self->client.in, at);
	return stepped;
}

static bool step_tunnel(struct exchange *self)
{
	bool stepped =
		self->is_websocket ? step_websocket(self) : link_pass(&self->client, &self->server);

	if (!self->client.ended || self->client.in.length || self->awaits_verdict ||
	    self->body.held.length > self->body.sent)
		return stepped;
	self->request_side = PHASE_CLOSED;
	self->server.closing = true;
	return true;
}

bool http_request_step(struct exchange *self)
{
	if (self->request_side == PHASE_IDLE)
		return read_head(self);
	if (self->request_side == PHASE_HELD)
		return mcp_http_request_step(self);
	if (self->request_side <= PHASE_BODY)
		return step_request(self);
	if (self->request_side == PHASE_TUNNEL)
		return step_tunnel(self);
	/* The client's half-close or reset is passed on, as on a direct connection. */
	if (self->request_side == PHASE_DONE && self->client.ended && !self->client.in.length &&
	    !self->client.stream && !self->server.closing) {
		gateway_connection_stop_sending(self->connection);
		self->failed = self->client.broken && !self->server.out.length;
		self->server.closing = true;
		return true;
	}
	return false;
}
