/* From the client to the server. No byte goes before its request, and it, have been judged. */
#include <strings.h>

#include "core/gateway/dialects.h"
#include "core/gateway/exchange_parts.h"

static bool names_allowed_host(const struct exchange *self, const char *authority, size_t length)
{
	const char *allowed = self->passage->carriage.allowed.host;
	scoped_free char *text = xstrndup(authority, length);
	struct endpoint named;
	struct error ignored;

	return endpoint_parse(&named, text, false, &ignored) == 0 &&
	       (text_equal(named.host, allowed) ||
		(host_is_loopback(named.host) && host_is_loopback(allowed)));
}

/* Also turns a whole URL, as it would be sent to a proxy, into its path. */
static bool is_for_allowed_host(struct exchange *self)
{
	struct buffer *target = &self->request.line;
	const char *host = http_header(&self->request, "Host"),
		   *scheme = *target->data == '/' ? NULL : strstr(target->data, "://");

	if (scheme) {
		size_t length = strcspn(scheme + 3, "/");

		if (!names_allowed_host(self, scheme + 3, length))
			return false;
		buffer_consume(target, (size_t)(scheme + 3 - target->data) + length);
		buffer_add_text(target, target->length ? "" : "/");
	}
	/* Behind a proxy's "http://host", anything but a slash could go on to name another. */
	if (*target->data != '/' &&
	    (self->passage->carriage.proxy || !text_equal(target->data, "*")))
		return false;
	return self->request.parser.method != HTTP_CONNECT &&
	       (!host || names_allowed_host(self, host, strlen(host)));
}

static bool overrides_method(const struct http_message *request)
{
	return http_header(request, "X-HTTP-Method-Override") ||
	       http_header(request, "X-HTTP-Method") || http_header(request, "X-Method-Override");
}

static bool has_secret(const struct leak_scan *leaks)
{
	for (size_t i = 0; i < leaks->count; i++)
		if (!leaks->found[i].is_placeholder)
			return true;
	return false;
}

static void submit_head(struct exchange *self)
{
	struct http_message *request = &self->request;
	const char *coding = http_header(request, "Content-Encoding"),
		   *upgrade = http_header(request, "Upgrade");
	scoped_buffer headers = { 0 };
	bool target_has_secret;

	leak_scan_feed(&self->leaks, request->line.data, request->line.length, true);
	target_has_secret = has_secret(&self->leaks);
	/* Apart, or every header that exists to carry a key would read as an assignment of one. */
	for (size_t i = 0; i < request->names.count; i++)
		buffer_printf(&headers, "\"\n%s\"\n%s", request->names.items[i],
			      request->values.items[i]);
	leak_scan_feed(&self->leaks, headers.data, headers.length, true);
	leak_scan_restart(&self->leaks, coding && strcasecmp(coding, "deflate") == 0);
	/* What follows an upgrade has to stay readable. */
	self->is_websocket = upgrade && strcasecmp(upgrade, "websocket") == 0;
	http_set_header(request, "Sec-WebSocket-Extensions", NULL);
	if (upgrade && !self->is_websocket &&
	    (self->passage->carriage.http_only || self->client.tls || strcasestr(upgrade, "h2")))
		http_set_header(request, "Upgrade", NULL);
	passage_tell(self->passage, REPORT_REQUEST, target_has_secret, http_method(request),
		     request->line.data);
	self->awaits_verdict = true;
	self->outward = PHASE_HEAD;
}

static bool read_head(struct exchange *self)
{
	const char *host = self->passage->carriage.allowed.host;
	int result = http_read_head(&self->request, HTTP_REQUEST, &self->client.in);

	if (result == 0 && self->client.ended) {
		self->outward = self->inward = PHASE_CLOSED;
		self->client.closing = self->server.closing = true;
	} else if (result < 0) {
		exchange_trouble(self, self->request.refusal, "protocol",
				 "a request to %s was refused: %s", host, self->request.problem);
	} else if (result > 0 && (!self->request.line.length || !is_for_allowed_host(self))) {
		exchange_trouble(
			self, 403, "wrong-name",
			"the connection is to %s, but a request on it asks for another host", host);
	} else if (result > 0 && self->passage->carriage.http_only &&
		   overrides_method(&self->request)) {
		exchange_trouble(self, 400, "protocol",
				 "a request to %s was refused: a header overrides its method",
				 host);
	} else if (result > 0) {
		submit_head(self);
	}
	return result != 0 || self->client.ended;
}

static bool is_replaced(const struct exchange *self, const char *name)
{
	const struct gateway_config *config = self->passage->service->config;

	for (size_t i = 0; i < config->credential_count; i++)
		if (self->passage->carriage.credentials >> i & 1 &&
		    text_equal(config->credentials[i].source->name, name))
			return true;
	return false;
}

/* Returns true once every secret found so far may go. */
static bool settle_leaks(struct exchange *self)
{
	while (!self->awaits_verdict && self->leaks_passed < self->leaks.count) {
		const struct leak *leak = &self->leaks.found[self->leaks_passed++];

		self->awaits_verdict = !leak->is_placeholder;
		passage_tell(self->passage,
			     self->awaits_verdict	     ? REPORT_LEAK
			     : is_replaced(self, leak->name) ? REPORT_SWAPPED
							     : REPORT_STRAY,
			     0, leak->name, leak->id.hex);
	}
	return !self->awaits_verdict;
}

static void send_head(struct exchange *self)
{
	const struct passage *passage = self->passage;
	const struct gateway_config *config = passage->service->config;
	struct http_message *request = &self->request;
	struct buffer *out = &self->server.out;

	if ((request->parser.method == HTTP_POST || self->is_websocket) &&
	    dialect_is_spoken_at(request->line.data)) {
		self->conversation = conversation_new(self->passage);
		http_set_header(request, "Accept-Encoding", "identity");
	}
	swap_into_request(request, config, passage->carriage.credentials, &self->scrubber);
	buffer_printf(out, "%s ", http_method(request));
	if (passage->carriage.proxy) {
		http_set_header(request, "Proxy-Authorization",
				config->proxies.items[passage->carriage.proxy - 1].authorization);
		buffer_add_text(out, "http://");
		endpoint_add(out, &passage->carriage.beyond);
	}
	buffer_printf(out, "%s HTTP/1.%d\r\n", request->line.data, request->parser.http_minor);
	http_add_headers(out, request);
	self->response.bodiless = request->parser.method == HTTP_HEAD;
	self->inward = PHASE_HEAD;
	self->outward = PHASE_BODY;
}

static bool may_read_on(const struct exchange *self)
{
	return !self->awaits_verdict && self->server.out.length < LINK_BUFFER_MAX &&
	       (self->client.in.length || self->client.ended);
}

static bool read_body(struct exchange *self)
{
	size_t before = self->held.length;

	if (self->request.complete || !may_read_on(self) ||
	    self->held.length - self->held_back >= LINK_BUFFER_MAX)
		return false;
	if (http_read_body(&self->request, &self->client.in, self->client.ended, &self->held) < 0) {
		if (self->request.is_cut_short)
			self->failed = true;
		else
			exchange_trouble(self, 400, "protocol", "a request's body was refused: %s",
					 self->request.problem);
		return true;
	}
	self->held_back = leak_scan_feed(&self->leaks, buffer_text(&self->held) + before,
					 self->held.length - before, self->request.complete);
	self->held_back = MIN(self->held_back, self->held.length);
	return true;
}

/* Returns whether anything went. */
static bool pass_on(struct exchange *self, const struct http_message *framing, bool is_last)
{
	size_t length = self->held.length - self->held_back;

	http_add_body(&self->server.out, framing, self->held.data, length, is_last);
	buffer_consume(&self->held, length);
	if (!self->held.length)
		buffer_free(&self->held);
	return length || is_last;
}

static bool step_request(struct exchange *self)
{
	bool stepped = read_body(self);

	if (self->failed || self->outward == PHASE_CLOSED || !settle_leaks(self))
		return stepped;
	if (self->outward == PHASE_HEAD && self->server.problem) {
		exchange_trouble(self, 502, "upstream",
				 "the TLS of %s failed, so nothing was sent: %s",
				 self->passage->carriage.allowed.host, self->server.problem);
		return true;
	}
	if (self->outward == PHASE_HEAD && !link_is_ready(&self->server))
		return stepped;
	if (self->outward == PHASE_HEAD)
		send_head(self);
	self->outward = self->request.complete ? PHASE_DONE : PHASE_BODY;
	conversation_send(self->conversation, self->held.data, self->held.length - self->held_back,
			  self->request.complete);
	return pass_on(self, &self->request, self->request.complete) || stepped;
}

static bool step_tunnel(struct exchange *self)
{
	struct buffer *in = &self->client.in;
	scoped_buffer payload = { 0 };
	bool stepped = may_read_on(self) && self->held.length == self->held_back &&
		       (in->length || self->held_back);

	if (stepped && self->is_websocket) {
		bool unfinished =
			websocket_unmask(&self->websocket, in->data, in->length, &payload) &&
			!(self->client.ended && !in->length);
		size_t waiting =
			leak_scan_feed(&self->leaks, payload.data, payload.length, !unfinished);

		conversation_send(self->conversation, payload.data, payload.length, !unfinished);
		/*
		 * Headers of frames lie between the bytes of a word, so all that it could span
		 * waits.
		 */
		self->held_back =
			waiting ? MIN(self->held.length + in->length, 8 * waiting + 14) : 0;
	}
	if (stepped) {
		buffer_add(&self->held, in->data, in->length);
		buffer_truncate(in, 0);
	}
	if (!settle_leaks(self))
		return stepped;
	stepped |= pass_on(self, &(struct http_message){ 0 }, false);
	if (!self->client.ended || in->length || self->held.length)
		return stepped;
	self->outward = PHASE_CLOSED;
	self->server.closing = true;
	return true;
}

bool outward_step(struct exchange *self)
{
	if (self->outward == PHASE_IDLE)
		return read_head(self);
	if (self->outward == PHASE_HEAD || self->outward == PHASE_BODY)
		return step_request(self);
	if (self->outward == PHASE_TUNNEL)
		return step_tunnel(self);
	/* The server learns that the client has said all, or is gone, as it would have directly. */
	if (self->outward == PHASE_DONE && self->client.ended && !self->client.in.length &&
	    !self->server.closing) {
		passage_stop_sending(self->passage);
		self->failed = self->client.broken && !self->server.out.length;
		self->server.closing = true;
		return true;
	}
	return false;
}
