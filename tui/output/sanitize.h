/* Passes text and colours from the jail to a terminal, and escapes every other control sequence. */
#ifndef TUI_OUTPUT_SANITIZE_H
#define TUI_OUTPUT_SANITIZE_H

#include "core/util/buffer.h"

/* Moves `text` to `out`. An incomplete UTF-8 character stays in `text`. */
void sanitize_add(struct buffer *out, struct buffer *text);

#endif
