/*
 * Draws the bars for a prompt and for a paused jail. Another session's prompt has its own title,
 * and marks at both ends of every row, where no text from a jail can be.
 */
#ifndef TUI_SCREENS_PROMPTS_DRAW_H
#define TUI_SCREENS_PROMPTS_DRAW_H

#include "tui/screens/prompts.h"

/* How to say that the jail is paused. A brief bar has one row, and so covers no list or dialog. */
enum pause_bar { PAUSE_BAR_NONE, PAUSE_BAR_BRIEF, PAUSE_BAR_FULL };

/* The bars end above the last row of `screen`. Returns their top row. */
int prompts_draw(struct prompt_bar *, struct rect screen, enum pause_bar);
void prompts_hint_prefix(const struct prompt_bar *, struct row_writer *); /* "ctrl-\ then: ". */
void prompts_hint(const struct prompt_bar *, struct row_writer *);

#endif
