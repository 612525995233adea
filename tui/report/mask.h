/* Keeps the secrets that the scanner knows out of text that will be posted. */
#ifndef TUI_REPORT_MASK_H
#define TUI_REPORT_MASK_H

#include "core/base/buffer.h"
#include "core/guard/secrets.h"

/* No secret is longer, so text has to be kept this far past where it will be cut. */
#define MASK_REACH 6000

/* Where a private key begins, or NULL. No rule knows the lines that follow its first. */
const char *mask_find_key(struct secret_scanner *, const char *text, size_t length);
/* Writes x over each secret, and ends the text at a private key. Returns whether it found any. */
bool mask_secrets(struct secret_scanner *, struct buffer *text);
/* Where text quotes the start of `source`, writes x over the secrets that only the whole shows. */
void mask_quotation(struct secret_scanner *, char *text, const char *source);

#endif
