#include "core/gateway/http2_stream.h"

#include <stdio.h>
#include <strings.h>

/* As much as TCP would buffer. It covers a round trip to a server, and the scanner's pauses. */
#define WINDOW_BYTES_MAX (8 << 20)

void http2_stream_mark_closed(struct http2_stream *stream, uint32_t code)
{
	struct link *link = stream->link;

	if (stream->id)
		nghttp2_session_set_stream_user_data(stream->session->nghttp2, stream->id, NULL);
	stream->is_closed = true;
	stream->code = code;
	stream->sent = 0;
	buffer_free(&link->out);
	link->broken = !link->ended;
	link->ended = link->write_closed = true;
}

struct fields {
	nghttp2_nv *items;
	size_t count;
};

static void fields_free(struct fields *fields)
{
	free(fields->items);
}

static void add_field(struct fields *fields, const char *name, const char *value)
{
	*array_push(fields->items, fields->count) =
		(nghttp2_nv){ (uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value), 0 };
}

/* The broker answers in HTTP/1, whose headers about the connection HTTP/2 forbids. */
static void add_headers(struct fields *fields, const struct http_message *message)
{
	static const char *const left_out[] = { "",
						"Host",
						"Connection",
						"Keep-Alive",
						"Upgrade",
						"Proxy-Connection",
						"Transfer-Encoding" };

	for (size_t i = 0; i < message->names.count; i++) {
		bool is_left_out = false;

		for (size_t j = 0; j < ARRAY_SIZE(left_out); j++)
			is_left_out |= strcasecmp(message->names.items[i], left_out[j]) == 0;
		if (!is_left_out)
			add_field(fields, message->names.items[i], message->values.items[i]);
	}
}

static ssize_t on_data_wanted(nghttp2_session *nghttp2, int32_t id, uint8_t *room UNUSED,
			      size_t length, uint32_t *flags, nghttp2_data_source *source UNUSED,
			      void *context UNUSED)
{
	struct http2_stream *stream = nghttp2_session_get_stream_user_data(nghttp2, id);
	scoped(fields_free) struct fields trailers = { 0 };
	size_t waiting;

	if (!stream)
		return NGHTTP2_ERR_DEFERRED;
	waiting = stream->link->out.length - stream->sent;
	stream->is_deferred = !waiting && !stream->is_finishing;
	if (stream->is_deferred)
		return NGHTTP2_ERR_DEFERRED;
	*flags |= NGHTTP2_DATA_FLAG_NO_COPY;
	if (waiting > length || !stream->is_finishing)
		return (ssize_t)MIN(waiting, length);
	*flags |= NGHTTP2_DATA_FLAG_EOF;
	if (!stream->trailers_out)
		return (ssize_t)waiting;
	*flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
	add_headers(&trailers, stream->trailers_out);
	return nghttp2_submit_trailer(nghttp2, id, trailers.items, trailers.count) == 0
		       ? (ssize_t)waiting
		       : NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
}

struct http2_stream *http2_stream_new(struct http2_session *session, struct link *link)
{
	struct http2_stream *stream = xcalloc(1, sizeof(*stream));

	*stream = (struct http2_stream){ session, link, .window = HTTP2_WINDOW_BYTES };
	*link = (struct link){ .fd = -1, .stream = stream };
	return stream;
}

void http2_stream_update(struct http2_stream *stream)
{
	struct link *link = stream->link;

	if (stream->is_closed)
		return;
	if (stream->session->is_over) {
		stream->is_lost = stream->id;
		http2_stream_mark_closed(stream, stream->id ? NGHTTP2_INTERNAL_ERROR
							    : NGHTTP2_REFUSED_STREAM);
		return;
	}
	/* Waiting for half keeps the cost of moving the rest linear. */
	if (stream->sent >= link->out.length / 2) {
		buffer_consume(&link->out, stream->sent);
		stream->sent = 0;
	}
	if (stream->is_deferred && (link->out.length || stream->is_finishing)) {
		stream->is_deferred = false;
		nghttp2_session_resume_data(stream->session->nghttp2, stream->id);
	}
}

void http2_stream_reset(struct http2_stream *stream, uint32_t code)
{
	if (stream->is_closed)
		return;
	http2_stream_mark_closed(stream, code);
	if (stream->id && !stream->session->is_over)
		nghttp2_submit_rst_stream(stream->session->nghttp2, 0, stream->id, code);
}

void http2_stream_free(struct link *link, uint32_t code)
{
	struct http2_stream *stream = link->stream;

	if (!stream)
		return;
	http2_stream_reset(stream, code);
	stream->session->spare_window += stream->window - HTTP2_WINDOW_BYTES;
	http_clear(&stream->incoming);
	array_foreach(struct http_message, head, stream->heads, stream->head_count)
		http_clear(head);
	free(stream->heads);
	http_free(stream->trailers_in);
	http_free(stream->trailers_out);
	free(stream);
	link->stream = NULL;
}

int http2_read_head(struct http2_stream *stream, struct http_message *message)
{
	if (!stream->head_count)
		return 0;
	http_clear(message);
	*message = *stream->heads;
	memmove(stream->heads, stream->heads + 1, --stream->head_count * sizeof(*message));
	return message->problem ? -1 : 1;
}

/* The peer may send as much again. The window grows only while the receiver keeps up. */
static void open_window(struct http2_stream *stream, size_t taken)
{
	struct http2_session *session = stream->session;

	nghttp2_session_consume_stream(session->nghttp2, stream->id, taken);
	stream->taken = taken > 2 * LINK_BUFFER_MAX ? 0 : stream->taken + taken;
	if (stream->taken < stream->window || stream->window >= WINDOW_BYTES_MAX ||
	    stream->window > session->spare_window)
		return;
	session->spare_window -= stream->window;
	stream->window *= 2;
	stream->taken = 0;
	nghttp2_session_set_local_window_size(session->nghttp2, 0, stream->id,
					      (int32_t)stream->window);
}

int http2_read_body(struct http2_stream *stream, struct http_message *message, struct buffer *body)
{
	struct link *link = stream->link;

	if (link->in.length && !link->ended)
		open_window(stream, link->in.length);
	link_take(link, body);
	message->is_cut_short = link->broken;
	if (link->broken)
		return http_refuse(message, 400, "it was cut short");
	if (stream->trailers_in && stream->trailers_in->problem)
		return http_refuse(message, 400, "its trailers are invalid, or over 64 KiB");
	if (link->ended && !message->complete) {
		message->complete = true;
		message->trailers = stream->trailers_in;
		stream->trailers_in = NULL;
	}
	return message->complete;
}

void http2_send_request(struct http2_stream *stream, const struct http_message *request,
			const char *target, bool is_last)
{
	const nghttp2_data_provider body = { .read_callback = on_data_wanted };
	const char *host = http_header(request, "Host");
	struct http2_session *session = stream->session;
	scoped(fields_free) struct fields fields = { 0 };
	int32_t id = -1;

	add_field(&fields, ":method", http_method(request));
	add_field(&fields, ":scheme", session->link->tls ? "https" : "http");
	if (host)
		add_field(&fields, ":authority", host);
	add_field(&fields, ":path", target);
	add_headers(&fields, request);
	if (stream->is_closed)
		return;
	if (!session->is_over && !session->is_going_away)
		id = nghttp2_submit_request(session->nghttp2, NULL, fields.items, fields.count,
					    is_last ? NULL : &body, stream);
	stream->id = MAX(id, 0);
	stream->has_sent_head = true;
	stream->is_finishing = is_last;
	if (id < 0)
		http2_stream_mark_closed(stream, NGHTTP2_REFUSED_STREAM);
}

void http2_send_response(struct http2_stream *stream, const struct http_message *response,
			 bool is_last)
{
	const nghttp2_data_provider body = { .read_callback = on_data_wanted };
	nghttp2_session *nghttp2 = stream->session->nghttp2;
	scoped(fields_free) struct fields fields = { 0 };
	char status[16];

	if (stream->is_closed)
		return;
	snprintf(status, sizeof(status), "%u", response->parser.status_code);
	add_field(&fields, ":status", status);
	add_headers(&fields, response);
	if (response->parser.status_code < 200) {
		nghttp2_submit_headers(nghttp2, 0, stream->id, NULL, fields.items, fields.count,
				       NULL);
		return;
	}
	stream->has_sent_head = true;
	stream->is_finishing = stream->link->closing = is_last;
	if (nghttp2_submit_response(nghttp2, stream->id, fields.items, fields.count,
				    is_last ? NULL : &body) != 0)
		http2_stream_reset(stream, NGHTTP2_INTERNAL_ERROR);
}

void http2_send_data(struct http2_stream *stream, const char *data, size_t length)
{
	if (length && !stream->is_closed && !stream->is_finishing)
		buffer_add(&stream->link->out, data, length);
}

void http2_send_end(struct http2_stream *stream, struct http_message *trailers)
{
	if (stream->is_finishing)
		http_free(trailers);
	else
		stream->trailers_out = trailers;
	stream->is_finishing = stream->link->closing = true;
}
