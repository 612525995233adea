/* The workbench's top row: the session, its state, what it uses, and its totals. */
#ifndef TUI_VIEWS_HEADER_H
#define TUI_VIEWS_HEADER_H

#include "tui/attachment.h"

void header_draw(const struct model *, const struct attachment *, struct rect);

#endif
