/* TOML 1.1 as a JSON tree, and back. Dates, times, inf and nan become strings. */
#ifndef CORE_UTIL_TOML_H
#define CORE_UTIL_TOML_H

#include "core/util/json.h"

/* Returns an object, or NULL with an error that starts with `name` and the line. */
json_t *toml_parse(const char *name, const char *text, struct error *);
void toml_write(struct buffer *, json_t *object);

#endif
