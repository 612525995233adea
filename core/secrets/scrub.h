/* Removes credentials from the copies of the user's files that the jail gets. */
#ifndef CORE_SECRETS_SCRUB_H
#define CORE_SECRETS_SCRUB_H

#include "core/secrets/scanner.h"
#include "core/util/buffer.h"

bool scrub_is_about_logins(const char *key); /* Or about signing. */
/*
 * Copies `key = value` settings, as git has them, without the lines about
 * logging in or signing, and without the logins in URLs.
 */
void scrub_settings(struct buffer *out, const char *text);
void scrub_urls(struct buffer *out, const char *text); /* Drops the logins in URLs alone. */
bool scrub_logins_in_place(char *data, size_t length); /* Writes x over them. True if it did. */

/* Writes x over all that the scanner finds. Returns the name of the last find, or NULL. */
const char *scrub_secrets(struct secret_scanner *, struct buffer *text);

#endif
