/* UTF-8, whatever the locale. */
#ifndef CORE_UTIL_UTF8_H
#define CORE_UTIL_UTF8_H

#include <stdint.h>

#include "core/util/buffer.h"

#define UTF8_INVALID UINT32_MAX

/* Decodes one character and returns its length. A bad byte is UTF8_INVALID, of length 1. */
size_t utf8_decode(const char *text, size_t length, uint32_t *out);
void utf8_encode(struct buffer *, uint32_t character);
bool utf8_is_valid(const char *text, size_t length);
/* Appends text with U+FFFD for each bad byte. */
void utf8_repair(struct buffer *, const char *text, size_t length);
/* How many bytes at the end start a character that more input could finish. */
size_t utf8_unfinished(const char *text, size_t length);
/* Characters that show nothing or reorder their neighbours. */
bool utf8_is_invisible(uint32_t character);

#endif
