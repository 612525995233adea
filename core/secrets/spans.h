/* The places of all the secrets in a text. */
#ifndef CORE_SECRETS_SPANS_H
#define CORE_SECRETS_SPANS_H

#include "core/util/memory.h"
#include "core/secrets/scanner.h"

#define SWEEP_REACH 8192 /* No secret is longer. */

struct sweep {
	struct secret *finds;
	size_t count;
};

/* Adds the bytes from `start` up to `end`, if there are any. */
void sweep_add(struct sweep *, const char *name, size_t start, size_t end);
void sweep_merge(struct sweep *); /* Sorts the finds, and joins those that touch. */
void sweep_free(struct sweep *);

#define scoped_sweep scoped(sweep_free) struct sweep

#endif
