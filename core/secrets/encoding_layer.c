#include "core/secrets/encoding_layer.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>
#ifdef __x86_64__
#include <emmintrin.h>
#endif

#include "core/util/encoding.h"
#include "core/util/text.h"

#define HEX_DIGITS "0123456789abcdef"
#define BASE64_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
#define TEXT_DIGITS 32
#define RUNS_TEXT_MIN 5

typedef unsigned char bytes16 __attribute__((vector_size(16)));
typedef signed char signed_bytes16 __attribute__((vector_size(16)));

static uint64_t top_bits(bytes16 bytes)
{
#ifdef __x86_64__
	return (uint16_t)_mm_movemask_epi8((__m128i)bytes);
#else
	const uint64_t tops = 0x8080808080808080, gather = 0x0002040810204081;
	uint64_t words[2];

	memcpy(words, &bytes, sizeof(words));
	return (le64toh(words[0]) & tops) * gather >> 56 |
	       (le64toh(words[1]) & tops) * gather >> 56 << 8;
#endif
}

/* x86 compares only signed bytes, so the range is shifted to start at -128. */
#define WITHIN(bytes, first, count)                                                                \
	((signed_bytes16)((bytes) + (unsigned char)(128 - (first))) < (signed char)(-128 + (count)))

/* Marks the digits and the separators between them, with a few false positives. */
static signed_bytes16 are_digits(bytes16 v, enum layer_kind which)
{
	if (which == LAYER_BASE64)
		return WITHIN(v, '\n', 4) | WITHIN(v | 32, 'a', 26) | WITHIN(v, '+', 15) |
		       (v == '_');
	return WITHIN(v, '\n', 4) | WITHIN(v | 32, 'a', 6) | WITHIN(v, '0', 10) | (v == ' ');
}

/* Returns a bitmap of the digits among 64 bytes. */
static inline uint64_t find_digits(const unsigned char *data, enum layer_kind which)
{
	uint64_t bits = 0;

#pragma GCC unroll 4
	for (int at = 0; at < 64; at += 16) {
		bytes16 v;

		memcpy(&v, data + at, sizeof(v));
		bits |= top_bits((bytes16)are_digits(v, which)) << at;
	}
	return bits;
}

/* The loop advances by a constant, so the processor can overlap its iterations. */
const unsigned char *digits_skip(const unsigned char *at, const unsigned char *end,
				 enum layer_kind which, size_t digits_min)
{
	const size_t eighth = (digits_min + 7) / 8, quarter = (digits_min + 3) / 4,
		     half = (digits_min + 1) / 2;
	size_t before = 0; /* The number of consecutive digits that end at `at`. */

	for (; end - at >= 64; at += 64) {
		uint64_t digits = find_digits(at, which), starts = digits;

		if (!~digits || before + (size_t)__builtin_ctzll(~digits) >= digits_min)
			break;
		starts &= starts >> (eighth > 1);
		starts &= starts >> (eighth - MIN(eighth, 2));
		starts &= starts >> (quarter - eighth);
		starts &= starts >> (half - quarter);
		starts &= starts >> (digits_min - half);
		if (starts)
			return at + __builtin_ctzll(starts);
		before = (size_t)__builtin_clzll(~digits);
	}
	return at - before;
}

/*
 * Names in source code look like base64, and decoding them all would be slow. So a run first goes
 * through a shift-and matcher. Its lowest TEXT_DIGITS bits stand for the digits of encoded text,
 * and those above for the digits of a gzip header, once for each way that it can be aligned.
 */
struct encoding {
	int (*digit)(char);
	void (*decode)(struct buffer *, const char *, size_t);
	const char *gaps;	      /* The characters that may separate digits. */
	int digit_bits, group_digits; /* A group is the fewest digits that make whole bytes. */
	uint64_t fits[256], firsts,
		header_lasts; /* prepare() fills in these fields and `is_gap`. */
	bool is_gap[256];
};

static struct encoding encodings[] = {
	[LAYER_BASE64] = { base64_digit, decode_base64, "\r\n", 6, .group_digits = 4 },
	[LAYER_HEX] = { hex_digit, decode_hex, "\r\n ", 4, .group_digits = 2 },
};

/*
 * Whether a digit at bit offset `start` is consistent with the byte at `index` lying between `low`
 * and `high`.
 */
static bool agrees(int digit, int digit_bits, int start, int index, int low, int high)
{
	int shift = index * 8 + 16 - start - digit_bits,
	    mask = ((1 << digit_bits) - 1) << shift >> 8;

	while (low <= high && ((digit << shift >> 8 ^ low) & mask & 0xff))
		low++;
	return low <= high;
}

/*
 * Sets bit `place` for each digit that can encode `bytes` at bit offset `start`. NULL stands for
 * any printable text or line break.
 */
static void add_position(struct encoding *encoding, int place, int start, const char *bytes)
{
	int bits = encoding->digit_bits, last = (start + bits - 1) / 8;

	for (int byte = 0; byte < 256; byte++) {
		int digit = encoding->digit((char)byte);
		bool fits = digit >= 0;

		for (int i = MAX(start, 0) / 8; fits && i <= last && (!bytes || bytes[i]); i++)
			fits = bytes ? agrees(digit, bits, start, i, (unsigned char)bytes[i],
					      (unsigned char)bytes[i])
				     : agrees(digit, bits, start, i, ' ', '~') ||
					       agrees(digit, bits, start, i, '\n', '\n') ||
					       agrees(digit, bits, start, i, '\r', '\r');
		encoding->fits[byte] |= (uint64_t)fits << place;
	}
}

static void prepare(struct encoding *encoding)
{
	int bits = encoding->digit_bits, place = 0;

	for (int byte = 1; byte < 256; byte++)
		encoding->is_gap[byte] = strchr(encoding->gaps, byte) != NULL;
	for (encoding->firsts = 1; place < TEXT_DIGITS; place++)
		add_position(encoding, place, place * bits, NULL);
	for (int offset = 0; offset < encoding->group_digits * bits; offset += 8) {
		encoding->firsts |= 1ULL << place;
		for (int start = -(offset % bits); start < 8 * (int)strlen(GZIP_MAGIC);
		     start += bits)
			add_position(encoding, place++, start, GZIP_MAGIC);
		encoding->header_lasts |= 1ULL << (place - 1);
	}
}

/*
 * Returns a bitmap of the alignments at which the run could decode to text or gzip, and moves *at
 * to the end of the run. It is not inlined, because its loop would then run out of registers.
 */
__attribute__((noinline)) static unsigned int find_alignments(const unsigned char **at,
							      const unsigned char *end,
							      const struct encoding *encoding,
							      size_t text_digits)
{
	const uint64_t lasts = 1ULL << (text_digits - 1) | encoding->header_lasts;
	const uint64_t firsts = encoding->firsts;
	const unsigned char *next = *at;
	unsigned int alignments = 0;
	uint64_t state = 0;

	for (size_t gaps = 0; next < end; next++) {
		const uint64_t fits = encoding->fits[*next]; /* This is nonzero for every digit. */

		if (__builtin_expect(!fits, false)) {
			if (!encoding->is_gap[*next])
				break;
			gaps++;
			continue;
		}
		state = (state << 1 | firsts) & fits;
		if (__builtin_expect(!(state & lasts), true))
			continue;
		alignments |= state & encoding->header_lasts
				      ? (1U << encoding->group_digits) - 1
				      : 1U << ((size_t)(next + 1 - *at) - gaps) %
							(size_t)encoding->group_digits;
	}
	*at = next;
	return alignments;
}

static void add_segment(struct layer *self, size_t start, size_t end,
			void (*decode)(struct buffer *, const char *, size_t))
{
	struct decoded_segment *last = self->count ? &self->segments[self->count - 1] : NULL;

	if (!last || last->end != start) {
		buffer_add_byte(&self->text, '\0');
		last = array_push(self->segments, self->count);
		*last = (struct decoded_segment){ .start = start, .offset = self->text.length };
	}
	decode(&self->text, self->data + start, end - start);
	last->end = end;
	last->length = self->text.length - last->offset;
}

static void add_alignments(struct layer *layer, size_t start, size_t end, unsigned int alignments)
{
	const struct encoding *encoding = &encodings[layer->kind];

	for (; alignments && start < end; start++) {
		if (encoding->is_gap[(unsigned char)layer->data[start]])
			continue;
		if (alignments & 1)
			add_segment(layer, start, end, encoding->decode);
		alignments >>= 1;
	}
}

/*
 * A run's alignment is unknown, so each possible one is tried. This adds each decoding that has
 * `text_min` consecutive characters of text, or a gzip header. If `text_min` is below
 * RUNS_TEXT_MIN, every decoding of every run is added.
 */
static void decode_runs(struct layer *layer, size_t text_min)
{
	struct encoding *encoding = &encodings[layer->kind];
	const unsigned char *data = (const unsigned char *)layer->data, *at = data,
			    *end = data + layer->length;
	size_t group_bytes = (size_t)(encoding->group_digits * encoding->digit_bits / 8);
	bool takes_all = text_min < RUNS_TEXT_MIN;
	size_t bytes_min = MAX(text_min, RUNS_TEXT_MIN);
	size_t whole_groups = (bytes_min + 1 - group_bytes) / group_bytes;
	size_t digits_min = bytes_min * 8 / (size_t)encoding->digit_bits;

	if (!encoding->firsts)
		prepare(encoding);
	while ((at = digits_skip(at, end, layer->kind, digits_min)) < end) {
		const unsigned char *start = at;
		unsigned int alignments = find_alignments(
			&at, end, encoding, whole_groups * (size_t)encoding->group_digits);

		if (takes_all && (size_t)(at - start) >= digits_min)
			alignments = (1U << encoding->group_digits) - 1;
		add_alignments(layer, (size_t)(start - data), (size_t)(at - data), alignments);
		at += at < end;
	}
}

static const struct escaping {
	const char *start;   /* The prefix of an escape that ends in two hex digits. */
	const char *longest; /* The longest escape, with # for a hex digit. */
	struct escape (*read)(const char *, size_t);
	void (*decode)(struct buffer *, const char *, size_t);
} escapings[] = {
	[LAYER_PERCENT] = { "%", "%##", read_percent_escape, decode_percent },
	[LAYER_JSON] = { "\\u00", "\\u####\\u####", read_json_escape, decode_json_escapes },
};

static bool has_escapes(const struct layer *layer)
{
	return layer->kind == LAYER_PERCENT || layer->kind == LAYER_JSON;
}

/* A plain byte counts as an escape of itself. */
static struct escape escape_at(const struct layer *layer, const struct decoded_segment *segment,
			       size_t at)
{
	struct escape escape = escapings[layer->kind].read(layer->data + at, segment->end - at);

	return escape.width ? escape : (struct escape){ .width = 1, .length = 1 };
}

static bool is_unfinished(const struct escaping *escaping, const char *text, size_t length)
{
	for (size_t i = 0; i < length; i++)
		if (escaping->longest[i] == '#' ? hex_digit(text[i]) < 0
						: text[i] != escaping->longest[i])
			return false;
	return !escaping->read(text, length).width;
}

static size_t unfinished_escape(const struct layer *layer)
{
	const struct escaping *escaping = &escapings[layer->kind];
	size_t length = MIN(strlen(escaping->longest) - 1, layer->length);

	while (length && !is_unfinished(escaping, layer->data + layer->length - length, length))
		length--;
	return length;
}

/* Decodes the line around that offset, and returns where the next one starts. */
static size_t decode_line(struct layer *layer, size_t at)
{
	const char *before = memrchr(layer->data, '\n', at),
		   *after = memchr(layer->data + at, '\n', layer->length - at);
	size_t start = before ? (size_t)(before + 1 - layer->data) : 0,
	       end = after ? (size_t)(after + 1 - layer->data) : layer->length;

	add_segment(layer, start, end, escapings[layer->kind].decode);
	return end;
}

/* Only the lines that contain an escape are decoded. */
static void decode_escapes(struct layer *layer, bool is_open)
{
	const struct escaping *escaping = &escapings[layer->kind];
	size_t unfinished = is_open ? unfinished_escape(layer) : 0, done = 0;
	const char *end = layer->data + (layer->length -= unfinished);

	for (const char *at = layer->data; (at = memchr(at, *escaping->start, (size_t)(end - at)));)
		if (escaping->read(at, (size_t)(end - at)).width)
			at = layer->data + (done = decode_line(layer, (size_t)(at - layer->data)));
		else
			at++;
	if (unfinished && done < layer->length)
		decode_line(layer, layer->length);
}

void layer_decode(struct layer *layer, bool is_open, size_t text_min)
{
	if (has_escapes(layer))
		decode_escapes(layer, is_open);
	else
		decode_runs(layer, text_min);
}

size_t layer_origin(const struct layer *layer, const struct decoded_segment *segment, size_t offset)
{
	size_t at = segment->start;

	if (has_escapes(layer)) {
		const char *mark;

		while ((mark = memchr(layer->data + at, *escapings[layer->kind].start, offset))) {
			size_t plain = (size_t)(mark - layer->data) - at;
			struct escape escape = escape_at(layer, segment, at + plain);

			if (plain + escape.length > offset)
				return at + plain;
			offset -= plain + escape.length;
			at += plain + escape.width;
		}
		return at + offset;
	}
	for (size_t digits = offset * 8 / (size_t)encodings[layer->kind].digit_bits;
	     digits && at < segment->end; at++)
		digits -= encodings[layer->kind].digit(layer->data[at]) >= 0;
	return at;
}

size_t layer_last_run(const struct layer *layer, size_t reach)
{
	size_t start = layer->length;

	for (size_t at = start; !has_escapes(layer) && at && layer->length - at < reach; at--)
		if (encodings[layer->kind].digit(layer->data[at - 1]) >= 0)
			start = at - 1;
		else if (!is_one_of(layer->data[at - 1], encodings[layer->kind].gaps))
			break;
	return start;
}

/*
 * Writes a byte in exactly `width` bytes. It is repeated where one escape is too short, as in place
 * of \" or a surrogate pair.
 */
static void write_escape(const struct escaping *escaping, char byte, char *out, size_t width)
{
	size_t start = strlen(escaping->start);

	if (width <= 2)
		memset(out, byte, width);
	for (char *at = out; width > 2 && at < out + width; at += start + 2) {
		memcpy(at, escaping->start, start);
		at[start] = HEX_DIGITS[byte >> 4 & 15];
		at[start + 1] = HEX_DIGITS[byte & 15];
	}
}

static void write_escapes(const struct layer *layer, const struct decoded_segment *segment,
			  const char *was, const char *now, char *out)
{
	for (size_t i = 0, at = segment->start; i < segment->length;) {
		const struct escape escape = escape_at(layer, segment, at);

		for (size_t end = i + escape.length; i < end; i++)
			if (was[i] != now[i])
				write_escape(&escapings[layer->kind], now[i], out + at,
					     escape.width);
		at += escape.width;
	}
}

/*
 * Only the changed bits are written, because a digit can share bits with an unchanged byte, or with
 * one that was masked at another alignment.
 */
static void write_digits(const struct layer *layer, const struct decoded_segment *segment,
			 const char *was, const char *now, char *out)
{
	const struct encoding *encoding = &encodings[layer->kind];
	const char *alphabet = layer->kind == LAYER_HEX ? HEX_DIGITS : BASE64_DIGITS;
	size_t bit = 0;

	for (size_t at = segment->start; at < segment->end; at++) {
		int before = encoding->digit(out[at]), value = before;

		if (encoding->digit(layer->data[at]) < 0)
			continue;
		for (size_t left = (size_t)encoding->digit_bits; left--; bit++)
			if (bit / 8 < segment->length && was[bit / 8] != now[bit / 8])
				value = (value & ~(1 << left)) | (now[bit / 8] >> (7 - bit % 8) & 1)
									 << left;
		if (before >= 0 && value != before)
			out[at] = alphabet[value];
	}
}

void layer_write_back(const struct layer *layer, const char *changed, char *out)
{
	for (size_t i = 0; i < layer->count; i++) {
		const struct decoded_segment *segment = &layer->segments[i];
		const char *was = layer->text.data + segment->offset,
			   *now = changed + segment->offset;

		if (memcmp(was, now, segment->length) != 0)
			(has_escapes(layer) ? write_escapes : write_digits)(layer, segment, was,
									    now, out);
	}
}

void layer_free(struct layer *layer)
{
	buffer_free(&layer->text);
	free(layer->segments);
}
