/* Generates the content of a fake credential file. */
#ifndef CORE_SECRETS_DECOY_H
#define CORE_SECRETS_DECOY_H

#include "core/secrets/known_values.h"
#include "core/util/buffer.h"

#define DECOY_NAME_START "the decoy "

/*
 * Appends the template with each ${upper:N}, ${alnum:N} and ${hex:N} replaced by characters derived
 * from the seed, and adds the generated strings to the known values.
 */
void decoy_fill(struct buffer *out, struct known_values *, const char *name, const char *template,
		const char *seed);

#endif
