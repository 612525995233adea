/* Finds where a long run of base64 or hex digits could start, 64 bytes at a time. */
#ifndef CORE_SECRETS_DIGITS_H
#define CORE_SECRETS_DIGITS_H

#include "core/secrets/encoded_runs.h"

/*
 * Skips the bytes that cannot start a run of `digits_min` digits and separators. `digits_min` is at
 * most 32.
 */
const unsigned char *digits_skip(const unsigned char *at, const unsigned char *end,
				 enum run_encoding, size_t digits_min);

#endif
