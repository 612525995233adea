/*
 * Finds and masks secrets in bytes that are on their way out: plain, or under up to two layers of
 * base64, hex, percent-encoding, JSON's escapes and gzip. outflow.h does so for a stream.
 */
#ifndef CORE_SECRETS_LEAKS_H
#define CORE_SECRETS_LEAKS_H

#include "core/secrets/known_values.h"
#include "core/secrets/scanner.h"
#include "core/util/buffer.h"
#include "core/util/hash.h"
#include "core/util/table.h"

#define LEAK_TOO_LARGE "encoded data that is too large to scan"

struct leak {
	const char *name; /* Borrowed from the scanner or the values. */
	struct digest id;
	bool is_placeholder;
	bool is_unmaskable; /* Where it was found. It may also be listed for another place. */
	bool is_in_head;
	bool is_masked; /* Set by the caller, once it has that verdict. */
};

/* Start with all but the first two fields zero. */
struct leak_scan {
	struct secret_scanner *scanner;
	struct known_values *values;

	struct leak *found; /* In order, and without repeats. */
	size_t count;
	struct table seen;
	size_t inflated_bytes; /* In the latest search. */
};

struct leak_text {
	const char *data;
	size_t length;
	bool is_open;	    /* More may follow. */
	bool is_eager;	    /* Work out exactly which bytes at the end have to wait. */
	bool is_unmaskable; /* It has to go as it is, or not at all. */
	bool is_head;	    /* Of a request. A verdict on a secret there does not cover the body. */
};

/*
 * Lists the secrets in the text. Returns the offset from which an open text has to wait, since a
 * secret may start there. Unless it is eager, its last leak_scan_reach() bytes have to wait too.
 */
size_t leak_scan_search(struct leak_scan *, struct leak_text);
/* Lists the secret whose start the text ends in, if that is long enough to tell. */
void leak_scan_search_end(struct leak_scan *, const char *data, size_t length);
/* Overwrites the secrets that are masked in a copy of the text, in the encoding that each has. */
void leak_scan_mask(struct leak_scan *, struct leak_text, char *copy);
size_t leak_scan_reach(const struct leak_scan *); /* The most bytes that an encoded secret takes. */
bool leak_scan_has_masks(const struct leak_scan *);
/* Lists each masked secret again, as one that cannot be masked after all. */
void leak_scan_withdraw_masks(struct leak_scan *);
/* Lists bytes that could hide any secret, under a name that says why. */
void leak_scan_add_unreadable(struct leak_scan *, const char *name);
void leak_scan_free(struct leak_scan *); /* Leaves it ready for another use. */

#endif
