/* Fits colours to the user's terminal. */
#ifndef TUI_TERMINAL_COLOURS_H
#define TUI_TERMINAL_COLOURS_H

#include "tui/terminal/style.h"

#define COLOURS_DIRECT 0x1000000

/*
 * The current terminal's description with 24-bit colour added, as a value for $TERMINFO, to free.
 * ncurses learns of such colour only from a description, and few terminals name one that has it.
 */
char *colours_direct_description(const char *name);
int colours_fit(uint32_t colour, int available); /* A colour number for ncurses, or -1. */

#endif
