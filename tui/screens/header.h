/* The workbench's top row: the session, its state, what it uses, and its totals. */
#ifndef TUI_SCREENS_HEADER_H
#define TUI_SCREENS_HEADER_H

#include "tui/attachment.h"

#define HEADER_REASON_FROM 150 /* The columns that it needs to say why a session is behind. */

void header_draw(const struct model *, const struct attachment *, struct rect);

#endif
