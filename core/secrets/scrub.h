/* Takes credentials out of the user's own files, on their way into the jail. */
#ifndef CORE_SECRETS_SCRUB_H
#define CORE_SECRETS_SCRUB_H

#include "core/secrets/scanner.h"
#include "core/util/buffer.h"

/*
 * For settings with a key and a value on each line, as git, npm, pip and cargo have them. Drops the
 * lines whose key is about logging in or signing, and the logins in URLs.
 */
void scrub_settings(struct buffer *out, const char *text);
void scrub_urls(struct buffer *out, const char *text); /* Drops the logins in URLs alone. */
bool scrub_logins_in_place(char *data, size_t length); /* Writes x over them. True if it did. */

/* Writes x over all that the scanner finds. Returns the name of the last find, or NULL. */
const char *scrub_secrets(struct secret_scanner *, struct buffer *text);

#endif
