/* Web addresses on a terminal, whole, even where the program broke them over lines. */
#ifndef TUI_TERMINAL_LINKS_H
#define TUI_TERMINAL_LINKS_H

#include "tui/terminal/emulator.h"

void links_find(const struct emulator *, struct strlist *newest_first);

#endif
