/* Makes text from the jail safe to show: no control sequence, hidden character or bad byte. */
#ifndef CORE_UTIL_ESCAPE_H
#define CORE_UTIL_ESCAPE_H

#include <stdint.h>

#include "core/util/buffer.h"
#include "core/util/text.h"

bool escape_is_needed(uint32_t character);
/* Appends the escape for one character, or for the invalid byte `first`: \n, \x1b or <U+202E>. */
void escape_character(struct buffer *, uint32_t character, char first);
void escape_bytes(struct buffer *, const char *text, size_t length);
NEVER_NULL char *escape_text(const char *text); /* The caller frees it. */
/* Appends words as a shell would need them quoted. The result still has to be escaped. */
void quote_words(struct buffer *, char *const *words, size_t count);

#endif
