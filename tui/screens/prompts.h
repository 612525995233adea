/* Shows waiting prompts on a bar outside the assistant's pane, and sends the answers. */
#ifndef TUI_SCREENS_PROMPTS_H
#define TUI_SCREENS_PROMPTS_H

#include "tui/model/model.h"

struct prompt_bar {
	struct model *model;
	/* The id of the prompt on the bar, or 0, and when it was first drawn. */
	int64_t shown, shown_ms;
	int64_t announced, announced_ms;
	uint64_t details; /* The serial of the view with a prompt's details. */
	int64_t detailed; /* The id of the prompt in that view. */
};

void prompts_update(struct prompt_bar *);
void prompts_draw(struct prompt_bar *, struct rect screen);
void prompts_hint(const struct prompt_bar *, struct row_writer *);
bool prompts_show_details(const struct prompt_bar *); /* Returns whether that view is on top. */
bool prompts_had_reading_time(int64_t shown_ms);      /* A time of 0 means not yet drawn. */
void prompts_act(struct prompt_bar *, enum act);

#endif
