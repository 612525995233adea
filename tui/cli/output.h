/* What subcommands print. Everything here escapes its text. */
#ifndef TUI_CLI_OUTPUT_H
#define TUI_CLI_OUTPUT_H

#include "core/util/json.h"

void say(const char *format, ...) PRINTF_LIKE(1, 2); /* Our own words, on stderr. */
void print_line(const char *format, ...) PRINTF_LIKE(1, 2);
void print_json(const json_t *);
void output_show_progress(void); /* Of long work, if stderr is a terminal. */
void output_clear_progress(void);
bool output_has_colour(void);	  /* On stdout. */
bool output_is_interactive(void); /* Whether stdin and stdout are a terminal. */

#endif
