/* Finds the secrets in terminal text, including those that are wrapped, typed or redrawn. */
#ifndef CORE_SECRETS_REDACT_ROWS_H
#define CORE_SECRETS_REDACT_ROWS_H

#include "core/secrets/redact.h"
#include "core/secrets/terminal_text.h"

/*
 * Appends the matches. If the text `may_go_on`, it returns the first offset at which further text
 * could complete a secret. Otherwise it returns the text's length.
 */
size_t redact_find_in_rows(struct redactor *, struct spans *, const struct terminal_text *,
			   int columns, bool may_go_on);
/* Likewise for lines as they are displayed, where no secret is in pieces. */
size_t redact_find_in_lines(struct redactor *, struct spans *, const struct buffer *text,
			    bool may_go_on);

#endif
