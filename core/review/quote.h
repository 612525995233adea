/*
 * Quotes lines of a change, each after its sign: '-', '+' or ' '. A quote is short, and its secrets
 * are masked. They are searched for in the whole file, because a few lines of a key do not look
 * like one. The text is not escaped.
 */
#ifndef CORE_REVIEW_QUOTE_H
#define CORE_REVIEW_QUOTE_H

#include "core/review/change.h"
#include "core/secrets/redact.h"

#define QUOTE_LINES_MAX 30
#define QUOTE_LINE_BYTES_MAX 240
#define QUOTE_CUT " [rest of line left out]"

/* Set the first three members, which it borrows. */
struct quoter {
	struct redactor *redactor;
	const struct text *old, *new;
	struct spans secrets[2]; /* In the old text and in the new one. */
	bool has_searched;
};

struct quote {
	struct buffer text;
	size_t count; /* Of all lines that were added, including those over the limit. */
};

/* A line with the sign '-' comes from the old text, and any other from the new one. */
void quote_line(struct quote *, struct quoter *, char sign, size_t line);
/* Adds the removed lines in the span's old range, and all lines in its new range. */
void quote_span(struct quote *, struct quoter *, const struct edits *, struct edit span);
/* Returns the text, to free. Its last line starts with '\\' if lines were left out. */
char *quote_finish(struct quote *);
/* Whether a line of a quote, with its sign, may stand for this line of a file. */
bool quote_line_matches(const char *quoted, const struct text *, size_t line);
void quoter_free(struct quoter *);

#define scoped_quoter scoped(quoter_free) struct quoter

#endif
