#include "core/gateway/http2.h"

#include <stdio.h>
#include <strings.h>

#include "core/gateway/http2_stream.h"
#include "core/net/gateway_protocol.h"

#define FRAME_HEADER_BYTES 9
#define SPARE_WINDOW_BYTES (16 << 20)
#define WAITING_HEADS_MAX 32
#define WAITING_FRAMES_MAX 2000
#define RESETS_AT_ONCE 1000
#define RESETS_PER_SECOND 100
#define CONTINUATIONS_MAX 8
#define SETTINGS_MAX 32
#define UNREAD_ACKS_MAX 1000
/* HPACK can repeat a long header for one byte. A head is not even skipped beyond this size. */
#define SKIPPED_BYTES_MAX (4 * HTTP_HEAD_BYTES_MAX)

static struct http2_stream *stream_of(nghttp2_session *nghttp2, int32_t id)
{
	return nghttp2_session_get_stream_user_data(nghttp2, id);
}

static int on_begin_headers(nghttp2_session *nghttp2, const nghttp2_frame *frame, void *context)
{
	struct http2_session *session = context;
	struct http2_stream *stream;

	if (!session->accept || frame->hd.type != NGHTTP2_HEADERS ||
	    frame->headers.cat != NGHTTP2_HCAT_REQUEST)
		return 0;
	stream = session->accept(session->context);
	if (!stream) {
		nghttp2_submit_rst_stream(nghttp2, 0, frame->hd.stream_id, NGHTTP2_REFUSED_STREAM);
		return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
	}
	stream->id = frame->hd.stream_id;
	nghttp2_session_set_stream_user_data(nghttp2, stream->id, stream);
	return 0;
}

/* nghttp2 has checked the characters of each name and value, and which pseudo-headers there are. */
static void take_header(struct http_message *message, const char *name, const char *value)
{
	bool is_host = text_equal(name, ":authority") || text_equal(name, "host");
	const char *host = is_host ? http_header(message, "host") : NULL;

	if (text_equal(name, ":method")) {
		http_set_method(message, value);
	} else if (text_equal(name, ":path")) {
		buffer_add_text(&message->line, value);
	} else if (text_equal(name, ":status")) {
		message->parser.status_code = (uint16_t)strtoul(value, NULL, 10);
	} else if (host && strcasecmp(host, value) != 0) {
		http_refuse(message, 400, "its :authority and Host differ");
	} else if (!host && (is_host || *name != ':')) {
		strlist_add(&message->names, is_host ? "host" : name);
		strlist_add(&message->values, value);
	}
}

static int on_header(nghttp2_session *nghttp2, const nghttp2_frame *frame, const uint8_t *name,
		     size_t name_length, const uint8_t *value, size_t value_length,
		     uint8_t flags UNUSED, void *context)
{
	struct http2_session *session = context;
	struct http2_stream *stream = stream_of(nghttp2, frame->hd.stream_id);
	size_t bytes = name_length + value_length + strlen(": \r\n");

	if (!stream || frame->hd.type != NGHTTP2_HEADERS)
		return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
	stream->incoming_bytes += bytes;
	if (stream->incoming_bytes > SKIPPED_BYTES_MAX) {
		session->problem = "its headers are over 256 KiB";
		return NGHTTP2_ERR_CALLBACK_FAILURE;
	}
	if (stream->incoming_bytes > HTTP_HEAD_BYTES_MAX)
		http_refuse(&stream->incoming, 431, "its headers are over 64 KiB");
	else
		take_header(&stream->incoming, (const char *)name, (const char *)value);
	return 0;
}

static void take_head(struct http2_stream *stream, bool is_last)
{
	struct http_message *head = &stream->incoming;

	head->parser.http_major = head->parser.http_minor = 1;
	head->has_head = true;
	head->complete = head->bodiless = is_last;
	head->chunked = !is_last && !http_header(head, "Content-Length");
	if (head->line.length > TARGET_LENGTH_MAX)
		http_refuse(head, 414, "its target is over 8 KiB");
	if (stream->has_final_head) {
		stream->trailers_in = xcalloc(1, sizeof(*head));
		*stream->trailers_in = *head;
	} else {
		stream->has_final_head = stream->session->accept || head->parser.status_code >= 200;
		*array_push(stream->heads, stream->head_count) = *head;
	}
	*head = (struct http_message){ 0 };
	stream->incoming_bytes = 0;
}

static int on_frame(nghttp2_session *nghttp2, const nghttp2_frame *frame, void *context)
{
	struct http2_session *session = context;
	struct http2_stream *stream = stream_of(nghttp2, frame->hd.stream_id);
	bool is_last = frame->hd.flags & NGHTTP2_FLAG_END_STREAM;

	session->has_settings |= frame->hd.type == NGHTTP2_SETTINGS;
	session->is_going_away |= frame->hd.type == NGHTTP2_GOAWAY;
	if (!stream || (frame->hd.type != NGHTTP2_HEADERS && frame->hd.type != NGHTTP2_DATA))
		return 0;
	if (frame->hd.type == NGHTTP2_HEADERS)
		take_head(stream, is_last);
	stream->link->ended |= is_last;
	if (stream->head_count <= WAITING_HEADS_MAX)
		return 0;
	session->problem = "it sent over 32 interim responses at once";
	return NGHTTP2_ERR_CALLBACK_FAILURE;
}

/* Only streams have windows that fill, so that one which waits does not hold up the others. */
static int on_data(nghttp2_session *nghttp2, uint8_t flags UNUSED, int32_t id, const uint8_t *data,
		   size_t length, void *context UNUSED)
{
	struct http2_stream *stream = stream_of(nghttp2, id);

	if (stream)
		buffer_add(&stream->link->in, data, length);
	return nghttp2_session_consume_connection(nghttp2, length) ? NGHTTP2_ERR_CALLBACK_FAILURE
								   : 0;
}

/* A peer that keeps to the protocol can still run into a stream that was refused or closed. */
static int on_invalid_frame(nghttp2_session *nghttp2 UNUSED, const nghttp2_frame *frame UNUSED,
			    int code, void *context)
{
	struct http2_session *session = context;

	if (code != NGHTTP2_ERR_REFUSED_STREAM && code != NGHTTP2_ERR_STREAM_CLOSED)
		session->problem = nghttp2_strerror(code);
	return 0;
}

static int on_stream_closed(nghttp2_session *nghttp2, int32_t id, uint32_t code,
			    void *context UNUSED)
{
	struct http2_stream *stream = stream_of(nghttp2, id);

	if (stream)
		http2_stream_mark_closed(stream, code);
	return 0;
}

/* nghttp2 gives no other sign of some problems, such as that its limit on resets was reached. */
static const char *explain_goaway(struct http2_session *session, const nghttp2_goaway *goaway)
{
	if (!goaway->opaque_data_len)
		return goaway->error_code == NGHTTP2_INTERNAL_ERROR
			       ? "it reset too many streams"
			       : nghttp2_http2_strerror(goaway->error_code);
	snprintf(session->reason, sizeof(session->reason), "%.*s", (int)goaway->opaque_data_len,
		 (const char *)goaway->opaque_data);
	return session->reason;
}

static int on_frame_sent(nghttp2_session *nghttp2, const nghttp2_frame *frame, void *context)
{
	struct http2_session *session = context;
	struct http2_stream *stream = stream_of(nghttp2, frame->hd.stream_id);

	if (frame->hd.type == NGHTTP2_GOAWAY && frame->goaway.error_code && !session->is_over) {
		session->problem = explain_goaway(session, &frame->goaway);
		session->is_over = true;
	}
	if (stream && (frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA))
		stream->has_sent_end |= frame->hd.flags & NGHTTP2_FLAG_END_STREAM;
	return 0;
}

static ssize_t on_output(nghttp2_session *nghttp2 UNUSED, const uint8_t *data, size_t length,
			 int flags UNUSED, void *context)
{
	const struct http2_session *session = context;

	buffer_add(&session->link->out, data, length);
	return (ssize_t)length;
}

/* It never blocks, so the stream cannot be freed after on_data_wanted() has promised its bytes. */
static int on_data_output(nghttp2_session *nghttp2, nghttp2_frame *frame, const uint8_t *header,
			  size_t length, nghttp2_data_source *source UNUSED, void *context)
{
	const struct http2_session *session = context;
	struct http2_stream *stream = stream_of(nghttp2, frame->hd.stream_id);
	struct buffer *out = &session->link->out;

	buffer_add(out, header, FRAME_HEADER_BYTES);
	buffer_add(out, buffer_text(&stream->link->out) + stream->sent, length);
	stream->sent += length;
	return out->length < LINK_BUFFER_MAX ? 0 : NGHTTP2_ERR_PAUSE;
}

static nghttp2_session_callbacks *new_callbacks(void)
{
	nghttp2_session_callbacks *callbacks;

	if (nghttp2_session_callbacks_new(&callbacks) != 0)
		abort();
	nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin_headers);
	nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
	nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
	nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
	nghttp2_session_callbacks_set_on_invalid_frame_recv_callback(callbacks, on_invalid_frame);
	nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_closed);
	nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_frame_sent);
	nghttp2_session_callbacks_set_send_callback(callbacks, on_output);
	nghttp2_session_callbacks_set_send_data_callback(callbacks, on_data_output);
	return callbacks;
}

static nghttp2_option *new_options(void)
{
	nghttp2_option *options;

	if (nghttp2_option_new(&options) != 0)
		abort();
	nghttp2_option_set_no_auto_window_update(options, 1);
	nghttp2_option_set_no_closed_streams(options, 1);
	/* Real servers send such spaces, and HTTP/1 accepts them. */
	nghttp2_option_set_no_rfc9113_leading_and_trailing_ws_validation(options, 1);
	/* nghttp2 overestimates a head's size, which was checked when it arrived. */
	nghttp2_option_set_max_send_header_block_length(options, SIZE_MAX);
	nghttp2_option_set_stream_reset_rate_limit(options, RESETS_AT_ONCE, RESETS_PER_SECOND);
	nghttp2_option_set_max_continuations(options, CONTINUATIONS_MAX);
	nghttp2_option_set_max_settings(options, SETTINGS_MAX);
	nghttp2_option_set_max_outbound_ack(options, UNREAD_ACKS_MAX);
	return options;
}

void http2_open(struct http2_session *session, struct link *link, http2_accept_fn *accept,
		void *context)
{
	nghttp2_settings_entry settings[] = {
		{ NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, HTTP2_WINDOW_BYTES },
		{ NGHTTP2_SETTINGS_ENABLE_PUSH, 0 },
	};
	nghttp2_session_callbacks *callbacks = new_callbacks();
	nghttp2_option *options = new_options();

	*session = (struct http2_session){ NULL, link, accept, context,
					   .spare_window = SPARE_WINDOW_BYTES };
	if (accept)
		settings[1] = (nghttp2_settings_entry){ NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS,
							OPEN_STREAMS_MAX };
	if ((accept ? nghttp2_session_server_new2 : nghttp2_session_client_new2)(
		    &session->nghttp2, callbacks, session, options) != 0 ||
	    nghttp2_submit_settings(session->nghttp2, 0, settings, ARRAY_SIZE(settings)) != 0 ||
	    nghttp2_session_set_local_window_size(session->nghttp2, 0, 0,
						  NGHTTP2_MAX_WINDOW_SIZE / 2) != 0)
		abort();
	nghttp2_session_callbacks_del(callbacks);
	nghttp2_option_del(options);
}

void http2_go_away(struct http2_session *session)
{
	if (!session->is_going_away)
		nghttp2_submit_goaway(session->nghttp2, 0,
				      nghttp2_session_get_last_proc_stream_id(session->nghttp2),
				      NGHTTP2_NO_ERROR, NULL, 0);
	session->is_going_away = true;
}

void http2_abort(struct http2_session *session, uint32_t code)
{
	if (session->is_over)
		return;
	session->is_over = true;
	nghttp2_session_terminate_session(session->nghttp2, code);
	nghttp2_session_send(session->nghttp2);
}

bool http2_receive(struct http2_session *session)
{
	struct link *link = session->link;
	size_t length = link->in.length;
	ssize_t result = 0;

	if (length && !session->is_over)
		result = nghttp2_session_mem_recv(session->nghttp2, (const uint8_t *)link->in.data,
						  length);
	buffer_truncate(&link->in, 0);
	if (session->is_over)
		return length;
	if (result >= 0 &&
	    nghttp2_session_get_outbound_queue_size(session->nghttp2) > WAITING_FRAMES_MAX)
		result = NGHTTP2_ERR_FLOODED;
	if (result < 0) {
		session->problem = session->problem ?: nghttp2_strerror((int)result);
		http2_abort(session, NGHTTP2_PROTOCOL_ERROR);
	}
	session->is_over |= link->ended;
	return length || session->is_over;
}

bool http2_send(struct http2_session *session)
{
	struct link *link = session->link;
	size_t before = link->out.length;

	if (session->is_over || before >= LINK_BUFFER_MAX)
		return false;
	if (nghttp2_session_send(session->nghttp2) != 0 ||
	    !(nghttp2_session_want_read(session->nghttp2) ||
	      nghttp2_session_want_write(session->nghttp2)))
		session->is_over = true;
	return session->is_over || link->out.length > before;
}

void http2_close(struct http2_session *session)
{
	nghttp2_session_del(session->nghttp2);
}
