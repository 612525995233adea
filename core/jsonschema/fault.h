/* Why a value is invalid. Most faults are discarded, so one becomes text only at the end. */
#ifndef CORE_JSONSCHEMA_FAULT_H
#define CORE_JSONSCHEMA_FAULT_H

#include "core/jsonschema/value.h"

/* A value and its position. */
struct place {
	const json_t *value, *parent; /* The whole value has no parent. */
	size_t index;		      /* Among the parent's items or members. */
	int depth;
	bool is_name; /* The value is a temporary copy of the member's key. */
};

enum fault_kind { FAULT_OTHER, FAULT_TYPE, FAULT_VALUE, FAULT_PROPERTY };

struct fault {
	enum fault_kind kind;
	struct place place;
	const char *before, *after; /* The words around `quoted`. */
	const json_t
		*quoted; /* A part of the schema, or NULL. FAULT_PROPERTY quotes only its keys. */
	unsigned int types; /* For FAULT_TYPE, a bit for each that is allowed. */
	bool has_alternatives;
};

/* Of the faults of two alternatives for a value at `depth`, keeps the one more likely to help. */
void fault_choose(struct fault *best, const struct fault *other, int depth);
void fault_describe(const struct fault *, const json_t *root, struct error *);

#endif
