/* Finds the body of a private key, whose first line is all that the scanner's pattern matches. */
#ifndef CORE_SECRETS_PEM_H
#define CORE_SECRETS_PEM_H

#include <stdbool.h>
#include <stddef.h>

#define PEM_START "-----BEGIN"

/*
 * `text` follows that line. Unless `masked`, a copy of it, is NULL, the key's digits are
 * overwritten there. Returns whether the key could go on after the text.
 */
bool pem_mask_body(const char *text, size_t length, char *masked);

#endif
