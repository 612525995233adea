/*
 * Finds known values in a terminal's text, however they were typed, wrapped or redrawn. A fragment
 * of a value is masked wherever it stands, and so is a chain of shorter ones that add up to one.
 */
#ifndef CORE_SECRETS_REDACT_FRAGMENTS_H
#define CORE_SECRETS_REDACT_FRAGMENTS_H

#include "core/secrets/redact_search.h"
#include "core/secrets/terminal_text.h"

/* The latest chain of a value. Starting again within it would find nothing new. */
struct chain_span {
	size_t from, until;
};

struct fragments {
	struct search *search;
	const struct terminal_text *terminal;
	const struct seam *waiting;
	struct chain_span *spans; /* One for each value, by its number. Zero at first. */
};

/* Follows each value that starts at this offset. */
void fragments_start_at(struct fragments *, size_t offset);
/* Finds the rest: words that are a start too short for secrets_locate, and other fragments. */
void fragments_find(struct fragments *);

#endif
