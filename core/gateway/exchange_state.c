#include "core/gateway/exchange_state.h"

#include <stdarg.h>

#include "core/gateway/refusal.h"

void exchange_end(struct exchange *self)
{
	self->request_side = self->response_side = PHASE_CLOSED;
	self->client.closing = self->server.closing = true;
	buffer_free(&self->server.out);
}

void exchange_refuse(struct exchange *self, int status, const char *why)
{
	bool is_head = self->request.has_head && self->request.parser.method == HTTP_HEAD;

	if (self->response_side > PHASE_HEAD)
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
	gateway_connection_report(self->connection, REPORT_ERROR, status, kind, problem);
	exchange_refuse(self, status, why);
}
