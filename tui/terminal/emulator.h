/* The terminal emulator for a command in the jail. No escape sequence of the command passes it. */
#ifndef TUI_TERMINAL_EMULATOR_H
#define TUI_TERMINAL_EMULATOR_H

#include "core/util/text.h"
#include "tui/terminal/engine.h"

#define KEYBOARD_STACK_MAX 16

/* These are the terminal modes that the program has set. */
struct modes {
	bool cursor_hidden, application_cursor, bracketed_paste, focus_events, synchronised,
		sgr_mouse;
	int mouse; /* 0, 1000, 1002 or 1003. */
	int cursor_shape;
	int modify_other_keys;
	/* Flags of the kitty keyboard protocol. */
	int keyboard[KEYBOARD_STACK_MAX], keyboard_depth;
};

struct emulator {
	struct grid grid;
	struct engine *engine;
	struct escape_parser *parser;
	struct position cursor;
	struct modes modes;
	uint32_t foreground, background; /* 0xRRGGBB, for a program that asks. */
	struct buffer replies;		 /* For the owner to send to the program, or to drop. */
	struct strlist links;		 /* The latest targets of hyperlinks. */
	char cue[256];	 /* The text of the latest OSC 7770, which a lesson's script sends. */
	bool modes_only; /* Text is discarded, and only modes are tracked. */
};

struct emulator *emulator_new(int columns, int rows);
void emulator_feed(struct emulator *, const char *data, size_t length);
void emulator_resize(struct emulator *, int columns, int rows);
void emulator_free(struct emulator *); /* Accepts NULL. */

#endif
