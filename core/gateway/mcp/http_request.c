#include "core/gateway/mcp/http_request.h"

#include "core/gateway/http2_stream.h"
#include "core/gateway/mcp/http_headers.h"
#include "core/gateway/mcp/http_response.h"
#include "core/gateway/mcp/http_state.h"
#include "core/gateway/request_head.h"
#include "core/gateway/wire.h"

#define ALL_BODIES_BYTES_MAX (256 << 20)
#define SMALL_BODY_BYTES (64 << 10) /* One of these is never refused for lack of room. */

static void refuse(struct exchange *exchange, int status, const char *problem)
{
	exchange_fail(exchange, status, "mcp",
		      "a request to %s, which has an MCP server, was refused: %s",
		      exchange->connection->plan.allowed.host, problem);
}

void mcp_http_request_start(struct exchange *exchange)
{
	struct http_message *request = &exchange->request;
	struct mcp_http *self = exchange->mcp =
		mcp_http_new(exchange->connection, request, exchange->wake, exchange->owner);
	scoped(http_clear) struct http_message go_on = { .parser.http_minor = 1,
							 .parser.status_code = 100 };

	self->is_collecting = !request->complete;
	if (target_has_message(request->line.data)) {
		refuse(exchange, 400, "its query has an MCP message; send that as the body");
	} else if (self->is_collecting && (!body_has_plain_charset(request) ||
					   !body_decoder_open(&self->decoder, request))) {
		refuse(exchange, 415,
		       "its body cannot be read; use UTF-8, plain or with gzip or zstd");
	} else if (self->is_collecting && http_header(request, "Expect")) {
		http_set_header(request, "Expect", NULL);
		buffer_add_text(&go_on.line, "Continue");
		if (request->parser.http_minor)
			wire_send_response(&exchange->client, &go_on);
	}
}

/* A message goes on without its coding, so that the server reads what the filter has read. */
static void classify(struct exchange *exchange)
{
	struct mcp_http *self = exchange->mcp;
	struct buffer *body = &exchange->body.held;
	scoped_buffer decoded = { 0 };
	const struct buffer *plain = self->decoder ? &decoded : body;

	if (self->decoder &&
	    !body_decoder_feed(self->decoder, body->data, body->length, &decoded)) {
		refuse(exchange, 400, "its compression is damaged, or it is over 64 MiB");
		return;
	}
	self->kind = body_classify(buffer_text(plain), plain->length);
	self->is_whole = self->kind || (!self->decoder && !exchange->request_messages.is_used);
	if (self->kind && self->decoder) {
		buffer_truncate(body, 0);
		buffer_add(body, decoded.data, decoded.length);
		http_set_header(&exchange->request, "Content-Encoding", NULL);
		exchange->body.coding = OUTGOING_PLAIN;
	}
	if (self->kind)
		grpc_splitter_free(&exchange->request_messages);
}

/* Returns false if the bodies of all requests are too large together. */
static bool charge(struct mcp_http *self, size_t body_bytes)
{
	struct service *service = self->connection->service;

	service->mcp_body_bytes += body_bytes - self->body_bytes;
	self->body_bytes = body_bytes;
	return body_bytes <= SMALL_BODY_BYTES || service->mcp_body_bytes <= ALL_BODIES_BYTES_MAX;
}

void mcp_http_request_collect(struct exchange *exchange)
{
	struct mcp_http *self = exchange->mcp;
	const struct buffer *body = &exchange->body.held;
	bool is_other =
		!self->decoder &&
		(exchange->request_messages.is_used ||
		 !body_has_structured_type(&exchange->request)) &&
		body_classify_start(buffer_text(body), body->length, &self->blanks) == BODY_OTHER;

	self->is_collecting = !is_other && !exchange->request.complete;
	if (!is_other && body->length > MCP_BODY_BYTES_MAX)
		refuse(exchange, 413, "it may be a message, and is over 64 MiB");
	else if (!charge(self, is_other ? 0 : body->length))
		refuse(exchange, 503,
		       "over 256 MiB of requests are under way; send it again later");
	else if (!is_other && exchange->request.complete && body->length)
		classify(exchange);
	if (!self->is_collecting)
		body_decoder_close(&self->decoder);
}

bool mcp_http_request_check_frames(struct exchange *exchange, bool is_whole)
{
	const struct outgoing *body = &exchange->body;
	size_t length = body->held.length - body->sent;

	exchange->is_scan_due = false;
	if (length > MCP_BODY_BYTES_MAX)
		refuse(exchange, 413, "a WebSocket message is over 64 MiB");
	else if (is_whole &&
		 body_classify(buffer_text(&body->held) + body->sent, length) == BODY_MCP_REQUEST)
		refuse(exchange, 400, "MCP over a WebSocket gets no verdicts; use streamable HTTP");
	return is_whole && !exchange->failed;
}

bool mcp_http_request_hold(struct exchange *exchange)
{
	struct mcp_http *self = exchange->mcp;
	struct http_message *request = &exchange->request;
	size_t length;
	const char *data = outgoing_ready(&exchange->body, &length);
	bool has_body = exchange->body.held.length || !request->complete ||
			exchange->request_messages.is_used;
	bool is_mcp = self->route.is_endpoint || mcp_headers_are_used(request) ||
		      http_header(request, "Mcp-Session-Id");

	if (!has_body && mcp_headers_are_used(request)) {
		refuse(exchange, 400, "its headers name an MCP message, but it has none");
		return true;
	}
	if (!self->kind && !(is_mcp && has_body)) {
		self->is_whole = false;
		if (is_mcp && request->parser.method == HTTP_GET && mcp_http_open(self))
			http_set_header(request, "Accept-Encoding", "identity");
		return false;
	}
	if (!mcp_http_open(self)) {
		refuse(exchange, HTTP_FORBIDDEN,
		       "it is not clear which server it is for; use the URL from the settings");
		return true;
	}
	exchange->request_side = PHASE_HELD;
	http_set_header(request, "Upgrade", NULL);
	http_free(request->trailers);
	request->trailers = NULL;
	if (!self->is_whole)
		mcp_channel_refuse(self->channel, MCP_CLIENT, "is not JSON-RPC", NULL, NULL);
	else
		mcp_channel_receive(self->channel, MCP_CLIENT, data, length);
	outgoing_free(&exchange->body);
	return true;
}

/* Returns false while the supervisor connects anew, because the server has not waited. */
static bool prepare_link(struct exchange *exchange)
{
	struct mcp_http *self = exchange->mcp;
	struct link *server = &exchange->server;
	struct http2_session *session = server->stream ? server->stream->session : NULL;

	if (session && !session->is_over && !session->is_going_away) {
		http2_stream_free(server, NGHTTP2_CANCEL);
		link_close(server);
		http2_stream_new(session, server);
	} else if (!self->has_redialled &&
		   (session || self->is_link_used || exchange_has_lost_server(exchange))) {
		/* The new socket leads to a relay in this process, which has the TLS and the
		 * tunnel. */
		self->has_redialled = exchange->awaits_verdict = true;
		exchange_report(exchange, REPORT_REDIAL,
				exchange->is_tls		   ? CARRIES_TLS
				: exchange->connection->plan.proxy ? CARRIES_PROXY_REQUESTS
								   : CARRIES_BYTES,
				"", "");
		return false;
	}
	return true;
}

static void send_message(struct exchange *exchange, struct http_message *request)
{
	struct buffer *message = &exchange->mcp->output;

	http_set_length(request, message->length);
	http_set_header(request, "Accept-Encoding", "identity");
	request_head_send(exchange, request);
	wire_send_body(&exchange->server, request, message->data, message->length, true);
	buffer_free(message);
}

static void send_fetch(struct exchange *exchange)
{
	const struct http_message *call = &exchange->request;
	scoped(http_clear) struct http_message request = { .parser.http_minor = 1 };

	http_set_method(&request, "POST");
	buffer_add_text(&request.line, call->line.data);
	strlist_extend(&request.names, &call->names);
	strlist_extend(&request.values, &call->values);
	mcp_headers_remove(&request);
	if (http_header(call, "Mcp-Method"))
		http_set_header(&request, "Mcp-Method", "tools/list");
	http_set_header(&request, "Connection", NULL);
	send_message(exchange, &request);
	exchange->mcp->is_fetching = exchange->mcp->is_link_used = true;
}

static void answer(struct exchange *exchange)
{
	const struct mcp_http *self = exchange->mcp;
	const struct buffer nothing = { 0 };

	if (self->delivery == MCP_REJECT)
		mcp_http_response_send_own(exchange, 400, &self->output);
	else if (self->delivery == MCP_DROP || mcp_http_send_on_stream(self, &self->output))
		mcp_http_response_send_own(exchange, HTTP_STATUS_ACCEPTED, &nothing);
	else
		mcp_http_response_send_own(exchange, 200, &self->output);
}

bool mcp_http_request_step(struct exchange *exchange)
{
	struct mcp_http *self = exchange->mcp;

	/* Closing the connection is how a client cancels. */
	if (!exchange->client.stream && exchange->client.ended) {
		exchange->failed = true;
		return true;
	}
	if (self->is_fetching && mcp_http_response_step_fetch(exchange))
		return true;
	if (!self->has_output || exchange->awaits_verdict)
		return false;
	mcp_http_end_response(self);
	if (self->delivery >= MCP_REPLY && self->delivery != MCP_FETCH) {
		answer(exchange);
		return true;
	}
	if (!prepare_link(exchange))
		return true;
	self->has_output = self->is_link_used = false;
	if (self->delivery == MCP_FETCH) {
		send_fetch(exchange);
		return true;
	}
	if (self->delivery == MCP_REPLACE)
		mcp_headers_remove(&exchange->request);
	send_message(exchange, &exchange->request);
	exchange->request_side = PHASE_DONE;
	exchange->response_side = PHASE_HEAD;
	return true;
}
