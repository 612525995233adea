/* The user's input as the bytes that a program has asked for. */
#ifndef TUI_TERMINAL_ENCODE_H
#define TUI_TERMINAL_ENCODE_H

#include "tui/terminal/emulator.h"
#include "tui/terminal/input.h"

/* The mouse's place is the program's own. Appends nothing for what it does not want. */
void encode_input(struct buffer *, const struct modes *, const struct input *);

#endif
