/* The regular expressions of ECMA-262 in Unicode mode, rewritten for PCRE2 and run on a budget. */
#ifndef CORE_JSONSCHEMA_PATTERN_H
#define CORE_JSONSCHEMA_PATTERN_H

#include "core/jsonschema/budget.h"
#include "core/util/error.h"

struct pattern;

/* Returns NULL for a pattern that is invalid, or that PCRE2 cannot run. */
struct pattern *pattern_new(const char *source, size_t length, struct budget *, struct error *);
bool pattern_search(const struct pattern *, const char *text, size_t length, struct budget *);
void pattern_free(struct pattern *); /* Accepts NULL. */

#endif
