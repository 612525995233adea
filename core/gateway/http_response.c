/* Passes responses to the client, and replaces real credentials in them with placeholders. */
#include <strings.h>

#include "core/gateway/exchange_state.h"
#include "core/gateway/mcp/http_response.h"
#include "core/gateway/mcp/http_state.h"
#include "core/gateway/wire.h"

static void end_response(struct exchange *self)
{
	bool stays_open = self->server.stream || http_should_keep_alive(&self->response.parser);

	conversation_end(&self->conversation);
	/* The server may have answered early, and still read the rest of the request. */
	if (self->request_side == PHASE_BODY && stays_open)
		self->response_side = PHASE_DONE;
	else
		exchange_end_response(self, self->request_side == PHASE_DONE && stays_open);
}

static bool is_compressed(const struct http_message *response)
{
	const char *coding = http_header(response, "Content-Encoding");

	return coding && *coding && strcasecmp(coding, "identity") != 0 && !response->complete;
}

static void take_head(struct exchange *self)
{
	const char *host = self->connection->plan.allowed.host;
	int status = (int)self->response.parser.status_code;
	bool bodiless = self->request.parser.method == HTTP_HEAD;

	if (status == 101 &&
	    (self->request_side != PHASE_DONE || !http_header(&self->request, "Upgrade"))) {
		exchange_fail(self, 502, "upstream",
			      "%s switched protocols, which the request did not ask for", host);
		return;
	}
	if (status == 407 && self->connection->plan.proxy) {
		exchange_fail(self, 502, "proxy",
			      "the host's proxy refused the login for %s; correct the user and "
			      "password in http_proxy",
			      host);
		return;
	}
	if (self->scrubber.real.count && is_compressed(&self->response)) {
		exchange_fail(self, 502, "upstream",
			      "%s compressed its response although it was asked not to, so "
			      "credentials could not be removed from it",
			      host);
		return;
	}
	if (status >= 200 || status == 101)
		exchange_report(self, REPORT_RESPONSE, status, "", "");
	if (status == HTTP_UNAUTHORIZED || grpc_is_unauthenticated(&self->response))
		exchange_report(self, REPORT_REJECTED, 0, "", "");
	if (self->scrubber.real.count && status >= 200)
		grpc_start(&self->response_messages, &self->response);
	scrubber_clean_head(&self->scrubber, &self->response);
	if (mcp_http_response_start(self))
		return;
	wire_send_response(&self->client, &self->response);
	if (status == 101) {
		self->request_side = self->response_side = PHASE_TUNNEL;
	} else if (status < 200) {
		http_clear(&self->response);
		self->response.bodiless = bodiless;
	} else {
		self->response_side = PHASE_BODY;
	}
}

static bool read_head(struct exchange *self)
{
	int result = wire_read_head(&self->server, HTTP_RESPONSE, &self->response);

	if (result > 0)
		take_head(self);
	else if (result < 0)
		exchange_fail(self, 502, "upstream", "the response of %s was refused: %s",
			      self->connection->plan.allowed.host, self->response.problem);
	else if (self->server.ended) /* Most clients retry when a connection closes. */
		exchange_end(self);
	return result != 0 || self->server.ended;
}

/* Unless `is_whole`, bytes that may begin a credential wait for the next ones. */
static void forward(struct exchange *self, struct http_message *framing, bool is_whole,
		    bool is_last)
{
	struct buffer *data = &self->unscrubbed;
	size_t waiting = scrubber_clean(&self->scrubber, data->data, data->length);
	size_t length = data->length - (is_whole ? 0 : waiting);
	const char *type = self->conversation ? http_header(&self->response, "Content-Type") : NULL;

	if (self->response_side == PHASE_TUNNEL)
		conversation_receive_frames(self->conversation, data->data, length);
	else
		conversation_receive(self->conversation, data->data, length,
				     !type || strcasestr(type, "event-stream"));
	if (is_last && framing->trailers && grpc_is_unauthenticated(framing->trailers))
		exchange_report(self, REPORT_REJECTED, 0, "", "");
	if (is_last && framing->trailers)
		scrubber_clean_head(&self->scrubber, framing->trailers);
	wire_send_body(&self->client, framing, data->data, length, is_last);
	buffer_consume(data, length);
}

/* The client may be waiting for the end of a message before it sends what causes the next. */
static void forward_message(struct exchange *self)
{
	struct grpc_splitter *messages = &self->response_messages;
	enum grpc_piece piece = grpc_split(messages, &self->unscrubbed);
	const char *prefix = grpc_take_prefix(messages);

	if (piece == GRPC_REFUSED || messages->is_unreadable) {
		exchange_fail(self, 502, "upstream",
			      "credentials could not be removed from the response of %s: %s",
			      self->connection->plan.allowed.host,
			      messages->problem ?: "a gRPC message has an unknown compression");
		return;
	}
	if (prefix)
		wire_send_body(&self->client, &self->response, prefix, GRPC_PREFIX_BYTES, false);
	forward(self, &self->response, piece == GRPC_MESSAGE, false);
}

static bool read_body(struct exchange *self)
{
	struct grpc_splitter *messages = &self->response_messages;
	struct link *server = &self->server;
	int result;

	if (self->client.out.length >= LINK_BUFFER_MAX ||
	    !(server->in.length || server->ended || grpc_has_input(messages) ||
	      (self->response_side == PHASE_BODY && self->response.complete)))
		return false;
	if (self->response_side == PHASE_TUNNEL) {
		link_take(server, &self->unscrubbed);
		forward(self, &(struct http_message){ 0 }, server->ended, server->ended);
		self->client.closing = server->ended;
		self->response_side = server->ended ? PHASE_CLOSED : PHASE_TUNNEL;
		return true;
	}
	if (grpc_has_input(messages)) {
		forward_message(self);
		return true;
	}
	result = wire_read_body(server, &self->response, server->ended && !server->broken,
				messages->is_used ? &messages->in : &self->unscrubbed);
	if (grpc_has_input(messages) && (result >= 0 || self->response.is_cut_short))
		return true;
	if (result > 0 && grpc_is_in_message(messages))
		result = -1;
	forward(self, &self->response, result > 0, result > 0);
	if (result > 0)
		end_response(self);
	/* The bytes that arrived are sent first, so that the client sees where it was cut. */
	else if (result < 0 || server->broken)
		exchange_end(self);
	return true;
}

static bool read_mcp_body(struct exchange *self)
{
	bool is_over = false, stepped = mcp_http_response_step(self, &is_over);

	if (is_over)
		end_response(self);
	return stepped;
}

bool http_response_step(struct exchange *self)
{
	if (self->client.write_closed && !self->client.closing && link_is_ready(&self->client))
		self->failed = true;
	if (self->response_side == PHASE_HEAD)
		return read_head(self);
	if (self->response_side == PHASE_BODY && self->mcp && self->mcp->has_response)
		return read_mcp_body(self);
	if (self->response_side == PHASE_BODY || self->response_side == PHASE_TUNNEL)
		return read_body(self);
	if (self->response_side == PHASE_DONE && self->request_side == PHASE_DONE) {
		end_response(self);
		return true;
	}
	if (self->response_side == PHASE_CLOSED)
		buffer_truncate(&self->server.in, 0);
	/* If the server closes between requests or sends unrequested bytes, the client's side
	 * closes too. */
	if (self->response_side != PHASE_CLOSED && link_is_ready(&self->server) &&
	    link_is_ready(&self->client) && exchange_has_lost_server(self) &&
	    !(self->mcp && self->response_side == PHASE_IDLE) &&
	    (self->request_side != PHASE_HEAD || !self->awaits_verdict)) {
		exchange_end(self);
		return true;
	}
	return false;
}
