/* Encodes the user's input in the form that a program's terminal modes ask for. */
#ifndef TUI_TERMINAL_ENCODE_H
#define TUI_TERMINAL_ENCODE_H

#include "tui/terminal/emulator.h"
#include "tui/terminal/input.h"

/* Mouse coordinates must be relative to the program's terminal. Unwanted input appends nothing. */
void encode_input(struct buffer *, const struct modes *, const struct input *);

#endif
