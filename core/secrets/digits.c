#include "core/secrets/digits.h"

#include <endian.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>
#ifdef __x86_64__
#include <emmintrin.h>
#endif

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
static signed_bytes16 are_digits(bytes16 v, enum run_encoding which)
{
	if (which == RUNS_BASE64)
		return WITHIN(v, '\n', 4) | WITHIN(v | 32, 'a', 26) | WITHIN(v, '+', 15) |
		       (v == '_');
	return WITHIN(v, '\n', 4) | WITHIN(v | 32, 'a', 6) | WITHIN(v, '0', 10) | (v == ' ');
}

/* Returns a bitmap of the digits among 64 bytes. */
static inline uint64_t find_digits(const unsigned char *data, enum run_encoding which)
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
				 enum run_encoding which, size_t digits_min)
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
