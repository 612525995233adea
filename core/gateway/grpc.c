#include "core/gateway/grpc.h"

#include <strings.h>
#include <zlib.h>

#include "core/secrets/encoding_layer.h"

#define COMPRESSED 0x01
#define KNOWN_FLAGS 0x83 /* The others mark the last message of Connect and of gRPC-Web. */
#define COMPRESSED_BYTES_MAX (16 << 20)
#define INFLATED_BYTES_MAX (64 << 20)
#define INFLATED_STEP (64 << 10)

enum grpc_status {
	PERMISSION_DENIED = 7,
	RESOURCE_EXHAUSTED = 8,
	INTERNAL = 13,
	UNAVAILABLE = 14,
	UNAUTHENTICATED = 16
};

/* Also matches the type with a suffix or parameters. */
static bool has_type(const struct http_message *head, const char *type)
{
	const char *given = http_header(head, "Content-Type");

	return given && strncasecmp(given, type, strlen(type)) == 0 &&
	       (!given[strlen(type)] || strchr("+; ", given[strlen(type)]));
}

bool grpc_is_call(const struct http_message *request)
{
	return has_type(request, "application/grpc");
}

bool grpc_is_unauthenticated(const struct http_message *message)
{
	return strtol(http_header(message, "grpc-status") ?: "", NULL, 10) == UNAUTHENTICATED;
}

void grpc_set_status(struct http_message *message, int status, const char *why)
{
	enum grpc_status code = status == 403			 ? PERMISSION_DENIED
				: status == 414 || status == 431 ? RESOURCE_EXHAUSTED
				: status == 502			 ? UNAVAILABLE
								 : INTERNAL;
	scoped_free char *number = xasprintf("%d", code);
	scoped_buffer text = { 0 };

	for (const unsigned char *at = (const unsigned char *)why; *at; at++)
		if (*at < ' ' || *at > '~' || *at == '%')
			buffer_printf(&text, "%%%02X", *at);
		else
			buffer_add_byte(&text, *at);
	http_set_header(message, "grpc-status", number);
	http_set_header(message, "grpc-message", buffer_text(&text));
}

void grpc_start(struct grpc_splitter *self, struct http_message *head)
{
	const char *coding =
		http_header(head, "grpc-encoding") ?: http_header(head, "Connect-Content-Encoding");
	const char *whole = http_header(head, "Content-Encoding");

	/* HTTP/1.0 could not carry a body whose length changes. */
	self->is_used = (grpc_is_call(head) || has_type(head, "application/grpc-web") ||
			 has_type(head, "application/connect")) &&
			(!whole || strcasecmp(whole, "identity") == 0) && !head->complete &&
			head->parser.http_minor;
	self->can_inflate = coding && (text_equal(coding, "gzip") || text_equal(coding, "deflate"));
	if (self->is_used && self->can_inflate) {
		http_set_header(head, "Content-Length", NULL);
		head->chunked = true;
	}
}

void grpc_ask_for_identity(struct http_message *request)
{
	static const char *const names[] = { "grpc-accept-encoding", "Connect-Accept-Encoding" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (http_header(request, names[i]))
			http_set_header(request, names[i], "identity");
}

bool grpc_has_input(const struct grpc_splitter *self)
{
	return self->in.length || self->inflater;
}

bool grpc_is_in_message(const struct grpc_splitter *self)
{
	return self->prefix_length;
}

static enum grpc_piece refuse(struct grpc_splitter *self, const char *problem)
{
	self->problem = problem;
	return GRPC_REFUSED;
}

static void stop_inflating(struct grpc_splitter *self)
{
	if (self->inflater)
		inflateEnd(self->inflater);
	free(self->inflater);
	self->inflater = NULL;
	buffer_free(&self->compressed);
}

static enum grpc_piece end_piece(struct grpc_splitter *self)
{
	if (self->remaining)
		return GRPC_PART;
	stop_inflating(self);
	self->prefix_length = 0;
	return GRPC_MESSAGE;
}

/* Inflates one step into the buffer's spare room, and returns zlib's status. */
static int inflate_step(z_stream *stream, struct buffer *out)
{
	stream->next_out = (Bytef *)buffer_reserve(out, INFLATED_STEP);
	stream->avail_out = INFLATED_STEP;
	return inflate(stream, Z_SYNC_FLUSH);
}

static void rewind_inflater(struct grpc_splitter *self)
{
	inflateReset(self->inflater);
	self->inflater->next_in = (Bytef *)self->compressed.data;
	self->inflater->avail_in = (uInt)self->compressed.length;
}

/* The prefix needs the length first. Inflating twice keeps a small message from filling memory. */
static enum grpc_piece start_inflating(struct grpc_splitter *self)
{
	z_stream *stream = self->inflater = xcalloc(1, sizeof(*stream));
	scoped_buffer ignored = { 0 };
	int status = Z_OK;

	if (inflateInit2(stream, GZIP_OR_ZLIB) != Z_OK)
		abort();
	rewind_inflater(self);
	while (status == Z_OK && stream->total_out <= INFLATED_BYTES_MAX)
		status = inflate_step(stream, &ignored);
	if (stream->total_out > INFLATED_BYTES_MAX)
		return refuse(self, "a gRPC message is over 64 MiB when decompressed");
	if (status != Z_STREAM_END || stream->avail_in)
		return refuse(self, "a gRPC message cannot be decompressed");
	self->length = self->remaining = stream->total_out;
	self->prefix[0] &= (unsigned char)~COMPRESSED;
	for (size_t i = 1; i < GRPC_PREFIX_BYTES; i++)
		self->prefix[i] = (unsigned char)(self->length >> 8 * (GRPC_PREFIX_BYTES - 1 - i));
	self->is_prefix_due = true;
	rewind_inflater(self);
	return end_piece(self);
}

static enum grpc_piece go_on_inflating(struct grpc_splitter *self, struct buffer *payload)
{
	size_t length;

	inflate_step(self->inflater, payload);
	length = INFLATED_STEP - self->inflater->avail_out;
	buffer_commit(payload, length);
	self->remaining -= length;
	return end_piece(self);
}

static bool needs_inflating(const struct grpc_splitter *self)
{
	return self->prefix[0] & COMPRESSED && self->can_inflate && self->length;
}

/* Returns false until the prefix is whole. */
static bool read_prefix(struct grpc_splitter *self)
{
	if (self->prefix_length == GRPC_PREFIX_BYTES)
		return true;
	while (self->prefix_length < GRPC_PREFIX_BYTES && self->at < self->in.length)
		self->prefix[self->prefix_length++] = (unsigned char)self->in.data[self->at++];
	if (self->prefix_length < GRPC_PREFIX_BYTES)
		return false;
	self->length = 0;
	for (size_t i = 1; i < GRPC_PREFIX_BYTES; i++)
		self->length = self->length << 8 | self->prefix[i];
	self->remaining = self->length;
	self->is_unreadable = self->prefix[0] & COMPRESSED && !self->can_inflate && self->length;
	self->is_prefix_due = !needs_inflating(self);
	return true;
}

static enum grpc_piece read_input(struct grpc_splitter *self, struct buffer *payload)
{
	size_t length;

	if (!read_prefix(self))
		return GRPC_PART;
	/* Text that passed for a prefix would not be scanned. */
	if (self->prefix[0] & ~KNOWN_FLAGS)
		return refuse(self, "it does not consist of gRPC messages");
	if (needs_inflating(self) && self->length > COMPRESSED_BYTES_MAX)
		return refuse(self, "a compressed gRPC message is over 16 MiB");
	length = MIN(self->remaining, self->in.length - self->at);
	buffer_add(needs_inflating(self) ? &self->compressed : payload,
		   buffer_text(&self->in) + self->at, length);
	self->at += length;
	self->remaining -= length;
	return needs_inflating(self) && !self->remaining ? start_inflating(self) : end_piece(self);
}

enum grpc_piece grpc_split(struct grpc_splitter *self, struct buffer *payload)
{
	enum grpc_piece piece = self->problem	 ? GRPC_REFUSED
				: self->inflater ? go_on_inflating(self, payload)
						 : read_input(self, payload);

	if (self->at == self->in.length) {
		buffer_free(&self->in);
		self->at = 0;
	}
	return piece;
}

const char *grpc_take_prefix(struct grpc_splitter *self)
{
	bool is_due = self->is_prefix_due;

	self->is_prefix_due = false;
	return is_due ? (const char *)self->prefix : NULL;
}

void grpc_splitter_free(struct grpc_splitter *self)
{
	stop_inflating(self);
	buffer_free(&self->in);
	*self = (struct grpc_splitter){ 0 };
}
