/* Finds runs of base64 or hex digits in any bytes, and decodes those that could hold a secret. */
#ifndef CORE_GUARD_RUNS_H
#define CORE_GUARD_RUNS_H

#include "core/base/buffer.h"

#define GZIP_MAGIC "\x1f\x8b\x08"

enum run_encoding { RUNS_BASE64, RUNS_HEX };

/*
 * Where a run's first group of digits starts is not known, so it is read from every place that it
 * could. Appends each reading that has `text_min` characters of text in a row, or a gzip header,
 * after a NUL. text_min is from 5 to 16.
 */
void runs_decode(struct buffer *out, const char *data, size_t length, enum run_encoding,
		 size_t text_min);

#endif
