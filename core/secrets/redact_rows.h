/* Finds the secrets in terminal text, including those that are wrapped, typed or redrawn. */
#ifndef CORE_SECRETS_REDACT_ROWS_H
#define CORE_SECRETS_REDACT_ROWS_H

#include "core/secrets/redact_search.h"
#include "core/secrets/terminal_text.h"

/* The extent of a value's latest chain. A new chain inside it would find nothing new. */
struct chain_span {
	size_t from, until;
};

/* One search of a terminal's text. */
struct rows {
	struct secret_search search;
	const struct terminal_text *terminal;
	const struct text_break *waiting;
	struct chain_span *spans; /* One for each value, by its number. Zero at first. */
	bool follows_cursor;	  /* Whether to continue a piece where the cursor returned to it. */
	char joined[SPANS_REACH];
	size_t offsets[SPANS_REACH]; /* The offset in the text of each joined byte. */
};

/* Returns the length of a border character (U+2500 to U+259F, or U+2380 to U+23BF), or 0. */
static inline size_t border_length(const char *text)
{
	const unsigned char *bytes = (const unsigned char *)text;

	if (bytes[0] != 0xe2 || !bytes[1] || !bytes[2])
		return 0;
	return bytes[1] == 0x8e || bytes[1] == 0x94 || bytes[1] == 0x95 ||
			       (bytes[1] == 0x96 && bytes[2] < 0xa0)
		       ? 3
		       : 0;
}

static inline bool is_gap(const char *text)
{
	return is_filler(*text) || border_length(text);
}

/* Where the gap that ends at this offset starts. */
static inline size_t gap_start(const char *text, size_t end)
{
	while (end && (is_filler(text[end - 1]) || (end >= 3 && border_length(text + end - 3))))
		end -= is_filler(text[end - 1]) ? 1 : 3;
	return end;
}

void fragments_start_at(struct rows *, size_t at); /* Follows each known value that starts there. */
/* Finds the prefixes that are too short for secrets_locate(), and fragments from inside a value. */
void fragments_find(struct rows *);

/*
 * Appends the matches. If the text `may_go_on`, it returns the first offset at which further text
 * could complete a secret. Otherwise it returns the text's length.
 */
size_t redact_find_in_rows(struct redactor *, struct spans *, const struct terminal_text *,
			   bool may_go_on);

#endif
