/* Finds the body of a private key, whose first line is all that the scanner's pattern matches. */
#ifndef CORE_SECRETS_PEM_H
#define CORE_SECRETS_PEM_H

#include <stdbool.h>
#include <stddef.h>

#define PEM_START "-----BEGIN"

/*
 * `text` starts after that line. If `masked` is not NULL, it is a copy of the text in which the
 * key's base64 is overwritten. Returns whether the key could continue after the text.
 */
bool pem_mask_body(const char *text, size_t length, char *masked);

#endif
