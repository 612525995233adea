/* The queue of prompts: a bar outside the assistant's pane, and the keys that answer it. */
#ifndef TUI_SCREENS_PROMPTS_H
#define TUI_SCREENS_PROMPTS_H

#include "tui/model/model.h"

struct prompt_bar {
	struct model *model;
	int64_t shown, shown_ms; /* The id of the prompt on the bar, or 0, and since when. */
	int64_t announced, announced_ms;
	uint64_t details; /* The serial of the latest page on a prompt, */
	int64_t detailed; /* and that prompt's id. */
};

void prompts_update(struct prompt_bar *);
void prompts_draw(struct prompt_bar *, struct rect screen);
void prompts_hint(const struct prompt_bar *, struct row_writer *);
bool prompts_show_details(const struct prompt_bar *); /* Whether that page is on top. */
bool prompts_had_reading_time(int64_t shown_ms);      /* For 0, which is not yet drawn, no. */
void prompts_act(struct prompt_bar *, enum act);

#endif
