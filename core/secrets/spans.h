/* A list of the positions of the secrets in a text. */
#ifndef CORE_SECRETS_SPANS_H
#define CORE_SECRETS_SPANS_H

#include "core/secrets/scanner.h"
#include "core/util/memory.h"

#define SPANS_REACH 8192 /* No secret is longer. */

struct spans {
	struct secret *finds;
	size_t count;
};

/* Adds the bytes from `start` up to `end`, if there are any. */
void spans_add(struct spans *, const char *name, size_t start, size_t end);
void spans_merge(struct spans *); /* Sorts the finds, and joins those that touch. */
void spans_free(struct spans *);

#define scoped_spans scoped(spans_free) struct spans

#endif
