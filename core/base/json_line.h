/*
 * JSON values as single lines. Events are flat and nearly all ASCII, and there are millions of
 * them, so that kind takes a short cut here which is three times as fast. The rest goes to jansson.
 */
#ifndef CORE_BASE_JSON_LINE_H
#define CORE_BASE_JSON_LINE_H

#include <jansson.h>

#include "core/base/buffer.h"

/* Appends the value as one line, newline included, that is safe to show in a terminal. */
void json_add_line(struct buffer *, const json_t *);
json_t *json_parse_line(const char *line,
			size_t length); /* As json_loadb, for a line with a NUL after it. */

#endif
