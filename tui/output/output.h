/* Prints to stdout and stderr. Every function here escapes its text. */
#ifndef TUI_OUTPUT_OUTPUT_H
#define TUI_OUTPUT_OUTPUT_H

#include "core/util/json.h"

enum { EXIT_USAGE = 2, EXIT_HELD = 3, EXIT_INTERNAL = 125 };

void say(const char *format, ...) PRINTF_LIKE(1, 2); /* Prints "fumehood: ..." on stderr. */
/* While a screen is open, say() keeps its lines. This moves them to an empty list. */
void output_take_notes(struct strlist *);
void say_each(const char *prefix, const struct strlist *lines);
void print_line(const char *format, ...) PRINTF_LIKE(1, 2);
void print_json(const json_t *);
/*
 * Moves the jail's `text` to `out`, for a terminal. Colours pass, and every other control sequence
 * is escaped. An incomplete UTF-8 character stays in `text`.
 */
void sanitize_add(struct buffer *out, struct buffer *text);
void output_show_progress(void); /* Without a terminal, it only tells of a long wait. */
void output_clear_progress(void);
bool output_has_colour(void);	  /* This is about stdout. */
bool output_is_interactive(void); /* Whether stdin and stdout are a terminal. */

#endif
