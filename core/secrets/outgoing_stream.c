#include "core/secrets/outgoing_stream.h"

#include <sys/param.h>
#include <zlib.h>

#include "core/secrets/encoding_layer.h"
#include "core/util/zstd.h"

#define BATCH_BYTES (256 << 10)
#define CONTEXT_BYTES 1024 /* For the `token = ` before a secret, however it is encoded. */
#define WAITING_BYTES_MAX (16 << 20)
/* A longer compressed body is streamed, with half of this amount held back. */
#define COMPRESSED_BYTES_MAX (16 << 20)
#define RECOMPRESSED_BYTES_MAX (64 << 20)
#define INFLATED_STEP (64 << 10)
#define BEFORE_BYTES 512
#define END_BYTES (16 << 10)

/* Decompresses a body into a second, plain stream. */
struct decompressor {
	struct zstd_decoder *zstd; /* If this is NULL, `zlib` is in use. */
	z_stream zlib;
	struct outgoing plain;
	uint64_t total;
	struct buffer *result; /* If not NULL, it receives the masked text. */
};

static struct leak_text text_of(const struct outgoing *self, enum outgoing_pace pace)
{
	return (struct leak_text){ buffer_text(&self->held), self->scanned, !self->has_ended,
				   pace == OUTGOING_EAGER, .is_unmaskable = self->is_unmaskable };
}

static void scan_plain(struct outgoing *self, enum outgoing_pace pace)
{
	size_t length = self->held.length, waiting;

	/*
	 * Held bytes are scanned again each time, so batches grow with them to keep the cost
	 * linear.
	 */
	if (pace == OUTGOING_BATCH &&
	    length - self->scanned < MAX(BATCH_BYTES, self->scanned - self->ready) &&
	    length - self->ready <= WAITING_BYTES_MAX + BATCH_BYTES)
		return;
	self->scanned = length;
	waiting = length - leak_scan_search(self->leaks, text_of(self, pace));
	if (pace == OUTGOING_BATCH)
		waiting = MAX(waiting, leak_scan_reach(self->leaks));
	waiting = MIN(waiting, length - self->ready);
	if (waiting > WAITING_BYTES_MAX) {
		leak_scan_add_unreadable(self->leaks, LEAK_TOO_LARGE);
		waiting = leak_scan_reach(self->leaks);
	}
	self->ready = length - waiting;
	self->needs_masks = true;
}

/* Masks go into a copy, because a longer secret may still be found in the original. */
static void mask_plain(struct outgoing *self)
{
	buffer_add(&self->masked, buffer_text(&self->held) + self->masked.length,
		   self->scanned - self->masked.length);
	leak_scan_mask(self->leaks, text_of(self, OUTGOING_BATCH), self->masked.data);
}

static struct decompressor *decompressor_new(const struct outgoing *body, struct buffer *result)
{
	struct decompressor *self = xcalloc(1, sizeof(*self));

	self->plain = (struct outgoing){ body->leaks, .coding = OUTGOING_PLAIN };
	self->result = result;
	if (body->coding == OUTGOING_ZSTD)
		self->zstd = zstd_decoder_new();
	else if (inflateInit2(&self->zlib, GZIP_OR_ZLIB) != Z_OK)
		abort();
	return self;
}

static void decompressor_free(struct decompressor *self)
{
	if (!self)
		return;
	if (!self->zstd)
		inflateEnd(&self->zlib);
	zstd_decoder_free(self->zstd);
	outgoing_free(&self->plain);
	free(self);
}

static void scan_decompressed(struct decompressor *self, enum outgoing_pace pace)
{
	outgoing_scan(&self->plain, pace);
	if (self->result) {
		const char *data;
		size_t length;

		outgoing_mask(&self->plain);
		data = outgoing_ready(&self->plain, &length);
		buffer_add(self->result, data, length);
	}
	outgoing_advance(&self->plain);
}

static void on_decompressed(void *context, const char *data, size_t length)
{
	struct decompressor *self = context;

	self->total += length;
	buffer_add(&self->plain.held, data, length);
	scan_decompressed(self, OUTGOING_BATCH);
}

/* Returns false if the bytes are not valid in the stream's compression format. */
static bool decompress(struct decompressor *self, const char *data, size_t length)
{
	scoped_free char *step = NULL;
	z_stream *stream = &self->zlib;
	int status;

	if (self->zstd)
		return zstd_decoder_feed(self->zstd, data, length, on_decompressed, self);
	step = xrealloc(NULL, INFLATED_STEP, 1);
	stream->next_in = (Bytef *)data;
	stream->avail_in = (uInt)length;
	do {
		stream->next_out = (Bytef *)step;
		stream->avail_out = INFLATED_STEP;
		status = inflate(stream, Z_SYNC_FLUSH);
		on_decompressed(self, step, INFLATED_STEP - stream->avail_out);
		if (status == Z_STREAM_END)
			status = inflateReset(stream);
	} while (status == Z_OK && (stream->avail_in || !stream->avail_out));
	return status == Z_OK || status == Z_BUF_ERROR;
}

static void scan_compressed(struct outgoing *self, enum outgoing_pace pace)
{
	struct decompressor *decompressor =
		self->decompressor ? self->decompressor : decompressor_new(self, NULL);
	size_t length = self->held.length;
	bool is_valid;

	self->decompressor = decompressor;
	self->is_unmaskable |= self->has_fixed_length || length > COMPRESSED_BYTES_MAX;
	decompressor->plain.is_unmaskable = self->is_unmaskable;
	is_valid = decompress(decompressor, buffer_text(&self->held) + self->scanned,
			      length - self->scanned);
	if (!is_valid || self->has_ended)
		scan_decompressed(decompressor, OUTGOING_END);
	self->is_unmaskable |= decompressor->total > (is_valid ? RECOMPRESSED_BYTES_MAX : 0);
	self->scanned = length;
	self->needs_masks = self->has_ended || self->is_unmaskable;
	if (!is_valid) {
		if (self->coding == OUTGOING_ZSTD)
			leak_scan_add_unreadable(self->leaks, "zstd data that cannot be scanned");
		self->coding = OUTGOING_PLAIN;
		self->scanned = 0;
		scan_plain(self, pace);
	} else if (self->has_ended || length > COMPRESSED_BYTES_MAX) {
		self->ready = length - (self->has_ended ? 0 : COMPRESSED_BYTES_MAX / 2);
	}
}

static void deflate_into(struct buffer *out, const struct buffer *text, bool is_gzip)
{
	z_stream stream = { .next_in = (Bytef *)text->data, .avail_in = (uInt)text->length };

	if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + (is_gzip ? 16 : 0),
			 MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		abort();
	stream.avail_out = (uInt)deflateBound(&stream, text->length);
	stream.next_out = (Bytef *)buffer_reserve(out, stream.avail_out);
	if (deflate(&stream, Z_FINISH) != Z_STREAM_END)
		abort();
	buffer_commit(out, stream.total_out);
	deflateEnd(&stream);
}

static void mask_compressed(struct outgoing *self)
{
	scoped_buffer text = { 0 };
	struct decompressor *decompressor = decompressor_new(self, &text);

	decompress(decompressor, self->held.data, self->held.length);
	scan_decompressed(decompressor, OUTGOING_END);
	decompressor_free(decompressor);
	buffer_truncate(&self->held, 0);
	if (self->coding == OUTGOING_ZSTD)
		zstd_encode(&self->held, text.data, text.length);
	else
		deflate_into(&self->held, &text, self->coding == OUTGOING_GZIP);
	self->ready = self->scanned = self->held.length;
}

static enum outgoing_coding detect_coding(const struct outgoing *self)
{
	const char *start = buffer_text(&self->held);
	bool is_undecided =
		!self->has_ended && (strncmp(start, GZIP_MAGIC, self->held.length) == 0 ||
				     strncmp(start, ZSTD_MAGIC, self->held.length) == 0);

	if (text_starts(start, GZIP_MAGIC))
		return OUTGOING_GZIP;
	if (text_starts(start, ZSTD_MAGIC))
		return OUTGOING_ZSTD;
	return is_undecided ? OUTGOING_UNKNOWN : OUTGOING_PLAIN;
}

void outgoing_scan(struct outgoing *self, enum outgoing_pace pace)
{
	self->has_ended = pace == OUTGOING_END;
	if (self->coding == OUTGOING_UNKNOWN)
		self->coding = detect_coding(self);
	if (self->coding == OUTGOING_PLAIN)
		scan_plain(self, pace);
	else if (self->coding != OUTGOING_UNKNOWN)
		scan_compressed(self, pace);
}

bool outgoing_mask(struct outgoing *self)
{
	size_t count = self->leaks->count;

	if (self->needs_masks && leak_scan_has_masks(self->leaks)) {
		if (self->is_unmaskable)
			leak_scan_withdraw_masks(self->leaks);
		else if (self->coding == OUTGOING_PLAIN)
			mask_plain(self);
		else
			mask_compressed(self);
	}
	self->needs_masks = self->leaks->count > count;
	return !self->needs_masks;
}

const char *outgoing_ready(const struct outgoing *self, size_t *length)
{
	*length = self->ready - self->sent;
	return buffer_text(self->masked.length >= self->ready ? &self->masked : &self->held) +
	       self->sent;
}

void outgoing_advance(struct outgoing *self)
{
	size_t gone = self->ready - MIN(self->ready, CONTEXT_BYTES);

	buffer_consume(&self->held, gone);
	buffer_consume(&self->masked, MIN(gone, self->masked.length));
	self->scanned -= gone;
	self->sent = self->ready -= gone;
	if (self->has_ended) {
		scoped_buffer message = self->held;

		/* An idle connection holds no large buffer. */
		self->held = (struct buffer){ 0 };
		buffer_add(&self->held, message.data, message.length);
		buffer_add_byte(&self->held, '\n');
		buffer_free(&self->masked);
		self->sent = self->ready = self->scanned = self->held.length;
		self->has_ended = false;
	}
}

void outgoing_free(struct outgoing *self)
{
	buffer_free(&self->held);
	buffer_free(&self->masked);
	decompressor_free(self->decompressor);
	*self = (struct outgoing){ .leaks = self->leaks };
}

static void search_pair(const struct message_ends *self, struct leak_scan *scan, const char *gap)
{
	scoped_buffer text = { 0 };

	buffer_add(&text, self->before.data, self->before.length);
	buffer_add_text(&text, gap);
	buffer_add(&text, self->head.data, self->head.length);
	leak_scan_search(scan, (struct leak_text){ text.data, .length = text.length });
}

/*
 * Leaks are compared by name, because a token at the end of one message would absorb the first word
 * of the next, and so get another hash.
 */
static bool has_name(const struct leak_scan *scan, const char *name)
{
	for (size_t i = 0; i < scan->count; i++)
		if (text_equal(scan->found[i].name, name))
			return true;
	return false;
}

static void find_divided(const struct message_ends *self, struct leak_scan *leaks)
{
	scoped(leak_scan_free) struct leak_scan joined = { leaks->scanner,
							   .values = leaks->values };
	scoped(leak_scan_free) struct leak_scan apart = joined;

	search_pair(self, &joined, "");
	if (joined.count)
		search_pair(self, &apart, "\n!\n"); /* This separator ends every encoding. */
	for (size_t i = 0; i < joined.count; i++)
		if (!joined.found[i].is_placeholder && !has_name(&apart, joined.found[i].name))
			leak_scan_add_unreadable(leaks, joined.found[i].name);
}

static void keep_last(struct buffer *buffer, size_t length)
{
	buffer_consume(buffer, buffer->length - MIN(buffer->length, length));
}

void message_ends_scan(struct message_ends *self, struct leak_scan *leaks, const char *data,
		       size_t length, bool is_last)
{
	size_t for_head = MIN(length, END_BYTES - self->head.length);

	buffer_add(&self->head, data, for_head);
	if (for_head && self->before.length)
		find_divided(self, leaks);
	buffer_add(&self->tail, data + length - MIN(length, END_BYTES), MIN(length, END_BYTES));
	keep_last(&self->tail, END_BYTES);
	if (!is_last)
		return;
	leak_scan_search_end(leaks, self->tail.data, self->tail.length);
	/* The message is also scanned by itself, because a token must start a word. */
	if (self->before.length && self->head.length < END_BYTES)
		leak_scan_search_end(leaks, self->head.data, self->head.length);
	keep_last(&self->tail, BEFORE_BYTES);
	buffer_truncate(&self->head, 0);
	buffer_truncate(&self->before, 0);
	buffer_add(&self->before, buffer_text(&self->tail), self->tail.length);
}

void message_ends_free(struct message_ends *self)
{
	buffer_free(&self->before);
	buffer_free(&self->head);
	buffer_free(&self->tail);
}
