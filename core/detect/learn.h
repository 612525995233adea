/* Turns what a session needed into a short profile that allows it on top of `strict`. */
#ifndef CORE_DETECT_LEARN_H
#define CORE_DETECT_LEARN_H

#include "core/detect/needs.h"

/*
 * Appends YAML in which all of the jail's text is escaped. `policy` is the one that the needs were
 * read with.
 */
void learn_write(struct buffer *out, const struct needs *, const struct policy *);

#endif
