/* Finds the secrets in a terminal's text, also those that are wrapped, or typed and redrawn. */
#ifndef CORE_SECRETS_REDACT_ROWS_H
#define CORE_SECRETS_REDACT_ROWS_H

#include "core/secrets/redact.h"
#include "core/secrets/terminal_text.h"

/*
 * Adds to the finds. If the text `may_go_on`, returns the first offset that more of it could make
 * the start of a secret, and otherwise its length.
 */
size_t redact_find_in_rows(struct redactor *, struct spans *, const struct terminal_text *,
			   int columns, bool may_go_on);

#endif
