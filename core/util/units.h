/* Sizes and times as people write them. Failures name the text and a form that would do. */
#ifndef CORE_UTIL_UNITS_H
#define CORE_UTIL_UNITS_H

#include <stdbool.h>
#include <stdint.h>

#include "core/util/error.h"

/* "8G", "8GB", "8 GiB" and "8g" are all 8 << 30. */
int units_parse_size(const char *text, uint64_t *bytes, struct error *);
/* "90s", "45 min", "1h30m", "2 days". */
int units_parse_time(const char *text, uint64_t *seconds, struct error *);
/*
 * Parses a positive number such as "2" or "1.5", followed by `unit`. Returns whether it is valid.
 */
bool units_parse_decimal(const char *text, const char *unit, uint64_t *thousandths);

#endif
