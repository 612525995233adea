/*
 * Finds known values in terminal text, however they were typed, wrapped or redrawn. A long fragment
 * of a value is masked wherever it appears. Shorter fragments are masked if they form a chain: a
 * sequence of matches, called links, that together cover a long part of the value.
 */
#ifndef CORE_SECRETS_REDACT_FRAGMENTS_H
#define CORE_SECRETS_REDACT_FRAGMENTS_H

#include "core/secrets/redact_search.h"
#include "core/secrets/terminal_text.h"

/* The extent of a value's latest chain. A new chain inside it would find nothing new. */
struct chain_span {
	size_t from, until;
};

struct fragments {
	struct secret_search *search;
	const struct terminal_text *terminal;
	const struct text_break *waiting;
	struct chain_span *spans; /* One for each value, by its number. Zero at first. */
};

/* Follows each value that starts at this offset. */
void fragments_start_at(struct fragments *, size_t offset);
/* Finds the prefixes that are too short for secrets_locate(), and fragments from inside a value. */
void fragments_find(struct fragments *);

#endif
