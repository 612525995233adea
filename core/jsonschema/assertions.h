/* The keywords that judge a value without applying a subschema. Each function says if it passes. */
#ifndef CORE_JSONSCHEMA_ASSERTIONS_H
#define CORE_JSONSCHEMA_ASSERTIONS_H

#include "core/jsonschema/fault.h"
#include "core/jsonschema/subschema.h"

struct check {
	struct budget budget;
	struct fault fault; /* The latest. */
	struct buffer scratch;
};

/* Notes a fault, and returns false. */
bool check_fail(struct check *, const struct place *, const char *before, const json_t *quoted,
		const char *after);

/* type, const and enum. */
bool assertions_check_kind(struct check *, const struct subschema *, const struct place *);
/* All the others. */
bool assertions_check_limits(struct check *, const struct subschema *, const struct place *);
/* Returns the first of the names that the object lacks, or NULL. */
const json_t *assertions_find_missing(struct check *, const json_t *names, const json_t *object);

#endif
