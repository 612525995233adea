/* Finds every secret in a text, where the scanner stops at one. */
#ifndef CORE_GUARD_SWEEP_H
#define CORE_GUARD_SWEEP_H

#include "core/guard/secrets.h"

#define SWEEP_REACH 8192 /* No secret is longer. */

struct sweep {
	struct secret *finds; /* In order, and not overlapping. A private key has all its lines. */
	size_t count;
};

void sweep_text(struct sweep *, struct secret_scanner *, const char *data, size_t length);
void sweep_free(struct sweep *);

#define scoped_sweep scoped(sweep_free) struct sweep

#endif
