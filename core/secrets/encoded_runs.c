#include "core/secrets/encoded_runs.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>

#include "core/secrets/digits.h"
#include "core/util/encoding.h"

#define TEXT_DIGITS 32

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
	[RUNS_BASE64] = { base64_digit, decode_base64, "\r\n", 6, .group_digits = 4 },
	[RUNS_HEX] = { hex_digit, decode_hex, "\r\n ", 4, .group_digits = 2 },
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

void decoding_add(struct decoding *self, const char *data, size_t start, size_t end,
		  void (*decode)(struct buffer *, const char *, size_t))
{
	struct decoded_segment *last = self->count ? &self->segments[self->count - 1] : NULL;

	if (!last || last->end != start) {
		buffer_add_byte(&self->text, '\0');
		last = array_push(self->segments, self->count);
		*last = (struct decoded_segment){ .start = start, .offset = self->text.length };
	}
	decode(&self->text, data + start, end - start);
	last->end = end;
	last->length = self->text.length - last->offset;
}

void decoding_free(struct decoding *self)
{
	buffer_free(&self->text);
	free(self->segments);
}

static void add_decodings(struct decoding *out, const char *data, size_t start, size_t end,
			  const struct encoding *encoding, unsigned int alignments)
{
	for (; alignments && start < end; start++) {
		if (encoding->is_gap[(unsigned char)data[start]])
			continue;
		if (alignments & 1)
			decoding_add(out, data, start, end, encoding->decode);
		alignments >>= 1;
	}
}

bool runs_is_gap(enum run_encoding which, char byte)
{
	return byte && strchr(encodings[which].gaps, byte);
}

void runs_decode(struct decoding *out, const char *data, size_t length, enum run_encoding which,
		 size_t text_min)
{
	struct encoding *encoding = &encodings[which];
	const unsigned char *at = (const unsigned char *)data, *end = at + length;
	size_t group_bytes = (size_t)(encoding->group_digits * encoding->digit_bits / 8);
	bool takes_all = text_min < RUNS_TEXT_MIN;
	size_t bytes_min = MAX(text_min, RUNS_TEXT_MIN);
	size_t whole_groups = (bytes_min + 1 - group_bytes) / group_bytes;
	size_t digits_min = bytes_min * 8 / (size_t)encoding->digit_bits;

	if (!encoding->firsts)
		prepare(encoding);
	while ((at = digits_skip(at, end, which, digits_min)) < end) {
		const unsigned char *start = at;
		unsigned int alignments = find_alignments(
			&at, end, encoding, whole_groups * (size_t)encoding->group_digits);

		if (takes_all && (size_t)(at - start) >= digits_min)
			alignments = (1U << encoding->group_digits) - 1;
		add_decodings(out, data, (size_t)((const char *)start - data),
			      (size_t)((const char *)at - data), encoding, alignments);
		at += at < end;
	}
}
