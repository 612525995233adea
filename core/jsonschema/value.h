/* JSON values as JSON Schema sees them: 1 and 1.0 are equal, and keys have no order. */
#ifndef CORE_JSONSCHEMA_VALUE_H
#define CORE_JSONSCHEMA_VALUE_H

#include "core/jsonschema/budget.h"
#include "core/util/json.h"

enum value_type {
	TYPE_OBJECT,
	TYPE_ARRAY,
	TYPE_STRING,
	TYPE_NUMBER,
	TYPE_INTEGER,
	TYPE_BOOLEAN,
	TYPE_NULL
};

extern const char *const value_type_names[]; /* It ends with NULL. */

struct member {
	const char *key; /* It may hold NULs. */
	size_t length;
	json_t *value;
};

enum value_type value_type(const json_t *); /* A whole number is TYPE_INTEGER. */
size_t value_count(const json_t *);	    /* Of its members or items. */
int value_compare_numbers(const json_t *, const json_t *);
/* It divides decimals, so 0.3 is a multiple of 0.1. The divisor must be above 0. */
bool value_is_multiple(const json_t *number, const json_t *divisor);

/* Sets *out to an object's next member. *position starts as NULL. */
bool value_next_member(const json_t *object, void **position, struct member *out);
int member_order(const void *, const void *);
struct member *value_sorted_members(const json_t *object); /* To free. */

/*
 * Replaces `out` with a string that is the same for exactly the equal values. Returns false if it
 * would be longer than `max`, or exceeds the budget.
 */
bool value_canonical(struct buffer *out, const json_t *, size_t max, struct budget *);

#endif
