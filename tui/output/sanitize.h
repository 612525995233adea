/* A terminal gets text and colours from the jail. It would take anything else as an order. */
#ifndef TUI_OUTPUT_SANITIZE_H
#define TUI_OUTPUT_SANITIZE_H

#include "core/util/buffer.h"

/* Moves `text` to `out` with the rest escaped. An unfinished character stays behind. */
void sanitize_add(struct buffer *out, struct buffer *text);

#endif
