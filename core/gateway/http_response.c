/* Passes responses to the client, and replaces real credentials in them with placeholders. */
#include <strings.h>

#include "core/gateway/exchange_state.h"

static void end_response(struct exchange *self)
{
	bool goes_on =
		self->request_side == PHASE_DONE && http_should_keep_alive(&self->response.parser);

	conversation_end(&self->conversation);
	if (self->request_side == PHASE_BODY && http_should_keep_alive(&self->response.parser)) {
		/* The server has answered early, but still reads the rest of the request. */
		self->response_side = PHASE_DONE;
		return;
	}
	http_request_clear(self);
	http_clear(&self->response);
	buffer_free(&self->unscrubbed);
	self->request_side = self->response_side = PHASE_IDLE;
	if (!goes_on)
		exchange_end(self);
}

static bool is_compressed(const struct http_message *response)
{
	const char *coding = http_header(response, "Content-Encoding");

	return coding && *coding && strcasecmp(coding, "identity") != 0 && !response->complete;
}

static void send_head(struct exchange *self)
{
	const struct http_message *response = &self->response;
	struct buffer *out = &self->client.out;
	size_t start = out->length;

	buffer_printf(out, "HTTP/1.%d %u %s\r\n", response->parser.http_minor,
		      response->parser.status_code, buffer_text(&response->line));
	http_add_headers(out, response);
	scrubber_clean(&self->scrubber, out->data + start, out->length - start);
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
		gateway_connection_report(self->connection, REPORT_RESPONSE, status, "", "");
	send_head(self);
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
	int result = http_read_head(&self->response, HTTP_RESPONSE, &self->server.in);

	if (result > 0)
		take_head(self);
	else if (result < 0)
		exchange_fail(self, 502, "upstream", "the response of %s was refused: %s",
			      self->connection->plan.allowed.host, self->response.problem);
	else if (self->server.ended) /* Most clients retry when a connection closes. */
		exchange_end(self);
	return result != 0 || self->server.ended;
}

static void forward(struct exchange *self, const struct http_message *framing, bool is_last)
{
	struct buffer *data = &self->unscrubbed;
	size_t waiting = scrubber_clean(&self->scrubber, data->data, data->length);
	size_t length = data->length - (is_last ? 0 : waiting);
	const char *type = self->conversation ? http_header(&self->response, "Content-Type") : NULL;

	if (self->response_side == PHASE_TUNNEL)
		conversation_receive_frames(self->conversation, data->data, length);
	else
		conversation_receive(self->conversation, data->data, length,
				     !type || strcasestr(type, "event-stream"));
	http_add_body(&self->client.out, framing, data->data, length, is_last);
	buffer_consume(data, length);
}

static bool read_body(struct exchange *self)
{
	struct link *server = &self->server;
	int result;

	if (self->client.out.length >= LINK_BUFFER_MAX ||
	    !(server->in.length || server->ended ||
	      (self->response_side == PHASE_BODY && self->response.complete)))
		return false;
	if (self->response_side == PHASE_TUNNEL) {
		buffer_add(&self->unscrubbed, server->in.data, server->in.length);
		buffer_truncate(&server->in, 0);
		forward(self, &(struct http_message){ 0 }, server->ended);
		self->client.closing = server->ended;
		self->response_side = server->ended ? PHASE_CLOSED : PHASE_TUNNEL;
		return true;
	}
	result = http_read_body(&self->response, &server->in, server->ended && !server->broken,
				&self->unscrubbed);
	forward(self, &self->response, result > 0);
	if (result > 0)
		end_response(self);
	/* The bytes that arrived are sent first, so that the client sees where it was cut. */
	else if (result < 0 || server->broken)
		exchange_end(self);
	return true;
}

bool http_response_step(struct exchange *self)
{
	if (self->client.write_closed && !self->client.closing && link_is_ready(&self->client))
		self->failed = true;
	if (self->response_side == PHASE_HEAD)
		return read_head(self);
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
	    link_is_ready(&self->client) && (self->server.ended || self->server.in.length) &&
	    (self->request_side != PHASE_HEAD || !self->awaits_verdict)) {
		exchange_end(self);
		return true;
	}
	return false;
}
