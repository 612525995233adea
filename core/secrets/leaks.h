/*
 * Finds and masks secrets in outgoing bytes, whether plain or under up to two layers of base64,
 * hex, percent-encoding, JSON escapes and gzip. outgoing_stream.h applies this to a stream.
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
	bool is_unmaskable; /* It cannot be masked here. It may also be listed for another place. */
	bool is_in_head;
	bool is_masked; /* The caller sets this when the verdict is to mask. */
};

/* Set the first two fields, and zero the rest. */
struct leak_scan {
	struct secret_scanner *scanner;
	struct known_values *values;

	struct leak *found; /* In order, and without repeats. */
	size_t count;
	struct table seen;
	size_t inflated_bytes; /* In the latest search. */
	bool has_encoded; /* A secret was found under an encoding, where no redactor sees it. */
};

struct leak_text {
	const char *data;
	size_t length;
	bool is_open;	    /* More data may follow. */
	bool is_eager;	    /* Work out exactly which bytes at the end have to wait. */
	bool is_unmaskable; /* It must be sent unchanged or not at all. */
	bool is_head;	    /* It is a request's head, whose verdicts do not cover the body. */
};

/*
 * Lists the secrets in the text. For an open text, it returns the offset from which bytes must be
 * held back because a secret may start there. Unless the text is eager, the caller must also hold
 * back the last leak_scan_reach() bytes.
 */
size_t leak_scan_search(struct leak_scan *, struct leak_text);
/* Lists a secret if the text ends in a recognisable prefix of it. */
void leak_scan_search_end(struct leak_scan *, const char *data, size_t length);
/* Overwrites each secret whose verdict is to mask, in a copy of the text, keeping its encoding. */
void leak_scan_mask(struct leak_scan *, struct leak_text, char *copy);
size_t leak_scan_reach(const struct leak_scan *); /* The most bytes that an encoded secret takes. */
bool leak_scan_has_masks(const struct leak_scan *);
/* Lists each masked secret again, as one that cannot be masked after all. */
void leak_scan_withdraw_masks(struct leak_scan *);
/* Lists data that cannot be scanned as a leak. The name gives the reason. */
void leak_scan_add_unreadable(struct leak_scan *, const char *name);
void leak_scan_free(struct leak_scan *); /* Leaves it ready for another use. */

#endif
