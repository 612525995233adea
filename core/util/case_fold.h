/* Unicode's simple case folding, whatever the locale. Go's encoding/json matches keys by it. */
#ifndef CORE_UTIL_CASE_FOLD_H
#define CORE_UTIL_CASE_FOLD_H

#include "core/util/buffer.h"

/* Appends valid UTF-8 in a form that is the same for texts that differ only in case. */
void case_fold(struct buffer *, const char *text, size_t length);

#endif
