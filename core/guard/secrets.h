/* Finds credentials in bytes, by the rules of a YAML file. One thread uses a scanner at a time. */
#ifndef CORE_GUARD_SECRETS_H
#define CORE_GUARD_SECRETS_H

#include <stddef.h>

#include "core/base/error.h"

#define SECRET_RULES "rules/secrets.yaml" /* Among the shipped profiles. */

#define SECRET_REDACTED "[redacted-from-pack]" /* What a pack has in place of one. */

struct secret_scanner;

struct secret {
	const char *name; /* The rule's, borrowed from the scanner. */
	size_t offset, length;
};

int secrets_load(struct secret_scanner **out, const char *path, struct error *);
int secrets_load_shipped(struct secret_scanner **out, struct error *);
int secrets_parse(struct secret_scanner **out, const char *rules, struct error *);
/* Returns 1 with a find, or 0. Text that a rule gives up on counts as a find. */
int secrets_scan(struct secret_scanner *, const char *data, size_t length, struct secret *);
void secrets_free(struct secret_scanner *); /* Accepts NULL. */

#endif
