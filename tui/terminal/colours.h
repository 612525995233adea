/* Fits colours to the user's terminal. */
#ifndef TUI_TERMINAL_COLOURS_H
#define TUI_TERMINAL_COLOURS_H

#include "tui/terminal/style.h"

#define COLOURS_DIRECT 0x1000000

/*
 * Returns the terminal's description with 24-bit colour added, as a $TERMINFO value to free.
 * ncurses detects such colour only from a description, and few terminals have one that declares it.
 */
char *colours_direct_description(const char *name);
int colours_fit(uint32_t colour, int available); /* A colour number for ncurses, or -1. */

#endif
