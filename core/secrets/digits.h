/* Finds where a long run of base64 or hex digits could start, 64 bytes at a time. */
#ifndef CORE_SECRETS_DIGITS_H
#define CORE_SECRETS_DIGITS_H

#include "core/secrets/encoded_runs.h"

/* Passes over what certainly holds no run of that many digits and gaps, which is at most 32. */
const unsigned char *digits_skip(const unsigned char *at, const unsigned char *end,
				 enum run_encoding, size_t digits_min);

#endif
