/*
 * Wraps libvterm's state machine, which draws on a grid. It gets only short sequences that the
 * emulator has checked against a list. Every non-ASCII character is replaced by a placeholder, so
 * that widths come from the C library, as they do for ncurses.
 */
#ifndef TUI_TERMINAL_ENGINE_H
#define TUI_TERMINAL_ENGINE_H

#include "tui/terminal/grid.h"

struct engine;

struct engine *engine_new(struct grid *);
void engine_free(struct engine *);
void engine_write(struct engine *, const char *checked, size_t length);
void engine_command(struct engine *, const char *format, ...) PRINTF_LIKE(2, 3);
void engine_character(struct engine *, uint32_t);
void engine_repeat(struct engine *, int count); /* Repeats the last character. */
void engine_restore_cursor(struct engine *);
void engine_use_alternate(struct engine *, bool alternate, bool with_cursor);
void engine_reset(struct engine *);
void engine_resize(struct engine *, int columns, int rows);
struct position engine_flush(struct engine *); /* Brings the grid up to date. Returns the cursor. */
int character_width(uint32_t);		       /* As wcwidth, whatever the locale. */

#endif
