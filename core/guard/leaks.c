#include "core/guard/leaks.h"

#include <sys/param.h>
#include <zlib.h>

#include "core/base/encoding.h"
#include "core/base/zstd.h"
#include "core/guard/runs.h"

#define LAYERS_MAX 2
#define PATTERN_LENGTH_MIN 15 /* Of what the shipped patterns match. */
#define GRAM sizeof(uint32_t)
#define SPAN_MAX 20
#define ESCAPE_LENGTH_MAX 6
#define FINDS_MAX 256
#define INFLATED_STEP (64 << 10)
#define EMBEDDED_BYTES_MAX (1 << 20)
#define EMBEDDED_TRIES_MAX 8
#define GZIP_OR_ZLIB (MAX_WBITS + 32)

/* Some bytes to look through. If they are open, more of the same may follow. */
struct view {
	char *data;
	size_t length;
	int layers;
	bool is_open;
};

static void scan_view(struct leak_scan *, struct view);

static void note(struct leak_scan *scan, const char *name, const char *secret, size_t length,
		 bool is_placeholder)
{
	struct leak leak = { name, hash_bytes(secret, length), is_placeholder };

	/* A flood of secrets, once allowed, must not hide a later one for free, nor fill memory. */
	if (scan->count >= FINDS_MAX && !is_placeholder)
		leak = (struct leak){ "more than 256 secrets", hash_bytes("", 0), false };
	if (!table_put(&scan->seen, leak.id.hex, scan))
		*array_push(scan->found, scan->count) = leak;
}

/* What is found is blanked out, so that no pattern finds it again. */
static void find_values(struct leak_scan *scan, struct view view, size_t first, size_t last)
{
	for (const struct known_value *known = scan->values->items;
	     known < scan->values->items + scan->values->count; known++) {
		size_t length = strlen(known->value);
		const char *end = view.data + MIN(view.length, last + 1);

		/* The stretch is short, and memmem is slow to start. */
		for (char *at = view.data + first;
		     (at = memchr(at, *known->value, (size_t)(end - at))); at++) {
			if (length > (size_t)(view.data + view.length - at) ||
			    memcmp(at, known->value, length) != 0)
				continue;
			note(scan, known->name, at, length, known->is_placeholder);
			memset(at, 'x', length);
		}
	}
}

static uint16_t hash_gram(const char *at)
{
	uint32_t gram;

	memcpy(&gram, at, GRAM);
	return (uint16_t)(gram * 0x9e3779b1U >> 16);
}

/*
 * One pass for all values. Each has a gram that starts at each of its first `stride` bytes, so
 * samples that far apart meet one wherever it stands.
 */
static void scan_values(struct leak_scan *scan, struct view view)
{
	uint8_t grams[(UINT16_MAX + 1) / 8] = { 0 };
	size_t span = SPAN_MAX, stride;

	for (size_t i = 0; i < scan->values->count; i++)
		span = strnlen(scan->values->items[i].value, span);
	if (span < GRAM) {
		find_values(scan, view, 0, view.length);
		return;
	}
	stride = span - GRAM + 1;
	for (size_t i = 0; i < scan->values->count * stride; i++)
		setbit(grams, hash_gram(scan->values->items[i / stride].value + i % stride));
	for (size_t at = stride - 1; at + GRAM <= view.length; at += stride)
		if (isset(grams, hash_gram(view.data + at)))
			find_values(scan, view, at + 1 - stride, at);
}

static void scan_plain(struct leak_scan *scan, struct view view)
{
	struct secret secret;

	scan_values(scan, view);
	for (size_t from = 0; from < view.length && secrets_scan(scan->scanner, view.data + from,
								 view.length - from, &secret);) {
		char *at = view.data + from + secret.offset;

		if (!view.is_open || at + secret.length < view.data + view.length)
			note(scan, secret.name, at, secret.length, false);
		if (!secret.length || strspn(at, " ") >= secret.length)
			from += secret.offset + MAX(secret.length, 1);
		memset(at, ' ', secret.length);
	}
}

static void scan_decoded(struct leak_scan *scan, struct view outer, struct buffer *decoded)
{
	if (decoded->length)
		scan_view(scan, (struct view){ decoded->data, decoded->length, outer.layers + 1,
					       outer.is_open });
	buffer_truncate(decoded, 0);
}

/* The fewest characters of plain text in a row that a secret can have. */
static size_t shortest_secret(const struct leak_scan *scan)
{
	size_t shortest = PATTERN_LENGTH_MIN;

	for (size_t i = 0; i < scan->values->count; i++) {
		const char *value = scan->values->items[i].value;
		size_t length = 0;

		while (length < shortest && value[length] >= ' ' && value[length] <= '~')
			length++;
		shortest = MAX(length, VALUE_LENGTH_MIN);
	}
	return shortest;
}

static void scan_runs(struct leak_scan *scan, struct view view, enum run_encoding encoding)
{
	scoped_buffer decoded = { 0 };

	runs_decode(&decoded, view.data, view.length, encoding, shortest_secret(scan));
	scan_decoded(scan, view, &decoded);
}

/* Reads again only those lines that have an escape. */
static void scan_escaped(struct leak_scan *scan, struct view view, char mark,
			 void (*decode)(struct buffer *, const char *, size_t))
{
	const char *end = view.data + view.length;
	scoped_buffer decoded = { 0 };

	for (const char *at = view.data; at < end && (at = memchr(at, mark, (size_t)(end - at)));
	     at++) {
		const char *start, *stop;
		size_t before = decoded.length, glance = MIN((size_t)(end - at), ESCAPE_LENGTH_MAX);
		bool is_escape;

		decode(&decoded, at, glance);
		is_escape = decoded.length - before < glance;
		buffer_truncate(&decoded, before);
		if (!is_escape)
			continue;
		start = memrchr(view.data, '\n', (size_t)(at - view.data));
		start = start ? start : view.data;
		stop = memchr(at, '\n', (size_t)(end - at));
		at = stop ? stop : end - 1;
		decode(&decoded, start, (size_t)(at + 1 - start));
	}
	scan_decoded(scan, view, &decoded);
}

/* memmem is slow with so short a needle. */
static char *find_gzip(char *at, const char *end)
{
	while ((at = memchr(at, *GZIP_MAGIC, (size_t)(end - at))) &&
	       (end - at < 3 || memcmp(at, GZIP_MAGIC, 3) != 0))
		at++;
	return at;
}

static void scan_embedded_gzip(struct leak_scan *scan, struct view view)
{
	scoped_buffer inflated = { 0 };
	char *at = view.data;

	for (int tries = 0;
	     tries < EMBEDDED_TRIES_MAX && (at = find_gzip(at, view.data + view.length));
	     tries++, at++) {
		z_stream stream = {
			.next_in = (Bytef *)at,
			.avail_in = (uInt)(view.length - (size_t)(at - view.data)),
			.next_out = (Bytef *)buffer_reserve(&inflated, EMBEDDED_BYTES_MAX),
			.avail_out = EMBEDDED_BYTES_MAX,
		};

		if (inflateInit2(&stream, GZIP_OR_ZLIB) != Z_OK)
			abort();
		inflate(&stream, Z_SYNC_FLUSH);
		buffer_commit(&inflated, stream.total_out);
		inflateEnd(&stream);
		scan_decoded(scan, view, &inflated);
	}
}

static void scan_view(struct leak_scan *scan, struct view view)
{
	scan_plain(scan, view);
	if (view.layers == LAYERS_MAX)
		return;
	scan_escaped(scan, view, '%', decode_percent);
	scan_escaped(scan, view, '\\', decode_json_escapes);
	scan_runs(scan, view, RUNS_BASE64);
	scan_runs(scan, view, RUNS_HEX);
	scan_embedded_gzip(scan, view);
}

static bool ends_a_word(char byte)
{
	return !byte || strchr(" \t\r\n\"'&<>,;}]", byte);
}

/* Returns the length of the unfinished word or value at the end. */
static size_t scan_more(struct leak_scan *scan, const char *data, size_t length, bool is_last)
{
	struct buffer *window = &scan->window;
	scoped_buffer copy = { 0 }; /* For the scan to blank things out in. */
	size_t word = 0, tail = MIN(length, 2 * (size_t)LEAK_TAIL_MAX);

	buffer_add(&copy, window->data, window->length);
	buffer_add(&copy, data, length);
	scan_view(scan, (struct view){ copy.data, copy.length, 0, !is_last });
	buffer_add(window, data + length - tail, tail);
	buffer_consume(window, window->length - MIN(window->length, 2 * (size_t)LEAK_TAIL_MAX));
	while (word < MIN(window->length, LEAK_TAIL_MAX) &&
	       !ends_a_word(window->data[window->length - word - 1]))
		word++;
	for (size_t i = 0; !is_last && i < scan->values->count; i++)
		word = MAX(word, text_unfinished(window->data, window->length,
						 scan->values->items[i].value));
	return MIN(word, LEAK_TAIL_MAX);
}

static void stop_inflating(struct leak_scan *scan)
{
	if (scan->inflater)
		inflateEnd(scan->inflater);
	free(scan->inflater);
	scan->inflater = NULL;
}

static void scan_compressed(struct leak_scan *scan, const char *data, size_t length)
{
	scoped_free char *step = xcalloc(INFLATED_STEP, 1);
	z_stream *stream = scan->inflater;
	int status;

	stream->next_in = (Bytef *)data;
	stream->avail_in = (uInt)length;
	do {
		stream->next_out = (Bytef *)step;
		stream->avail_out = INFLATED_STEP;
		status = inflate(stream, Z_SYNC_FLUSH);
		scan_more(scan, step, INFLATED_STEP - stream->avail_out, status == Z_STREAM_END);
		if (status == Z_STREAM_END)
			status = inflateReset(stream);
	} while (status == Z_OK && (stream->avail_in || !stream->avail_out));
	/* It was not compressed after all, or goes on with something else. */
	if (status != Z_OK && status != Z_BUF_ERROR)
		stop_inflating(scan);
}

static void scan_piece(void *scan, const char *data, size_t length)
{
	scan_more(scan, data, length, false);
}

/* A secret may span two blocks, so both wait. What cannot be decoded is asked about as one. */
static size_t scan_zstd(struct leak_scan *scan, const char *data, size_t length, bool is_last)
{
	scan->fed += length;
	if (!zstd_decoder_feed(scan->zstd, data, length, scan_piece, scan))
		note(scan, "zstd data that cannot be scanned", ZSTD_MAGIC, strlen(ZSTD_MAGIC),
		     false);
	if (is_last)
		scan_more(scan, "", 0, true);
	return is_last ? 0 : 2 * (size_t)ZSTD_PENDING_BYTES_MAX;
}

size_t leak_scan_feed(struct leak_scan *scan, const char *data, size_t length, bool is_last)
{
	size_t waiting = 0;

	if (!scan->fed && length >= strlen(ZSTD_MAGIC) &&
	    memcmp(data, ZSTD_MAGIC, strlen(ZSTD_MAGIC)) == 0)
		scan->zstd = zstd_decoder_new();
	if (scan->zstd)
		return scan_zstd(scan, data, length, is_last);
	if (!scan->fed && length && (scan->deflated || *data == *GZIP_MAGIC)) {
		scan->inflater = xcalloc(1, sizeof(z_stream));
		if (inflateInit2(scan->inflater, GZIP_OR_ZLIB) != Z_OK)
			abort();
	}
	scan->fed += length;
	if (scan->inflater) {
		scan_compressed(scan, data, length);
		waiting = LEAK_TAIL_MAX;
	}
	if (!scan->inflater || is_last)
		waiting = scan_more(scan, length ? data : "", scan->inflater ? 0 : length, is_last);
	return is_last ? 0 : waiting;
}

void leak_scan_restart(struct leak_scan *scan, bool deflated)
{
	stop_inflating(scan);
	zstd_decoder_free(scan->zstd);
	scan->zstd = NULL;
	buffer_free(&scan->window);
	scan->fed = 0;
	scan->deflated = deflated;
}

void leak_scan_free(struct leak_scan *scan)
{
	leak_scan_restart(scan, false);
	free(scan->found);
	table_free(&scan->seen, NULL);
	*scan = (struct leak_scan){ .scanner = scan->scanner, .values = scan->values };
}
