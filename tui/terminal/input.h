/*
 * Decodes keys, pastes, mouse events and query replies from the user's terminal, and encodes them
 * again for a program in the jail.
 */
#ifndef TUI_TERMINAL_INPUT_H
#define TUI_TERMINAL_INPUT_H

#include <stdint.h>

#include "core/util/buffer.h"

/* A key is a character, or one of these, with modifiers in its top bits. */
enum {
	K_TAB = '\t',
	K_ENTER = '\r',
	K_ESCAPE = 0x1b,
	K_BACKSPACE = 0x7f,
	K_UP = 0x110000,
	K_DOWN,
	K_RIGHT,
	K_LEFT,
	K_HOME,
	K_END,
	K_INSERT,
	K_DELETE,
	K_PAGE_UP,
	K_PAGE_DOWN,
	K_F1, /* Up to K_F1 + 11. */
	K_CODE = 0xffffff,
	K_SHIFT = 1 << 24,
	K_ALT = 2 << 24,
	K_CTRL = 4 << 24,
};

enum { MOUSE_MOVED = 32, MOUSE_WHEEL_UP = 64, MOUSE_WHEEL_DOWN = 65 };

enum input_kind {
	INPUT_IGNORED,
	INPUT_KEY,
	INPUT_PASTE,
	INPUT_MOUSE,
	INPUT_FOCUS,
	INPUT_COLOUR,
	INPUT_IDENTITY
};

struct input {
	enum input_kind kind;
	uint32_t key;
	const char *text; /* Of a paste. */
	size_t length;
	int button, x, y;
	bool on; /* A button went down, focus came, or the colour is the background's. */
	uint32_t colour;
};

/*
 * Decodes the first input, and returns its length in bytes, or 0 if it is incomplete. `settled`
 * means that no more bytes are expected, so a lone ESC is the Escape key.
 */
size_t input_decode(struct input *, const char *data, size_t length, bool settled);
uint32_t key_parse(const char *name); /* "j", "ctrl-\", "shift-tab", "f5"; 0 for no such key. */

/* The names of up to four keys. */
struct key_names {
	char text[128];
};

struct key_names key_text(uint32_t key);

struct modes;

/*
 * Encodes input in the form that a program's terminal modes ask for. Mouse coordinates must be
 * relative to the program's terminal. Unwanted input appends nothing.
 */
void encode_input(struct buffer *, const struct modes *, const struct input *);

#endif
