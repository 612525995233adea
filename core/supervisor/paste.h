/*
 * Pasting into a program's terminal. Only a program that has turned bracketed paste on can tell a
 * paste from typing, so its output is followed for that mode.
 */
#ifndef CORE_SUPERVISOR_PASTE_H
#define CORE_SUPERVISOR_PASTE_H

#include "core/util/buffer.h"

#define PASTE_TEXT_MAX (1 << 20)

/* Zero is a new terminal. */
struct paste_mode {
	bool is_on;
	/* The rest is the state of the escape sequence that is being read. */
	enum { SCAN_TEXT, SCAN_ESCAPE, SCAN_CONTROL, SCAN_PARAMETERS } state;
	unsigned int number;
	bool is_named;
};

void paste_mode_follow(struct paste_mode *, const char *output, size_t length);
/* Appends a bracketed paste. Fails if the text has anything but visible text, tabs and newlines. */
int paste_encode(struct buffer *, const char *text, struct error *);

#endif
