#include "core/gateway/exchange_state.h"

#include <stdarg.h>

#include "core/gateway/http2_stream.h"
#include "core/gateway/mcp/http_state.h"
#include "core/gateway/refusal.h"
#include "core/gateway/wire.h"

static void on_scan_due(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct exchange *self = context;

	self->is_scan_due = self->is_overdue = true;
	self->wake(-1, 0, self->owner);
}

struct exchange *exchange_new(struct gateway_connection *connection, event_callback_fn wake,
			      void *owner)
{
	struct service *service = connection->service;
	struct exchange *self = xcalloc(1, sizeof(*self));

	self->connection = connection;
	self->wake = wake;
	self->owner = owner;
	self->broker = -1;
	self->leaks = (struct leak_scan){ .scanner = service->scanner, .values = &service->values };
	self->body.leaks = &self->leaks;
	self->scan_timer = evtimer_new(service->loop, on_scan_due, self);
	return self;
}

void exchange_clear(struct exchange *self)
{
	mcp_http_free(&self->mcp);
	http_clear(&self->request);
	outgoing_free(&self->body);
	leak_scan_free(&self->leaks);
	websocket_splitter_free(&self->frames);
	grpc_splitter_free(&self->request_messages);
	message_ends_free(&self->message_ends);
	event_del(self->scan_timer);
	self->leaks_reported = 0;
	self->is_scan_due = self->is_overdue = false;
	http_clear(&self->response);
	grpc_splitter_free(&self->response_messages);
	buffer_free(&self->unscrubbed);
}

void exchange_free(struct exchange *self)
{
	conversation_end(&self->conversation);
	http2_stream_free(&self->client, NGHTTP2_INTERNAL_ERROR);
	http2_stream_free(&self->server, NGHTTP2_CANCEL);
	link_close(&self->client);
	link_close(&self->server);
	close_fd(&self->broker);
	exchange_clear(self);
	loop_drop(&self->scan_timer);
	scrubber_free(&self->scrubber);
	free(self);
}

void exchange_report(struct exchange *self, enum report_kind kind, int status, const char *name,
		     const char *text)
{
	self->has_reported = true;
	gateway_connection_report(self->connection,
				  self->client.stream ? self->client.stream->id : 0, kind, status,
				  name, text);
}

void exchange_end(struct exchange *self)
{
	self->request_side = self->response_side = PHASE_CLOSED;
	self->client.closing = self->server.closing = true;
	if (self->server.stream)
		http2_stream_reset(self->server.stream, NGHTTP2_CANCEL);
	buffer_free(&self->server.out);
}

/* A stream's server goes on reading after its response has ended. */
bool exchange_has_lost_server(const struct exchange *self)
{
	const struct link *server = &self->server;

	return server->stream ? server->write_closed : server->ended || server->in.length;
}

void exchange_end_response(struct exchange *self, bool goes_on)
{
	exchange_clear(self);
	self->request_side = self->response_side = self->client.stream ? PHASE_CLOSED : PHASE_IDLE;
	if (!goes_on)
		exchange_end(self);
}

void exchange_refuse(struct exchange *self, int status, const char *why)
{
	bool is_head = self->request.has_head && self->request.parser.method == HTTP_HEAD;

	if (self->client.stream)
		self->failed |= !wire_refuse_stream(&self->client, &self->request, status, why);
	else if (self->response_side > PHASE_HEAD)
		self->failed = true;
	else
		refusal_compose(&self->client.out, is_head ? "HEAD " : "GET ", is_head ? 5 : 4,
				status, why);
	exchange_end(self);
}

void exchange_fail(struct exchange *self, int status, const char *kind, const char *format, ...)
{
	scoped_free char *problem = NULL, *why = NULL;
	va_list arguments;

	va_start(arguments, format);
	problem = xvasprintf(format, arguments);
	va_end(arguments);
	why = xasprintf("fumehood: %s", problem);
	self->is_faulty = true;
	exchange_report(self, REPORT_ERROR, status, kind, problem);
	exchange_refuse(self, status, why);
}
