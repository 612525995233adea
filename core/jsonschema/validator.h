/*
 * Checks JSON values against a JSON Schema of draft 2020-12, or of draft 7 if its $schema says so.
 * Both may be hostile: the work is bounded, and nothing is ever fetched.
 */
#ifndef CORE_JSONSCHEMA_VALIDATOR_H
#define CORE_JSONSCHEMA_VALIDATOR_H

#include "core/util/json.h"

struct jsonschema;

enum jsonschema_outcome {
	JSONSCHEMA_INVALID,
	JSONSCHEMA_VALID,
	/* Checking this value exceeded the budget. The value may be at fault, so it must not pass.
	 */
	JSONSCHEMA_TOO_COSTLY,
};

/*
 * Returns NULL if the schema cannot be checked, with the reason in the error. That never depends
 * on a value. The result keeps a reference to the document, which must not change.
 */
struct jsonschema *jsonschema_compile(json_t *document, struct error *);
void jsonschema_free(struct jsonschema *); /* Accepts NULL. */

/*
 * Unless the value is valid, the error has its JSON pointer and the cause, in UTF-8:
 * `/labels/2: must be a string, not a number`. The pointer is left out for the whole value.
 * The message quotes the schema and the value's keys, but nothing else of the value.
 */
enum jsonschema_outcome jsonschema_validate(const struct jsonschema *, const json_t *value,
					    struct error *);

#endif
