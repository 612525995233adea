/* The colours and attributes of a character. Zero is the terminal's default. */
#ifndef TUI_TERMINAL_STYLE_H
#define TUI_TERMINAL_STYLE_H

#include <stdint.h>

#define COLOUR_INDEXED 0x1000000U /* Plus 0 to 255. */
#define COLOUR_RGB 0x2000000U	  /* Plus 0xRRGGBB. */

enum {
	STYLE_BOLD = 1,
	STYLE_DIM = 2,
	STYLE_ITALIC = 4,
	STYLE_UNDERLINE = 8,
	STYLE_REVERSE = 16,
	STYLE_BLINK = 32
};

struct style {
	uint32_t foreground, background;
	uint8_t attributes;
};

#endif
