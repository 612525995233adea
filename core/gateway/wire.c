#include "core/gateway/wire.h"

#include "core/gateway/grpc.h"
#include "core/gateway/http2_stream.h"

int wire_read_head(struct link *link, enum http_parser_type type, struct http_message *message)
{
	return link->stream ? http2_read_head(link->stream, message)
			    : http_read_head(message, type, &link->in);
}

int wire_read_body(struct link *link, struct http_message *message, bool has_ended,
		   struct buffer *body)
{
	return link->stream ? http2_read_body(link->stream, message, body)
			    : http_read_body(message, &link->in, has_ended, body);
}

static void add_headers(struct link *link, struct http_message *message)
{
	if (message->chunked && !http_header(message, "Transfer-Encoding"))
		http_set_header(message, "Transfer-Encoding", "chunked");
	http_add_headers(&link->out, message);
}

void wire_send_request(struct link *link, struct http_message *request, const char *target)
{
	if (link->stream) {
		http2_send_request(link->stream, request, target, request->bodiless);
		return;
	}
	buffer_printf(&link->out, "%s %s HTTP/1.%d\r\n", http_method(request), target,
		      request->parser.http_minor);
	add_headers(link, request);
}

void wire_send_response(struct link *link, struct http_message *response)
{
	if (link->stream) {
		http2_send_response(link->stream, response, response->bodiless);
		return;
	}
	buffer_printf(&link->out, "HTTP/1.%d %u %s\r\n", response->parser.http_minor,
		      response->parser.status_code, buffer_text(&response->line));
	add_headers(link, response);
}

void wire_send_body(struct link *link, struct http_message *message, const char *data,
		    size_t length, bool is_last)
{
	if (!link->stream) {
		http_add_body(&link->out, message, data, length, is_last);
		return;
	}
	http2_send_data(link->stream, data, length);
	if (is_last) {
		http2_send_end(link->stream, message->trailers);
		message->trailers = NULL;
	}
}

bool wire_refuse_stream(struct link *link, const struct http_message *request, int status,
			const char *why)
{
	struct http2_stream *stream = link->stream;
	scoped(http_clear) struct http_message reply = { 0 };
	bool is_call = grpc_is_call(request), is_head = text_equal(http_method(request), "HEAD");

	if (stream->is_finishing)
		return true;
	if (stream->has_sent_head && !is_call)
		return false;
	if (stream->has_sent_head) {
		struct http_message *trailers = xcalloc(1, sizeof(*trailers));

		grpc_set_status(trailers, status, why);
		http2_send_end(stream, trailers);
		return true;
	}
	reply.parser.status_code = is_call ? 200 : (uint16_t)status;
	http_set_header(&reply, "content-type",
			is_call ? "application/grpc" : "text/plain; charset=utf-8");
	if (is_call)
		grpc_set_status(&reply, status, why);
	http2_send_response(stream, &reply, is_call || is_head);
	http2_send_data(stream, why, strlen(why));
	http2_send_data(stream, "\n", 1);
	http2_send_end(stream, NULL);
	return true;
}
